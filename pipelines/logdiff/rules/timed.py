"""Timed rules, which are templates with bound events and deadlines, and their evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logdiff.arrays import Floats, Int64s, compute_offsets
from logdiff.rules.automaton import FAILURE
from logdiff.rules.kernels import run_rules
from logdiff.rules.syntax import UNBOUNDED, format_duration, quote_event, quote_for_sentence
from logdiff.rules.templates import Template
from logdiff.rules.timeline import Timeline


@dataclass(frozen=True)
class TimedRule:
    template: Template
    events: tuple[str, ...]  # One for each term of the expression.
    upper_bounds: tuple[int, ...]  # One for each interval, in microseconds.

    @property
    def within(self) -> int | None:
        """Its longest deadline."""
        return max((high for high in self.upper_bounds if high < UNBOUNDED), default=None)

    @property
    def needs_times(self) -> bool:
        return self.within is not None or self.template.has_lower_bound

    @property
    def text(self) -> str:
        if self.template.name is None:
            return self.template.expression.format_text(self.events, self.upper_bounds)
        within = "" if self.within is None else f" within {format_duration(self.within)}"
        return f"{self.template.name}({', '.join(map(quote_event, self.events))}){within}"

    @property
    def sentence(self) -> str:
        names = [quote_for_sentence(event) for event in self.events]
        within = "" if self.within is None else f" within {format_duration(self.within, ' ')}"
        if sentence_format := self.template.sentence_format:
            return sentence_format.format(P=names[0], S=names[1], within=within) + "."
        pattern = self.template.expression.describe(names, self.upper_bounds)
        return f"Traces repeat this pattern: {pattern}."


@dataclass(frozen=True)
class RuleCounts:
    """The support and the violations of several rules, as Cutulenco et al. define them."""

    support: Int64s
    violations: Int64s

    @classmethod
    def unpack(cls, packed_counts: Int64s) -> RuleCounts:
        return cls(packed_counts % FAILURE, packed_counts // FAILURE)

    @property
    def confidence(self) -> Floats:
        return self.support / np.maximum(self.support + self.violations, 1)

    def take(self, rows: Int64s) -> RuleCounts:
        return RuleCounts(self.support[rows], self.violations[rows])


@dataclass(frozen=True)
class BindingResults:
    counts: RuleCounts
    outcomes: NDArray[np.uint8]  # Per rule and row: SATISFIED, VIOLATED or 0.
    # Per rule, clock and bin edge: the number of intervals with a duration in that bin.
    histogram: Int64s
    spans: Int64s  # Per rule and clock: the sum of those durations.


def run_bindings(
    template: Template,
    bindings: NDArray[np.integer],
    bounds: Int64s,
    timeline: Timeline,
    alphabet_size: int,
    *,
    outcomes: bool = False,
    edges: Int64s | None = None,
) -> BindingResults:
    """Run `template` for `bindings[rule, term]`, an event code or -1, on `timeline`.

    `bounds[rule, clock]` is a pair. Durations are measured only if `edges` is given; it may be
    empty.
    """
    automaton, (rule_count, term_count), clock_count = (
        template.automaton,
        bindings.shape,
        bounds.shape[1],
    )
    codes = bindings.ravel()
    order = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
    offsets = compute_offsets(np.bincount(codes[order], minlength=alphabet_size))
    max_length = int(np.diff(timeline.offsets).max(initial=0))
    buffers = (
        np.empty(max_length, np.int32),
        np.empty(max_length, np.int64),
        np.zeros((rule_count, 2 + clock_count), np.int64),
        np.zeros(rule_count if automaton.observes_others.any() else 0, np.int64),
    )
    packed_counts, spans = (
        np.zeros(rule_count, np.int64),
        np.zeros((rule_count, clock_count), np.int64),
    )
    if edges is None:
        edges, spans = np.zeros(0, np.int64), spans[:0]
    table = np.zeros((rule_count if outcomes else 0, len(timeline.variant)), np.uint8)
    histogram = np.zeros((rule_count, clock_count, len(edges)), np.int64)
    run_rules(
        automaton,
        timeline.filter_timed() if template.has_lower_bound else timeline,
        template.backward,
        (offsets, order // max(term_count, 1), order % max(term_count, 1)),
        np.ascontiguousarray(bounds),
        buffers,
        packed_counts,
        table,
        (edges, histogram, spans),
    )
    return BindingResults(RuleCounts.unpack(packed_counts), table, histogram, spans)


def collect_bounds(rules: Sequence[TimedRule]) -> Int64s:
    """Return the bounds of each interval of `rules`, which have one template."""
    bounds = np.repeat(rules[0].template.build_bounds()[None], len(rules), axis=0)
    bounds[:, :, 1] = [rule.upper_bounds for rule in rules]
    return bounds
