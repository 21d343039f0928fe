"""Traces at the edge of the input count only for the part that could have been seen."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import Bools, Floats, Int64s, compute_offsets, encode_column, take_rows
from logdiff.features.event_counts import END_US, IS_INCOMPLETE, START_US, EventCounts
from logdiff.features.occurrences import Indices, Occurrences
from logdiff.features.padded_variants import PaddedVariants
from logdiff.features.step_times import TimeProfile


@dataclass(frozen=True, eq=False)
class CensoredVariants:
    """The distinct combinations of a variant and its censoring. Most arrays are per row."""

    trace_rows: Indices
    variants: Int64s
    # The reference waits longer before the trace's first event than the input covers.
    head_mask: Bools
    # The same holds after its last event, or the trace is incomplete.
    tail_mask: Bools
    uncensored_mask: Bools  # The input covers all of the trace's likely duration.
    remaining_ms: Floats  # A lower bound on the time from the trace's end to the input's.
    wait_after_ms: Floats  # Per event code: how long the next event may take.

    def expand(self, variants: Indices) -> tuple[Int64s, Int64s]:
        """Return each row with each index into the sorted `variants` that is of its variant."""
        size = int(self.variants.max(initial=-1)) + 1
        indices, offsets = take_rows(
            compute_offsets(np.bincount(variants, minlength=size)), self.variants
        )
        return np.repeat(np.arange(len(self.variants)), np.diff(offsets)), indices

    def build_occurrences(
        self, rows: Indices, features: Int64s, items: Indices, keep_mask: Bools
    ) -> Occurrences:
        return Occurrences(self.trace_rows, rows[keep_mask], features[keep_mask], items[keep_mask])


def censor_traces(
    table: pl.DataFrame, sequences: PaddedVariants, times: TimeProfile, side: EventCounts
) -> CensoredVariants:
    """Compare each trace's distance from the edges of `side` with the reference's `times`."""
    first_us, last_start_us, last_us = side.totals.select(
        "first_start_us", "last_start_us", "last_end_us"
    ).row(0)
    wait_before_ms, wait_after_ms = times.wait_before_ms, times.wait_after_ms
    # An input in which traces start until its very end was cut out of a longer log. A long wait
    # seen in such a window says nothing about the longer waits that it cannot hold.
    if last_us is not None and (last_us - last_start_us) / 1000 <= times.max_wait_ms:
        wait_before_ms, wait_after_ms = (
            np.where(waits > times.max_wait_ms, np.inf, waits)
            for waits in (wait_before_ms, wait_after_ms)
        )
    since_start, until_end, remaining = (
        table.select((distance / 1000).fill_null(np.inf).cast(pl.Float64)).to_series().to_numpy()
        for distance in (START_US - first_us, last_us - START_US, last_us - END_US)
    )
    variant = table["variant"].to_numpy()
    is_incomplete = table.select(IS_INCOMPLETE).to_series().to_numpy()
    is_head_cut = since_start < wait_before_ms[sequences.events[sequences.offsets[variant] + 1]]
    is_uncensored = ~is_head_cut & ~is_incomplete & (until_end >= times.trace_duration_ms)
    # Rounding down to one of the reference's waits changes no comparison with them.
    waits = np.unique(np.append(wait_after_ms, 0))
    level = waits.searchsorted(np.maximum(remaining, 0), "right") - 1
    shape = (len(sequences.offsets), len(waits), 2, 2, 2)
    keys = np.ravel_multi_index((variant, level, is_head_cut, is_incomplete, is_uncensored), shape)
    distinct, trace_rows = encode_column(pl.Series(keys))
    variants, levels, head, incomplete, uncensored = np.unravel_index(distinct.to_numpy(), shape)
    last_events = sequences.events[sequences.offsets[variants + 1] - 2]
    return CensoredVariants(
        trace_rows,
        variants,
        head > 0,
        (incomplete > 0) | (waits[levels] < wait_after_ms[last_events]),
        uncensored > 0,
        waits[levels],
        wait_after_ms,
    )
