"""The features whose change is significant and large enough, before attribution."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from logdiff.arrays import Bools, Floats, Int64s
from logdiff.features.kinds import (
    EDIT_KINDS,
    Feature,
    FeatureKind,
)
from logdiff.findings.hypothesis_tests import (
    compute_log_p,
    compute_odds_ratio,
)
from logdiff.findings.renames import has_vanished

_MAX_CANDIDATES_PER_TIER = 200  # This bounds the width of a signature.


class Tier(IntEnum):
    """The order of attribution: specific features explain general ones, not the reverse."""

    NEW_EVENT = 0
    EDIT = 1
    NEW_EDGE = 2
    INCOMPLETE = 3
    RATE = 4
    LATENCY = 5
    RULE = 6
    DEVIATION = 7


_TIERS = {
    FeatureKind.NEW_EVENT: Tier.NEW_EVENT,
    **dict.fromkeys(EDIT_KINDS, Tier.EDIT),
    FeatureKind.NEW_EDGE: Tier.NEW_EDGE,
    FeatureKind.INCOMPLETE: Tier.INCOMPLETE,
    FeatureKind.SLOW: Tier.LATENCY,
    FeatureKind.RULE: Tier.RULE,
    FeatureKind.DEVIATION: Tier.DEVIATION,
}
TIER_OF_KIND = np.array([_TIERS.get(kind, Tier.RATE) for kind in FeatureKind])


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """A predicate that more traces satisfy: the feature if it `increased`, else its absence."""

    feature: Feature
    increased: bool
    rates: Floats  # Of the predicate, by side.
    limit_rate: float  # The highest rate in a reference block, which the test is against.
    sizes: Floats
    log_p: float
    log_factor: float  # Added to `log_p`, it corrects for the number of tests.
    log_alpha: float
    min_odds_ratio: float
    strata_mask: Bools | None = None  # Set if the change is confined to these strata.
    is_forced: bool = False  # One trace is enough, and there is no test.

    @property
    def tier(self) -> Tier:
        return _TIERS.get(self.feature.kind, Tier.RATE)

    @property
    def scope_key(self) -> bytes:
        return b"" if self.strata_mask is None else self.strata_mask.tobytes()

    @property
    def p_value(self) -> float:
        return float(np.exp(min(self.log_p + self.log_factor, 0)))

    @property
    def is_vanished(self) -> bool:
        return not self.increased and has_vanished(*(1 - self.rates))

    def is_significant_at(self, observed_rate: float) -> bool:
        """Return whether the predicate would still be raised at a lower `observed_rate`."""
        rates = np.array([self.limit_rate, observed_rate])
        is_large = compute_odds_ratio(rates) >= self.min_odds_ratio
        return bool(
            is_large and compute_log_p(rates, self.sizes) + self.log_factor <= self.log_alpha
        )


def force_candidates(candidates: Sequence[Candidate], feature_ids: Int64s) -> list[Candidate]:
    """Return `candidates` and the features `feature_ids`, for which one trace is enough."""
    by_change = {(candidate.feature, candidate.increased): candidate for candidate in candidates}
    for feature in map(Feature.from_id, feature_ids):
        untested = Candidate(
            feature=feature,
            increased=True,
            rates=np.array([0.0, 1.0]),
            limit_rate=0,
            sizes=np.zeros(2),
            log_p=0,
            log_factor=0,
            log_alpha=0,
            min_odds_ratio=1,
        )
        candidate = by_change.get((feature, True), untested)
        by_change[feature, True] = replace(candidate, is_forced=True, strata_mask=None)
    return list(by_change.values())


def limit_candidates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Keep the most significant candidates of each tier, and one level of each step or repeat."""
    by_tier: dict[Tier, dict[tuple[Feature, bool], Candidate]] = defaultdict(dict)
    for candidate in sorted(
        candidates, key=lambda c: (not c.is_forced, round(c.log_p, 6), c.feature, c.increased)
    ):
        kept = by_tier[candidate.tier]
        if len(kept) < _MAX_CANDIDATES_PER_TIER:
            kept.setdefault((candidate.feature._replace(level=0), candidate.increased), candidate)
    return [candidate for tier in sorted(by_tier) for candidate in by_tier[tier].values()]
