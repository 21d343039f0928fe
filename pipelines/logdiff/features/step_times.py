"""The duration of each step of a trace, and what is normal for it in the reference."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import Floats, Int64s, compute_offsets, flatten_lists, take_rows
from logdiff.features.event_counts import START_US
from logdiff.features.kinds import FeatureKind, decode_features, encode_features
from logdiff.features.padded_variants import PaddedVariants
from logdiff.features.parameters import LARGE_RATIO, TIME_BLOCK_COUNT
from logdiff.hashing import hash_strings

# The median finds a step that is slower in all traces, the others one that is slower in a few.
QUANTILES = (0.5, 0.9, 0.99)
# Durations are tested on a sample of this size a side; more would cost time and add no power.
MAX_TIMED_TRACES = 20_000
_MINUTE_MS = 60_000


@dataclass(frozen=True, eq=False)
class StepTimes:
    """One element for each sampled trace and edge, from the first time that it takes the edge."""

    traces: Int64s
    items: Int64s  # The edge's target.
    steps: Int64s  # The edge's TIMED feature.
    durations_ms: Floats


@dataclass(frozen=True, eq=False)
class TimeProfile:
    """The reference's durations."""

    steps: Int64s  # Sorted TIMED features.
    # Per step and level of `QUANTILES`. It is multiplied for a wait that outlasts a time block:
    # traces of several blocks then wait for the same thing, and blocks cannot show how it varies.
    quantiles_ms: Floats
    # Per event code: how long nearly all traces wait before it, and after it.
    wait_before_ms: Floats
    wait_after_ms: Floats
    max_wait_ms: float  # The length of a time block, or a minute if that is more.
    trace_duration_ms: float  # How long nearly all traces take.

    @classmethod
    def from_reference(cls, table: pl.DataFrame, sequences: PaddedVariants) -> TimeProfile:
        times = measure_steps(table, sequences, sample_traces(table, table.height))
        frame = pl.DataFrame(
            {
                "step": times.steps,
                "source": sequences.events[times.items - 1],
                "target": sequences.events[times.items],
                "ms": times.durations_ms,
            }
        )
        quantiles = (pl.col("ms").quantile(level).alias(str(level)) for level in QUANTILES)
        steps = frame.group_by("step").agg(quantiles).sort("step")
        span_us = table.select(START_US.max() - START_US.min()).item()
        max_ms = np.inf if span_us is None else max(span_us / 1000 / TIME_BLOCK_COUNT, _MINUTE_MS)
        durations = steps.drop("step").to_numpy()
        waits = []
        for end in ("target", "source"):
            events = frame.group_by(end).agg(pl.col("ms").quantile(QUANTILES[-1]))
            waits.append(np.bincount(events[end], events["ms"], sequences.boundary + 1))
        return cls(
            steps["step"].to_numpy(),
            np.where(durations <= max_ms, durations, durations * LARGE_RATIO),
            waits[0],
            waits[1],
            max_ms,
            float(np.quantile(table["gaps_ms"].list.sum().fill_null(0), QUANTILES[-1]))
            if table.height
            else 0.0,
        )


def sample_traces(table: pl.DataFrame, side_trace_count: int) -> Int64s:
    """Return the timed rows of `table` that are in the sample of a side of `side_trace_count`."""
    mask = table["gaps_ms"].is_not_null().to_numpy()
    if side_trace_count > MAX_TIMED_TRACES:
        hashes = hash_strings(table["trace_id"]).to_numpy()
        mask = mask & (hashes / 2.0**64 < MAX_TIMED_TRACES / side_trace_count)
    return np.flatnonzero(mask)


def measure_steps(
    table: pl.DataFrame, sequences: PaddedVariants, traces: Int64s, steps: Int64s | None = None
) -> StepTimes:
    """Return the durations of `steps`, or of all steps, in the rows `traces` of `table`."""
    items = sequences.first_edges if len(traces) else traces
    is_target = np.arange(sequences.boundary + 1) < sequences.boundary
    if steps is not None:
        is_target &= np.isin(np.arange(len(is_target)), decode_features(steps)[2])
    items = items[is_target[sequences.events[items]]]
    source = sequences.events[items - 1]
    features = encode_features(FeatureKind.TIMED, source, sequences.events[items])
    keep_mask = source != sequences.boundary if steps is None else np.isin(features, steps)
    items, features = items[keep_mask], features[keep_mask]
    offsets = items.searchsorted(sequences.offsets)
    variant = table["variant"].to_numpy()[traces]
    taken, trace_offsets = take_rows(offsets, variant)
    step_counts = np.diff(trace_offsets)
    gap_offsets = compute_offsets(np.diff(sequences.offsets)[variant] - 2)
    shifts = gap_offsets[:-1] - sequences.offsets[variant] - 1
    gaps = flatten_lists(table["gaps_ms"].gather(traces)).to_numpy()
    durations = gaps[items[taken] + np.repeat(shifts, step_counts)].astype(np.float64)
    return StepTimes(np.repeat(traces, step_counts), items[taken], features[taken], durations)
