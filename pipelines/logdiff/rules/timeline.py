"""Traces in the layout that the rule kernels read."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logdiff.arrays import Int32s, Int64s, compute_offsets, flatten_lists
from logdiff.traces import Variants

_RESOLUTIONS_US = (86_400 * 10**6, 60 * 10**6, 10**6, 10**4, 1000, 1)
_RESOLUTION_SAMPLE_SIZE = 100_000


class Timeline(NamedTuple):
    """Row `r` has the events of `variant[r]`, and represents `weight[r]` traces."""

    events: Int32s
    offsets: Int64s
    variant: Int32s
    weight: Int64s
    gaps_ms: NDArray[np.float32]
    first_gap: Int64s  # Per row; -1 if it has no times.
    tick: int  # The time from one event to the next in such a row.

    @classmethod
    def from_variants(cls, variants: Variants, tick: int = 0) -> Timeline:
        rows = np.arange(len(variants), dtype=np.int32)
        no_durations, untimed = np.zeros(0, np.float32), np.full(len(rows), -1)
        return cls(
            variants.events, variants.offsets, rows, variants.counts, no_durations, untimed, tick
        )

    @classmethod
    def from_traces(cls, variants: Variants, variant: Int32s, gaps_ms: pl.Series) -> Timeline:
        lengths = gaps_ms.list.len().fill_null(0).to_numpy()
        flat = flatten_lists(gaps_ms).to_numpy()
        timed_mask = lengths == np.diff(variants.offsets)[variant]
        first_gap = np.where(timed_mask, compute_offsets(lengths)[:-1], -1)
        weight, gaps = np.ones(len(variant), np.int64), np.fmax(flat, 0, dtype=np.float32)
        return cls(variants.events, variants.offsets, variant, weight, gaps, first_gap, 0)

    def filter_timed(self) -> Timeline:
        """Return the timeline with a weight of 0 in rows without timestamps."""
        return self._replace(weight=self.weight * (self.first_gap >= 0))

    def estimate_resolution_us(self) -> int:
        """Estimate the resolution of the logs' clock; assume one second if all durations are 0."""
        gaps = np.rint(self.gaps_ms[:_RESOLUTION_SAMPLE_SIZE] * np.float64(1000)).astype(np.int64)
        common_divisor = int(np.gcd.reduce(gaps, initial=0)) or 10**6
        return next(tick for tick in _RESOLUTIONS_US if common_divisor % tick == 0)
