"""What an event name says about its event: the level, the status, the severity and the service."""

from collections.abc import Sequence
from enum import IntEnum
from http import HTTPStatus

import numpy as np
import polars as pl

from logdiff.arrays import Int8s

# Separates the service from the rest of an event name, as in "orders › GET /orders/<*>".
SERVICE_SEPARATOR = " › "


class Severity(IntEnum):
    DEBUG = 0
    INFO = 1
    WARNING = 2
    ERROR = 3
    FATAL = 4


LEVEL_SEVERITIES = {
    level: severity
    for severity, levels in {
        Severity.FATAL: "FATAL FTL CRITICAL CRIT PANIC DPANIC EMERG EMERGENCY",
        Severity.ERROR: "ERROR ERR ERRO SEVERE",
        Severity.WARNING: "WARNING WARN WRN",
        Severity.INFO: "INFO INF INFORMATION INFORMATIONAL NOTICE AUDIT",
        Severity.DEBUG: "DEBUG DBG DBUG DEBU TRACE TRCE VERBOSE VRB FINE FINER FINEST",
    }.items()
    for level in levels.split()
}
# These are levels only at the start of a name or in a level column.
SHORT_LEVEL_SEVERITIES = {
    "F": Severity.FATAL,
    "E": Severity.ERROR,
    "FAIL": Severity.ERROR,
    "W": Severity.WARNING,
    "I": Severity.INFO,
    "LOG": Severity.INFO,
    "D": Severity.DEBUG,
    "V": Severity.DEBUG,
}
LEVEL = f"(?:{'|'.join(LEVEL_SEVERITIES)})"
HTTP_METHOD = r"(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
EXCEPTION_TYPE = (
    r"(?:\b[A-Za-z_][0-9A-Za-z_$]*(?:\.|::))*"
    r"\b[A-Z][0-9A-Za-z]*(?:Error|Exception|Violation|DoesNotExist)\b"
)
SQL_STATEMENT = (
    r"(?s:(?-u:\b)(?:SELECT\s.*\bFROM\s|INSERT\s+(?:OR\s+[A-Z]+\s+|IGNORE\s+)?INTO\s|UPDATE\s+\S+\s+(?:\S+\s+)?"
    r"SET\s|DELETE\s+FROM\s|(?:MERGE|REPLACE)\s+INTO\s|WITH\s+(?:RECURSIVE\s+)?\S+\s+AS\s*\("
    r"|(?:CREATE|ALTER|DROP)\s+(?:TABLE|INDEX|VIEW|USER|ROLE)\s"
    r"|select\s.*\bfrom\s+\S+(?:\s+\S+){0,2}?\s+(?:where|join|order by|group by|limit)\s"
    r"|select\s+(?:distinct\s+)?(?:\*|[^\s,]*[,.(]).*\bfrom\s"
    r"|insert\s+into\s+[^\s(]+\s*(?:\(|values)|update\s+\S+\s+set\s+[^\s=]+\s*="
    r"|delete\s+from\s+\S+\s+(?:\S+\s+)?where\s))"
)
# The server faults are errors, as in the OpenTelemetry conventions. The index is the code.
GRPC_STATUSES = {
    "OK": Severity.INFO,
    "CANCELLED": Severity.WARNING,
    "UNKNOWN": Severity.ERROR,
    "INVALID_ARGUMENT": Severity.WARNING,
    "DEADLINE_EXCEEDED": Severity.ERROR,
    "NOT_FOUND": Severity.WARNING,
    "ALREADY_EXISTS": Severity.WARNING,
    "PERMISSION_DENIED": Severity.WARNING,
    "RESOURCE_EXHAUSTED": Severity.WARNING,
    "FAILED_PRECONDITION": Severity.WARNING,
    "ABORTED": Severity.WARNING,
    "OUT_OF_RANGE": Severity.WARNING,
    "UNIMPLEMENTED": Severity.ERROR,
    "INTERNAL": Severity.ERROR,
    "UNAVAILABLE": Severity.ERROR,
    "DATA_LOSS": Severity.ERROR,
    "UNAUTHENTICATED": Severity.WARNING,
}

_ASSIGNMENT = r"""\\?["']? ?[:=]? ?\\?["'(\[]?"""
_REASON_PHRASES = "|".join(
    pl.escape_regex(status.phrase)
    for status in HTTPStatus
    if " " in status.phrase or status in (200, 201, 401, 403)
)
# Patterns for the text before and after a numeric status, by kind of status.
HTTP_STATUS_CONTEXTS = (
    (
        rf"(?i-u:status(?:[ _.-]?code)?|(?:response|http|with|error)[ _.-]?code){_ASSIGNMENT}"
        r"""|\bcode["']? ?[:=] ?["']?|\bHTTP(?:/[^\s"]+| Error)?"? |\b[Rr]esponded(?: with)? """
        rf"""|\b{HTTP_METHOD} +"?(?:/|https?:|<\*>/)\S*(?: +(?:[-=]>|[-:|]|returned))* +[(\[]?""",
        "",
    ),
    (r"(?:^|[\s(\[:])", rf""" +(?:(?:{_REASON_PHRASES})\b|(?:\|[^|]*){{2}}\| *{HTTP_METHOD})"""),
    (r"(?:^|[\s\]])", rf" {HTTP_METHOD} /"),
)
EXIT_CODE_PREFIX = (
    r"(?i-u:\b(?:exit(?:ed)?(?: abnormally)?(?: with)?(?:[ _-]?(?:code|status|value))?"
    rf"|return[ _-]?code|rc|errno)){_ASSIGNMENT}-?"
)
GRPC_CODE_PREFIX = rf"(?i-u:grpc[ _.-]?(?:status[ _.-]?code|status|code)){_ASSIGNMENT}"

_ANY_CASE_LEVEL = f"(?i-u:{LEVEL})"
_LEVEL_POSITIONS = (
    rf"\b({LEVEL})\b",
    rf"(?:\[(?:\w+:)? ?|<|\| ?)({_ANY_CASE_LEVEL}) *[\]>|]",
    rf"""(?i-u:\b(?:level|lvl|severity)["']? ?[:=] ?["']?)({_ANY_CASE_LEVEL})\b""",
    rf"(?:^|[:>\]] )({_ANY_CASE_LEVEL}|fail|LOG)(?::| - )",
    r"^(debug|info|warn|[Ww]arning|[Ff]atal) ",
    r"^([VDIWEF])(?:/| )\S+ ?:",
)
_STATUS_WORDS = "|".join(["ERROR", *(name.replace("_", "_?") for name in GRPC_STATUSES)])
_STATUS_WORD = (
    rf"(?i-u:status(?:[ _.-]?code)?)(?:\.|{_ASSIGNMENT})(?:STATUS_CODE_)?({_STATUS_WORDS})\b"
    rf"|\bcode ?[:=] ?((?i-u:{_STATUS_WORDS}|Canceled))\b"
)
_NO_FAILURE = (
    r"(?i)\b(?:no|without|zero|not) (?:\w+ )?(?:error|exception|fail)\w*"
    r"|(?:error|exception|failure|failed)\W{1,3}(?:<\*>(?:$|[,;)}\]]| \w+[=:])|null|none|nil|false)"
    r"|(?:^|\s)/\S*"
)
_FAILURE = r"(?i)(?:^|[^a-z])(?:error|exception|failed|failure|traceback)(?:$|[^a-z])"


def classify_severity(names: Sequence[str]) -> Int8s:
    """Return the `Severity` of each name.

    It is the higher of the level and the status's severity. A name with neither is an ERROR if
    it has an exception type or a word such as "failed", and otherwise INFO.
    """
    name = _strip_service(pl.first())
    status_severity = _parse_status(name)[1]
    level = parse_level(name)
    stated = (
        pl.when(status_severity > Severity.INFO)
        .then(pl.max_horizontal(level, status_severity))
        .otherwise(pl.coalesce(level, status_severity))
    )
    inferred = pl.when(has_failure_word(name)).then(Severity.ERROR).otherwise(Severity.INFO)
    severities = _to_frame(names).select(pl.coalesce(stated, inferred))
    return severities.to_series().to_numpy().astype(np.int8)


def get_statuses(names: Sequence[str]) -> list[str | None]:
    """Return the status in each name, such as "500", "UNAVAILABLE", "ERROR" or "1", or None."""
    return _to_frame(names).select(_parse_status(pl.first())[0]).to_series().to_list()


def get_service(name: str) -> str | None:
    """Return the service that the event name `name` starts with, if it has one."""
    service, separator, _ = name.partition(SERVICE_SEPARATOR)
    return service if separator else None


def parse_level(name: pl.Expr) -> pl.Expr:
    """Return the `Severity` of the first level in `name`, or null if it has none."""
    severities = LEVEL_SEVERITIES | SHORT_LEVEL_SEVERITIES
    level = _extract_any_group(name, "|".join(_LEVEL_POSITIONS), len(_LEVEL_POSITIONS))
    return level.str.to_uppercase().replace_strict(severities, default=None, return_dtype=pl.Int8)


def has_failure_word(name: pl.Expr) -> pl.Expr:
    """Return whether `name` has an exception type, or a word for failure that is not negated."""
    is_failure = name.str.replace_all(_NO_FAILURE, " ").str.contains(f"{EXCEPTION_TYPE}|{_FAILURE}")
    return is_failure & ~name.str.contains(f"^{SQL_STATEMENT}")


def _parse_status(name: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Return the status in `name` and its `Severity`; both are null if it has none."""
    exit_code = name.str.extract(rf"{EXIT_CODE_PREFIX}\b([0-9]{{1,3}})\b")
    patterns = [
        rf"(?:{prefix})\b([1-5][0-9]{{2}})\b{suffix}" for prefix, suffix in HTTP_STATUS_CONTEXTS
    ]
    http_status = _extract_any_group(name, "|".join(patterns), len(patterns))
    spellings = {status.replace("_", ""): status for status in GRPC_STATUSES}
    spellings |= {str(code): status for code, status in enumerate(GRPC_STATUSES)}
    word = pl.coalesce(
        name.str.extract(rf"{GRPC_CODE_PREFIX}([0-9]{{1,2}})\b"),
        _extract_any_group(name, _STATUS_WORD, 2).str.to_uppercase().str.replace_all("_", ""),
    ).replace_strict(spellings | {"ERROR": "ERROR", "CANCELED": "CANCELLED"}, default=None)
    by_class = {"5": Severity.ERROR, "4": Severity.WARNING} | dict.fromkeys("123", Severity.INFO)
    severity = pl.coalesce(
        (exit_code.cast(pl.Int16) > 0).cast(pl.Int8) * (Severity.ERROR - Severity.INFO)
        + Severity.INFO,
        http_status.str.head(1).replace_strict(by_class, default=None, return_dtype=pl.Int8),
        word.replace_strict(
            GRPC_STATUSES | {"ERROR": Severity.ERROR}, default=None, return_dtype=pl.Int8
        ),
    )
    return pl.coalesce(exit_code, http_status, word), severity


def _extract_any_group(text: pl.Expr, pattern: str, group_count: int) -> pl.Expr:
    groups = text.str.extract_groups(pattern)
    return pl.coalesce(groups.struct.field(str(index + 1)) for index in range(group_count))


def _strip_service(name: pl.Expr) -> pl.Expr:
    return name.str.replace(f"^.*?{SERVICE_SEPARATOR}", "")


def _to_frame(names: Sequence[str]) -> pl.DataFrame:
    return pl.Series("name", names, dtype=pl.String).to_frame()
