"""A fragment: the records of one trace in one stretch of one file, before they are named."""

from enum import IntEnum

import polars as pl


class SpanKind(IntEnum):
    """OpenTelemetry's span kinds, with their codes in OTLP."""

    INTERNAL = 1
    SERVER = 2
    CLIENT = 3
    PRODUCER = 4
    CONSUMER = 5


# A span, or a log record inside one, which has only `span_id`. Ids are hashes.
SPAN_SCHEMA = pl.Struct(
    {
        "span_id": pl.Int64(),
        "parent_span_id": pl.Int64(),
        "kind": pl.Int8(),
        "end_us": pl.Int64(),
        "end_shape_id": pl.Int64(),  # The shape of the span's end event.
        "status": pl.String(),
    }
)

FRAGMENT_SCHEMA = pl.Schema(
    {
        "key": pl.String(),  # Equal for fragments that may be parts or copies of one trace.
        "scope": pl.String(),  # The values within which its id is unique.
        "trace_id": pl.String(),
        "environment": pl.String(),
        "merchant": pl.String(),
        "release": pl.String(),
        "outcome": pl.String(),
        "attributes": pl.String(),
        "file": pl.String(),
        "file_id": pl.String(),
        "line": pl.Int64(),
        "first_us": pl.Int64(),
        "last_us": pl.Int64(),
        "opens": pl.Boolean(),  # Has the start marker; null if none is known.
        "ends": pl.Boolean(),  # Has the end marker; null if none is known.
        "opening": pl.Int64(),  # The shape of its first record.
        "closed": pl.Boolean(),  # Its last record looks like an ending.
        "damaged": pl.Boolean(),
        "torn": pl.Boolean(),  # Holds its file's last line, which had no line break.
        "abandoned": pl.Boolean(),  # Another trace took its place in the file.
        "head": pl.Boolean(),  # Was under way when its file began.
        "tail": pl.Boolean(),  # Was under way when its file ended.
        "shapes": pl.List(pl.Int64()),
        "times": pl.List(pl.Int64()),
        "lines": pl.List(pl.Int32()),
        "digests": pl.List(pl.Int16()),
        "spans": pl.List(SPAN_SCHEMA),  # Null if its records have no span ids.
    }
)

# The number of records of one shape, file and day that belong to no trace.
UNTRACED_SCHEMA = pl.Schema(
    {
        "shape_id": pl.Int64(),
        "environment": pl.String(),
        "merchant": pl.String(),
        "release": pl.String(),
        "count": pl.Int64(),
        "file": pl.String(),
        "file_id": pl.String(),
        # These describe the first of the records.
        "line": pl.Int64(),
        "first_us": pl.Int64(),
        "digest": pl.Int16(),
    }
)
