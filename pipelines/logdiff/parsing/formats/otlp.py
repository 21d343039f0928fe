"""OpenTelemetry's OTLP/JSON: export requests with logs or spans, one per line or indented."""

import json
import logging
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import polars as pl

from logdiff.errors import LimitError
from logdiff.parsing.columns import find_columns
from logdiff.parsing.line_reader import split_lines
from logdiff.parsing.records import FileParseContext, build_records

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 64 << 20

_MAX_ATTRIBUTE_COUNT = 100
_NO_SPAN_ID = "0" * 16
# OpenTelemetry's attributes that describe one operation or one process, not the whole trace.
_OPERATION_ATTRIBUTE = (
    r"^(?:otel|(?:asgi|celery|client|cloud|code|container|db|error|event|exception|host|http|k8s"
    r"|log|messaging|net|network|os|peer|process|rpc|server|telemetry|thread|url|user_agent)\."
    r"|service\.(?:name|instance\.id)$)"
)
_LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")

# DuckDB's `from_json` structures. Numbers and enums may be written as strings.
_VALUE = dict.fromkeys(("stringValue", "intValue", "doubleValue", "boolValue"), "VARCHAR")
_ATTRIBUTES = {"attributes": [{"key": "VARCHAR", "value": _VALUE}]}
_IDS = {"traceId": "VARCHAR", "spanId": "VARCHAR"}
_LOG_RECORD: dict[str, Any] = {
    **_IDS,
    **_ATTRIBUTES,
    **dict.fromkeys(("timeUnixNano", "observedTimeUnixNano"), "BIGINT"),
    **dict.fromkeys(("severityText", "severityNumber", "eventName"), "VARCHAR"),
    "body": _VALUE | {"kvlistValue": {"values": _ATTRIBUTES["attributes"]}},
}
_SPAN: dict[str, Any] = {
    **_IDS,
    **_ATTRIBUTES,
    **dict.fromkeys(("startTimeUnixNano", "endTimeUnixNano"), "BIGINT"),
    **dict.fromkeys(("parentSpanId", "name", "kind"), "VARCHAR"),
    "status": {"code": "VARCHAR"},
    "events": [{"timeUnixNano": "BIGINT", "name": "VARCHAR", **_ATTRIBUTES}],
}
_REQUEST = {
    "resourceLogs": [{"resource": _ATTRIBUTES, "scopeLogs": [{"logRecords": [_LOG_RECORD]}]}],
    "resourceSpans": [{"resource": _ATTRIBUTES, "scopeSpans": [{"spans": [_SPAN]}]}],
}


def is_otlp(head: str) -> bool:
    """Return whether `head`, the first characters of a file, starts an export request."""
    return bool(re.match(r'\s*\{\s*"resource(?:Logs|Spans|Metrics)"\s*:', head))


def read_otlp(blocks: Iterator[bytes], context: FileParseContext) -> Iterator[pl.DataFrame]:
    """Yield a record for each log record, span and span event; each counts as one line read."""
    key = pl.element().struct.field("key")
    is_dimension = key.is_in(list(context.options.dimensions.values()))
    key_filter = ~key.str.contains(_OPERATION_ATTRIBUTE) | is_dimension
    # Attributes never take these roles, unless an option says so.
    roles = {"trace": ("trace_id",), "time": ("timestamp",), "message": "message"}
    options = context.options.model_copy(
        update={role: getattr(context.options, role) or column for role, column in roles.items()}
    )
    for requests in _split_requests(blocks, context):
        requests = _decode_requests(requests)
        invalid = requests.filter(~pl.col("is_valid"))
        context.reject_records(invalid, pl.lit("JSON that is broken or cut off"), pl.col("text"))
        spans = _flatten_records(requests, key_filter, "resourceSpans", "scopeSpans", "spans")
        logs = _flatten_records(requests, key_filter, "resourceLogs", "scopeLogs", "logRecords")
        parts = (_convert_spans(spans), _convert_span_events(spans), _convert_logs(logs))
        rows = pl.concat(parts, how="diagonal").sort("#line", maintain_order=True)
        empty = requests.filter("is_valid", ~pl.col("#line").is_in(rows["#line"].implode()))
        context.read += rows.height + invalid.height + empty.height
        context.ignored += empty.height
        if rows.height:
            rows = _expand_attributes(
                rows.with_columns(pl.col("attributes").list.filter(key_filter))
            )
            names = [name for name in rows.columns if name != "#line"]
            yield build_records(rows, find_columns(names, options, context.label), context)


def _split_requests(blocks: Iterator[bytes], context: FileParseContext) -> Iterator[pl.DataFrame]:
    """Yield the `line` and `text` of requests. Indented lines continue the request before."""
    pending = pl.DataFrame(schema={"line": pl.Int32, "text": pl.String})
    for lines, next_lines in pairwise(chain(split_lines(blocks), [None])):
        assert lines is not None
        rows = lines.rows.select("line", "text").filter(pl.col("text").str.strip_chars() != "")
        is_first_line = ~pl.col("text").str.contains(r"^[\s}]")
        requests = (
            pl.concat([pending, rows], how="vertical_relaxed")
            .group_by(request=is_first_line.cum_sum(), maintain_order=True)
            .agg(pl.col("line").first(), pl.col("text").str.join(" "))
            .drop("request")
        )
        pending = requests.tail(1)
        if pending["text"].str.len_bytes().sum() > MAX_REQUEST_BYTES:
            raise LimitError(
                f"{context.label} line {pending['line'][0]}: an OTLP request has more than "
                f"{MAX_REQUEST_BYTES:,} bytes; export smaller batches."
            )
        if (complete := requests.head(-1) if next_lines else requests).height:
            yield complete


def _decode_requests(requests: pl.DataFrame) -> pl.DataFrame:
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.register("requests", requests.to_arrow())
        decoded = connection.sql(
            "SELECT text ^@ '{' AND json_valid(text) AS is_valid, "
            "from_json(CASE WHEN is_valid THEN text END, $1) AS request FROM requests",
            params=[json.dumps(_REQUEST)],
        ).to_arrow_table()
    return requests.hstack(pl.DataFrame(decoded).unnest("request")).with_columns(
        pl.col("line").alias("#line")
    )


def _flatten_records(requests: pl.DataFrame, key_filter: pl.Expr, *path: str) -> pl.DataFrame:
    """Return a row for each item at the end of `path`, with its `service`.

    Its `resource` holds the resource attributes that satisfy `key_filter`.
    """
    rows = requests.select("#line", path[0])
    for name in path:
        rows = rows.explode(name, empty_as_null=False).drop_nulls(name).unnest(name)
        if name == path[0]:
            rows = rows.with_columns(
                resource=_flatten_values(pl.col("resource").struct.field("attributes"))
            ).with_columns(service=_get_attribute("service.name", column="resource"))
            rows = rows.with_columns(pl.col("resource").list.filter(key_filter))
    return rows.with_columns(attributes=_flatten_values(pl.col("attributes")))


def _convert_spans(spans: pl.DataFrame) -> pl.DataFrame:
    name, method = pl.col("name"), _get_attribute("http.request.method", "http.method")
    url = _get_attribute("url.path", "http.target", "url.full", "http.url")
    path = url.str.extract(r"^(?:[a-z]+://[^/?#]*)?(/[^?#]*)")
    route = _get_attribute("http.route", "url.template")
    # Instrumentation names an HTTP span by its method alone if it knows no route template.
    has_default_name = name.str.strip_prefix("HTTP ").eq(method) | name.eq(route)
    operation = pl.coalesce(
        _get_attribute("db.query.text", "db.statement"),
        pl.when(has_default_name).then(method + " " + pl.coalesce(route, path)),
        name,
    )
    is_error = pl.col("status").struct.field("code").is_in(["2", "STATUS_CODE_ERROR"])
    return spans.select(
        *_select_common_columns("startTimeUnixNano"),
        message=operation,
        parent_span_id="parentSpanId",
        span_kind="kind",
        end_timestamp=_to_datetime(pl.max_horizontal("startTimeUnixNano", "endTimeUnixNano")),
        level=pl.when(is_error).then(pl.lit("ERROR")),
        status=_get_attribute("http.response.status_code", "http.status_code"),
    )


def _convert_span_events(spans: pl.DataFrame) -> pl.DataFrame:
    events = (
        spans.drop("name", "attributes")
        .explode("events", empty_as_null=False)
        .drop_nulls("events")
        .unnest("events")
        .with_columns(attributes=_flatten_values(pl.col("attributes")))
    )
    return events.select(
        *_select_common_columns("timeUnixNano"),
        message="name",
        level=pl.when(pl.col("name") == "exception").then(pl.lit("ERROR")),
        exception_type=_get_attribute("exception.type"),
    )


def _convert_logs(logs: pl.DataFrame) -> pl.DataFrame:
    body = pl.col("body")
    fields = _flatten_values(body.struct.field("kvlistValue").struct.field("values"))
    logs = logs.with_columns(
        attributes=_concatenate_lists(pl.col("attributes"), fields),
        time=pl.when(pl.col("timeUnixNano") > 0)
        .then("timeUnixNano")
        .otherwise("observedTimeUnixNano"),
    )
    # Each level has four severity numbers, from 1; as an enum name, it is SEVERITY_NUMBER_WARN2.
    number = pl.col("severityNumber")
    level_index = (number.cast(pl.Int64, strict=False) - 1) // 4
    return logs.select(
        *_select_common_columns("time"),
        message=pl.coalesce(
            _get_scalar(body),
            _get_attribute("message", "msg", "event", "event.name"),
            "eventName",
            _get_attribute("exception.message"),
        ),
        level=pl.coalesce(
            level_index.replace_strict(dict(enumerate(_LEVELS)), default=None),
            number.str.extract(f"_({'|'.join(_LEVELS)})"),
            "severityText",
        ),
        method=_get_attribute("http.request.method", "http.method"),
        route=_get_attribute("http.route", "url.path", "http.target"),
        status=_get_attribute("http.response.status_code", "http.status_code"),
        exception_type=_get_attribute("exception.type"),
    )


def _select_common_columns(time_column: str) -> list[pl.Expr]:
    attributes = _concatenate_lists(pl.col("attributes"), pl.col("resource"))
    return [
        pl.col("#line", "service"),
        pl.col("traceId").alias("trace_id"),
        # Records with a span id, even an invalid one, have their service in their name.
        pl.col("spanId").replace("", None).fill_null(_NO_SPAN_ID).alias("span_id"),
        _to_datetime(pl.col(time_column)).alias("timestamp"),
        attributes.alias("attributes"),
    ]


def _expand_attributes(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace `attributes` by a column for each of its most frequent keys."""
    pairs = rows["attributes"].explode(empty_as_null=False).drop_nulls().struct.unnest()
    counts = pairs.filter(~pl.col("key").is_in(rows.columns)).group_by("key").len()
    if counts.height > _MAX_ATTRIBUTE_COUNT:
        logger.info("Kept %d of %d OTLP attribute keys.", _MAX_ATTRIBUTE_COUNT, counts.height)
    keys = counts.sort("len", "key", descending=[True, False])["key"].head(_MAX_ATTRIBUTE_COUNT)
    return rows.with_columns(_get_attribute(key).alias(key) for key in keys).drop("attributes")


def _flatten_values(attributes: pl.Expr) -> pl.Expr:
    """Return the key-value list `attributes` with each value as text."""
    value = _get_scalar(pl.element().struct.field("value"))
    return attributes.list.eval(pl.struct(pl.element().struct.field("key"), value=value))


def _get_scalar(any_value: pl.Expr) -> pl.Expr:
    return pl.coalesce(any_value.struct.field(name) for name in _VALUE).replace("", None)


def _get_attribute(*keys: str, column: str = "attributes") -> pl.Expr:
    """Return the value of the first of `keys` that the key-value list `column` has."""
    matches = (pl.col(column).list.filter(pl.element().struct.field("key") == key) for key in keys)
    return pl.coalesce(match.list.first().struct.field("value") for match in matches)


def _concatenate_lists(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    return first.fill_null([]).list.concat(second.fill_null([]))


def _to_datetime(nanoseconds: pl.Expr) -> pl.Expr:
    return pl.when(nanoseconds > 0).then(nanoseconds // 1000).cast(pl.Datetime("us", "UTC"))
