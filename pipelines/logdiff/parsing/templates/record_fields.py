"""The level, request, status and exception type of a record's columns, added to its name."""

import polars as pl

from logdiff.traces.event_names import (
    GRPC_STATUSES,
    HTTP_METHOD,
    LEVEL_SEVERITIES,
    SHORT_LEVEL_SEVERITIES,
    Severity,
    has_failure_word,
    parse_level,
)

NAME_FIELDS = ("level", "status", "exception_type")

_WORD_LEVELS = LEVEL_SEVERITIES | SHORT_LEVEL_SEVERITIES | {"ALERT": Severity.FATAL}
_NUMERIC_LEVELS = {
    str(number): severity
    # Syslog, OpenTelemetry, pino and Bunyan, Monolog.
    for severity, numbers in {
        Severity.FATAL: (0, 2, 21, 60, 500, 550, 600),
        Severity.ERROR: (3, 17, 50, 400),
        Severity.WARNING: (4, 13, 40, 300),
        Severity.INFO: (6, 9, 30, 200, 250),
        Severity.DEBUG: (7, 10, 20, 100),
    }.items()
    for number in numbers
}
_FAILED_STATUSES = {
    status.replace("_", ""): status for status in (*GRPC_STATUSES, "ERROR") if status != "OK"
}
_OUTCOME_WORDS = "^(?i)(?:success|succeeded|fail|failed|failure|timeout)$"


def build_requests(records: pl.DataFrame) -> pl.Series | None:
    """Return the method and route of each record as a text to mask, or None if there are none."""
    if "route" not in records.columns and "method" not in records.columns:
        return None
    method, route, status = (_get_field(records, name) for name in ("method", "route", "status"))
    is_http = method.str.to_uppercase().str.contains(f"^{HTTP_METHOD}$")
    # Without a method or a status, these columns may hold a source file and a function.
    request = (
        pl.when(is_http)
        .then(pl.concat_str(method.str.to_uppercase(), route, separator=" ", ignore_nulls=True))
        .when(status.is_not_null())
        .then(pl.coalesce("route=" + route, method))
    )
    return records.with_columns(request=request.fill_null(""))["request"]


def compose_names(fields: pl.DataFrame, is_verbatim: bool) -> pl.Series:
    """Return each `name` of `fields` with those of the other columns that it does not state.

    If `is_verbatim`, the names come from an event table, whose `level` and `status` columns are
    used only where they hold a log level or an HTTP status.
    """
    name = pl.col("name")
    level_text, status_text, exception_type, request = (
        _get_field(fields, field) for field in (*NAME_FIELDS, "request")
    )
    levels = LEVEL_SEVERITIES if is_verbatim else _WORD_LEVELS | _NUMERIC_LEVELS
    level = level_text.str.to_uppercase().str.replace(r"^([A-Z]+)[1-5]$", "${1}")
    severity = level.replace_strict(levels, default=None, return_dtype=pl.Int8)
    status = _normalize_status(status_text, is_verbatim)
    exception_type = exception_type.str.extract(r"^[A-Za-z_][\w.:$]{0,200}$", 0)
    is_request_stated = name.str.contains(request.str.strip_prefix("route="), literal=True)
    is_request_stated |= name.str.contains(f'{HTTP_METHOD} +"?(?:/|<\\*>/)')
    text = pl.concat_str(
        name,
        pl.when(~is_request_stated).then(request),
        pl.when(~name.str.extract_all(r"\w+").list.contains(status)).then("status=" + status),
        pl.when(~name.str.contains(exception_type, literal=True)).then("[" + exception_type + "]"),
        separator=" ",
        ignore_nulls=True,
    ).str.strip_prefix("(empty) ")
    # INFO is the severity of a name without a level, so it is written only to override the text.
    implied = pl.when(~has_failure_word(name)).then(Severity.INFO)
    is_level_stated = pl.coalesce(parse_level(name), implied).eq_missing(severity)
    prefix = severity.replace_strict({int(each): f"{each.name} " for each in Severity}, default="")
    return (
        fields.with_columns(name=pl.when(name.is_not_null()).then(text))
        .select(pl.when(is_level_stated).then(name).otherwise(prefix + name))
        .to_series()
    )


def _normalize_status(status: pl.Expr, is_verbatim: bool) -> pl.Expr:
    """Return `status` if it is a code or a failure of a call, and otherwise null."""
    http_status = status.str.extract(r"^([1-5][0-9]{2})(?:\.0| [A-Za-z ]+)?$")
    if is_verbatim:
        return http_status
    word = status.str.to_uppercase().str.replace_all(r"^STATUS_?CODE[_.]|_", "")
    return pl.coalesce(
        http_status,
        status.str.extract(r"^(-?[0-9]{1,3})$"),
        word.replace_strict(_FAILED_STATUSES, default=None),
        status.str.extract(_OUTCOME_WORDS, 0),
    )


def _get_field(records: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(name) if name in records.columns else pl.lit(None, pl.String)
