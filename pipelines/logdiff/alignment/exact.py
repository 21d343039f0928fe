"""The set-up of the exact aligner; the search is in `ida_star`."""

import numpy as np

from logdiff.alignment.graph import AlignmentGraph
from logdiff.alignment.heuristics import compute_distances
from logdiff.alignment.ida_star import (
    COST_SHIFT,
    MIN_BEAM_WIDTH,
    MovePriorities,
    SearchBuffers,
    search_variants,
)
from logdiff.alignment.move_detection import substitute_moves
from logdiff.alignment.paths import Paths
from logdiff.arrays import Floats, Int64s
from logdiff.settings.align import AlignOptions
from logdiff.traces import Variants

# Integer sums do not depend on the order of addition, so ties are exact in every trace.
_UNITS_PER_NAT = 1024
# The expansion budget is proportional to the trace's length, clipped to this range. The upper end
# gets `max_tries`. The total work is thus linear in the input, even if the input is noise.
_MIN_BUDGET_LENGTH, _MAX_BUDGET_LENGTH = 50, 500


class ExactAligner:
    """Finds the alignment of minimal cost, and among those the most probable. Thread-safe."""

    def __init__(self, graph: AlignmentGraph, options: AlignOptions) -> None:
        self._graph = graph
        self._max_expansions = options.max_tries
        self._distances = compute_distances(graph)
        match_priorities = _convert_to_penalty(graph.log_probability)
        self._priorities = MovePriorities(
            match=match_priorities,
            skip=match_priorities
            + (graph.skipped_cost[graph.event].astype(np.int64) << COST_SHIFT),
            add=_convert_to_penalty(graph.added_log_probability)
            + (graph.added_cost.astype(np.int64) << COST_SHIFT),
            end=_convert_to_penalty(graph.end_log_probability),
        )

    def __call__(self, variants: Variants, rows: Int64s) -> Paths:
        paths, _ = self.search_paths(variants, rows)
        return substitute_moves(
            self._graph, self._priorities.match, self._priorities.end, variants, rows, paths
        )

    def search_paths(self, variants: Variants, rows: Int64s) -> tuple[Paths, Int64s]:
        """Return the paths of `rows` before move detection, and each row's expansion count."""
        trace_lengths = np.diff(variants.offsets)[rows]
        budget_lengths = trace_lengths.clip(_MIN_BUDGET_LENGTH, _MAX_BUDGET_LENGTH)
        budgets = self._max_expansions * budget_lengths // _MAX_BUDGET_LENGTH
        expansion_counts = np.empty(len(rows), np.int64)
        buffers = self._allocate_buffers(int(trace_lengths.max()))
        lengths, search = np.empty(len(rows), np.int64), np.zeros(len(rows), np.int8)
        # Any single path fits, so each call makes progress. Unwritten pages use no memory.
        steps = np.empty(len(buffers.state), np.int32)
        step_chunks, first_row = [], 0
        while first_row < len(rows):
            row_count, step_count = search_variants(
                self._graph, self._distances, self._priorities, buffers, budgets[first_row:],
                variants.events, variants.offsets, rows[first_row:],
                steps, lengths[first_row:], search[first_row:], expansion_counts[first_row:],
            )  # fmt: skip
            step_chunks.append(steps[:step_count].copy())
            first_row += row_count
        return Paths(np.concatenate(step_chunks), lengths, search), expansion_counts

    def _allocate_buffers(self, max_length: int) -> SearchBuffers:
        state_count = len(self._graph.final)
        layer_count = max_length + 1
        node_count = min(
            layer_count * state_count,
            self._max_expansions + 4 * MIN_BEAM_WIDTH * layer_count + 2 * state_count,
        )
        return SearchBuffers(
            state=np.empty(node_count, np.int32),
            priority=np.empty(node_count, np.int64),
            parent=np.empty(node_count, np.int32),
            step=np.empty(node_count, np.int32),
            visited_layer=np.zeros(state_count, np.int64),
            heuristic=np.empty(state_count, np.int64),
            node=np.empty(state_count, np.int32),
            queued=np.zeros(state_count, np.bool_),
            queue=np.empty(state_count + 1, np.int32),
            goal=np.empty(layer_count, np.int32),
            added=np.empty(layer_count + 1, np.int64),
            bound_if_matched=np.empty(layer_count, np.int64),
            suffix_min_bound=np.empty(layer_count + 1, np.int64),
            f_score_histogram=np.empty(64, np.int64),
            counters=np.zeros(6, np.int64),
        )


def _convert_to_penalty(log_probability: Floats) -> Int64s:
    return np.rint(log_probability * -_UNITS_PER_NAT).astype(np.int64)
