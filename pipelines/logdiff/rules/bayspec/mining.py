"""BaySpec from traces to rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise

import numpy as np

from logdiff.errors import ConfigError
from logdiff.rules.bayspec.formulas import (
    PatternStep,
    build_formula,
    build_steps,
    compute_premise_lengths,
)
from logdiff.rules.bayspec.learning import filter_matching, learn_networks
from logdiff.rules.bayspec.merging import merge_by_comparison, merge_by_metrics
from logdiff.rules.bayspec.network import Network
from logdiff.rules.bayspec.paths import MiningGraph
from logdiff.rules.ltl import Formula
from logdiff.rules.ltl_check import FormulaEvaluator
from logdiff.rules.rule import MinedRule
from logdiff.settings.rules import BayspecOptions, RuleOptions
from logdiff.traces import Variants

type StepSequence = tuple[PatternStep, ...]

_MAX_PREMISE_LENGTH = 3
_MAX_RULE_LENGTH = 12
_PATHS_PER_START = 3


def mine_bayspec(groups: Sequence[Variants], options: RuleOptions) -> list[MinedRule]:
    """Mine the rules of each of `groups`, with their support and confidence in that group."""
    _check_names(sorted({name for group in groups for name in group.names}), options.bayspec)
    candidates = dict.fromkeys(
        pair
        for variants in groups
        for sequences in _iter_function_specifications(variants, options.bayspec)
        for pair in _RuleValidator(variants, options).iter_rules(sequences)
    )
    mined, covered_links = [], set[tuple[Formula, Formula]]()
    for steps, rule in sorted(
        candidates, key=lambda pair: (-_score_rule(pair[1]), pair[1].rule.text)
    ):
        # A rule is redundant if better rules contain each of its steps.
        links = {(before.events, after.events) for before, after in pairwise(steps)}
        if not links <= covered_links:
            mined.append(rule)
            covered_links |= links
    return mined


def extract_specifications(
    network: Network, validation: Sequence[Network] | None, options: BayspecOptions
) -> list[StepSequence]:
    """Extract the specifications of `network`, by comparison if there is a `validation`."""
    graph, likelihood = MiningGraph.from_network(network), options.min_likelihood
    paths = [path for _, path in islice(graph.iter_paths(likelihood), options.max_paths)]
    if len(paths) == options.max_paths:  # One dense region must not use up all paths.
        for start in sorted(graph.starts):
            start_paths = islice(graph.iter_paths(likelihood, [start]), _PATHS_PER_START)
            paths += [path for _, path in start_paths if path not in paths]
    if validation is None:
        patterns = merge_by_metrics(paths, options.literal_ratio)
    else:
        others = [MiningGraph.from_network(held_out) for held_out in validation]
        patterns = merge_by_comparison(paths, graph, others, likelihood, options.literal_ratio[0])
    sequences = (build_steps(p, network, graph.vertices, options.noise) for p in patterns)
    return [steps for steps in dict.fromkeys(sequences) if len(steps) > 1]


def _check_names(names: Sequence[str], options: BayspecOptions) -> None:
    settings = {"functions": options.functions.values(), "forbidden_edges": options.forbidden_edges}
    for key, lists in settings.items():
        for pattern in (
            p for patterns in lists for p in patterns if not filter_matching(names, [p])
        ):
            raise ConfigError(f"rules.bayspec.{key}: no event matches {pattern!r}.")


def _iter_function_specifications(
    variants: Variants, options: BayspecOptions
) -> Iterator[list[StepSequence]]:
    """Yield the specifications of each function of `variants`."""
    parts = [filter_matching(variants.names, patterns) for patterns in options.functions.values()]
    parts.append(sorted(set(variants.names).difference(*parts)))
    training, held_out = variants, None
    if options.merging == "comparison":
        half = np.random.default_rng(0).binomial(variants.counts, 0.5)
        training, held_out = (
            replace(variants, counts=half),
            replace(variants, counts=variants.counts - half),
        )
    for events in filter(None, parts):
        validation = None if held_out is None else learn_networks(held_out, events, options)
        for network in learn_networks(training, events, options):
            yield extract_specifications(network, validation, options)


class _RuleValidator:
    """Validates specifications on the traces, because a network models only pairs of steps."""

    def __init__(self, variants: Variants, options: RuleOptions) -> None:
        self._variants, self._options = variants, options
        self._measure = cache(self._measure_uncached)

    def iter_rules(self, sequences: list[StepSequence]) -> Iterator[tuple[StepSequence, MinedRule]]:
        """Yield the valid rules of `sequences`, splitting any that is too long or fails."""
        for steps, unique_length in zip(sequences, compute_premise_lengths(sequences), strict=True):
            # The paper's premise is shortened where the rule still holds, which strengthens it.
            complete_rules = (
                self._measure(steps, n)
                for n in range(1, min(unique_length, _MAX_PREMISE_LENGTH) + 1)
            )
            if len(steps) <= _MAX_RULE_LENGTH and (
                rule := next(filter(None, complete_rules), None)
            ):
                yield steps, rule
                continue
            while len(steps) > 1:
                steps = (PatternStep(steps[0].events, (), direct=False), *steps[1:])
                length, rule = self._find_longest_prefix(steps)
                if rule:
                    yield steps[:length], rule
                steps = steps[length - 1 :]

    def _find_longest_prefix(self, steps: StepSequence) -> tuple[int, MinedRule | None]:
        for premise in range(1, _MAX_PREMISE_LENGTH + 1):
            candidates = None
            for length in range(premise + 1, min(len(steps), _MAX_RULE_LENGTH) + 1):
                if not (rule := self._measure(steps[:length], premise)):
                    break
                candidates = length, rule
            if candidates:
                return candidates
            if self._measure(steps[1:3], 1):
                break  # The next piece needs none of this premise.
        return 2, None

    def _measure_uncached(self, steps: StepSequence, premise: int) -> MinedRule | None:
        if len(steps) <= premise:
            return None
        formula, relevant = (
            build_formula(steps, premise),
            _filter_containing(self._variants, steps[0].events.events),
        )
        support, violations = (
            int(n @ relevant.counts) for n in FormulaEvaluator(relevant).count(formula)
        )
        confidence = support / max(support + violations, 1)
        is_valid = support >= self._options.support and confidence >= self._options.confidence
        return MinedRule(formula, support, confidence) if is_valid else None


def _filter_containing(variants: Variants, events: Sequence[str]) -> Variants:
    items = np.flatnonzero(np.isin(variants.names, events)[variants.events])
    return variants.take(np.unique(variants.offsets.searchsorted(items, "right") - 1))


def _score_rule(mined: MinedRule) -> float:
    return float(mined.confidence**4 * np.log1p(mined.support) * np.log1p(len(mined.rule.events)))
