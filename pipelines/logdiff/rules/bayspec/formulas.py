"""Conversion of merged paths to LTL formulas in which a premise implies a conclusion."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from logdiff.rules.bayspec.merging import Pattern, Symbol
from logdiff.rules.bayspec.network import Network, Vertex
from logdiff.rules.ltl import Formula, apply_unary, build_event, join_formulas


@dataclass(frozen=True)
class PatternStep:
    """A required symbol, and the optional ones that may directly precede it."""

    events: Formula
    optional: tuple[Formula, ...]
    direct: bool  # Whether no other events come between the step before and these.


def build_steps(
    pattern: Pattern, network: Network, vertices: Sequence[Vertex], noise: float
) -> tuple[PatternStep, ...]:
    def build_disjunction(symbol: Symbol) -> Formula:
        return join_formulas(
            "|", *map(build_event, sorted({vertices[v].event for v in symbol.choices}))
        )

    def is_adjacent(first: Symbol, *seconds: Symbol) -> bool:
        pairs = [
            (vertices[a], vertices[b]) for a in first.choices for s in seconds for b in s.choices
        ]
        histograms = [
            network.distance_histograms[pair]
            for pair in pairs
            if pair in network.distance_histograms
        ]
        total = sum(histogram.sum() for histogram in histograms)
        return bool(total and sum(histogram[1:].sum() for histogram in histograms) <= noise * total)

    symbols, steps, previous = pattern.symbols, [], 0
    for index in (i for i, symbol in enumerate(symbols) if not symbol.optional):
        first = index
        while first > previous + 1 and is_adjacent(symbols[first - 1], symbols[first]):
            first -= 1
        direct = first == previous + 1 and is_adjacent(
            symbols[previous], *symbols[first : index + 1]
        )
        steps.append(
            PatternStep(
                build_disjunction(symbols[index]),
                tuple(map(build_disjunction, symbols[first:index])),
                direct,
            )
        )
        previous = index
    return tuple(steps)


def compute_premise_lengths(sequences: Sequence[tuple[PatternStep, ...]]) -> list[int]:
    """Return the length of the shortest unique proper prefix of each of `sequences`."""
    prefixes = Counter(steps[:length] for steps in sequences for length in range(1, len(steps)))
    return [
        next((n for n in range(1, len(steps)) if prefixes[steps[:n]] == 1), len(steps) - 1)
        for steps in sequences
    ]


def build_formula(steps: Sequence[PatternStep], premise_length: int) -> Formula:
    """Build the formula of `steps`; a premise of several steps uses past operators."""
    premise = steps[0].events
    for step in steps[1:premise_length]:
        past_operators = "Y" if step.direct and not step.optional else "YO"
        premise = join_formulas("&", step.events, apply_unary(past_operators, premise))
    rest: tuple[Formula, ...] = ()
    for step in reversed(steps[premise_length:]):
        conclusion = join_formulas("&", step.events, *rest)
        for optional in reversed(step.optional):
            conclusion = join_formulas("U", optional, conclusion)
        rest = (apply_unary("X" if step.direct else "XF", conclusion),)
    return apply_unary("G", join_formulas("->", premise, *rest))
