"""A Mealy machine prepared for testing, with access sequences and separating words."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Int32s
from logdiff.automata import Mealy
from logdiff.automata.minimise import minimise_model
from logdiff.errors import LimitError, ModelError
from logdiff.jit import jit_entry_point

# The tables hold a cell for every pair of states.
MAX_STATES = 4000

type Word = tuple[int, ...]


class PreparedMachine(NamedTuple):
    """A complete, minimal machine with initial state 0."""

    successor: Int32s
    output: Int32s
    access: Int32s  # State `s` is reached by `access[s, : depth[s]]`; these words form a tree.
    depth: Int32s
    distance: Int32s  # For two states: the length of a shortest word that separates them.
    first: Int32s  # The first input of that word.


def prepare_machine(successor: Int32s, output: Int32s) -> PreparedMachine:
    """Prepare `successor` and `output`, which must be complete and minimal, from state 0."""
    if len(successor) > MAX_STATES:
        raise LimitError(
            f"the machine has {len(successor):,} states; tests are made for up to {MAX_STATES:,}."
        )
    words: dict[int, Word] = {0: ()}
    queue, rows = [0], successor.tolist()
    for state in queue:
        for symbol, target in enumerate(rows[state]):
            if target not in words:
                words[target] = (*words[state], symbol)
                queue.append(target)
    depth = np.array([len(words[state]) for state in range(len(rows))], np.int32)
    access = np.zeros((len(rows), depth.max() + 1), np.int32)
    for state, word in words.items():
        access[state, : len(word)] = word
    distance, first = np.zeros((2, len(rows), len(rows)), np.int32)
    _separate_pairs(successor, output, distance, first)
    return PreparedMachine(successor, output, access, depth, distance, first)


def complete_and_minimise(mealy: Mealy, undefined: str | None) -> Mealy:
    """Return the minimal form of `mealy`; missing inputs loop with the output `undefined`."""
    if not mealy.inputs:
        raise ModelError("the machine has no inputs.")
    if undefined is not None:
        outputs = tuple(dict.fromkeys([*mealy.outputs, undefined]))
        missing_mask = mealy.successor < 0
        successor = np.where(missing_mask, np.arange(mealy.states)[:, None], mealy.successor)
        output = np.where(missing_mask, outputs.index(undefined), mealy.output)
        mealy = replace(mealy, outputs=outputs, successor=successor.astype(np.int32), output=output)
    minimal = minimise_model(mealy)
    assert isinstance(minimal, Mealy)
    if len(missing := np.argwhere(minimal.successor < 0)):
        state, symbol = missing[0]
        raise ModelError(
            f"the machine is partial: state {minimal.get_state_name(state)} has no transition for "
            f"{mealy.inputs[symbol]!r}, one of {len(missing):,} that are missing. If the system "
            "ignores such inputs, name its answer to them with --undefined OUTPUT."
        )
    return minimal


@jit_entry_point
def _separate_pairs(successor: Int32s, output: Int32s, distance: Int32s, first: Int32s) -> None:
    state_count, input_count = successor.shape
    open_pairs = np.empty((state_count * (state_count - 1) // 2, 2), np.int32)
    open_count = 0
    for a in range(state_count):
        for b in range(a):
            open_pairs[open_count, 0], open_pairs[open_count, 1] = a, b
            open_count += 1
    for length in range(1, state_count):
        pair_count, open_count = open_count, 0
        for pair in range(pair_count):
            a, b = open_pairs[pair, 0], open_pairs[pair, 1]
            for x in range(input_count):
                if (
                    output[a, x] != output[b, x]
                    or 0 < distance[successor[a, x], successor[b, x]] < length
                ):
                    distance[a, b] = distance[b, a] = length
                    first[a, b] = first[b, a] = x
                    break
            else:
                open_pairs[open_count, 0], open_pairs[open_count, 1] = a, b
                open_count += 1
