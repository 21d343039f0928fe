"""Iterative-deepening A* over (position, state), one position at a time.

An iteration keeps the nodes whose f-score, the cost so far plus the heuristic, is within a bound.
If it reaches a final state, it has visited every optimal alignment; if not, the bound is raised.
Going by position needs no hash table and no heap, and the same iteration with a limited width is
the fallback, a beam search. The heuristic is the cost of aligning the rest of the trace when only
the last matched event, and not the state, determines the number of skips before the next match.
"""

from typing import NamedTuple

from logdiff.alignment.alignments import SearchStatus
from logdiff.alignment.graph import AlignmentGraph
from logdiff.alignment.heuristics import UNREACHABLE, SkipDistances
from logdiff.alignment.paths import ADD, MATCH, SKIP
from logdiff.arrays import Bools, Int8s, Int32s, Int64s
from logdiff.automata.replay import find_transition
from logdiff.jit import jit_entry_point, jit_inline, to_int64

# A priority packs the edit cost (high bits) and the negative log-probability (low bits).
COST_SHIFT = 35
MIN_BEAM_WIDTH = 4  # The minimum number of nodes that the beam search keeps per position.
MIN_DEGREE = 4  # The beam width assumes at least this many transitions per state.

_INFINITE_COST = 1 << 40
_BUDGET_EXCEEDED = -1
_BOUND_EXCEEDED = -2
# The number of consecutive added events after which the heuristic assumes the best case.
_EVENT_LOOKAHEAD = 64
_STATE_LOOKAHEAD = 6
_PRUNED = -1  # The priority of a pruned node.
_BEAM_MARGIN = 8  # In the beam search, the f-score may exceed the best by this many skips.
# The indices of `SearchBuffers.counters`: the current layer, the expansions of this trace, the node
# count of this iteration and its limit, the bound, and the minimum f-score that exceeded the bound.
_LAYER, _EXPANSIONS, _NODES, _MAX_NODES, _BOUND, _NEXT_BOUND = range(6)


class MovePriorities(NamedTuple):
    match: Int64s  # Per transition.
    skip: Int64s
    add: Int64s  # Per event.
    end: Int64s  # Per state.


class SearchBuffers(NamedTuple):
    """One thread's working memory. A layer is the nodes of one position in one iteration."""

    state: Int32s  # Per node.
    priority: Int64s
    parent: Int32s
    step: Int32s
    visited_layer: Int64s  # Per state: the layer for which the next two hold.
    heuristic: Int64s
    node: Int32s
    queued: Bools
    queue: Int32s  # A ring buffer of the nodes whose skips are not yet expanded.
    goal: Int32s  # Per position; the end of the trace is the last.
    added: Int64s  # The cost of adding all events before it.
    # A lower bound on the total cost, if those are added and its event is matched.
    bound_if_matched: Int64s
    suffix_min_bound: Int64s  # The minimum of `bound_if_matched` from this position on.
    f_score_histogram: Int64s  # For the beam search: node counts by f-score above the best.
    counters: Int64s


@jit_entry_point
def search_variants(
    graph: AlignmentGraph,
    distances: SkipDistances,
    priorities: MovePriorities,
    buffers: SearchBuffers,
    budgets: Int64s,
    events: Int32s,
    offsets: Int64s,
    rows: Int64s,
    steps: Int32s,
    lengths: Int64s,
    search: Int8s,
    expansion_counts: Int64s,
) -> tuple[int, int]:
    """Align `rows` until `steps` is full, and return the numbers of rows and steps written.

    `budgets` limits the expansions of each row's exact search, and sets the width of its beam
    search. `expansion_counts` receives the sum of both.
    """
    used_count = to_int64(0)
    degree = max(MIN_DEGREE, len(graph.target) // len(graph.final))
    for row_index in range(len(rows)):
        trace = events[offsets[rows[row_index]] : offsets[rows[row_index] + 1]]
        initial_bound = bound = _compute_position_bounds(graph, distances, buffers, trace)
        buffers.counters[_EXPANSIONS], width, max_expansions = 0, to_int64(0), budgets[row_index]
        while True:
            last = _run_iteration(
                graph, distances, priorities, buffers, trace, bound, max_expansions, width
            )
            if last >= 0:
                break
            if last == _BUDGET_EXCEEDED:
                width = max(MIN_BEAM_WIDTH, max_expansions // (4 * degree * (len(trace) + 1)))
                max_expansions = 8 * degree * width
                search[row_index] = SearchStatus.BOUNDED.value
            bound = max(buffers.counters[_NEXT_BOUND], bound + (bound - initial_bound) // 3)
        step_count = _reconstruct_path(buffers, last, steps, used_count)
        if step_count < 0:
            return row_index, used_count
        lengths[row_index], expansion_counts[row_index] = step_count, buffers.counters[_EXPANSIONS]
        used_count += step_count
    return len(rows), used_count


@jit_inline
def _compute_position_bounds(
    graph: AlignmentGraph, distances: SkipDistances, buffers: SearchBuffers, trace: Int32s
) -> int:
    """Fill in the heuristic's tables for `trace`, and return a lower bound on its cost."""
    length = len(trace)
    buffers.added[0] = 0
    for position in range(length):
        buffers.goal[position] = distances.goal[trace[position]]
        buffers.added[position + 1] = buffers.added[position] + graph.added_cost[trace[position]]
    buffers.goal[length] = 0
    buffers.bound_if_matched[length] = buffers.suffix_min_bound[length] = buffers.added[length]
    buffers.suffix_min_bound[length + 1] = _INFINITE_COST
    for position in range(length - 1, -1, -1):
        best, next_position = _INFINITE_COST, position + 1
        while buffers.goal[position] >= 0 and buffers.suffix_min_bound[next_position] < best:
            if next_position > position + _EVENT_LOOKAHEAD:
                best = buffers.suffix_min_bound[next_position]
            elif buffers.goal[next_position] >= 0:
                skip_count = distances.from_event[buffers.goal[next_position], trace[position]]
                if skip_count != UNREACHABLE:
                    best = min(
                        best,
                        buffers.bound_if_matched[next_position]
                        + skip_count * distances.min_skip_cost,
                    )
            next_position = min(next_position + 1, length + 1)
        buffers.bound_if_matched[position] = best - graph.added_cost[trace[position]]
        buffers.suffix_min_bound[position] = min(
            buffers.bound_if_matched[position], buffers.suffix_min_bound[position + 1]
        )
    return buffers.suffix_min_bound[0]


@jit_inline
def _compute_heuristic(
    distances: SkipDistances, buffers: SearchBuffers, position: int, state: int
) -> int:
    """Return a lower bound on the remaining cost from `state` after `position` events."""
    best, next_position = _INFINITE_COST, position
    if distances.from_state[0, state] == UNREACHABLE:
        return best
    while buffers.suffix_min_bound[next_position] < best:
        if next_position > position + _STATE_LOOKAHEAD:
            best = buffers.suffix_min_bound[next_position]
            break
        if buffers.goal[next_position] >= 0:
            skip_count = distances.from_state[buffers.goal[next_position], state]
            if skip_count != UNREACHABLE:
                best = min(
                    best,
                    buffers.bound_if_matched[next_position] + skip_count * distances.min_skip_cost,
                )
        next_position += 1
    return best - buffers.added[position]


@jit_inline
def _run_iteration(
    graph: AlignmentGraph,
    distances: SkipDistances,
    priorities: MovePriorities,
    buffers: SearchBuffers,
    trace: Int32s,
    bound: int,
    max_expansions: int,
    width: int,
) -> int:
    """Return the last node of the best alignment within `bound`, or a negative failure code.

    With a `width`, this is a beam search, which always finds an alignment; `max_expansions` then
    limits the skips at each position but the last.
    """
    counters = buffers.counters
    counters[_NODES], counters[_BOUND], counters[_NEXT_BOUND] = 0, bound, _INFINITE_COST
    layer_start = to_int64(0)
    for position in range(len(trace) + 1):
        previous_start, layer_start = layer_start, counters[_NODES]
        counters[_LAYER] += 1
        counters[_MAX_NODES] = len(buffers.state)
        if width:
            counters[_BOUND] = _INFINITE_COST // 2
        if position == 0:
            _update_node(
                distances,
                buffers,
                position,
                graph.initial,
                to_int64(0),
                to_int64(0),
                to_int64(MATCH),
            )
        else:
            _expand_event(
                graph, distances, priorities, buffers, position, trace[position - 1], previous_start
            )
        if counters[_NODES] == layer_start:
            return _BOUND_EXCEEDED
        is_beam = width > 0 and position < len(trace)
        if is_beam:
            counters[_BOUND] = (
                _find_min_f_score(buffers, layer_start) + _BEAM_MARGIN * distances.min_skip_cost
            )
            counters[_MAX_NODES] = layer_start + 4 * width
            limit = counters[_EXPANSIONS] + max_expansions
        else:
            limit = _INFINITE_COST if width else max_expansions
        _expand_skips(graph, distances, priorities, buffers, position, layer_start, limit, width)
        if is_beam:
            _prune_layer(buffers, layer_start, width)
        elif not width and counters[_EXPANSIONS] > max_expansions:
            return _BUDGET_EXCEEDED
    return _find_best_final(graph, priorities, buffers, layer_start)


@jit_inline
def _expand_event(
    graph: AlignmentGraph,
    distances: SkipDistances,
    priorities: MovePriorities,
    buffers: SearchBuffers,
    position: int,
    event: int,
    previous_start: int,
) -> None:
    """Match `event`, and add it, from each node of the previous layer."""
    for node in range(previous_start, buffers.counters[_NODES]):
        state, priority = to_int64(buffers.state[node]), buffers.priority[node]
        if priority == _PRUNED:
            continue
        transition = find_transition(graph.offsets, graph.event, state, event)
        if transition >= 0:
            target, match_priority = (
                to_int64(graph.target[transition]),
                priority + priorities.match[transition],
            )
            _update_node(
                distances, buffers, position, target, match_priority, node, MATCH + transition
            )
        _update_node(
            distances,
            buffers,
            position,
            state,
            priority + priorities.add[event],
            node,
            to_int64(ADD),
        )


@jit_inline
def _expand_skips(
    graph: AlignmentGraph,
    distances: SkipDistances,
    priorities: MovePriorities,
    buffers: SearchBuffers,
    position: int,
    layer_start: int,
    max_expansions: int,
    width: int,
) -> None:
    """Expand the skips from the nodes of this layer until no priority decreases."""
    head = tail = 0
    for node in range(layer_start, buffers.counters[_NODES]):
        # A skip after an added event costs the same as a skip before it, which was expanded.
        buffers.queued[buffers.state[node]] = should_expand = buffers.step[node] != ADD or width > 0
        buffers.queue[tail] = node
        tail += should_expand
    while head != tail and buffers.counters[_EXPANSIONS] <= max_expansions:
        node = to_int64(buffers.queue[head])
        head = head + 1 if head + 1 < len(buffers.queue) else 0
        state = buffers.state[node]
        buffers.queued[state] = False
        for transition in range(graph.offsets[state], graph.offsets[state + 1]):
            target = to_int64(graph.target[transition])
            priority = buffers.priority[node] + priorities.skip[transition]
            has_decreased = _update_node(
                distances, buffers, position, target, priority, node, SKIP + transition
            )
            if has_decreased and not buffers.queued[target]:
                buffers.queued[target] = True
                buffers.queue[tail] = buffers.node[target]
                tail = tail + 1 if tail + 1 < len(buffers.queue) else 0


@jit_inline
def _update_node(
    distances: SkipDistances,
    buffers: SearchBuffers,
    position: int,
    state: int,
    priority: int,
    parent: int,
    step: int,
) -> bool:
    """Relax the node of `state` in the current layer; return whether its priority decreased."""
    counters = buffers.counters
    counters[_EXPANSIONS] += 1
    if buffers.visited_layer[state] != counters[_LAYER]:
        buffers.visited_layer[state], buffers.node[state], buffers.queued[state] = (
            counters[_LAYER],
            -1,
            False,
        )
        buffers.heuristic[state] = _compute_heuristic(distances, buffers, position, state)
    f_score, node = (priority >> COST_SHIFT) + buffers.heuristic[state], buffers.node[state]
    if f_score > counters[_BOUND]:
        counters[_NEXT_BOUND] = min(counters[_NEXT_BOUND], f_score)
        return False
    has_decreased = node < 0 or priority < buffers.priority[node]
    if node < 0:
        if counters[_NODES] >= counters[_MAX_NODES]:
            return False
        buffers.node[state] = node = counters[_NODES]
        buffers.state[node] = state
        counters[_NODES] += 1
    # On a tie the lower step wins: edits come late, and skips precede additions.
    if has_decreased or (priority == buffers.priority[node] and step < buffers.step[node]):
        buffers.priority[node], buffers.parent[node], buffers.step[node] = priority, parent, step
    return has_decreased


@jit_inline
def _compute_f_score(buffers: SearchBuffers, node: int) -> int:
    return (buffers.priority[node] >> COST_SHIFT) + buffers.heuristic[buffers.state[node]]


@jit_inline
def _find_min_f_score(buffers: SearchBuffers, layer_start: int) -> int:
    best = _INFINITE_COST
    for node in range(layer_start, buffers.counters[_NODES]):
        best = min(best, _compute_f_score(buffers, node))
    return best


@jit_inline
def _prune_layer(buffers: SearchBuffers, layer_start: int, width: int) -> None:
    """Prune all but the `width` nodes of this layer with the lowest f-scores."""
    best, max_rank = _find_min_f_score(buffers, layer_start), len(buffers.f_score_histogram) - 1
    for rank in range(max_rank + 1):
        buffers.f_score_histogram[rank] = 0
    for node in range(layer_start, buffers.counters[_NODES]):
        buffers.f_score_histogram[min(_compute_f_score(buffers, node) - best, max_rank)] += 1
    for rank in range(max_rank + 1):
        buffers.f_score_histogram[rank] = min(buffers.f_score_histogram[rank], width)
        width -= buffers.f_score_histogram[rank]
    for node in range(layer_start, buffers.counters[_NODES]):
        rank = min(_compute_f_score(buffers, node) - best, max_rank)
        buffers.f_score_histogram[rank] -= 1
        if buffers.f_score_histogram[rank] < 0:
            buffers.priority[node] = _PRUNED


@jit_inline
def _find_best_final(
    graph: AlignmentGraph, priorities: MovePriorities, buffers: SearchBuffers, layer_start: int
) -> int:
    best, best_rank = _BOUND_EXCEEDED, (0, 0)
    for node in range(layer_start, buffers.counters[_NODES]):
        rank = (
            buffers.priority[node] + priorities.end[buffers.state[node]],
            buffers.step[node] + 0,
        )
        if graph.final[buffers.state[node]] and (best < 0 or rank < best_rank):
            best, best_rank = node, rank
    return best


@jit_inline
def _reconstruct_path(buffers: SearchBuffers, last: int, steps: Int32s, used_count: int) -> int:
    """Write the path to node `last` at `steps[used_count:]`; return its length, or -1 if full."""
    step_count, node = 0, last
    while node > 0:
        step_count += 1
        node = buffers.parent[node]
    if used_count + step_count > len(steps):
        return -1
    for index in range(used_count + step_count - 1, used_count - 1, -1):
        steps[index] = buffers.step[last]
        last = buffers.parent[last]
    return step_count
