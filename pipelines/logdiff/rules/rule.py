"""Parsing and checking of rules in any of their three forms."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logdiff.arrays import Int32s
from logdiff.rules.expression import parse_expression
from logdiff.rules.kernels import SATISFIED, VIOLATED
from logdiff.rules.ltl import Formula, parse_formula
from logdiff.rules.ltl_check import FormulaEvaluator
from logdiff.rules.syntax import UNBOUNDED, RuleSyntaxError, Scanner
from logdiff.rules.templates import (
    TEMPLATE_NAMES,
    Template,
    normalize_template_name,
    parse_template,
)
from logdiff.rules.timed import TimedRule, collect_bounds, run_bindings
from logdiff.rules.timeline import Timeline
from logdiff.traces import Variants
from logdiff.traces.variants import find_codes

Rule = TimedRule | Formula

_TEMPLATE_CALL = (
    r"""\s*([A-Za-z][\w-]*)\s*\((?=\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|“[^”]*”|`[^`]*`|\w+)\s*,)"""
)


@dataclass(frozen=True)
class MinedRule:
    rule: Rule
    support: int
    confidence: float

    @property
    def within_ms(self) -> float | None:
        within = self.rule.within if isinstance(self.rule, TimedRule) else None
        return None if within is None else within / 1000


@lru_cache(maxsize=4096)
def parse_rule(text: str) -> Rule:
    """Parse `text`: a named template, an LTL formula, or a timed regular expression."""
    scanner = Scanner(text)
    if name := scanner.take(_TEMPLATE_CALL):
        if normalize_template_name(name[1]) not in TEMPLATE_NAMES:
            scanner.fail(
                f"no template is called {name[1]!r}; choose {', '.join(TEMPLATE_NAMES)}", 0
            )
        return _parse_named_rule(scanner, parse_template(name[1]))
    try:
        return parse_formula(text)
    except RuleSyntaxError as formula_error:
        try:
            return _parse_expression_rule(text)
        except RuleSyntaxError as expression_error:
            # Report the error of the parser that consumed more of the text.
            raise max(formula_error, expression_error, key=lambda error: error.column) from None


def _parse_named_rule(scanner: Scanner, template: Template) -> TimedRule:
    events = []
    for closing, description in ((",", "a comma"), (r"\)", ")")):
        position, name = scanner.next, scanner.parse_quoted()
        events.append(scanner.expect(r"\w+", "an event in quotes")[0] if name is None else name)
        scanner.expect(closing, description)
    if events[0] == events[1]:
        scanner.fail("the two events must differ; for one event, write a formula of LTL", position)
    within = scanner.parse_duration() if scanner.take(r"within\b") else UNBOUNDED
    scanner.expect(r"\Z", "the end, or a deadline such as: within 3s")
    return TimedRule(template, tuple(events), (within,))


def _parse_expression_rule(text: str) -> TimedRule:
    template = Template(parse_expression(text, variables=False))
    if template.open_clocks:
        raise RuleSyntaxError("give each interval its bounds, as in <…>[0,3s]", text, len(text) + 1)
    template.automaton  # noqa: B018 (raises if the expression cannot be compiled)
    upper_bounds = template.build_bounds()[:, 1].tolist()
    return TimedRule(template, tuple(template.expression.constants), tuple(upper_bounds))


def requires_timestamps(rule: Rule) -> bool:
    return isinstance(rule, TimedRule) and rule.needs_times


def check_rules(
    rules: Sequence[Rule], variants: Variants, variant: Int32s, gaps_ms: pl.Series | None
) -> NDArray[np.uint8]:
    """Return, per rule and trace, SATISFIED, VIOLATED, or 0 if the rule does not apply.

    Traces without `gaps_ms` meet every deadline.
    """
    outcomes = np.zeros((len(rules), len(variant)), np.uint8)
    rules_by_template: dict[tuple[Template, bool], dict[int, TimedRule]] = defaultdict(dict)
    trace_timeline = None
    for index, rule in enumerate(rules):
        if isinstance(rule, Formula):
            satisfied_counts, violated_counts = FormulaEvaluator(variants).count(rule)
            outcomes[index] = np.where(
                violated_counts > 0, VIOLATED, SATISFIED * (satisfied_counts > 0)
            )[variant]
        else:
            rules_by_template[rule.template, rule.needs_times][index] = rule
    for (template, is_timed), group in rules_by_template.items():
        timeline, rows = Timeline.from_variants(variants), variant
        if is_timed and gaps_ms is not None:
            timeline = trace_timeline = trace_timeline or Timeline.from_traces(
                variants, variant, gaps_ms
            )
        group_rules = list(group.values())
        codes = find_codes(variants.names, [name for rule in group_rules for name in rule.events])
        bindings, alphabet_size = codes.reshape(len(group_rules), -1), len(variants.names)
        results = run_bindings(
            template, bindings, collect_bounds(group_rules), timeline, alphabet_size, outcomes=True
        )
        outcomes[list(group)] = (
            results.outcomes if timeline is trace_timeline else results.outcomes[:, rows]
        )
    return outcomes
