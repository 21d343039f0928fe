"""The tables that ingest writes."""

from datetime import date

import polars as pl

from logdiff.store.table import Table
from logdiff.traces import TRACE_SCHEMA
from logdiff.traces.fragment_schema import FRAGMENT_SCHEMA, UNTRACED_SCHEMA

# In the store a trace names its variant by id, not by index.
STORED_TRACE = pl.Schema(
    {name: dtype for name, dtype in TRACE_SCHEMA.items() if name != "variant"}
    | {"variant_id": pl.Int64()}
)

TRACES = Table("traces", STORED_TRACE)

# Each partition of traces has its own variants, so that it stands, and goes, by itself.
VARIANTS = Table("variants", pl.Schema({"variant_id": pl.Int64(), "events": pl.List(pl.String())}))

# What traces are rebuilt from when more of them arrives: the records of one trace in one file.
# A fragment lies in the partition of its trace.
FRAGMENTS = Table("fragments", FRAGMENT_SCHEMA)

# Counts of the events that belong to no trace, partitioned like the traces.
UNTRACED_EVENTS = Table("untraced_events", UNTRACED_SCHEMA)

# The tables below have the partition INGESTED, and one for each input of a diff.
INGESTED = "ingested"

# Every masked message that fragments refer to.
SHAPES = Table(
    "shapes", pl.Schema({"shape_id": pl.Int64(), "shape": pl.String(), "verbatim": pl.Boolean()})
)

EXAMPLES = Table(
    "examples",
    pl.Schema(
        {
            "name": pl.String(),
            "shape_id": pl.Int64(),
            "example": pl.String(),
            "merchant": pl.String(),
        }
    ),
)

REJECTED_LINES = Table(
    "rejected_lines",
    pl.Schema(
        {
            "file": pl.String(),
            "line": pl.Int64(),
            "cause": pl.String(),
            "text": pl.String(),
            "merchant": pl.String(),
            "environment": pl.String(),
            "file_id": pl.String(),
        }
    ),
)

# Written last: a file is listed here once all that it held is in the store.
FILES = Table(
    "files",
    pl.Schema(
        {
            "file_id": pl.String(),  # A hash of its path, size, times and environment.
            "file": pl.String(),
            "environment": pl.String(),
            "merchant": pl.String(),
            "ingested_at": pl.Datetime("us", "UTC"),
            "days": pl.List(pl.Date()),  # The days of the traces that it has lines of.
            "read": pl.Int64(),
            "used": pl.Int64(),
            "continuation": pl.Int64(),
            "ignored": pl.Int64(),
            "duplicate": pl.Int64(),
            "rejected": pl.Int64(),
            "notes": pl.List(pl.String()),
            "settings": pl.String(),  # A hash of the settings that it was read with.
        }
    ),
)


def get_day_partition(environment: str, day: date | None) -> str:
    return f"{environment}-{day.isoformat() if day else 'undated'}"


def partition_day(partition: str) -> tuple[str, date | None]:
    """The environment and the day that `get_day_partition` was given."""
    environment, _, day = partition.partition("-")
    return environment, None if day == "undated" else date.fromisoformat(day)


def diff_partition(identity: str) -> str:
    return f"diff-{identity}"
