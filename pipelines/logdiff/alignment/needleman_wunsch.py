"""Tsoni's dynamic programme: Needleman and Wunsch's global alignment, against a graph.

The thesis has a row for each transition of a tree. Here a state's row is the best of those that
enter it, which is the same on a tree, and a column is relaxed to convergence, which allows loops.
"""

from typing import NamedTuple

import numpy as np

from logdiff.alignment.alignments import SearchStatus
from logdiff.alignment.graph import AlignmentGraph
from logdiff.alignment.heuristics import compute_distances
from logdiff.alignment.paths import ADD, MATCH, SKIP, Paths
from logdiff.arrays import Floats, Int32s, Int64s
from logdiff.jit import jit_entry_point, to_int64
from logdiff.settings.align import AlignOptions
from logdiff.traces import Variants

# A trace whose matrix would be larger is given up. A cell takes 12 bytes.
MAX_CELLS = 1 << 24


class _ScoringScheme(NamedTuple):
    order: Int32s  # The transitions that can be reached, by level.
    match: Floats  # Per transition.
    mismatch: float
    gap: float


class ScoredAligner:
    def __init__(self, graph: AlignmentGraph, options: AlignOptions) -> None:
        compute_distances(graph)  # Raises ModelError if the model accepts nothing.
        level = _compute_levels(graph)[graph.source]
        order = np.argsort(level, kind="stable").astype(np.int32)
        depth_bonus = options.dynamic_reward * level / max(1, int(level.max(initial=0)))
        self._graph = graph
        self._scores = _ScoringScheme(
            order=order[level[order] >= 0],
            match=options.match * (1 + depth_bonus),
            mismatch=float(options.mismatch),
            gap=float(options.gap),
        )

    def __call__(self, variants: Variants, rows: Int64s) -> Paths:
        cell_counts = (np.diff(variants.offsets)[rows] + 1) * len(self._graph.final)
        within_limit_mask = cell_counts <= MAX_CELLS
        lengths = np.zeros(len(rows), np.int64)
        steps, lengths[within_limit_mask] = _align_rows(
            self._graph, self._scores, variants.events, variants.offsets, rows[within_limit_mask]
        )
        return Paths(
            steps,
            lengths,
            np.where(within_limit_mask, SearchStatus.FINISHED, SearchStatus.GIVEN_UP).astype(
                np.int8
            ),
        )

    def compute_matrix(self, trace: Int32s) -> Floats:
        """Return the best score of `trace` by aligned event count and state."""
        return _fill_matrix(self._graph, self._scores, trace)[0]


@jit_entry_point
def _compute_levels(graph: AlignmentGraph) -> Int32s:
    """Return each state's distance from the initial state, or -1."""
    level = np.full(len(graph.final), -1, np.int32)
    level[graph.initial] = 0
    queue, head = [graph.initial], 0
    while head < len(queue):
        state = queue[head]
        head += 1
        for target in graph.target[graph.offsets[state] : graph.offsets[state + 1]]:
            if level[target] < 0:
                level[target] = level[state] + 1
                queue.append(target)
    return level


@jit_entry_point
def _align_rows(
    graph: AlignmentGraph, scores: _ScoringScheme, events: Int32s, offsets: Int64s, rows: Int64s
) -> tuple[Int32s, Int64s]:
    steps = [to_int64(ADD) for _ in range(0)]
    lengths = np.empty(len(rows), np.int64)
    for index, row in enumerate(rows):
        trace = events[offsets[row] : offsets[row + 1]]
        score, backpointers = _fill_matrix(graph, scores, trace)
        end_state = to_int64(np.where(graph.final, score[-1], -np.inf).argmax())
        reversed_steps = _reconstruct_path(graph, trace, backpointers, end_state)
        lengths[index] = len(reversed_steps)
        while reversed_steps:
            steps.append(reversed_steps.pop())
    return np.array(steps, np.int32), lengths


@jit_entry_point
def _fill_matrix(
    graph: AlignmentGraph, scores: _ScoringScheme, trace: Int32s
) -> tuple[Floats, Int32s]:
    """Return the score matrix and each cell's step; a MATCH of another event is a mismatch."""
    score = np.full((len(trace) + 1, len(graph.final)), -np.inf)
    backpointers = np.full(score.shape, ADD, np.int32)
    score[0, graph.initial] = 0
    for column in range(len(trace) + 1):
        if column:
            for state in range(len(graph.final)):
                score[column, state] = score[column - 1, state] + scores.gap
            for transition in scores.order:
                is_match = graph.event[transition] == trace[column - 1]
                gain = scores.match[transition] if is_match else scores.mismatch
                value = score[column - 1, graph.source[transition]] + gain
                if value > score[column, graph.target[transition]]:
                    score[column, graph.target[transition]] = value
                    backpointers[column, graph.target[transition]] = MATCH + transition
        has_converged = False
        while not has_converged:
            has_converged = True
            for transition in scores.order:
                value = score[column, graph.source[transition]] + scores.gap
                if value > score[column, graph.target[transition]]:
                    score[column, graph.target[transition]] = value
                    backpointers[column, graph.target[transition]] = SKIP + transition
                    has_converged = False
    return score, backpointers


@jit_entry_point
def _reconstruct_path(
    graph: AlignmentGraph, trace: Int32s, backpointers: Int32s, state: int
) -> list[int]:
    reversed_steps = [to_int64(ADD) for _ in range(0)]
    column = len(trace)
    while column or state != graph.initial:
        step = to_int64(backpointers[column, state])
        if step != ADD:
            transition = step - (MATCH if step >= MATCH else SKIP)
            state = graph.source[transition]
        column -= step == ADD or step >= MATCH
        if step >= MATCH and graph.event[transition] != trace[column]:
            reversed_steps.append(ADD)
            step = SKIP + transition
        reversed_steps.append(step)
    return reversed_steps
