"""Testing all features of a run, in each of its scopes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logdiff.arrays import Bools, Floats, Int64s
from logdiff.features.kinds import (
    Feature,
    FeatureKind,
    decode_features,
    encode_features,
)
from logdiff.features.parameters import (
    ERROR_ALPHA_FACTOR,
    LARGE_RATIO,
    MIN_Z_SCORE,
    TIME_BLOCK_COUNT,
)
from logdiff.features.space import FeatureSpace, is_rare
from logdiff.features.step_times import QUANTILES
from logdiff.findings.candidates import TIER_OF_KIND, Candidate, Tier
from logdiff.findings.hypothesis_tests import (
    compute_bonferroni_factors,
    compute_log_p,
    compute_novelty_factors,
    compute_odds_ratio,
    estimate_diversity,
)
from logdiff.findings.renames import has_vanished
from logdiff.findings.scopes import Scopes
from logdiff.findings.stratification import OBSERVED, REFERENCE, RateComparisons
from logdiff.settings import Settings
from logdiff.traces.event_names import Severity

# The families of tests share `findings.alpha`. Never-seen events get the largest part, since ten
# traces must be enough for one. The others are structure, rates, and both in a part of the strata.
_NEW_EVENT_SHARE, _OTHER_SHARE = 0.4, 0.2


@dataclass(frozen=True, eq=False)
class FeatureTests:
    """One row for each row of `comparisons` and each direction in which it is tested."""

    comparisons: RateComparisons
    rows: Int64s
    increased: Bools
    rates: Floats  # Of the feature if `increased`, else of its absence.
    limit_rates: Floats
    log_p: Floats
    log_factors: Floats
    log_alphas: Floats
    min_odds_ratios: Floats
    has_effect: Bools

    @cached_property
    def features(self) -> Int64s:
        return self.comparisons.features[self.rows]

    @property
    def is_significant(self) -> Bools:
        return self.log_p + self.log_factors <= self.log_alphas

    def get_p_values(self) -> dict[int, float]:
        """Return the corrected p-value of each feature's increase, by feature id."""
        p_values = np.exp(np.minimum(self.log_p + self.log_factors, 0))[self.increased]
        return dict(zip(self.features[self.increased].tolist(), p_values.tolist(), strict=True))

    def build_candidate(self, index: int, strata_mask: Bools | None = None) -> Candidate:
        return Candidate(
            feature=Feature.from_id(self.comparisons.features[self.rows[index]]),
            increased=bool(self.increased[index]),
            rates=self.rates[index],
            limit_rate=float(self.limit_rates[index]),
            sizes=self.comparisons.sizes[self.rows[index]],
            log_p=float(self.log_p[index]),
            log_factor=float(self.log_factors[index]),
            log_alpha=float(self.log_alphas[index]),
            min_odds_ratio=float(self.min_odds_ratios[index]),
            strata_mask=strata_mask,
        )


class FeatureTester:
    """Tests the features of one run, out of `run_count` runs that share `findings.alpha`."""

    def __init__(
        self, scopes: Scopes, space: FeatureSpace, settings: Settings, run_count: int
    ) -> None:
        self._scopes, self._space, self._settings = scopes, space, settings
        self._run_count, self._alpha = run_count, settings.findings.alpha
        self._is_error = np.append(space.severities >= Severity.ERROR, False)
        self._diversities = self._estimate_diversities()
        self.overall = self._test(scopes.overall, is_partial=False)

    def adjust_alpha(self, held_out: Iterable[Scopes]) -> None:
        """Lower the significance level until none of the `held_out` runs would be raised.

        Errors keep their level, and so that one faulty run cannot hide everything, it has a floor.
        """
        log_alpha = np.log(self._alpha)
        for scopes in held_out:
            results = FeatureTester(scopes, self._space, self._settings, self._run_count).overall
            log_p = (results.log_p + results.log_factors)[results.has_effect]
            log_alpha = min(log_alpha, log_p.min(initial=0))
        self._alpha = max(float(np.exp(log_alpha)), self._alpha**LARGE_RATIO)
        self.overall = self._test(self._scopes.overall, is_partial=False)

    def list_candidates(self, *, is_structure_only: bool) -> list[Candidate]:
        """Return the significant changes; with `is_structure_only`, only never-seen behaviour."""
        overall = self.overall
        is_raised = overall.is_significant & overall.has_effect
        if is_structure_only:
            is_raised &= overall.comparisons.hit_counts[overall.rows, REFERENCE] == 0
            is_raised &= TIER_OF_KIND[decode_features(overall.features)[0]] <= Tier.NEW_EDGE
            return [overall.build_candidate(index) for index in np.flatnonzero(is_raised).tolist()]
        candidates = {
            (candidate.feature, candidate.increased): candidate
            for candidate in (
                *self._list_unmatched_candidates(),
                *map(overall.build_candidate, np.flatnonzero(is_raised).tolist()),
            )
        }
        for candidate, is_confined in self._list_group_candidates():
            if is_confined or (candidate.feature, candidate.increased) not in candidates:
                candidates[candidate.feature, candidate.increased] = candidate
        return list(candidates.values())

    def compute_min_detectable_rate(self) -> float | None:
        """Return the least fraction of observed traces in which a never-seen step is raised."""
        sizes = self._scopes.stratum_sizes.astype(np.float64)
        weights = sizes.prod(1) / np.maximum(sizes.sum(1), 1)
        if weights.sum() == 0:
            weights, sizes = np.ones(1), sizes.sum(0, keepdims=True)
        effective = weights.sum() ** 2 / (weights[:, None] ** 2 / np.maximum(sizes, 1)).sum(0)
        observed_count = int(sizes[:, OBSERVED].sum())
        counts = np.unique(np.geomspace(1, max(observed_count, 1), 400).round())
        rates = np.stack([0 * counts, counts / max(observed_count, 1)], axis=1)
        factors = compute_novelty_factors(rates, effective, self._diversities[-1])
        log_p = compute_log_p(rates, np.broadcast_to(effective, rates.shape)) + np.log(factors)
        is_raised = log_p <= np.log(self._alpha * _OTHER_SHARE / self._run_count)
        return float(rates[is_raised, OBSERVED].min()) if is_raised.any() else None

    def _classify_novelty(self, features: Int64s) -> Int64s:
        """Return 0 for a new error, 1 for another new event, 2 for other structure, else -1."""
        kinds, first, *_ = decode_features(features)
        is_event = kinds == FeatureKind.NEW_EVENT
        is_error = self._is_error[first * is_event]
        return np.where(is_event, ~is_error, np.where(TIER_OF_KIND[kinds] <= Tier.NEW_EDGE, 2, -1))

    def _estimate_diversities(self) -> list[float]:
        table = self._scopes.table
        kinds, first, *_ = decode_features(table.features)
        # NEW_EVENT holds only rare events, and in a small reference no event is rare.
        features = np.where(
            kinds == FeatureKind.PRESENT,
            encode_features(FeatureKind.NEW_EVENT, first),
            table.features,
        )
        rows = np.flatnonzero(kinds != FeatureKind.NEW_EVENT)
        distinct, codes = np.unique(features[rows], return_inverse=True)
        hits = np.zeros((len(distinct), table.hits.shape[2]), np.int64)
        np.add.at(hits, codes, table.hits[rows, REFERENCE])
        classes, has_blocks = self._classify_novelty(distinct), np.count_nonzero(hits.sum(0)) > 1
        return [
            estimate_diversity(own.sum(1), (own > 0).sum(1), has_blocks=bool(has_blocks))
            for own in (hits[classes == novelty_class] for novelty_class in range(3))
        ]

    def _test(self, comparisons: RateComparisons, *, is_partial: bool) -> FeatureTests:
        kinds = decode_features(comparisons.features)[0]
        may_increase = kinds >= FeatureKind.NEW_EVENT
        may_decrease = may_increase & (TIER_OF_KIND[kinds] == Tier.RATE)
        rows = np.concatenate([np.flatnonzero(may_increase), np.flatnonzero(may_decrease)])
        increased = np.arange(len(rows)) < may_increase.sum()
        rates = np.where(increased[:, None], comparisons.rates[rows], 1 - comparisons.rates[rows])
        sizes, features = comparisons.sizes[rows], comparisons.features[rows]
        lowest, highest = comparisons.reference_ranges[rows].T
        tested_rates = np.stack(
            [np.where(increased, highest, 1 - lowest), rates[:, OBSERVED]], axis=1
        )
        log_p = compute_log_p(tested_rates, sizes)
        classes, factors = self._classify_novelty(features), np.ones(len(rows))
        for mask in (classes >= 0, classes < 0):
            factors[mask] = compute_bonferroni_factors(tested_rates[mask], sizes[mask], log_p[mask])
        is_unseen = (classes >= 0) & (self._scopes.table.sum_hits(features)[:, REFERENCE] == 0)
        is_unseen &= not is_partial
        for novelty_class, diversity in enumerate(self._diversities):
            mask = is_unseen & (classes == novelty_class)
            factors[mask] = compute_novelty_factors(rates[mask], sizes[mask], diversity)
        is_new_error = is_unseen & (classes == 0)
        shares = np.where(
            is_new_error, 1, np.where(is_unseen & (classes == 1), _NEW_EVENT_SHARE, _OTHER_SHARE)
        )
        log_factors = np.log(factors * self._run_count / shares)
        alpha = self._settings.findings.alpha
        # A larger observed side is bound to show rare errors that the reference is too small for.
        size_ratios = np.minimum(sizes[:, REFERENCE] / sizes[:, OBSERVED], 1)
        error_factors = np.maximum(ERROR_ALPHA_FACTOR * size_ratios, 1)
        alphas = np.where(
            is_new_error, alpha * error_factors, np.where(classes == 0, alpha, self._alpha)
        )
        min_odds_ratios, has_effect = self._check_effects(comparisons, rows, increased, rates)
        return FeatureTests(
            comparisons,
            rows,
            increased,
            rates,
            tested_rates[:, REFERENCE],
            log_p,
            np.where(log_p < 0, log_factors, 0),
            np.log(alphas),
            min_odds_ratios,
            has_effect & (compute_odds_ratio(tested_rates) >= min_odds_ratios),
        )

    def _check_effects(
        self, comparisons: RateComparisons, rows: Int64s, increased: Bools, rates: Floats
    ) -> tuple[Floats, Bools]:
        """Return the odds ratio that each test needs, and whether its kind's condition holds."""
        options, features = self._settings.findings, comparisons.features[rows]
        kinds, first, second, levels = decode_features(features)
        tiers, gains = TIER_OF_KIND[kinds], rates[:, OBSERVED] - rates[:, REFERENCE]
        all_weights = self._scopes.stratum_sizes.sum(0)
        moved_fraction = (
            gains * comparisons.weights[rows] / (all_weights.prod() / all_weights.sum())
        )
        is_large = (tiers == Tier.NEW_EVENT) | (tiers >= Tier.RULE)
        is_large |= np.where(
            tiers == Tier.LATENCY,
            levels > 0,
            (tiers >= Tier.INCOMPLETE) & (moved_fraction < options.min_shift),
        )
        # The reference's edits come from smaller models, so their rates agree only roughly.
        min_odds_ratios = options.min_odds_ratio ** np.where(tiers <= Tier.NEW_EDGE, 2, 1)
        min_odds_ratios = np.maximum(min_odds_ratios, is_large * LARGE_RATIO)
        has_effect = np.ones(len(rows), np.bool_)
        # Which entry point a trace takes is the traffic's choice, and the order of concurrent
        # events is the scheduler's, until one of the alternatives is new or gone.
        is_gone = has_vanished(*(1 - rates).T)
        is_entry, is_order = kinds == FeatureKind.ENTRY_POINT, kinds == FeatureKind.ORDER
        has_effect[is_entry] = (is_gone & ~increased)[is_entry]
        has_effect[is_order] = np.where(increased, is_rare(rates[:, REFERENCE], 1), is_gone)[
            is_order
        ]
        is_rule = kinds == FeatureKind.RULE
        has_effect[is_rule] = gains[is_rule] >= self._settings.rules.min_rise
        # A step is slower by a factor if as many traces now exceed its quantile times that factor
        # as exceeded the quantile itself.
        slow = np.flatnonzero(kinds == FeatureKind.SLOW)
        above = encode_features(FeatureKind.ABOVE_QUANTILE, first[slow], second[slow], levels[slow])
        baseline = _look_up_rates(comparisons, above, comparisons.scopes[rows[slow]])[:, REFERENCE]
        nominal = 1 - np.array(QUANTILES)[levels[slow]]
        required = np.maximum(baseline, nominal)
        error = np.sqrt(required * (1 - required) / comparisons.sizes[rows[slow], OBSERVED])
        has_effect[slow] = rates[slow, OBSERVED] >= required + np.minimum(
            MIN_Z_SCORE * error, (1 - required) / 3
        )
        return min_odds_ratios, has_effect

    def _list_group_candidates(self) -> list[tuple[Candidate, bool]]:
        """Return the changes in single groups, and whether the other groups hardly share each."""
        if self._scopes.by_group is None:
            return []
        results, overall = self._test(self._scopes.by_group, is_partial=True), self._scopes.overall
        comparisons, indices_by_change = results.comparisons, defaultdict(list)
        for index in np.flatnonzero(results.is_significant & results.has_effect).tolist():
            indices_by_change[results.features[index], results.increased[index]].append(index)
        candidates = []
        for (feature_id, increased), indices in indices_by_change.items():
            rows, row = results.rows[indices], overall.features.searchsorted(feature_id)
            strata_mask = np.isin(self._scopes.stratum_groups, comparisons.scopes[rows])
            best = results.build_candidate(min(indices, key=results.log_p.__getitem__), strata_mask)
            other_weight = overall.weights[row] - comparisons.weights[rows].sum()
            other_sums = overall.rates[row] * overall.weights[row]
            other_sums = other_sums - comparisons.weights[rows] @ comparisons.rates[rows]
            other_rates = np.clip(other_sums / max(other_weight, 1e-9), 0, 1)
            other_odds = compute_odds_ratio(other_rates if increased else 1 - other_rates)
            is_confined = (
                best.tier in (Tier.RATE, Tier.LATENCY)
                and other_weight > comparisons.weights[rows].sum()
                and other_odds
                < min(best.min_odds_ratio, float(compute_odds_ratio(best.rates)) ** 0.5)
            )
            candidates.append((best, bool(is_confined)))
        return candidates

    def _list_unmatched_candidates(self) -> list[Candidate]:
        """Return the large changes in strata that have no reference of their own.

        Groups differ in their rates. Where the reference has too few to tell by how much, a change
        in a rate must be larger still.
        """
        if self._scopes.unmatched is None:
            return []
        results = self._test(self._scopes.unmatched, is_partial=False)
        kinds, first, *_ = decode_features(results.features)
        is_error = (kinds == FeatureKind.EVENT) & self._is_error[
            first * (kinds == FeatureKind.EVENT)
        ]
        has_peers = np.count_nonzero(self._scopes.group_sizes[:, REFERENCE]) >= TIME_BLOCK_COUNT
        is_only_scope = not len(self._scopes.overall.features)
        is_comparable = (TIER_OF_KIND[kinds] < Tier.RATE) | is_error | has_peers | is_only_scope
        is_raised = (
            results.is_significant & results.has_effect & (results.increased | is_only_scope)
        )
        is_raised &= compute_odds_ratio(results.rates) >= LARGE_RATIO ** np.where(
            is_comparable, 1, 2
        )
        return [
            results.build_candidate(index, self._scopes.unmatched_mask)
            for index in np.flatnonzero(is_raised).tolist()
        ]


def _look_up_rates(comparisons: RateComparisons, features: Int64s, scopes: Int64s) -> Floats:
    """Return the rates of `features` in `scopes`; a feature without a row there has rate 0."""
    distinct = np.unique(np.concatenate([comparisons.features, features]))
    size = int(comparisons.scopes.max(initial=0)) + 1
    keys = distinct.searchsorted(comparisons.features) * size + comparisons.scopes
    requested = distinct.searchsorted(features) * size + scopes
    rows = np.minimum(keys.searchsorted(requested), len(keys) - 1)
    return comparisons.rates[rows] * (keys[rows] == requested)[:, None]
