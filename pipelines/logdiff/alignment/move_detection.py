"""Rewrites two edits as one moved event, wherever that has the same cost.

One change is more probable than two unrelated ones, regardless of the counts. The search cannot use
this, because a node does not record its edits, so each pair of nearby edits is realigned.
"""

from typing import NamedTuple

import numpy as np

from logdiff.alignment.graph import AlignmentGraph
from logdiff.alignment.paths import ADD, MATCH, SKIP, Paths
from logdiff.arrays import Int32s, Int64s
from logdiff.automata.replay import find_transition
from logdiff.jit import jit_entry_point, jit_inline, jit_internal, to_int64
from logdiff.traces import Variants

MAX_MOVE_DISTANCE = (
    12  # The number of steps between the two edits, and on either side, that may change.
)
_ANY_FINAL = -1
_INFINITE_PENALTY = 1 << 62


class _RealignmentWindow(NamedTuple):
    """The part of a trace that is realigned, from state `start` to state `end`."""

    events: Int32s
    start: int
    end: int
    cost: int


def substitute_moves(
    graph: AlignmentGraph,
    penalties: Int64s,
    end_penalties: Int64s,
    variants: Variants,
    rows: Int64s,
    paths: Paths,
) -> Paths:
    """Return `paths` with moved events substituted, at equal costs.

    `penalties` (per transition) and `end_penalties` (per state) are negative log-probabilities.
    """
    steps, lengths = np.empty(2 * len(paths.steps), np.int32), paths.lengths.copy()
    buffers, candidates = (
        np.empty((3, lengths.max() + 1), np.int32),
        np.empty((2, 3 * MAX_MOVE_DISTANCE + 2), np.int32),
    )
    step_count = _rewrite_paths(
        graph, penalties, end_penalties, variants.events, variants.offsets[rows],
        paths.steps, lengths, buffers, candidates, steps,
    )  # fmt: skip
    return Paths(steps[:step_count], lengths, paths.search)


@jit_entry_point
def _rewrite_paths(
    graph: AlignmentGraph,
    penalties: Int64s,
    end_penalties: Int64s,
    events: Int32s,
    starts: Int64s,
    steps: Int32s,
    lengths: Int64s,
    buffers: Int32s,
    candidates: Int32s,
    output: Int32s,
) -> int:
    """Copy `steps` to `output` with moves substituted, update `lengths`, and return the total."""
    state, position, edits = buffers[0], buffers[1], buffers[2]
    read_count = written_count = to_int64(0)
    for row in range(len(lengths)):
        path, trace = steps[read_count : read_count + lengths[row]], events[starts[row] :]
        edit_count = _replay_path(graph, path, state, position, edits)
        read_count, first_written, copied_count, edit = read_count + len(path), written_count, 0, 0
        while edit + 1 < edit_count:
            first_edit, second_edit = edits[edit], edits[edit + 1]
            first = max(
                copied_count, first_edit - MAX_MOVE_DISTANCE, edits[edit - 1] + 1 if edit else 0
            )
            last = min(second_edit + MAX_MOVE_DISTANCE, edits[edit + 2])
            edit += 1
            if second_edit - first_edit > MAX_MOVE_DISTANCE:
                continue
            cost = _get_edit_cost(graph, path[first_edit], trace, position[first_edit])
            cost += _get_edit_cost(graph, path[second_edit], trace, position[second_edit])
            end = _ANY_FINAL if last == len(path) else state[last]
            window = _RealignmentWindow(
                trace[position[first] : position[last]], to_int64(state[first]), end, cost
            )
            if _find_move(graph, penalties, end_penalties, window, candidates[0], candidates[1]):
                written_count = _copy_steps(path[copied_count:first], output, written_count)
                written_count = _copy_steps(
                    candidates[1][: len(window.events) + 1], output, written_count
                )
                copied_count, edit = last, edit + 1
        written_count = _copy_steps(path[copied_count:], output, written_count)
        lengths[row] = written_count - first_written
    return written_count


@jit_internal
def _replay_path(
    graph: AlignmentGraph, path: Int32s, state: Int32s, position: Int32s, edits: Int32s
) -> int:
    """Record each step's `state` and `position`, and the indices of `edits`; return their count."""
    state[0], position[0], edit_count = graph.initial, 0, 0
    for index in range(len(path)):
        step = path[index]
        transition = step - (MATCH if step >= MATCH else SKIP)
        state[index + 1] = state[index] if step == ADD else graph.target[transition]
        position[index + 1] = position[index] + (step == ADD or step >= MATCH)
        edits[edit_count] = index
        edit_count += step < MATCH
    edits[edit_count] = len(path)
    return edit_count


@jit_internal
def _find_move(
    graph: AlignmentGraph,
    penalties: Int64s,
    end_penalties: Int64s,
    window: _RealignmentWindow,
    candidate: Int32s,
    best: Int32s,
) -> bool:
    """Return whether moving one event aligns `window`; write the most probable steps to `best`."""
    events, state, min_penalty = window.events, window.start, _INFINITE_PENALTY
    for edit_index in range(len(events)):
        # The first edit is at `edit_index`: a skip of an event that comes later, or an addition.
        for option in range(graph.offsets[state], graph.offsets[state + 1] + 1):
            is_skip = option < graph.offsets[state + 1]
            moved_event = graph.event[option] if is_skip else events[edit_index]
            if graph.added_cost[moved_event] + graph.skipped_cost[moved_event] != window.cost:
                continue
            if is_skip and not _contains_event(events[edit_index + 1 :], moved_event):
                continue
            candidate[edit_index] = SKIP + option if is_skip else ADD
            current_state = graph.target[option] if is_skip else state
            for index in range(edit_index + 1, len(events)):
                current_state = _match_event(
                    graph, current_state, events[index - is_skip], candidate, index
                )
                if current_state < 0:
                    break
                if not is_skip or events[index] == moved_event:
                    penalty = _complete_candidate(
                        graph,
                        penalties,
                        end_penalties,
                        window,
                        candidate,
                        index + 1,
                        current_state,
                        moved_event,
                        is_skip,
                    )
                    if penalty <= min_penalty and penalty < _INFINITE_PENALTY:
                        min_penalty = penalty
                        _copy_steps(candidate, best, to_int64(0))
        state = _match_event(graph, state, events[edit_index], candidate, edit_index)
        if state < 0:
            break
    return min_penalty < _INFINITE_PENALTY


@jit_internal
def _complete_candidate(
    graph: AlignmentGraph,
    penalties: Int64s,
    end_penalties: Int64s,
    window: _RealignmentWindow,
    candidate: Int32s,
    edit_index: int,
    state: int,
    moved_event: int,
    was_skipped: bool,
) -> int:
    """Apply the second edit at `edit_index`, match the rest, and return the total penalty."""
    if was_skipped:
        candidate[edit_index] = ADD
    else:
        state = _match_event(graph, state, moved_event, candidate, edit_index)
        candidate[edit_index] += SKIP - MATCH
    while state >= 0 and edit_index < len(window.events):
        state = _match_event(graph, state, window.events[edit_index], candidate, edit_index + 1)
        edit_index += 1
    if state < 0 or not (graph.final[state] if window.end == _ANY_FINAL else state == window.end):
        return _INFINITE_PENALTY
    total = end_penalties[state]
    for index in range(edit_index + 1):
        if candidate[index] != ADD:
            total += penalties[candidate[index] - (MATCH if candidate[index] >= MATCH else SKIP)]
    return total


@jit_inline
def _match_event(
    graph: AlignmentGraph, state: int, event: int, candidate: Int32s, step_index: int
) -> int:
    """Write the match of `event` to `candidate[step_index]`; return the next state, or -1."""
    transition = find_transition(graph.offsets, graph.event, state, event)
    if transition < 0:
        return -1
    candidate[step_index] = MATCH + transition
    return graph.target[transition]


@jit_inline
def _contains_event(events: Int32s, event: int) -> bool:
    index = 0
    while index < len(events) and events[index] != event:
        index += 1
    return index < len(events)


@jit_inline
def _get_edit_cost(graph: AlignmentGraph, step: int, trace: Int32s, position: int) -> int:
    if step == ADD:
        return graph.added_cost[trace[position]]
    return graph.skipped_cost[graph.event[step - SKIP]]


@jit_internal
def _copy_steps(steps: Int32s, output: Int32s, step_index: int) -> int:
    for index in range(len(steps)):
        output[step_index + index] = steps[index]
    return step_index + len(steps)
