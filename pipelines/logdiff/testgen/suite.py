"""A test suite, with the input and output names of its model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Int32s, take_rows
from logdiff.automata import Mealy
from logdiff.errors import LimitError
from logdiff.testgen.input_sequences import InputWords, compute_outputs
from logdiff.testgen.methods import build_complete_tests
from logdiff.testgen.options import MAX_SYMBOLS, Method
from logdiff.testgen.prepared_machine import PreparedMachine, complete_and_minimise, prepare_machine
from logdiff.testgen.randomised import (
    InfixDistribution,
    build_random_suffixes,
    generate_random_tests,
)


class Test(NamedTuple):
    """After a reset, `inputs` must produce `outputs`. A flow of events has no outputs."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Suite:
    """The tests of a model. Iterating gives each `Test`."""

    description: str  # Its guarantee, as the end of a sentence.
    input_names: tuple[str, ...]
    words: InputWords
    output_names: tuple[str, ...] = ()
    expected: Int32s | None = None  # For each of `words.symbols`.

    @property
    def symbols(self) -> int:
        return len(self.words.symbols)

    def __len__(self) -> int:
        return len(self.words.offsets) - 1

    def __iter__(self) -> Iterator[Test]:
        inputs, outputs = np.array(self.input_names, object), np.array(self.output_names, object)
        for start, end in pairwise(self.words.offsets.tolist()):
            expected = () if self.expected is None else outputs[self.expected[start:end]].tolist()
            yield Test(tuple(inputs[self.words.symbols[start:end]].tolist()), tuple(expected))

    def __repr__(self) -> str:
        return f"{len(self):,} tests with {self.symbols:,} inputs, {self.description}."


def build_mealy_suite(
    mealy: Mealy,
    method: Method,
    extra_states: int,
    *,
    max_symbols: int = MAX_SYMBOLS,
    undefined: str | None = None,
) -> Suite:
    """Build the suite of `method` that is complete for `extra_states` additional states.

    The states are counted from the minimal machine that is equivalent to `mealy`.
    """
    minimal = complete_and_minimise(mealy, undefined)
    machine = prepare_machine(minimal.successor, minimal.output)
    words = build_complete_tests(machine, method, extra_states, max_symbols)
    guarantee = f"complete for systems of up to {minimal.states + extra_states:,} states ({method})"
    if minimal.states < mealy.states:
        guarantee += f"; the model's {mealy.states:,} states behave as {minimal.states:,}"
    return _build_suite(minimal, machine, words, guarantee)


def build_random_suite(
    mealy: Mealy,
    method: Method,
    infixes: InfixDistribution,
    count: int,
    *,
    seed: int = 0,
    max_symbols: int = MAX_SYMBOLS,
    undefined: str | None = None,
) -> Suite:
    """Draw `count` tests, and drop those that are a prefix of another."""
    minimal = complete_and_minimise(mealy, undefined)
    machine = prepare_machine(minimal.successor, minimal.output)
    suffixes, rng = build_random_suffixes(machine, method), np.random.default_rng(seed)
    symbols = (
        len(generate_random_tests(machine, suffixes, infixes, 256, rng).symbols) * count // 256
    )
    if symbols > max_symbols:
        raise LimitError(
            f"{count:,} random tests would have about {symbols:,} inputs; the limit is "
            f"{max_symbols:,} (--max-symbols)."
        )
    words = _drop_prefixes(generate_random_tests(machine, suffixes, infixes, count, rng))
    return _build_suite(minimal, machine, words, f"drawn at random ({method}) and not complete")


def _build_suite(
    mealy: Mealy, machine: PreparedMachine, words: InputWords, description: str
) -> Suite:
    return Suite(
        description=description,
        input_names=mealy.inputs,
        words=words,
        output_names=mealy.outputs,
        expected=compute_outputs(machine, words),
    )


def _drop_prefixes(words: InputWords) -> InputWords:
    """Drop the `words` that are a prefix of another, which in sorted order follows directly."""
    encoded, bounds = words.symbols.tobytes(), words.offsets * words.symbols.itemsize
    texts = [encoded[start:end] for start, end in pairwise(bounds.tolist())]
    order = sorted(range(len(texts)), key=texts.__getitem__)
    maximal_indices = [
        one for one, after in pairwise(order) if not texts[after].startswith(texts[one])
    ]
    items, offsets = take_rows(words.offsets, np.sort([*maximal_indices, order[-1]]))
    return InputWords(words.symbols[items], offsets)
