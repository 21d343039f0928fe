"""The first pass over a side: its events, their neighbours and its attribute values."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from logdiff.features.padded_variants import PaddedVariants
from logdiff.traces import Completeness, Traces
from logdiff.traces.attributes import get_attribute

IS_INCOMPLETE = pl.col("completeness") == Completeness.INCOMPLETE.value
# Open and damaged traces say nothing about the software; those that never ended do.
IS_SETTLED = pl.col("completeness").is_in([Completeness.COMPLETE, Completeness.INCOMPLETE])

START_US = pl.col("started_at").dt.epoch("us")
END_US = START_US + (pl.col("gaps_ms").list.sum().cast(pl.Float64) * 1000).cast(pl.Int64)

_JSON_KEY = r'[{,]\s*"[^"\\]*"\s*:'


@dataclass(frozen=True, eq=False)
class EventCounts:
    """Each frame is summed by the query of the same name in sql/aggregates.

    A null event name is the start or the end of a trace.
    """

    events: pl.DataFrame  # name, traces, occurrences, max_repeats
    edges: pl.DataFrame  # source, target, traces
    attribute_values: pl.DataFrame  # attribute (group, outcome or key), value, traces
    totals: (
        pl.DataFrame
    )  # One row: traces, timed_traces, first_start_us, last_start_us, last_end_us

    @property
    def trace_count(self) -> int:
        return int(self.totals["traces"].item())

    def get_values(self, attribute: str) -> dict[str, int]:
        """Return the trace count of each value of `attribute`."""
        rows = self.attribute_values.filter(attribute=attribute)
        return dict(rows.select("value", "traces").iter_rows())


def count_events(traces: Traces, stratify_by: Sequence[str]) -> EventCounts:
    """Count the settled `traces`; their time range includes the other traces too."""
    settled = traces.filter(IS_SETTLED)
    sequences, table = PaddedVariants.from_variants(settled.variants), settled.table
    names = pl.Series([*settled.variants.names, None], dtype=pl.String)
    (items, repeats), targets = sequences.first_events, sequences.first_edges
    weights = settled.variants.counts[sequences.rows]
    events = pl.DataFrame({"name": sequences.events[items], "traces": weights[items], "n": repeats})
    events = events.group_by("name").agg(
        pl.col("traces").sum(),
        occurrences=(pl.col("traces") * pl.col("n")).sum(),
        max_repeats=pl.col("n").max(),
    )
    edges = pl.DataFrame(
        {
            "source": sequences.events[targets - 1],
            "target": sequences.events[targets],
            "traces": weights[targets],
        }
    )
    edges = edges.group_by("source", "target").sum()
    keys = table["attributes"].unique().str.extract_all(_JSON_KEY).explode().unique()
    columns = {
        "group": label_groups(table, stratify_by),
        "outcome": table["outcome"],
        "key": keys.str.extract('"(.*)"'),
    }
    return EventCounts(
        events.with_columns(name=names.gather(events["name"])).drop_nulls("name").sort("name"),
        edges.with_columns(names.gather(edges[end]).alias(end) for end in ("source", "target")),
        pl.concat(
            column.drop_nulls()
            .rename("value")
            .value_counts(name="traces")
            .select(pl.lit(attribute).alias("attribute"), "value", "traces")
            for attribute, column in columns.items()
        ),
        traces.table.select(
            traces=pl.lit(len(settled), pl.Int64),
            timed_traces=pl.col("gaps_ms").count(),
            first_start_us=START_US.min(),
            last_start_us=START_US.max(),
            last_end_us=END_US.max(),
        ),
    )


def label_groups(table: pl.DataFrame, stratify_by: Sequence[str]) -> pl.Series:
    """Return each trace's values of `stratify_by` as text, such as "merchant shop-17"."""
    labels = [f"{name} " + get_attribute(table, name).fill_null("none") for name in stratify_by]
    if not labels:
        return pl.repeat("", table.height, eager=True)
    return pl.select(pl.concat_str(labels, separator=" and ")).to_series()
