"""Random tests that follow the structure of the machine, for protocol implementations.

In a protocol, most inputs are ignored or end the session, and a missing state is observable only
deep in a valid path. Uniform infixes rarely follow such a path; these tests mostly do.
"""

from typing import NamedTuple

import numpy as np

from logdiff.arrays import Bools, Floats, Int32s, Int64s
from logdiff.jit import jit_entry_point
from logdiff.testgen.input_sequences import InputWords, Suffixes
from logdiff.testgen.prepared_machine import PreparedMachine

_SINK_WEIGHT = 0.1


class GuidedTestShape(NamedTuple):
    """A test consists of segments: self-loop inputs, any one input, and an optional transfer."""

    mean_segment_count: float  # The mean number of segments before the last, which has no transfer.
    max_self_loops: (
        int  # Up to this many inputs are drawn per segment, and the self-loops are sent.
    )
    transfer_rate: float  # The fraction of segments that end in a transfer to a random state.


class SamplingTables(NamedTuple):
    cumulative_probabilities: Floats  # For each state: the cumulative probabilities of its inputs.
    sink_mask: Bools  # The sink states.
    distances: Int32s  # The distance from one state to another; 0 if there is no path.


def build_sampling_tables(machine: PreparedMachine) -> SamplingTables:
    """Weight inputs so that equivalent ones divide one weight, and those into a sink get less."""
    successor, state_count = machine.successor, len(machine.depth)
    states = np.arange(state_count)[:, None]
    effects = (states * state_count + successor) << 32 | machine.output
    _, effect, equivalent_counts = np.unique(effects, return_inverse=True, return_counts=True)
    sink_mask = (successor == states).all(axis=1)
    weights = (
        np.where(sink_mask[successor], _SINK_WEIGHT, 1.0)
        / equivalent_counts[effect.reshape(effects.shape)]
    )
    bounds = np.cumsum(weights, axis=1)
    distances = np.zeros((state_count, state_count), np.int32)
    _compute_distances(successor, distances)
    return SamplingTables(bounds / bounds[:, -1:], sink_mask, distances * ~sink_mask)


def generate_guided_tests(
    machine: PreparedMachine,
    tables: SamplingTables,
    suffixes: Suffixes,
    shape: GuidedTestShape,
    count: int,
    rng: np.random.Generator,
) -> InputWords:
    segment_counts = rng.geometric(1 / shape.mean_segment_count, count) + 1
    max_affix_length = machine.depth.max() + np.diff(suffixes.offsets).max()
    capacity = count * max_affix_length + segment_counts.sum() * (
        shape.max_self_loops + 1 + tables.distances.max()
    )
    symbols, offsets = np.empty(capacity, np.int32), np.zeros(count + 1, np.int64)
    _draw_tests(machine, tables, suffixes, shape, segment_counts, rng, symbols, offsets)
    return InputWords(symbols[: offsets[-1]], offsets)


def generate_repetition_tests(
    machine: PreparedMachine, suffixes: Suffixes, repeat_count: int
) -> InputWords:
    """Repeat each input `repeat_count` times in each state, to expose retry limits."""
    state_count, input_count = machine.successor.shape
    end_states = machine.successor
    for _ in range(repeat_count - 1):
        end_states = machine.successor[end_states, np.arange(input_count)]
    first_suffixes = [
        suffixes.symbols[suffixes.offsets[word] : suffixes.offsets[word + 1]].tolist()
        for word in suffixes.starts[:-1]
    ]
    access = [
        machine.access[state, : machine.depth[state]].tolist() for state in range(state_count)
    ]
    return InputWords.from_sequences(
        [
            access[s] + [x] * repeat_count + first_suffixes[end]
            for (s, x), end in np.ndenumerate(end_states)
        ]
    )


@jit_entry_point
def _compute_distances(successor: Int32s, distances: Int32s) -> None:
    queue = np.empty(len(distances), np.int32)
    for start in range(len(distances)):
        queue[0], head, tail = start, 0, 1
        while head < tail:
            for target in successor[queue[head]]:
                if target != start and not distances[start, target]:
                    distances[start, target] = distances[start, queue[head]] + 1
                    queue[tail] = target
                    tail += 1
            head += 1


@jit_entry_point
def _select_goal(distances: Int32s, state: int, uniform: float) -> int:
    """Select, by `uniform`, a non-sink state reachable from `state`, or else `state` itself."""
    candidate_count = 0
    for other in range(len(distances)):
        candidate_count += distances[state, other] > 0
    skip = int(uniform * candidate_count)
    for other in range(len(distances)):
        skip -= distances[state, other] > 0
        if skip < 0:
            return other
    return state


@jit_entry_point
def _draw_tests(
    machine: PreparedMachine,
    tables: SamplingTables,
    suffixes: Suffixes,
    shape: GuidedTestShape,
    segment_counts: Int64s,
    rng: np.random.Generator,
    symbols: Int32s,
    offsets: Int64s,
) -> None:
    successor, distances = machine.successor, tables.distances
    state_count, input_count = successor.shape
    length = 0
    for test in range(len(segment_counts)):
        state = int(rng.random() * state_count)
        for index in range(machine.depth[state]):
            symbols[length] = machine.access[state, index]
            length += 1
        for segment in range(segment_counts[test]):
            if tables.sink_mask[state] and segment > 1:
                break
            for _ in range(int(rng.random() * (shape.max_self_loops + 1))):
                symbols[length] = int(rng.random() * input_count)
                length += successor[state, symbols[length]] == state
            symbol, uniform = 0, rng.random()
            while tables.cumulative_probabilities[state, symbol] <= uniform:
                symbol += 1
            symbols[length], state = symbol, successor[state, symbol]
            length += 1
            if segment == segment_counts[test] - 1 or rng.random() >= shape.transfer_rate:
                continue
            goal = _select_goal(distances, state, rng.random())
            while state != goal:
                symbol = int(rng.random() * input_count)
                target = successor[state, symbol]
                if target == goal or 0 < distances[target, goal] < distances[state, goal]:
                    symbols[length], state = symbol, target
                    length += 1
        first = suffixes.starts[state]
        suffix = first + int(rng.random() * (suffixes.starts[state + 1] - first))
        for index in range(suffixes.offsets[suffix], suffixes.offsets[suffix + 1]):
            symbols[length] = suffixes.symbols[index]
            length += 1
        offsets[test + 1] = length
