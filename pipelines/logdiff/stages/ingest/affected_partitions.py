"""The stored partitions that new fragments can change."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from logdiff.parsing.assembly.completeness import get_open_timeout_us
from logdiff.parsing.assembly.fragment_merge import link_fragments
from logdiff.settings.input import InputOptions
from logdiff.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables.ingested import FRAGMENTS, TRACES, VARIANTS
from logdiff.traces import Completeness

# The columns that determine a fragment's partition.
METADATA_COLUMNS = [
    "key",
    "scope",
    "trace_id",
    "environment",
    "merchant",
    "file",
    "file_id",
    "line",
]
METADATA_COLUMNS += ["first_us", "last_us", "opens", "opening", "closed", "head", "tail"]


@dataclass(frozen=True)
class AffectedPartitions:
    partitions: set[str]
    links: pl.DataFrame
    watermarks: pl.DataFrame  # The start of each merchant's last stored trace.


def build_partition_key(environment: str) -> pl.Expr:
    """Return the `get_day_partition` of each row's `first_us`."""
    day = pl.col("first_us").cast(pl.Datetime("us")).dt.date().cast(pl.String)
    return (f"{environment}-" + day.fill_null("undated")).alias(PARTITION)


def find_affected_partitions(
    store: Store, environment: str, new: pl.DataFrame, renamed: list[str], options: InputOptions
) -> AffectedPartitions:
    """Find the partitions that the fragment metadata `new` or the `renamed` event names affect."""
    partitions = {
        key
        for key in store.list_partition_files(TRACES) | store.list_partition_files(FRAGMENTS)
        if key.startswith(f"{environment}-")
    }
    stored = store.scan(FRAGMENTS, partitions).select(*METADATA_COLUMNS, PARTITION)
    is_at_boundary = pl.col("head") | pl.col("tail")
    links = link_fragments(new.filter(is_at_boundary), options)
    affected = set(new.select(build_partition_key(environment).unique()).to_series())
    watermarks = pl.DataFrame(schema={"merchant": pl.String, "edge_us": pl.Int64})
    if not partitions:
        return AffectedPartitions(affected, links, watermarks)
    if new.select(is_at_boundary.any()).item():
        ends = stored.filter(is_at_boundary).drop(PARTITION).collect()
        links = link_fragments(pl.concat([ends, new.filter(is_at_boundary)]), options)
    traces = store.scan(TRACES, partitions)
    watermarks = (
        traces.group_by("merchant").agg(edge_us=pl.col("started_at").max().dt.epoch()).collect()
    )
    linked_keys = pl.concat([links["key"], links["new_key"]]).implode()
    replaced = pl.col("file_id").is_in(new["file_id"].unique().implode())
    queries = [
        _select_continued_fragments(stored, new, options),
        stored.filter(pl.col("key").is_in(linked_keys) | replaced),
        _select_expired_traces(traces, watermarks, new, options),
    ]
    if renamed:
        has_renamed = pl.col("events").list.eval(pl.element().is_in(renamed)).list.any()
        queries.append(store.scan(VARIANTS, partitions).filter(has_renamed))
    for query in queries:
        affected.update(query.select(pl.col(PARTITION).unique()).collect().to_series())
    return AffectedPartitions(affected, links, watermarks)


def _select_continued_fragments(
    stored: pl.LazyFrame, new: pl.DataFrame, options: InputOptions
) -> pl.LazyFrame:
    """Select the `stored` fragments that may be in the same trace as one of `new`."""
    intervals = new.group_by("key").agg(
        start=pl.col("first_us").min(),
        stop=pl.col("last_us").max(),
        opens_too=pl.col("opens").fill_null(False).all(),
        reopening=pl.col("opening").sort_by("first_us").first(),
    )
    # Two starts are two traces, or else copies, which share their day.
    pairs = stored.join(intervals.lazy(), on="key").filter(
        ~(pl.col("opens").fill_null(False) & pl.col("opens_too"))
    )
    idle_us = pl.col("start") - pl.col("last_us")
    has_ended = pl.col("closed") & (idle_us > options.open_for // timedelta(microseconds=1))
    pairs = pairs.filter(~(has_ended & (pl.col("opening") == pl.col("reopening"))).fill_null(False))
    if not options.idle_gap:
        return pairs
    distance_us = pl.max_horizontal(idle_us, pl.col("first_us") - pl.col("stop"))
    return pairs.filter(
        (distance_us <= options.idle_gap // timedelta(microseconds=1)).fill_null(True)
    )


def _select_expired_traces(
    traces: pl.LazyFrame, watermarks: pl.DataFrame, new: pl.DataFrame, options: InputOptions
) -> pl.LazyFrame:
    """Select the open `traces` whose timeout `new` passes, with a second of rounding tolerance."""
    later = new.group_by("merchant").agg(later_us=pl.col("first_us").max())
    last_us = pl.col("started_at").dt.epoch() + pl.col("gaps_ms").list.sum().cast(pl.Int64) * 1000
    deadline_us = last_us + get_open_timeout_us(options)
    return (
        traces.filter(completeness=Completeness.OPEN.value)
        .join(
            watermarks.join(later, on="merchant", nulls_equal=True).lazy(),
            on="merchant",
            nulls_equal=True,
        )
        .filter(
            pl.col("edge_us") <= deadline_us + 1_000_000,
            pl.col("later_us") > deadline_us - 1_000_000,
        )
    )
