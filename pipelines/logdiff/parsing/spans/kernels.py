"""The depth-first traversal of span trees."""

import heapq
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Bools, Int8s, Int32s, Int64s
from logdiff.jit import jit_entry_point
from logdiff.traces.fragment_schema import SpanKind

NO_PARENT = -1  # A root span, or a log record outside all spans.
UNKNOWN_PARENT = -2  # The trace lacks the parent span.

_CLIENT, _CONSUMER = int(SpanKind.CLIENT), int(SpanKind.CONSUMER)
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class SpanNodes(NamedTuple):
    """Spans and log records, sorted by trace and start time, with one item each per array."""

    is_span: Bools
    parents: Int64s  # The index of the enclosing span, `NO_PARENT` or `UNKNOWN_PARENT`.
    starts_us: Int64s
    ends_us: Int64s  # Equal to `starts_us` for a log record.
    services: Int32s  # Codes from 0.
    kinds: Int8s
    name_ranks: Int64s  # The alphabetical rank of the event name.
    name_hashes: Int64s


@jit_entry_point
def linearize_trees(nodes: SpanNodes, offsets: Int64s) -> tuple[Int64s, Bools, Int64s, Int64s]:
    """Traverse the traces `nodes[offsets[t]:offsets[t + 1]]`; this repairs `nodes.parents`.

    Returns the node of each event, whether the event is its node's end, each node's self time
    in microseconds, and each trace's root span (-1 if it has no span).
    """
    node_count = len(nodes.parents)
    root_spans = _repair_parents(nodes, offsets)
    # The children of node `i` are `children[bounds[i]:bounds[i + 1]]`. Node `node_count + t`
    # is a virtual root that holds the top level of trace `t`.
    owners = nodes.parents.copy()
    for trace in range(len(offsets) - 1):
        for node in range(offsets[trace], offsets[trace + 1]):
            if owners[node] < 0:
                owners[node] = node_count + trace
    bounds = np.zeros(node_count + len(offsets) + 1, np.int64)
    for owner in owners:
        bounds[owner + 2] += 1
    for index in range(1, len(bounds)):
        bounds[index] += bounds[index - 1]
    children = np.empty(node_count, np.int64)
    for node in range(node_count):
        children[bounds[owners[node] + 1]] = node
        bounds[owners[node] + 1] += 1

    self_times_us = np.zeros(node_count, np.int64)
    subtree_hashes = nodes.name_hashes.copy()
    event_nodes, is_end = _traverse_trees(nodes, children, bounds)
    for event in range(len(event_nodes)):  # End events are in post-order.
        node = event_nodes[event]
        if is_end[event]:
            siblings = children[bounds[node] : bounds[node + 1]]
            self_times_us[node] += _compute_self_time(nodes, node, siblings)
            if len(siblings) == 1 and _is_remote_call(nodes, node, siblings[0]):
                self_times_us[siblings[0]] += self_times_us[node]
                self_times_us[node] = 0
            _sort_siblings(nodes, siblings, subtree_hashes)
            for child in siblings:
                mixed = (subtree_hashes[node] ^ subtree_hashes[child]) * _HASH_MULTIPLIER
                subtree_hashes[node] = mixed ^ (mixed >> 29)
    for owner in range(node_count, node_count + len(offsets) - 1):
        _sort_siblings(nodes, children[bounds[owner] : bounds[owner + 1]], subtree_hashes)
    event_nodes, is_end = _traverse_trees(nodes, children, bounds)
    return event_nodes, is_end, self_times_us, root_spans


@jit_entry_point
def _repair_parents(nodes: SpanNodes, offsets: Int64s) -> Int64s:
    """Break cycles, attach orphans to the span that encloses them, and return each root span."""
    parents = nodes.parents
    visitors = np.full(len(parents), -1, np.int64)
    tops = np.empty(len(parents), np.int64)
    for first in range(len(parents)):
        node = first
        while visitors[node] < 0 and parents[node] >= 0:
            visitors[node], node = first, parents[node]
        if visitors[node] == first:  # The earliest span of a cycle loses its parent.
            earliest, member = node, parents[node]
            while member != node:
                earliest, member = min(earliest, member), parents[member]
            member = parents[earliest]
            while member != earliest:
                tops[member], member = earliest, parents[member]
            parents[earliest], tops[earliest] = UNKNOWN_PARENT, earliest
        elif visitors[node] < 0:
            visitors[node], tops[node] = first, node
        member = first
        while member != node and parents[member] >= 0:
            tops[member], member = tops[node], parents[member]

    root_spans = np.full(len(offsets) - 1, -1, np.int64)
    latest_by_service = np.full(nodes.services.max() + 1, -1, np.int64)
    for trace in range(len(offsets) - 1):
        latest = root = -1
        for node in range(offsets[trace], offsets[trace + 1]):
            is_span, service = nodes.is_span[node], nodes.services[node]
            is_better_root = root < 0 or parents[root] < parents[node]
            if is_span and parents[node] < 0 and is_better_root:
                root = node
            if parents[node] == UNKNOWN_PARENT:
                parent = NO_PARENT
                if latest_by_service[service] >= offsets[trace]:
                    parent = _find_enclosing_span(nodes, latest_by_service[service], node)
                if parent < 0:
                    parent = _find_enclosing_span(nodes, latest, node)
                # Orphans that only overlap each other may be siblings.
                if parent >= 0 and (not is_span or parents[tops[parent]] == NO_PARENT):
                    parents[node] = parent
            if is_span:
                latest = latest_by_service[service] = node
        root_spans[trace] = root
    return root_spans


@jit_entry_point
def _find_enclosing_span(nodes: SpanNodes, span: int, node: int) -> int:
    """Return `span` or its nearest ancestor whose interval contains `node`, else a negative."""
    while span >= 0 and not (
        nodes.starts_us[span] <= nodes.starts_us[node]
        and nodes.ends_us[node] <= nodes.ends_us[span]
    ):
        span = nodes.parents[span]
    return span


@jit_entry_point
def _traverse_trees(nodes: SpanNodes, children: Int64s, bounds: Int64s) -> tuple[Int64s, Bools]:
    """Return the node of each event in depth-first order, and which events are ends."""
    node_count = len(children)
    event_nodes = np.empty(node_count + nodes.is_span.sum(), np.int64)
    is_end = np.zeros(len(event_nodes), np.bool_)
    cursors, stack, event = bounds.copy(), np.empty(node_count + 1, np.int64), 0
    for virtual_root in range(node_count, len(bounds) - 2):
        stack[0], depth = virtual_root, 0
        while depth >= 0:
            node = stack[depth]
            if cursors[node] < bounds[node + 1]:
                child = children[cursors[node]]
                cursors[node] += 1
                event_nodes[event], event = child, event + 1
                if nodes.is_span[child]:
                    depth += 1
                    stack[depth] = child
                continue
            if depth:
                event_nodes[event], is_end[event], event = node, True, event + 1
            depth -= 1
    return event_nodes, is_end


@jit_entry_point
def _compute_self_time(nodes: SpanNodes, span: int, children: Int64s) -> int:
    """Return the duration of `span` less the union of its `children`, corrected for clock skew.

    A synchronous child from another service is shifted into the interval of `span` if it fits.
    """
    start_us, end_us = nodes.starts_us[span], nodes.ends_us[span]
    for child in children:
        duration_us = nodes.ends_us[child] - nodes.starts_us[child]
        is_remote = nodes.services[child] != nodes.services[span]
        is_synchronous = nodes.is_span[child] and nodes.kinds[child] != _CONSUMER
        if is_remote and is_synchronous and duration_us <= end_us - start_us:
            shifted_us = min(max(nodes.starts_us[child], start_us), end_us - duration_us)
            nodes.starts_us[child], nodes.ends_us[child] = shifted_us, shifted_us + duration_us
    covered_us, cursor_us = 0, start_us
    for _, child in sorted([(nodes.starts_us[child], child) for child in children]):
        stop_us = min(nodes.ends_us[child], end_us)
        if stop_us > cursor_us:
            covered_us += max(0, stop_us - max(cursor_us, nodes.starts_us[child]))
            cursor_us = stop_us
    return end_us - start_us - covered_us


@jit_entry_point
def _is_remote_call(nodes: SpanNodes, span: int, only_child: int) -> bool:
    """Return whether `span` is a client span, and `only_child` the server span that it calls."""
    service, parent = nodes.services[span], nodes.parents[span]
    if not nodes.is_span[only_child] or nodes.services[only_child] == service:
        return False
    if nodes.kinds[span]:
        return nodes.kinds[span] == _CLIENT
    # Without a kind: a client span is not the first of its service, and it awaits its child.
    is_awaited = nodes.ends_us[only_child] <= nodes.ends_us[span]
    return parent >= 0 and nodes.services[parent] == service and is_awaited


@jit_entry_point
def _sort_siblings(nodes: SpanNodes, siblings: Int64s, subtree_hashes: Int64s) -> None:
    """Sort `siblings` in place into the lexicographically least extension of their time order.

    A span precedes those that start after its end; overlapping spans are ordered by name, then
    by subtree. A log record precedes a span if it was written before the span's midpoint.
    """
    if len(siblings) < 2:
        return
    logs = [node for node in siblings if not nodes.is_span[node]]
    spans = sorted(
        [(nodes.starts_us[i], nodes.ends_us[i], i) for i in siblings if nodes.is_span[i]]
    )
    is_emitted = np.zeros(len(spans), np.bool_)
    # The spans that no remaining span precedes, by name and by end.
    by_name = [(0, 0, 0) for _ in range(0)]
    by_end = [(0, 0) for _ in range(0)]
    next_span = next_log = 0
    for position in range(len(siblings)):
        while by_end and is_emitted[by_end[0][1]]:
            heapq.heappop(by_end)
        while next_span < len(spans):
            start_us, end_us, span = spans[next_span]
            # Spans that start at one instant overlap, even if one of them has no duration.
            if by_end and start_us >= by_end[0][0] and start_us > spans[by_end[0][1]][0]:
                break
            key = (nodes.name_ranks[span], subtree_hashes[span], next_span)
            heapq.heappush(by_name, key)
            heapq.heappush(by_end, (end_us, next_span))
            next_span += 1
        is_log_next = next_log < len(logs)
        if is_log_next and by_name:
            start_us, end_us, _ = spans[by_name[0][2]]
            is_log_next = 2 * nodes.starts_us[logs[next_log]] <= start_us + end_us
        if is_log_next:
            siblings[position], next_log = logs[next_log], next_log + 1
        else:
            index = heapq.heappop(by_name)[2]
            siblings[position], is_emitted[index] = spans[index][2], True
