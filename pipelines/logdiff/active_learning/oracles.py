"""Equivalence oracles: the tests that a hypothesis must pass before learning stops."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from logdiff.testgen.guided_random import (
    GuidedTestShape,
    build_sampling_tables,
    generate_guided_tests,
    generate_repetition_tests,
)
from logdiff.testgen.input_sequences import InputWords, Suffixes
from logdiff.testgen.methods import (
    MAX_EXTRA_STATES,
    build_suffixes,
    estimate_size,
    iter_suite_prefixes,
    plan_suite,
)
from logdiff.testgen.options import MAX_SYMBOLS, Method
from logdiff.testgen.prepared_machine import PreparedMachine
from logdiff.testgen.randomised import (
    InfixDistribution,
    build_random_suffixes,
    generate_random_tests,
)

_BATCH_SIZE = 64
_GUIDED_SHAPES = (
    GuidedTestShape(1.0, 4, 1.0),
    GuidedTestShape(2.0, 2, 0.5),
    GuidedTestShape(1.0, 4, 1.0),
    GuidedTestShape(5.0, 2, 0.2),
)
# Not every system is a protocol, so some tests have uniform infixes: (distribution, test count).
_UNIFORM_BATCHES = (
    (InfixDistribution(min_length=2, length=6), 48),
    (InfixDistribution(length=64), 8),
)
# The number of random test inputs that a hypothesis must pass. On protocol models this is about
# seven times the mean cost of finding the rarest state.
_MIN_BUDGET, _BUDGET_PER_STATE, _BUDGET_PER_TRANSITION, _REFUTATION_COST_FACTOR = (
    25_000,
    3500,
    150,
    3,
)
# Repetition tests may cost this fraction of the random tests.
_REPETITION_BUDGET_FRACTION, _MIN_REPEATS, _MAX_REPEATS = 0.15, 8, 300


class Oracle(Protocol):
    def generate_tests(
        self, hypothesis: PreparedMachine, max_refutation_cost: int
    ) -> Iterator[InputWords]:
        """Yield batches of tests. Passing them all is no proof of equivalence.

        `max_refutation_cost` is the largest number of inputs that refuting an earlier hypothesis
        took.
        """

    def get_guaranteed_extra_states(self, hypothesis: PreparedMachine) -> int | None:
        """Return k, such that a different system that passes has over k extra states, or None."""


@dataclass(frozen=True)
class CompleteOracle:
    method: Method
    extra_states: int
    max_symbols: int = MAX_SYMBOLS

    def generate_tests(
        self, hypothesis: PreparedMachine, max_refutation_cost: int
    ) -> Iterator[InputWords]:
        for part in iter_suite_prefixes(
            hypothesis, self.method, self.extra_states, self.max_symbols
        ):
            for first in range(0, len(part.offsets) - 1, _BATCH_SIZE):
                offsets = part.offsets[first : first + _BATCH_SIZE + 1]
                yield InputWords(part.symbols[offsets[0] : offsets[-1]], offsets - offsets[0])

    def get_guaranteed_extra_states(self, hypothesis: PreparedMachine) -> int:
        return self.extra_states


@dataclass(frozen=True)
class RandomisedOracle:
    """A method's randomised mode, with `count` tests for each hypothesis."""

    method: Method
    walks: InfixDistribution
    count: int
    seed: int = 0

    def generate_tests(
        self, hypothesis: PreparedMachine, max_refutation_cost: int
    ) -> Iterator[InputWords]:
        suffixes, rng = (
            build_random_suffixes(hypothesis, self.method),
            _create_rng(self.seed, hypothesis),
        )
        for generated_count in range(0, self.count, _BATCH_SIZE):
            size = min(_BATCH_SIZE, self.count - generated_count)
            yield generate_random_tests(hypothesis, suffixes, self.walks, size, rng)

    def get_guaranteed_extra_states(self, hypothesis: PreparedMachine) -> None:
        return None


@dataclass(frozen=True)
class GuidedOracle:
    """The default: random tests to find faults early, then a complete suite for a guarantee."""

    seed: int = 0
    max_symbols: int = MAX_SYMBOLS

    def generate_tests(
        self, hypothesis: PreparedMachine, max_refutation_cost: int
    ) -> Iterator[InputWords]:
        suffixes, _ = build_suffixes(hypothesis, Method.I_ADS)
        remaining_budget = max(
            _compute_budget(hypothesis), _REFUTATION_COST_FACTOR * max_refutation_cost
        )
        for batch in self._iter_random_batches(hypothesis, suffixes):
            yield batch
            if (remaining_budget := remaining_budget - len(batch.symbols)) <= 0:
                break
        repeat_count = int(
            _REPETITION_BUDGET_FRACTION * _compute_budget(hypothesis) / hypothesis.successor.size
        )
        yield generate_repetition_tests(
            hypothesis, suffixes, min(max(repeat_count, _MIN_REPEATS), _MAX_REPEATS)
        )
        complete = CompleteOracle(
            Method.I_ADS, self.get_guaranteed_extra_states(hypothesis), self.max_symbols
        )
        yield from complete.generate_tests(hypothesis, max_refutation_cost)

    def get_guaranteed_extra_states(self, hypothesis: PreparedMachine) -> int:
        """Return one extra state if `max_symbols` allows it, and more while they are cheap."""
        plan = plan_suite(hypothesis, Method.I_ADS, 0)
        for extra in range(MAX_EXTRA_STATES):
            max_size = (
                min(_compute_budget(hypothesis), self.max_symbols) if extra else self.max_symbols
            )
            if estimate_size(hypothesis, plan._replace(extra_states=extra + 1)).symbols > max_size:
                return extra
        return MAX_EXTRA_STATES

    def _iter_random_batches(
        self, hypothesis: PreparedMachine, suffixes: Suffixes
    ) -> Iterator[InputWords]:
        tables, rng = build_sampling_tables(hypothesis), _create_rng(self.seed, hypothesis)
        while True:
            for shape in _GUIDED_SHAPES:
                yield generate_guided_tests(hypothesis, tables, suffixes, shape, _BATCH_SIZE, rng)
            for infixes, count in _UNIFORM_BATCHES:
                yield generate_random_tests(hypothesis, (suffixes, suffixes), infixes, count, rng)


def _compute_budget(hypothesis: PreparedMachine) -> int:
    states, inputs = hypothesis.successor.shape
    return max(_MIN_BUDGET, states * max(_BUDGET_PER_STATE, _BUDGET_PER_TRANSITION * inputs))


def _create_rng(seed: int, hypothesis: PreparedMachine) -> np.random.Generator:
    return np.random.default_rng([seed, len(hypothesis.depth)])
