"""Kernels that run a timed automaton for many bindings at once.

A *cell* holds one binding's state, its packed counts of successes and failures, and the time at
which each of its clocks was last reset.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from logdiff.arrays import Int32s, Int64s
from logdiff.jit import jit_entry_point, jit_inline, jit_internal, to_int64
from logdiff.rules.automaton import FAILURE, TimedAutomaton
from logdiff.rules.timeline import Timeline

SATISFIED, VIOLATED = 1, 2  # The outcome of a rule on a trace; 0 if the rule does not apply.
_STATE, _COUNTS, _CLOCKS = range(3)

# An unsigned index needs no check for negative wraparound.
_to_unsigned: Callable[[Any], Any] = numba.uint64


@jit_inline
def _read_row(timeline: Timeline, row: int, backward: bool, events: Int32s, times: Int64s) -> int:
    """Copy the events of `row`, and their times in microseconds; return the event count."""
    start, first_gap = timeline.offsets[timeline.variant[row]], timeline.first_gap[row]
    length, time = timeline.offsets[timeline.variant[row] + 1] - start, 0
    for i in range(length):
        time += (
            timeline.tick if first_gap < 0 else int(timeline.gaps_ms[first_gap + i] * 1000.0 + 0.5)
        )
        index = length - 1 - i if backward else i
        events[index], times[index] = timeline.events[start + i], -time if backward else time
    return length


@jit_inline
def _advance_cell(
    automaton: TimedAutomaton,
    cells: Int64s,
    cell: int,
    symbol: int,
    time: int,
    bounds: Int64s,
    bounds_index: int,
) -> int:
    """Advance `cell` on `symbol` with the bounds `bounds[bounds_index]`; return the row taken."""
    zone = 0
    # The common case, one clock, needs no loop and no data-dependent branch.
    if bounds.shape[1] == 1:
        elapsed = time - cells[cell, _CLOCKS]
        zone += (elapsed >= bounds[bounds_index, 0, 0]) + (elapsed > bounds[bounds_index, 0, 1])
        row = _to_unsigned(cells[cell, _STATE] + symbol * 3 + zone)
        cells[cell, _CLOCKS] += elapsed * automaton.resets[row]
    else:
        for clock in range(bounds.shape[1]):
            elapsed = time - cells[cell, _CLOCKS + clock]
            zone = (
                3 * zone
                + (elapsed >= bounds[bounds_index, clock, 0])
                + (elapsed > bounds[bounds_index, clock, 1])
            )
        row = _to_unsigned(cells[cell, _STATE] + symbol * automaton.zones + zone)
        resets, column = automaton.resets[row], _CLOCKS
        while resets:
            if resets & 1:
                cells[cell, column] = time
            resets, column = resets >> 1, column + 1
    cells[cell, _STATE] = automaton.target[row]
    cells[cell, _COUNTS] += automaton.gain[row]
    return row


@jit_inline
def _advance_cells(
    automaton: TimedAutomaton,
    cells: Int64s,
    cell_range: tuple[int, int, int],
    symbol: int,
    time: int,
    bounds: Int64s,
) -> None:
    """Advance the cells `range(*cell_range)` on `symbol`."""
    cell, stop, stride = cell_range
    while cell < stop:
        _advance_cell(automaton, cells, _to_unsigned(cell), symbol, time, bounds, 0)
        cell += stride


@jit_internal
def _run_named_events(
    automaton: TimedAutomaton,
    cells: Int64s,
    width: int,
    variable_count: int,
    values: Int32s,
    times: Int64s,
    bounds: Int64s,
) -> None:
    """Run the paper's algorithm 1: an event advances only the bindings that contain it.

    Each of `values` is a variable's value, from 1, or -1 minus the symbol of a constant.
    """
    size = len(cells)
    for i in range(len(values)):
        value, time, stride = values[i], times[i], size
        if value < 0:
            _advance_cells(automaton, cells, (0, size, 1), -1 - value, time, bounds)
            continue
        for symbol in range(variable_count):
            block, stride = stride, stride // width
            # Of the two loops over these cells, the longer one goes inside.
            if stride * block >= size:
                for first in range(value * stride, size, block):
                    _advance_cells(
                        automaton, cells, (first, first + stride, 1), symbol, time, bounds
                    )
            else:
                for first in range(value * stride, (value + 1) * stride):
                    _advance_cells(automaton, cells, (first, size, block), symbol, time, bounds)


@jit_internal
def _run_all_events(
    automaton: TimedAutomaton,
    cells: Int64s,
    width: int,
    variable_count: int,
    values: Int32s,
    times: Int64s,
    bounds: Int64s,
    lists: Int64s,
) -> None:
    """Run the paper's algorithm 2: an event also advances bindings whose state observes it."""
    size, advanced, observer_count = len(cells), lists[0], 0
    for cell in range(size):
        advanced[cell], lists[1, observer_count] = -1, cell
        observer_count += automaton.observes_others[0]
    for i in range(len(values)):
        value, time, stride = values[i], times[i], size
        previous_observers, observers = lists[1 + i % 2], lists[2 - i % 2]
        previous_count, observer_count = observer_count, 0
        for axis in range(variable_count if value > 0 else 1):
            symbol, block, stride = axis, stride, stride // width
            start, length = value * stride, stride
            if value < 0:
                symbol, start, length = -1 - value, 0, size
            for first in range(start, size, block):
                for cell in range(first, first + length):
                    if advanced[cell] != i:
                        _advance_cell(automaton, cells, _to_unsigned(cell), symbol, time, bounds, 0)
                        advanced[cell], observers[observer_count] = i, cell
                        observer_count += automaton.observes_others[cells[cell, _STATE]]
        for index in range(previous_count):
            cell = previous_observers[index]
            if advanced[cell] != i:
                _advance_cell(automaton, cells, cell, automaton.other, time, bounds, 0)
                observers[observer_count] = cell
                observer_count += automaton.observes_others[cells[cell, _STATE]]


@jit_internal
def _add_differences(
    automaton: TimedAutomaton,
    cells: Int64s,
    present: Int32s,
    variable_count: int,
    value_count: int,
    weight: int,
    totals: Int64s,
    total_indices: Int64s,
) -> None:
    """Add to `totals` each binding's difference from those with fewer events present."""
    size, width, stride, total_stride = len(cells), len(present), 1, 1
    for cell in range(size):
        cells[cell, _COUNTS] += automaton.final_gain[cells[cell, _STATE]]
    total_indices[0] = 0
    for _ in range(variable_count):
        for first in range(0, size, stride * width):
            for value in range(1, width):
                for cell in range(first, first + stride):
                    cells[cell + value * stride, _COUNTS] -= cells[cell, _COUNTS]
        for value in range(1, width):
            for cell in range(stride):
                total_indices[cell + value * stride] = (
                    total_indices[cell] + present[value] * total_stride
                )
        stride, total_stride = stride * width, total_stride * value_count
    for cell in range(size):
        totals[total_indices[cell]] += weight * cells[cell, _COUNTS]


@jit_entry_point
def count_all_bindings(
    automaton: TimedAutomaton,
    timeline: Timeline,
    backward: bool,
    values: Int32s,
    variable_count: int,
    bounds: Int64s,
    max_width: int,
    totals: Int64s,
) -> None:
    """Count all bindings, as differences from index 0 along each axis of `totals`.

    All events that a trace lacks are equivalent, so a trace runs only the bindings of its own
    events, at most `max_width`, and of the value 0, which represents the rest. `values` has the
    value of each event, as `_run_named_events` reads them.
    """
    max_length, value_count = (
        (timeline.offsets[1:] - timeline.offsets[:-1]).max(),
        to_int64(values.max() + 1),
    )
    events, times = np.empty(max_length, np.int32), np.empty(max_length, np.int64)
    local, present = np.zeros(max(value_count, 1), np.int32), np.zeros(max_width + 1, np.int32)
    max_cell_count, observes_others = (
        (max_width + 1) ** variable_count,
        automaton.observes_others.max(),
    )
    buffers = np.empty((max_cell_count, _CLOCKS + bounds.shape[1]), np.int64)
    lists = np.empty((3 if observes_others else 1, max_cell_count + 1), np.int64)
    for row in range(len(timeline.variant)):
        length, width = _read_row(timeline, row, backward, events, times), 1
        for i in range(length):
            value = values[events[i]]
            if value > 0 and local[value] == 0:
                local[value], present[width] = width, value
                width += 1
            events[i] = local[value] if value > 0 else value
        cells, trace_values = buffers[: width**variable_count], events[:length]
        cells[:] = 0
        if observes_others:
            _run_all_events(
                automaton, cells, width, variable_count, trace_values, times, bounds, lists
            )
        else:
            _run_named_events(automaton, cells, width, variable_count, trace_values, times, bounds)
        weight = timeline.weight[row]
        _add_differences(
            automaton, cells, present[:width], variable_count, value_count, weight, totals, lists[0]
        )
        for value in present[:width]:
            local[value] = 0


@jit_entry_point
def run_rules(
    automaton: TimedAutomaton,
    timeline: Timeline,
    backward: bool,
    listeners: tuple[Int64s, Int64s, Int64s],
    bounds: Int64s,
    buffers: tuple[Int32s, Int64s, Int64s, Int64s],
    packed_counts: Int64s,
    outcomes: NDArray[np.uint8],
    spans: tuple[Int64s, Int64s, Int64s],
) -> None:
    """Run the given bindings, each with its own `bounds`, and add to their `packed_counts`.

    `listeners` lists, for each event, the rules that name it and its symbol in each.
    `outcomes[rule, row]` is filled unless it is empty. So is `spans`: bin edges, and for each rule
    and clock a histogram and the sum of its interval's durations.
    """
    offsets, rules, symbols = listeners
    events, times, cells, advanced = buffers
    final_gain, closes, sums = automaton.final_gain, automaton.closes, spans[2]
    for row in range(len(timeline.variant)):
        weight = timeline.weight[row]
        for i in range(_read_row(timeline, row, backward, events, times) if weight else 0):
            first, last, time = offsets[events[i]], offsets[events[i] + 1], times[i]
            for listener_index in range(first, last):
                rule = _to_unsigned(rules[listener_index])
                transition = _advance_cell(
                    automaton, cells, rule, symbols[listener_index], time, bounds, rule
                )
                if len(sums) and closes[transition]:
                    _record_spans(closes[transition], cells, time, rule, weight, spans)
            if len(advanced):
                advanced[:] = 0
                for listener_index in range(first, last):
                    advanced[rules[listener_index]] = 1
                for signed in range(len(cells)):
                    rule = _to_unsigned(signed)
                    if not advanced[rule] and automaton.observes_others[cells[rule, _STATE]]:
                        transition = _advance_cell(
                            automaton, cells, rule, automaton.other, time, bounds, rule
                        )
                        if len(sums) and closes[transition]:
                            _record_spans(closes[transition], cells, time, rule, weight, spans)
        for signed in range(len(cells)):
            rule = _to_unsigned(signed)
            packed_count = cells[rule, _COUNTS] + final_gain[_to_unsigned(cells[rule, _STATE])]
            cells[rule, _STATE] = 0
            if packed_count:
                packed_counts[rule] += weight * packed_count
                cells[rule, _COUNTS] = 0
                if len(outcomes):
                    outcomes[rule, row] = VIOLATED if packed_count >= FAILURE else SATISFIED


@jit_inline
def _record_spans(
    clocks: int,
    cells: Int64s,
    time: int,
    rule: int,
    weight: int,
    spans: tuple[Int64s, Int64s, Int64s],
) -> None:
    edges, histogram, sums = spans
    clock = 0
    while clocks >> clock:
        if clocks >> clock & 1:
            span = time - cells[rule, _CLOCKS + clock]
            sums[rule, clock] += weight * span
            if len(edges):
                histogram[rule, clock, _find_bin(edges, span)] += weight
        clock += 1


@jit_inline
def _find_bin(edges: Int64s, span: int) -> int:
    """Return the index of the first of `edges` that is at least `span`, or else the last."""
    low, size = 0, len(edges)
    while size > 1:
        half = size // 2
        low += half * (edges[low + half - 1] < span)
        size -= half
    return low
