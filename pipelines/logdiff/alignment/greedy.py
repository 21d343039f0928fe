"""Tsoni's Greedy and Best-First aligners, which repair a trace where its replay stops.

Greedy skips to the first transition with the expected event that a breadth-first search finds,
and otherwise calls the event added. Best-First also looks for the next few events, and takes
the repair with the fewest added plus skipped ones. Both call the previous event added instead,
if the rest of the trace then replays. Neither need find the cheapest alignment.
"""

from typing import NamedTuple

import numpy as np

from logdiff.alignment.graph import AlignmentGraph
from logdiff.alignment.heuristics import UNREACHABLE, compute_distances
from logdiff.alignment.paths import ADD, MATCH, SKIP, Paths
from logdiff.arrays import Bools, Int32s, Int64s
from logdiff.jit import jit_entry_point, jit_internal, to_int64
from logdiff.settings.align import Aligner, AlignOptions
from logdiff.traces import Variants

_END = -1  # A pseudo-event that stands for a final state.


class _BreadthFirstTree(NamedTuple):
    """The states that a breadth-first search has reached."""

    order: Int32s
    depth: Int32s  # Per state; -1 if it was not reached.
    incoming_transition: Int32s  # Per state: the transition that reached it.


class GreedyAligner:
    """The Greedy and Best-First aligners."""

    def __init__(self, graph: AlignmentGraph, options: AlignOptions) -> None:
        self._graph = graph
        self._live_mask = compute_distances(graph).from_state[0] != UNREACHABLE
        self._depth = options.depth
        self._lookahead = options.depth if options.aligner == Aligner.BEST_FIRST else 0

    def __call__(self, variants: Variants, rows: Int64s) -> Paths:
        steps, lengths = _align_rows(
            self._graph, self._live_mask, self._depth, self._lookahead,
            variants.events, variants.offsets, rows,
        )  # fmt: skip
        return Paths(steps, lengths, np.zeros(len(rows), np.int8))


@jit_entry_point
def _align_rows(
    graph: AlignmentGraph,
    live_mask: Bools,
    depth: int,
    lookahead: int,
    events: Int32s,
    offsets: Int64s,
    rows: Int64s,
) -> tuple[Int32s, Int64s]:
    unvisited = np.full(len(live_mask), -1, np.int32)
    tree = _BreadthFirstTree(unvisited.copy(), unvisited, unvisited.copy())
    steps = [to_int64(ADD) for _ in range(0)]
    lengths = np.empty(len(rows), np.int64)
    for index, row in enumerate(rows):
        first_step = len(steps)
        _repair_trace(
            graph, live_mask, tree, depth, lookahead, events[offsets[row] : offsets[row + 1]], steps
        )
        lengths[index] = len(steps) - first_step
    return np.array(steps, np.int32), lengths


@jit_entry_point
def _repair_trace(
    graph: AlignmentGraph,
    live_mask: Bools,
    tree: _BreadthFirstTree,
    depth: int,
    lookahead: int,
    trace: Int32s,
    steps: list[int],
) -> None:
    """Append the steps of `trace` to `steps`."""
    state, position = graph.initial, 0
    while position < len(trace):
        transition = _find_live_transition(graph, live_mask, state, trace[position])
        if transition >= 0:
            steps.append(MATCH + transition)
            state, position = graph.target[transition], position + 1
            continue
        added_count, target_state, distance = _find_nearest_repair(
            graph, live_mask, tree, depth, lookahead, state, trace[position:]
        )
        if (target_state < 0 or (lookahead and distance > 1)) and position and steps[-1] >= MATCH:
            previous_state = graph.source[steps[-1] - MATCH]
            if _is_accepted(graph, live_mask, previous_state, trace[position:]):
                state, steps[-1] = previous_state, ADD
                continue
        if target_state >= 0:
            _skip_to(graph, tree, state, target_state, steps)
            state = target_state
        for _ in range(added_count):
            steps.append(ADD)
        position += added_count
    if not graph.final[state]:
        visited_count = _explore_states(graph, live_mask, tree, state, len(live_mask), True)
        _skip_to(
            graph,
            tree,
            state,
            _find_state_with_event(graph, live_mask, tree, visited_count, _END),
            steps,
        )
        _reset_tree(tree, visited_count)


@jit_internal
def _find_nearest_repair(
    graph: AlignmentGraph,
    live_mask: Bools,
    tree: _BreadthFirstTree,
    depth: int,
    lookahead: int,
    state: int,
    suffix: Int32s,
) -> tuple[int, int, int]:
    """Return the number of events to add, the state to skip to or -1, and the repair's cost."""
    visited_count = _explore_states(graph, live_mask, tree, state, depth - 1, False)
    best = (1, -1, 2 * depth)
    for added_count in range(min(lookahead, len(suffix)) + 1):
        target_state = _find_state_with_event(
            graph,
            live_mask,
            tree,
            visited_count,
            suffix[added_count] if added_count < len(suffix) else _END,
        )
        if target_state >= 0 and added_count + tree.depth[target_state] < best[2]:
            best = (added_count, target_state, added_count + tree.depth[target_state])
    _reset_tree(tree, visited_count)
    return best


@jit_internal
def _explore_states(
    graph: AlignmentGraph,
    live_mask: Bools,
    tree: _BreadthFirstTree,
    root: int,
    depth: int,
    to_end: bool,
) -> int:
    """Search breadth first from `root`, to `depth` or `to_end`; return the visited state count."""
    tree.order[0], tree.depth[root] = root, 0
    head, visited_count = 0, 1
    while head < visited_count:
        state = tree.order[head]
        head += 1
        if tree.depth[state] == depth or (to_end and graph.final[state]):
            break
        for transition in range(graph.offsets[state], graph.offsets[state + 1]):
            target = graph.target[transition]
            if live_mask[target] and tree.depth[target] < 0:
                tree.depth[target], tree.incoming_transition[target] = (
                    tree.depth[state] + 1,
                    transition,
                )
                tree.order[visited_count] = target
                visited_count += 1
    return visited_count


@jit_internal
def _find_state_with_event(
    graph: AlignmentGraph, live_mask: Bools, tree: _BreadthFirstTree, visited_count: int, event: int
) -> int:
    for state in tree.order[:visited_count]:
        if (
            graph.final[state]
            if event == _END
            else _find_live_transition(graph, live_mask, state, event) >= 0
        ):
            return to_int64(state)
    return -1


@jit_internal
def _reset_tree(tree: _BreadthFirstTree, visited_count: int) -> None:
    for state in tree.order[:visited_count]:
        tree.depth[state] = -1


@jit_entry_point
def _skip_to(
    graph: AlignmentGraph, tree: _BreadthFirstTree, root: int, state: int, steps: list[int]
) -> None:
    reversed_steps = []
    while state != root:
        reversed_steps.append(SKIP + tree.incoming_transition[state])
        state = graph.source[tree.incoming_transition[state]]
    while reversed_steps:
        steps.append(reversed_steps.pop())


@jit_internal
def _is_accepted(graph: AlignmentGraph, live_mask: Bools, state: int, suffix: Int32s) -> bool:
    for event in suffix:
        transition = _find_live_transition(graph, live_mask, state, event)
        if transition < 0:
            return False
        state = graph.target[transition]
    return graph.final[state]


@jit_internal
def _find_live_transition(graph: AlignmentGraph, live_mask: Bools, state: int, event: int) -> int:
    """Return the transition from `state` on `event` into a state of `live_mask`, or -1."""
    for transition in range(graph.offsets[state], graph.offsets[state + 1]):
        if graph.event[transition] == event and live_mask[graph.target[transition]]:
            return transition
    return -1
