"""The eight complete methods, as configurations of one builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from logdiff.errors import ConfigError, LimitError
from logdiff.testgen.builder import SuitePlan, build_tests
from logdiff.testgen.input_sequences import InputWords, Suffixes
from logdiff.testgen.options import MAX_SYMBOLS, Method
from logdiff.testgen.prepared_machine import PreparedMachine
from logdiff.testgen.state_identifiers import (
    HIGH_MERGE_PENALTY,
    LOW_MERGE_PENALTY,
    CharacterisationSet,
    build_hybrid_ads,
    build_incomplete_ads,
)

MAX_EXTRA_STATES = 64
# The builder keeps a cell of four bytes for each input at each node.
_MAX_CELLS = 500_000_000
# An estimate may be too high by this factor, so a suite within it of the limit is attempted.
_ESTIMATE_TOLERANCE = 1.5
_FIRST_PREFIX_SYMBOLS, _PREFIX_GROWTH_FACTOR = 20_000, 6


@dataclass(frozen=True)
class SuiteSize:
    tests: int
    symbols: int
    nodes: int  # Of the prefix tree of the tests.


def build_complete_tests(
    machine: PreparedMachine, method: Method, extra_states: int, max_symbols: int = MAX_SYMBOLS
) -> InputWords:
    """Build tests that every inequivalent machine with at most `extra_states` more states fails.

    Raises LimitError, with the estimated size, if they exceed `max_symbols` inputs.
    """
    return _build_within_limit(
        machine, plan_suite(machine, method, extra_states), method, max_symbols
    )


def iter_suite_prefixes(
    machine: PreparedMachine, method: Method, extra_states: int, max_symbols: int
) -> Iterator[InputWords]:
    """Yield geometrically growing prefixes of a large suite, and then the whole suite.

    A wrong hypothesis usually fails early, and the rest is then never built.
    """
    plan = plan_suite(machine, method, extra_states)
    symbols, total_symbols = (
        _FIRST_PREFIX_SYMBOLS,
        min(estimate_size(machine, plan).symbols, max_symbols),
    )
    while symbols * _PREFIX_GROWTH_FACTOR < total_symbols and symbols <= _compute_max_nodes(
        machine
    ):
        yield build_tests(machine, plan, symbols, symbols)[0]
        symbols *= _PREFIX_GROWTH_FACTOR
    yield _build_within_limit(machine, plan, method, max_symbols)


def _build_within_limit(
    machine: PreparedMachine, plan: SuitePlan, method: Method, max_symbols: int
) -> InputWords:
    size, max_nodes = estimate_size(machine, plan), _compute_max_nodes(machine)
    if size.symbols <= _ESTIMATE_TOLERANCE * max_symbols and size.nodes <= max_nodes:
        for capacity_factor in (2, 16):
            nodes = min(capacity_factor * size.nodes + 1000, max_nodes)
            words, is_complete = build_tests(
                machine, plan, nodes, min(capacity_factor * size.symbols + 1000, max_symbols)
            )
            if is_complete:
                return words
    limit = f"the limit is {max_symbols:,} (--max-symbols)"
    if size.nodes > max_nodes and size.symbols <= max_symbols:
        limit = f"over {machine.successor.shape[1]:,} inputs, that does not fit in 2 GB"
    raise LimitError(
        f"the {method} suite for {plan.extra_states} extra states would have about "
        f"{_format_rounded(size.symbols)} inputs in {_format_rounded(size.tests)} tests; {limit}. "
        "Allow for fewer extra states, or use --random."
    )


def _compute_max_nodes(machine: PreparedMachine) -> int:
    return _MAX_CELLS // machine.successor.shape[1]


def plan_suite(machine: PreparedMachine, method: Method, extra_states: int) -> SuitePlan:
    if not 0 <= extra_states <= MAX_EXTRA_STATES:
        raise ConfigError(f"extra states must be 0 to {MAX_EXTRA_STATES}, not {extra_states}.")
    plans = [
        SuitePlan(
            extra_states,
            *build_suffixes(machine, method, merge_penalty),
            on_the_fly=method in (Method.H, Method.SPY_H),
            converge=method in (Method.SPY, Method.SPY_H),
        )
        for merge_penalty in (LOW_MERGE_PENALTY, HIGH_MERGE_PENALTY)
    ]
    return min(plans, key=lambda plan: estimate_size(machine, plan).symbols)


def build_suffixes(
    machine: PreparedMachine, method: Method, merge_penalty: float = LOW_MERGE_PENALTY
) -> tuple[Suffixes, Suffixes]:
    """Return the suffixes of the shorter and of the longest infixes for `method`.

    H and SPY-H use them only for size estimates.
    """
    states = range(len(machine.successor))
    if method is Method.H_ADS:
        identifiers = build_hybrid_ads(machine, merge_penalty)
    elif method in (Method.I_ADS, Method.H, Method.SPY_H):
        identifiers = build_incomplete_ads(machine, merge_penalty)
    else:
        words = CharacterisationSet(machine, merge_penalty)
        if method in (Method.HSI, Method.SPY):
            identifiers = [words.get_harmonised_identifier(state) for state in states]
        else:
            identifiers = [words.words for _ in states]
        if method is Method.WP:
            return Suffixes.from_identifiers(identifiers), Suffixes.from_identifiers(
                [words.get_partial_identifier(s) for s in states]
            )
    return (Suffixes.from_identifiers(identifiers),) * 2


def estimate_size(machine: PreparedMachine, plan: SuitePlan) -> SuiteSize:
    """Count the size of `plan` before prefixes are dropped, without enumerating tests."""
    successor, (states, input_count) = machine.successor, machine.successor.shape
    # Python's integers, because the counts grow exponentially.
    words, lengths = np.ones(states, object), machine.depth.astype(object)
    tests = symbols = nodes = 0
    for level in range(plan.extra_states + 2):
        suffixes = plan.outer if level > plan.extra_states else plan.inner
        count, total = np.diff(suffixes.starts), np.diff(suffixes.offsets[suffixes.starts])
        tests += int((words * count).sum())
        symbols += int((lengths * count + words * total).sum())
        nodes += int((words * (total + 1)).sum())
        extended = np.zeros((2, states), object)
        for row, values in zip(extended, (words, lengths + words), strict=True):
            np.add.at(row, successor.ravel(), np.repeat(values, input_count))
        if level == 0:  # Words that stay in the state cover are counted already.
            extended[:, 1:] -= [words[1:], lengths[1:]]
        words, lengths = extended
    return SuiteSize(tests, symbols, nodes)


def _format_rounded(number: int) -> str:
    """Format `number` to two significant digits. It may be too large for a float."""
    short = f"{Decimal(number):.1e}"
    return f"{int(Decimal(short)):,}" if number < 10**15 else short
