"""A cluster of features as one change: the feature that states it best, and its traces."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from logdiff.features.kinds import Feature, FeatureKind
from logdiff.features.membership import TracePredicate
from logdiff.features.parameters import MIN_COVERAGE
from logdiff.findings.attribution import ChangeAttributor, FeatureCluster
from logdiff.findings.candidates import Candidate, Tier
from logdiff.findings.contexts import Contexts


@dataclass(frozen=True, eq=False, kw_only=True)
class AttributedChange:
    predicate: TracePredicate
    candidate: Candidate | None = None  # That of the lead. None if the change is not raised.
    members: Sequence[Candidate] = ()
    # The structural features that nearly all of its traces have, in the order of a trace.
    typical: Sequence[Feature] = ()
    # Observed traces that have both the change and each increased member.
    overlaps: dict[Feature, int] = field(default_factory=dict)
    former_branch: int | None = None  # For a moved event: the event after which it is expected.
    first_branch: int | None = None  # The event before the first typical feature.
    has_alternatives: bool = False
    rename_count: int = 0  # The whole renames that it consists of.
    is_general_slowdown: bool = False

    @property
    def lead(self) -> Feature:
        return self.predicate.any_of[0]

    def list_typical(self, kind: FeatureKind) -> list[int]:
        return [feature.first for feature in self.typical if feature.kind == kind]


def build_change(
    cluster: FeatureCluster, attributor: ChangeAttributor, contexts: Contexts
) -> AttributedChange:
    candidates, overlaps = attributor.candidates, cluster.association.overlaps
    size = attributor.signatures.count_observed(cluster.mask)

    def get_position(index: int) -> tuple[float, Feature]:
        candidate = candidates[index]
        return round(
            contexts[candidate.feature.id, candidate.increased].position, 6
        ), candidate.feature

    typical = sorted(
        (
            index
            for index in cluster.members
            if candidates[index].tier <= Tier.NEW_EDGE and overlaps[index] >= MIN_COVERAGE * size
        ),
        key=get_position,
    )
    leads = sorted(cluster.leads, key=lambda index: -overlaps[index])
    if cluster.tier == Tier.RATE:
        large = [
            index
            for index in cluster.members
            if candidates[index].tier == Tier.RATE
            and 2 * attributor.excess[index] >= cluster.excess
        ]
        leads = [min(large, key=lambda i: (*_rank_rate(candidates[i]), get_position(i)))]
    elif cluster.is_general_slowdown:
        leads = cluster.leads[:1]
    elif cluster.tier in (Tier.LATENCY, Tier.RULE):
        scope_key = candidates[cluster.leads[0]].scope_key
        leads = [
            i
            for i in cluster.members
            if (candidates[i].tier, candidates[i].scope_key) == (cluster.tier, scope_key)
        ]
    elif cluster.is_rename:
        leads, typical = cluster.leads, cluster.leads[:1]
    elif new_events := [index for index in typical if candidates[index].tier == Tier.NEW_EVENT]:
        leads = list(dict.fromkeys([new_events[0], *leads]))
    lead = candidates[leads[0]]
    moved_from = contexts[Feature(FeatureKind.MOVED_FROM, lead.feature.first).id, True].branch
    return AttributedChange(
        predicate=TracePredicate(
            any_of=[candidates[index].feature for index in leads],
            none_of=cluster.excluded,
            # Where most traces still go the usual way, what changed is those that do not.
            is_negated=not lead.increased and lead.rates[1] < 0.5,
            strata_mask=lead.strata_mask if lead.tier >= Tier.RATE else None,
            site=frozenset(cluster.whole_site if cluster.tier <= Tier.NEW_EDGE else ()),
        ),
        candidate=lead,
        members=[candidates[index] for index in cluster.members],
        typical=[candidates[index].feature for index in typical],
        overlaps={
            candidates[index].feature: int(overlaps[index])
            for index in cluster.members
            if candidates[index].increased
        },
        former_branch=moved_from.mode if moved_from.counts and moved_from.is_fixed else None,
        first_branch=contexts[candidates[typical[0]].feature.id, True].branch.mode
        if typical
        else None,
        has_alternatives=cluster.has_alternatives and leads[0] not in typical,
        rename_count=len(leads) * cluster.is_rename,
        is_general_slowdown=cluster.is_general_slowdown,
    )


def _rank_rate(candidate: Candidate) -> tuple[bool, bool, bool]:
    """Prefer a path that is gone, then an edge at a branch, and there the less usual way."""
    kind = candidate.feature.kind
    is_usual = (float(np.mean(candidate.rates)) > 0.5) == candidate.increased
    if candidate.is_vanished:
        return False, kind != FeatureKind.ENTRY_POINT, kind != FeatureKind.EVENT
    return True, is_usual, kind != FeatureKind.EDGE
