"""Records that have a span id: spans, and the log records inside them."""

from dataclasses import replace

import numpy as np
import polars as pl

from logdiff.arrays import encode_column
from logdiff.hashing import hash_column
from logdiff.parsing.records import ATTRIBUTE_PREFIX
from logdiff.parsing.redaction import redact_texts
from logdiff.parsing.templates.default_masks import MASK
from logdiff.parsing.templates.masking import MaskedMessages
from logdiff.traces import hash_events
from logdiff.traces.event_names import GRPC_STATUSES, SERVICE_SEPARATOR, SQL_STATEMENT, Severity
from logdiff.traces.fragment_schema import SPAN_SCHEMA, SpanKind

END_PREFIX = "end of "
# The column with the text that follows the operation in the name of a span's end event.
END_SUFFIX = "end_suffix"

_MAX_SERVICE_LENGTH = 100
_ROW_INDEX = "row_index"
# A single 0 is a valid id among small numbers.
_EMPTY_ID = r"(?i)^(?:00+|-1?|null|none|root)$"
_DESCRIPTIVE_FIELDS = ("level", "status", "method", "route", "exception_type")
_OPTIONAL_FIELDS = (*_DESCRIPTIVE_FIELDS, "service", "parent_span_id", "span_kind")

_RAW_PATH = r"^(?:[A-Z]+ )?(?:[a-z]+://[^/\s]+)?/[^\s{}<>*]*$"
# A UUID, a hexadecimal id or a number. Digits inside a word, as in `S3.GetObject`, stay.
_IDENTIFIER = (
    r"\b(?:[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:xdigit:]]{16,}"
    r"|\d+(?:[.:]\d+)*)\b|\w*\d{3,}\w*"
)

# OpenTelemetry's codes are 0 (unset), 1 (OK) and 2 (error).
_OK_STATUS = r"^(?:0|1|OK|UNSET|SUCCESS|[123]\d\d)$"
_GRPC_ERRORS = [status for status, severity in GRPC_STATUSES.items() if severity >= Severity.ERROR]
_ERROR_STATUS = rf"^(?:2|5\d\d|ERROR|FAILED|FAILURE|{'|'.join(_GRPC_ERRORS)})$"


def split_span_records(records: pl.DataFrame) -> list[pl.DataFrame]:
    """Split `records` into parts that are each named in one way; omit empty parts.

    The parts are the log records, the spans whose operation is masked like a `message` (raw
    paths and SQL), and the spans whose operation is the `event`. Spans have `END_SUFFIX`.
    """
    # These describe one record, and not its distributed trace.
    attributes = (ATTRIBUTE_PREFIX + name for name in _DESCRIPTIVE_FIELDS)
    records = records.drop(attributes, strict=False).with_row_index(_ROW_INDEX)
    if "end_timestamp" not in records.columns:
        return [records]
    text_column = "event" if "event" in records.columns else "message"
    is_span = pl.all_horizontal(
        pl.col("span_id", "time", "end_timestamp", text_column).is_not_null()
    )
    spans = (
        _add_missing_fields(records.filter(is_span))
        .rename({text_column: "message"})
        .with_columns(_normalize_status().alias("status"))
        .with_columns(_format_end_suffix().alias(END_SUFFIX), span_status="status")
        .drop(_DESCRIPTIVE_FIELDS)
    )
    operations, codes = encode_column(spans["message"])
    has_data = operations.str.contains(SQL_STATEMENT) | operations.str.contains(_RAW_PATH)
    # Masking a part of a secret would hide the rest of it from redaction.
    events = (
        redact_texts(operations).str.replace_all(_IDENTIFIER, MASK).str.replace_all(r"\s+", " ")
    )
    data_mask = has_data.gather(codes)
    parts = (
        records.filter(~is_span),
        spans.filter(data_mask),
        spans.with_columns(event=events.gather(codes)).drop("message").filter(~data_mask),
    )
    return [part for part in parts if part.height]


def add_service_to_shapes(
    masked_messages: MaskedMessages, records: pl.DataFrame, is_end: bool = False
) -> MaskedMessages:
    """Return `shaped` with the service of each record that has a span id before its shape.

    With `is_end`, return the shapes of the end events of the spans in `records`.
    """
    keys = _add_missing_fields(records).select(
        group=pl.Series(masked_messages.groups),
        service=pl.when(pl.col("span_id").is_not_null()).then("service"),
        suffix=pl.col(END_SUFFIX) if is_end else pl.lit(""),
    )
    _, groups = encode_column(keys.hash_rows())
    first_rows = np.unique(groups, return_index=True)[1].astype(np.int32)
    distinct = keys[first_rows]
    source_groups = distinct["group"].to_numpy()
    shapes = pl.Series(masked_messages.masked_texts, dtype=pl.String).gather(source_groups)
    services = redact_texts(distinct["service"]).str.replace_all(SERVICE_SEPARATOR, " ")
    prefixes = (services.str.head(_MAX_SERVICE_LENGTH) + SERVICE_SEPARATOR).fill_null("")
    shapes = prefixes + (END_PREFIX if is_end else "") + shapes + distinct["suffix"]
    id_prefix = "=" if "event" in records.columns else ""
    return replace(
        masked_messages,
        groups=groups,
        first_rows=first_rows,
        hashes=[masked_messages.hashes[group] for group in source_groups],
        examples=masked_messages.examples.gather(source_groups),
        shape_ids=hash_events(id_prefix + shapes.fill_null("")),
        masked_texts=shapes.to_list(),
    )


def join_span_records(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Join the named `parts` of `split_span_records`, with the span fields packed in `span`."""
    records = _add_missing_fields(pl.concat(parts, how="diagonal")).sort(_ROW_INDEX)
    if END_SUFFIX not in records.columns:
        records = records.with_columns(end_shape_id=None, end_timestamp=None, span_status=None)
    is_span = pl.col("end_shape_id").is_not_null()
    span = pl.struct(
        span_id=_hash_span_id("span_id"),
        parent_span_id=pl.when(is_span).then(_hash_span_id("parent_span_id")),
        kind=_parse_kind(),
        end_us=pl.when(is_span).then("end_timestamp"),
        end_shape_id="end_shape_id",
        status="span_status",
    ).cast(SPAN_SCHEMA)
    # Equal records of different spans are not copies of each other.
    span_digest = _hash_span_id("span_id").fill_null(0).cast(pl.Int16, wrap_numerical=True)
    # The id of a distributed trace is never reused.
    closes = [pl.col("closes") & pl.col("span_id").is_null()] if "closes" in records else []
    return records.with_columns(*closes, span=span, digest=pl.col("digest") ^ span_digest).drop(
        _ROW_INDEX, END_SUFFIX, "end_shape_id", "end_timestamp", "span_status", strict=False
    )


def _add_missing_fields(records: pl.DataFrame) -> pl.DataFrame:
    missing = (name for name in _OPTIONAL_FIELDS if name not in records.columns)
    return records.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)


def _hash_span_id(column: str) -> pl.Expr:
    # pandas converts an integer column with nulls, such as the parent ids, to floats.
    span_id = pl.col(column).str.strip_suffix(".0")
    hashed = hash_column(span_id).reinterpret(signed=True)
    return pl.when(~span_id.str.contains(_EMPTY_ID)).then(hashed)


def _parse_kind() -> pl.Expr:
    codes = {spelling: int(kind) for kind in SpanKind for spelling in (kind.name, str(kind.value))}
    name = pl.col("span_kind").str.to_uppercase().str.replace(r"^SPAN_?KIND[_.]", "")
    return name.replace_strict(codes, default=None, return_dtype=pl.Int8)


def _normalize_status() -> pl.Expr:
    """Return the status as an upper-case word or a short code; free text has none."""
    status = pl.col("status").str.to_uppercase().str.replace(r"^STATUS_?CODE[_.]", "")
    return status.str.extract(r"^([A-Z_]{1,30}|\d{1,3})(?:\.0)?$")


def _format_end_suffix() -> pl.Expr:
    """Return, for example, ` (ERROR, status 500)`, ` (status 404)`, or nothing for success."""
    status = pl.col("status")
    has_error_level = pl.col("level").str.contains("(?i)^(?:error|fatal|critical)$")
    is_error = status.str.contains(_ERROR_STATUS) | has_error_level
    is_specific = ~status.str.contains(_OK_STATUS) & ~status.is_in(["2", "ERROR"])
    details = pl.concat_str(
        pl.when(is_error).then(pl.lit("ERROR")),
        pl.when(is_specific).then("status " + status),
        separator=", ",
        ignore_nulls=True,
    )
    return pl.when(details != "").then(" (" + details + ")").otherwise(pl.lit(""))
