"""Counts of the events that belong to no trace."""

import polars as pl

from logdiff.parsing.records import ATTRIBUTE_PREFIX, FileParseContext
from logdiff.traces.fragment_schema import UNTRACED_SCHEMA

_DIMENSIONS = ("environment", "merchant", "release")
_MICROSECONDS_PER_DAY = 86_400_000_000


def count_untraced_records(
    records: pl.DataFrame, context: FileParseContext, file_id: str
) -> pl.DataFrame:
    """Return the counts, in `UNTRACED_SCHEMA`, of the events among the untraced `records`."""
    dimensions = {
        name: pl.coalesce(
            f"^{ATTRIBUTE_PREFIX}{name}$", pl.lit(context.attributes.get(name), pl.String)
        )
        for name in _DIMENSIONS
    }
    rows = records.filter("shown").select(
        "shape_id",
        "line",
        "digest",
        **dimensions,
        first_us="time",
        count=pl.lit(1),
        file=pl.lit(context.label),
        file_id=pl.lit(file_id),
    )
    counts = sum_untraced_counts(rows.select(UNTRACED_SCHEMA.names()).cast(UNTRACED_SCHEMA))
    return counts.with_columns(context.redact_values(name, counts[name]) for name in _DIMENSIONS)


def sum_untraced_counts(counts: pl.DataFrame) -> pl.DataFrame:
    """Reduce `counts`, in file order, to one row for each file, day, shape and dimension value."""
    day = (pl.col("first_us") // _MICROSECONDS_PER_DAY).alias("day")
    return (
        counts.group_by("file_id", "shape_id", day, *_DIMENSIONS, maintain_order=True)
        .agg(pl.col("count").sum(), pl.col("file", "line", "first_us", "digest").first())
        .select(UNTRACED_SCHEMA.names())
    )


def summarize_untraced_events(
    counts: pl.DataFrame, named: pl.DataFrame, *keys: str
) -> pl.DataFrame:
    """Return `keys`, `name`, `count`, and the `file` and `line` of each name's first event.

    `named` gives the `name` of each `shape_id` in `counts`. The most frequent name comes first.
    """
    # A resent, grown or renamed file starts with the same event; the longest copy counts.
    origin = pl.when(pl.col("first_us").is_null()).then("file")
    first_event = pl.struct("shape_id", "first_us", "digest", *_DIMENSIONS, origin=origin)
    return (
        counts.sort("count", "file", "line", descending=[True, False, False])
        .filter(first_event.is_first_distinct())
        .join(named.select("shape_id", "name").unique("shape_id"), on="shape_id")
        .sort("first_us", "file", "line")
        .group_by(*keys, "name")
        .agg(pl.col("count").sum(), pl.col("file", "line").first())
        .sort(*keys, -pl.col("count"), "name")
    )
