"""Tests with random infixes. They give no guarantee, but find faults sooner."""

from dataclasses import dataclass

import numpy as np

from logdiff.arrays import Floats, Int32s, Int64s
from logdiff.errors import ConfigError
from logdiff.jit import jit_entry_point
from logdiff.testgen.input_sequences import InputWords, Suffixes
from logdiff.testgen.methods import MAX_EXTRA_STATES, build_suffixes
from logdiff.testgen.options import RANDOM_LENGTH, Method
from logdiff.testgen.prepared_machine import PreparedMachine

MAX_LENGTH = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class InfixDistribution:
    """The length of an infix: geometric with the mean `length`, and at least `min_length`."""

    min_length: int = 0
    length: float = RANDOM_LENGTH

    def __post_init__(self) -> None:
        if not 1 <= self.length <= MAX_LENGTH:
            raise ConfigError(f"the random length must be 1 to {MAX_LENGTH}, not {self.length}.")
        if not 0 <= self.min_length <= MAX_EXTRA_STATES:
            raise ConfigError(
                f"extra states must be 0 to {MAX_EXTRA_STATES}, not {self.min_length}."
            )


def build_random_suffixes(machine: PreparedMachine, method: Method) -> tuple[Suffixes, Suffixes]:
    if not method.randomisable:
        others = ", ".join(other for other in Method if other.randomisable)
        raise ConfigError(f"the {method} method has no randomised mode; these have: {others}.")
    return build_suffixes(machine, method)


def generate_random_tests(
    machine: PreparedMachine,
    suffixes: tuple[Suffixes, Suffixes],
    infixes: InfixDistribution,
    count: int,
    rng: np.random.Generator,
) -> InputWords:
    """Draw `count` tests: a random state's access sequence, an infix, and an identifier word.

    The identifier is taken from either of `suffixes` with equal probability.
    """
    sizes = np.maximum(rng.geometric(1 / infixes.length, count), infixes.min_length)
    max_suffix_length = max(np.diff(each.offsets).max() for each in suffixes)
    symbols = np.empty(sizes.sum() + count * (machine.depth.max() + max_suffix_length), np.int32)
    offsets = np.zeros(count + 1, np.int64)
    uniforms = rng.random(sizes.sum() + 3 * count)
    _draw_tests(machine, *suffixes, sizes, uniforms, symbols, offsets)
    return InputWords(symbols[: offsets[-1]], offsets)


@jit_entry_point
def _draw_tests(
    machine: PreparedMachine,
    inner: Suffixes,
    outer: Suffixes,
    sizes: Int64s,
    uniforms: Floats,
    symbols: Int32s,
    offsets: Int64s,
) -> None:
    length, uniform_index = 0, 0
    for test in range(len(sizes)):
        state = int(uniforms[uniform_index] * len(machine.depth))
        for index in range(machine.depth[state]):
            symbols[length] = machine.access[state, index]
            length += 1
        for step in range(sizes[test]):
            symbol = int(uniforms[uniform_index + 3 + step] * machine.successor.shape[1])
            symbols[length], state = symbol, machine.successor[state, symbol]
            length += 1
        suffixes = inner if uniforms[uniform_index + 1] < 0.5 else outer
        first = suffixes.starts[state]
        suffix = first + int(uniforms[uniform_index + 2] * (suffixes.starts[state + 1] - first))
        for index in range(suffixes.offsets[suffix], suffixes.offsets[suffix + 1]):
            symbols[length] = suffixes.symbols[index]
            length += 1
        offsets[test + 1] = length
        uniform_index += 3 + sizes[test]
