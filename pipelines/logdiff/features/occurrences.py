"""What an extractor returns: which rows have which features, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logdiff.arrays import Bools, Int32s, Int64s, compute_offsets, encode_column, take_rows
from logdiff.features.kinds import FeatureKind, decode_features
from logdiff.jit import jit_entry_point

Indices = NDArray[np.integer]


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Each pair of a row and a feature occurs once, and `rows` is sorted.

    Traces that must have the same features share a row, such as those of one variant.
    """

    trace_rows: Indices  # The row of each trace of the bucket.
    rows: Indices
    features: Int64s
    items: Indices  # The item of the bucket's logged sequences at which the feature shows.

    @classmethod
    def from_parts(
        cls, trace_rows: Indices, parts: Iterable[tuple[Indices, Int64s, Indices]]
    ) -> Occurrences:
        """Join `parts` of rows, features and items; a repeated pair keeps its earliest item."""
        columns = zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
        rows, features, items = (np.concatenate(column, dtype=np.int64) for column in columns)
        order = np.lexsort((items, features, rows))
        first_mask = (np.diff(rows[order], prepend=-1) != 0) | (
            np.diff(features[order], prepend=-1) != 0
        )
        order = order[first_mask]
        return cls(trace_rows, rows[order], features[order], items[order])

    @classmethod
    def from_traces(cls, mask: Bools, features: Int64s, items: Indices) -> Occurrences:
        """Give each trace in `mask` one feature; `features` and `items` cover all traces."""
        rows = np.flatnonzero(mask)
        return cls(
            np.arange(len(mask)), rows, np.broadcast_to(features, mask.shape)[rows], items[rows]
        )

    @cached_property
    def _encoded_features(self) -> tuple[Int64s, Indices]:
        distinct, codes = encode_column(pl.Series(self.features))
        return distinct.to_numpy(), codes

    @property
    def row_count(self) -> int:
        return int(self.trace_rows.max(initial=-1)) + 1

    def list_features(self, kind: FeatureKind) -> Int64s:
        """Return the sorted ids of the features of `kind` that occur."""
        distinct, _ = self._encoded_features
        return np.sort(distinct[decode_features(distinct)[0] == kind])

    def count_by_cell(self, cells: Indices) -> tuple[Int64s, Int64s, Int64s]:
        """Return features, cells and trace counts, given the cell of each trace."""
        distinct, codes = self._encoded_features
        offsets = compute_offsets(np.bincount(self.rows, minlength=self.row_count))
        order = np.argsort(cells, kind="stable")
        rows, sorted_cells = self.trace_rows[order].astype(np.int64), cells[order].astype(np.int64)
        cell_count = np.count_nonzero(np.diff(sorted_cells, prepend=-1))
        capacity = min(int(np.diff(offsets)[rows].sum()), int(cell_count) * len(distinct))
        counts = _count_by_cell(
            offsets, np.array(codes, np.int32), len(distinct), rows, sorted_cells, capacity
        )
        return distinct[counts[:, 0]], counts[:, 1], counts[:, 2]

    def select(self, feature_ids: Int64s) -> tuple[Indices, Int64s, Indices]:
        """Return the rows, indices into the sorted `feature_ids`, and items of those features."""
        distinct, codes = self._encoded_features
        is_selected = np.isin(distinct, feature_ids)
        selected = np.flatnonzero(is_selected[codes] if is_selected.any() else is_selected)
        indices = feature_ids.searchsorted(self.features[selected])
        return self.rows[selected], indices, self.items[selected]

    def select_by_trace(self, feature_ids: Int64s) -> tuple[Indices, Int64s, Indices]:
        """As `select`, with the index of each trace in place of its row."""
        rows, indices, items = self.select(feature_ids)
        if not len(rows):
            return rows, indices, items
        offsets = compute_offsets(np.bincount(rows, minlength=self.row_count))
        taken, trace_offsets = take_rows(offsets, self.trace_rows)
        traces = np.repeat(np.arange(len(self.trace_rows)), np.diff(trace_offsets))
        return traces, indices[taken], items[taken]


@jit_entry_point
def _count_by_cell(
    offsets: Int64s, codes: Int32s, code_count: int, rows: Int64s, cells: Int64s, capacity: int
) -> Int64s:
    """Return a code, a cell and a trace count for each pair that occurs; `cells` is sorted."""
    counts, size, cell_start = np.zeros((capacity, 3), np.int64), 0, 0
    slots = np.full(code_count, -1, np.int64)
    for trace in range(len(rows)):
        if trace and cells[trace] != cells[trace - 1]:
            cell_start = size
        for code in codes[offsets[rows[trace]] : offsets[rows[trace] + 1]]:
            if slots[code] < cell_start:
                slots[code], counts[size, 0], counts[size, 1] = size, code, cells[trace]
                size += 1
            counts[slots[code], 2] += 1
    return counts[:size]
