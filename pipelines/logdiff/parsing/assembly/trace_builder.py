"""Conversion of merged fragments to `Traces`, with event names, durations and completeness."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import build_list_column, compute_offsets, encode_column, flatten_lists
from logdiff.errors import LimitError
from logdiff.parsing.assembly.completeness import (
    add_terminal_events,
    classify_completeness,
    count_event_positions,
)
from logdiff.parsing.assembly.entry_points import add_entry_points
from logdiff.parsing.spans.linearization import linearize_traces
from logdiff.settings.input import InputOptions
from logdiff.traces import Traces, Variants

_TRACES_PER_SLICE = 20_000


@dataclass(frozen=True)
class UnclassifiedTraces:
    """Traces without completeness, which depends on statistics over all traces."""

    variants: Variants
    table: pl.DataFrame

    @property
    def event_counts(self) -> pl.DataFrame:
        return count_event_positions(self.variants, self.table)

    @property
    def watermarks(self) -> pl.DataFrame:
        return self.table.select("merchant", edge_us="first_us").group_by("merchant").max()

    def sort_by_time(self) -> UnclassifiedTraces:
        """Return the traces sorted by start time, file and line."""
        order = pl.arg_sort_by("first_us", pl.col("file_id").str.pad_start(20), "line", "trace_id")
        index = self.table.select(order).to_series()
        return self if index.is_sorted() else UnclassifiedTraces(self.variants, self.table[index])

    def classify_traces(
        self, terminal_events: pl.DataFrame, watermarks: pl.DataFrame, options: InputOptions
    ) -> Traces:
        """Return `Traces` with completeness and outcome; `watermarks` has a row per merchant."""
        started_at = pl.col("first_us").cast(pl.Datetime("us")).dt.replace_time_zone("UTC")
        has_endings = pl.col("cohort").is_in(terminal_events["cohort"].implode())
        names_no_outcome = pl.col("ends").is_null() & ~has_endings
        table = (
            add_terminal_events(self.variants, self.table, terminal_events)
            .join(watermarks, on="merchant", how="left", nulls_equal=True, maintain_order="left")
            .with_columns(
                completeness=classify_completeness(options),
                outcome=pl.coalesce(
                    "outcome", "ending", pl.when(names_no_outcome).then("implied_outcome")
                ),
                started_at=started_at,
                day=started_at.dt.date(),
            )
        )
        return Traces.build(self.variants, table)


def build_traces(
    traces: pl.DataFrame, named: pl.DataFrame, options: InputOptions
) -> UnclassifiedTraces:
    """Convert `traces`, merged fragments; `named` gives the `name` of each `shape_id`.

    The traces of one `cohort` share their terminal events. Raises LimitError for a trace with more
    than `options.max_trace_events` events.
    """
    sizes = traces["lines"].list.len()
    if (too_long := sizes > options.max_trace_events).any():
        trace = traces.filter(too_long).row(0, named=True)
        raise LimitError(
            f"{trace['file']} line {trace['line']}: trace {trace['trace_id']} has "
            f"{len(trace['lines']):,} events, more than input.max_trace_events "
            f"({options.max_trace_events:,}); if its id is reused, give --idle-gap or --start."
        )
    # Drop traces of only rejected or ignored lines, but keep empty ones that the format delimits.
    is_delimited = pl.col("opens") & pl.col("ends") & pl.col("head").is_null() & ~pl.col("damaged")
    if not sizes.min():
        traces = traces.filter(pl.lit(sizes > 0) | is_delimited.fill_null(False))
    if traces["spans"].count():
        traces = linearize_traces(traces, named)
    offsets = compute_offsets(traces["lines"].list.len().to_numpy())
    codes, gaps = np.empty(offsets[-1], np.int32), np.zeros(offsets[-1], np.float32)
    codes_by_shape = {shape_id: code for code, shape_id in enumerate(named["shape_id"])}
    for first in range(0, traces.height, _TRACES_PER_SLICE):
        part = traces.slice(first, _TRACES_PER_SLICE)
        event_slice = slice(offsets[first], offsets[first + part.height])
        if event_slice.start < event_slice.stop:
            shape_ids, shapes = encode_column(flatten_lists(part["shapes"]))
            codes[event_slice] = np.array(
                [codes_by_shape[shape_id] for shape_id in shape_ids], np.int32
            ).take(shapes)
            gaps[event_slice][1:] = (
                np.diff(flatten_lists(part["times"]).fill_null(0).to_numpy()) / 1000
            )
    gaps[offsets[:-1][np.diff(offsets) > 0]] = 0
    variants, variant = Variants.group(named["name"].to_list(), codes, offsets)
    timed = pl.when(pl.col("first_us").is_not_null()).then(
        build_list_column(pl.Series(gaps), offsets)
    )
    table = traces.drop("shapes", "times", "digests", "spans").with_columns(
        variant=variant, gaps_ms=timed
    )
    message_names = named.filter(~pl.col("verbatim"))["name"].to_list()
    return UnclassifiedTraces(variants, add_entry_points(table, variants, message_names))
