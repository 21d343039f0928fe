"""Variants with a boundary event at both ends, which is the form that the extractors read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logdiff.arrays import (
    Bools,
    Int32s,
    Int64s,
    compute_offsets,
    compute_row_indices,
    encode_column,
)
from logdiff.jit import jit_entry_point
from logdiff.traces import Variants


@dataclass(frozen=True, eq=False)
class PaddedVariants:
    """Row `r` is `events[offsets[r]:offsets[r + 1]]`. An index into `events` is an item."""

    events: Int32s
    offsets: Int64s
    boundary: int  # The code of the start and the end of a trace: one past the last name.

    @classmethod
    def from_variants(cls, variants: Variants) -> PaddedVariants:
        offsets = compute_offsets(np.diff(variants.offsets) + 2)
        events = np.full(offsets[-1], len(variants.names), np.int32)
        inner_mask = np.ones(len(events), np.bool_)
        inner_mask[offsets[:-1]] = inner_mask[offsets[1:] - 1] = False
        events[inner_mask] = variants.events
        return cls(events, offsets, len(variants.names))

    @cached_property
    def rows(self) -> Int32s:
        """The row of each item."""
        return compute_row_indices(self.offsets)

    @cached_property
    def inner_items(self) -> Int64s:
        """The items that are not boundaries."""
        return np.flatnonzero(self.events != self.boundary)

    @cached_property
    def first_events(self) -> tuple[Int64s, Int32s]:
        """The first item of each distinct event of each row, and the event's count in that row."""
        counts = _count_repeats(self.events, self.offsets, self.boundary + 1)
        items = np.flatnonzero(counts)
        return items, counts[items]

    @cached_property
    def first_edges(self) -> Int64s:
        """The target item of the first occurrence of each distinct edge of each row."""
        keys = np.empty(len(self.events), np.int64)
        keys[1:] = self.events[:-1] * np.int64(self.boundary + 1) + self.events[1:]
        keys[self.offsets[:-1]] = -1
        return np.flatnonzero(mask_first_occurrences(keys, self.offsets) & (keys >= 0))

    def select(self, keep_mask: Bools) -> PaddedVariants:
        """Return the same rows with only the items in `keep_mask`, which holds all boundaries."""
        offsets = compute_offsets(keep_mask.view(np.int8))[self.offsets]
        return PaddedVariants(self.events[keep_mask], offsets, self.boundary)

    def to_variants(self, names: tuple[str, ...], counts: Int64s) -> Variants:
        offsets = self.offsets - 2 * np.arange(len(self.offsets))
        return Variants(names, self.events[self.inner_items], offsets, counts)


def mask_first_occurrences(keys: NDArray[np.integer], offsets: Int64s) -> Bools:
    """Mark the first occurrence of each distinct key in each row of the ragged array `keys`."""
    distinct, codes = encode_column(pl.Series(keys))
    return _count_repeats(np.array(codes, np.int32), offsets, len(distinct)) > 0


@jit_entry_point
def _count_repeats(codes: Int32s, offsets: Int64s, code_count: int) -> Int32s:
    """Return a code's count in its row at its first item there, and 0 at the other items."""
    counts = np.zeros(len(codes), np.int32)
    first_item = np.full(code_count, -1, np.int64)
    for row in range(len(offsets) - 1):
        for item in range(offsets[row], offsets[row + 1]):
            if first_item[codes[item]] < offsets[row]:
                first_item[codes[item]] = item
            counts[first_item[codes[item]]] += 1
    return counts
