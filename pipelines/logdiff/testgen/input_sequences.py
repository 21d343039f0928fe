"""Input words in flat arrays, and a machine's outputs for them."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Int32s, Int64s, compute_offsets
from logdiff.jit import jit_entry_point
from logdiff.testgen.prepared_machine import PreparedMachine, Word


class InputWords(NamedTuple):
    """Word `w` is `symbols[offsets[w]:offsets[w + 1]]`."""

    symbols: Int32s
    offsets: Int64s

    @classmethod
    def from_sequences(cls, words: Sequence[Sequence[int]]) -> InputWords:
        lengths = np.array([len(word) for word in words], np.int64)
        return cls(np.fromiter(chain.from_iterable(words), np.int32), compute_offsets(lengths))


class Suffixes(NamedTuple):
    """The words that identify state `s` are numbers `starts[s]` to `starts[s + 1]`."""

    symbols: Int32s
    offsets: Int64s
    starts: Int64s

    @classmethod
    def from_identifiers(cls, identifiers: Sequence[Sequence[Word]]) -> Suffixes:
        """Flatten `identifiers`; a state without any gets the empty word."""
        identifiers = [words or [()] for words in identifiers]
        counts = np.array([len(words) for words in identifiers])
        return cls(
            *InputWords.from_sequences(list(chain.from_iterable(identifiers))),
            compute_offsets(counts),
        )


def compute_outputs(machine: PreparedMachine, words: InputWords) -> Int32s:
    """Return the output for each of `words.symbols`; each word starts in the initial state."""
    return _run_words(machine.successor, machine.output, words.symbols, words.offsets)


@jit_entry_point
def _run_words(successor: Int32s, output: Int32s, symbols: Int32s, offsets: Int64s) -> Int32s:
    outputs = np.empty(len(symbols), np.int32)
    for word in range(len(offsets) - 1):
        state = 0
        for index in range(offsets[word], offsets[word + 1]):
            outputs[index] = output[state, symbols[index]]
            state = successor[state, symbols[index]]
    return outputs
