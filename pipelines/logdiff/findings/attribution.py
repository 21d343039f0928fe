"""Forward selection: group the candidates that one change explains.

The first unexplained candidate starts a cluster. A cluster explains as many of another
candidate's traces as it can account for, and a candidate whose remainder is not significant
becomes its evidence. Traces outside a cluster are never explained by it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from logdiff.arrays import Bools, Floats
from logdiff.features.kinds import Feature, FeatureKind, encode_features
from logdiff.features.parameters import MIN_COVERAGE, MIN_GENERAL_SLOWDOWN_STEPS
from logdiff.findings.candidates import Candidate, Tier
from logdiff.findings.contexts import Contexts
from logdiff.findings.event_graph import EventGraph
from logdiff.findings.renames import extract_text_edit, has_vanished
from logdiff.findings.signatures import Association, Signatures
from logdiff.findings.sites import find_landings, find_site, list_events
from logdiff.findings.stratification import OBSERVED, CountTable

# These edits leave every event of a trace in it.
_PRESERVING_KINDS = (FeatureKind.ADDED, FeatureKind.MOVED, FeatureKind.SWAPPED)


@dataclass(eq=False)
class FeatureCluster:
    """Candidates are indices. The cluster's traces satisfy a lead and no excluded feature."""

    leads: list[int]
    tier: Tier
    mask: Bools  # Its signatures.
    excess: float  # How many of its observed traces the change put there.
    association: Association
    excluded: list[Feature] = field(default_factory=list)
    members: list[int] = field(default_factory=list)  # The leads, and all that they explain.
    site: set[int] = field(default_factory=set)  # Of the members that are not new events.
    new_event_site: set[int] = field(default_factory=set)
    events: set[int] = field(default_factory=set)  # Those that the members name.
    # The candidates that may be part of the change itself, and do not only follow from it.
    direct_mask: Bools = field(init=False)
    explained_counts: Floats = field(init=False)  # The observed traces of each that it explains.
    has_skips: bool = False
    landings: set[int] = field(default_factory=set)  # The events at which its skips end.
    bypassed: set[int] = field(default_factory=set)  # The events that its new edges jump over.
    is_rename: bool = False  # A whole rename is undone, so it has no effect on other features.
    has_alternatives: bool = False  # Its leads are different edits in disjoint traces.
    is_general_slowdown: bool = False

    @property
    def whole_site(self) -> set[int]:
        return self.site | self.new_event_site


class ChangeAttributor:
    def __init__(
        self,
        candidates: Sequence[Candidate],
        signatures: Signatures,
        contexts: Contexts,
        graph: EventGraph,
        table: CountTable,
    ) -> None:
        present = encode_features(FeatureKind.PRESENT, np.arange(graph.space.boundary + 1))
        # Per event: the observed traces that log or skip it.
        self._passing_counts = np.maximum(
            table.sum_hits(present)[:, OBSERVED], graph.trace_counts[OBSERVED]
        )
        self._graph, space = graph, graph.space
        self.candidates, self.signatures, self._space = candidates, signatures, space
        self._sites = [find_site(candidate, contexts, space) for candidate in candidates]
        self._landings = [find_landings(candidate, contexts) for candidate in candidates]
        self.trace_counts = signatures.satisfied @ signatures.observed_counts
        rates = np.array([candidate.rates for candidate in candidates])
        self.excess = self.trace_counts * (1 - rates[:, 0] / rates[:, 1])
        self._reference_rates = rates[:, 0]
        self._tiers = np.array([candidate.tier for candidate in candidates])
        self._clusters: list[FeatureCluster] = []

    def attribute(self) -> list[FeatureCluster]:
        pending = sorted(np.flatnonzero(self.trace_counts > 0).tolist(), key=self._get_priority)
        for index in [index for index in pending if self._is_whole_rename(index)]:
            pending.remove(index)
            self._start_cluster(index)
        self._merge_renames()
        while pending := self._absorb_explained(pending):
            index = pending.pop(0)
            if (cluster := self._find_cluster_to_extend(index)) is None:
                self._start_cluster(index)
            else:
                self._extend_cluster(cluster, [index], self.signatures.satisfied[index])
            self._merge_alternatives()
        self._merge_unconfirmed()
        self._merge_slowdowns()
        return self._clusters

    def _get_priority(self, index: int) -> tuple[object, ...]:
        """Order structure by how many traces it explains, and rates by their significance."""
        candidate = self.candidates[index]
        strength = -self.excess[index] if candidate.tier < Tier.RATE else candidate.log_p
        is_mined = candidate.tier == Tier.RULE and not candidate.is_forced
        return candidate.tier, is_mined, round(strength, 6), candidate.feature, candidate.increased

    def _is_whole_rename(self, index: int) -> bool:
        space, feature = self._space, self.candidates[index].feature
        if feature.kind != FeatureKind.NEW_EVENT:
            return False
        if (old := space.get_renamed_code(feature.first)) is None:
            return False
        return has_vanished(*(counts[old] / counts[-1] for counts in self._graph.trace_counts))

    def _start_cluster(self, index: int) -> FeatureCluster:
        candidate, mask, excluded = self.candidates[index], self.signatures.satisfied[index], []
        # A general feature may also hold in all traces of an earlier, more specific finding.
        for other in self._clusters:
            lead = self.candidates[other.leads[0]]
            overlap = self.signatures.count_observed(mask & other.mask)
            if (
                candidate.tier <= Tier.NEW_EDGE
                and not other.is_rename
                and other.direct_mask[index]
                and MIN_COVERAGE * self.signatures.count_observed(other.mask) <= overlap
                and overlap < self.signatures.count_observed(mask)
            ):
                mask = mask & ~self.signatures.satisfied[other.leads[0]]
                excluded.append(lead.feature)
        fraction = self.signatures.count_observed(mask) / self.trace_counts[index]
        association = self.signatures.measure_association(mask)
        cluster = FeatureCluster(
            [index], candidate.tier, mask, self.excess[index] * fraction, association, excluded
        )
        cluster.is_rename = self._is_whole_rename(index)
        self._add_members(cluster, [index])
        self._clusters.append(cluster)
        return cluster

    def _add_members(self, cluster: FeatureCluster, indices: Sequence[int]) -> None:
        for index in (index for index in indices if index not in cluster.members):
            candidate = self.candidates[index]
            cluster.members.append(index)
            cluster.has_skips |= candidate.feature.kind == FeatureKind.SKIPPED
            if candidate.tier <= Tier.NEW_EDGE:
                cluster.landings |= self._landings[index]
            if candidate.tier == Tier.NEW_EDGE and 2 * self.excess[index] >= cluster.excess:
                source, target = candidate.feature.first, candidate.feature.second
                cluster.bypassed |= self._graph.list_events_between(source, target) - {target}
            if candidate.tier <= max(cluster.tier, Tier.RATE):
                is_new_event = candidate.tier == Tier.NEW_EVENT
                (cluster.new_event_site if is_new_event else cluster.site).update(
                    self._sites[index]
                )
                cluster.events.update(list_events(candidate.feature, self._space))
        self._update_cluster(cluster)

    def _extend_cluster(self, cluster: FeatureCluster, leads: Sequence[int], mask: Bools) -> None:
        fraction = self.excess[leads[0]] / self.trace_counts[leads[0]]
        added = fraction * self.signatures.count_observed(mask & ~cluster.mask)
        cluster.excess = max(cluster.excess + added, self.excess[leads[0]])
        cluster.mask = cluster.mask | mask
        cluster.association = self.signatures.measure_association(cluster.mask)
        cluster.leads += leads
        self._add_members(cluster, leads)

    def _is_local(self, cluster: FeatureCluster, index: int) -> bool:
        """Return whether `cluster` is where it would alter the candidate by its mere presence."""
        candidate, site = self.candidates[index], self._sites[index]
        lead = self.candidates[cluster.leads[0]].feature
        if candidate.tier == Tier.DEVIATION:
            return cluster.tier <= Tier.NEW_EDGE
        if candidate.tier == Tier.RULE:
            if cluster.tier == Tier.LATENCY:
                return lead.second in self._list_timed_events(candidate.feature)
            is_mined = cluster.tier == Tier.RULE and not candidate.is_forced
            if is_mined and self._list_timed_events(lead) & self._list_timed_events(
                candidate.feature
            ):
                return True
            return not site.isdisjoint(cluster.events | cluster.new_event_site)
        if cluster.tier == Tier.LATENCY:
            shares_event = (
                candidate.feature.first == lead.first or candidate.feature.second == lead.second
            )
            return candidate.tier == Tier.LATENCY and shares_event
        if cluster.is_rename:
            return False
        is_coextensive = 2 * self.excess[index] >= cluster.excess
        if candidate.tier == Tier.LATENCY:
            # A branch that is restructured for most of its traces has other durations.
            is_restructured = 2 * cluster.excess >= self.excess[index] and cluster.tier < Tier.RATE
            return is_restructured and candidate.feature.first in cluster.site
        if candidate.feature.kind == FeatureKind.OUTCOME:
            # An outcome has no site, so it goes with a change of about its size.
            return bool(is_coextensive and 2 * cluster.excess >= self.excess[index])
        if candidate.feature.kind == FeatureKind.EVENT:
            if candidate.increased and candidate.feature.first in cluster.events:
                return True
            if not candidate.increased and lead.kind in _PRESERVING_KINDS and not cluster.has_skips:
                return False
        if (
            candidate.tier == Tier.RATE
            and cluster.has_skips
            and candidate.feature.kind != FeatureKind.LAST_EVENT
            and not cluster.bypassed.isdisjoint(list_events(candidate.feature, self._space)[:1])
        ):
            return True
        if not self._landings[index].isdisjoint(cluster.landings):
            return True
        if candidate.tier == Tier.EDIT and lead.kind == FeatureKind.SWAPPED and not is_coextensive:
            return False  # A swap is a whole edit, which aligns alike in all of its traces.
        # Other features are extracted without never-seen events, which thus alter none of them.
        return not site.isdisjoint(cluster.whole_site if is_coextensive else cluster.site)

    def _list_timed_events(self, rule: Feature) -> set[int]:
        """Return the events whose durations count towards the deadline of `rule`, if it has one."""
        from logdiff.rules.rule import requires_timestamps

        if not requires_timestamps(self._space.rules[rule.first]):
            return set()
        pairs = permutations(list_events(rule, self._space), 2)
        return {event for pair in pairs for event in self._graph.list_events_between(*pair)}

    def _update_cluster(self, cluster: FeatureCluster) -> None:
        """Recompute how many observed traces of each candidate `cluster` accounts for."""
        association, direct = (
            cluster.association,
            cluster.association.overlaps.clip(max=cluster.excess),
        )
        is_local = np.array([self._is_local(cluster, i) for i in range(len(self.candidates))])
        cluster.direct_mask = is_local | (association.is_strong & (not cluster.is_rename))
        # Traces that no longer reach a branch may all have gone one way there.
        diverted = (
            np.maximum(cluster.excess - association.exposed_counts, 0) * self._reference_rates
        )
        direct = direct + diverted * (is_local & (self._tiers == Tier.RATE) & cluster.has_skips)
        # A threshold on a duration selects only some of the traces that are slower.
        is_mined = cluster.tier == Tier.RULE and not self.candidates[cluster.leads[0]].is_forced
        is_timed = (self._tiers == Tier.LATENCY) | (cluster.tier == Tier.LATENCY) | is_mined
        direct = np.where(is_local & is_timed, self.trace_counts, direct)
        # More traces of one kind change the rates of known behaviour, but add no new behaviour.
        excess_fraction = cluster.excess / max(self.signatures.count_observed(cluster.mask), 1)
        mediated = association.risk_differences * association.exposed_counts * excess_fraction
        mediated *= (self._tiers > Tier.NEW_EDGE) & (not cluster.is_rename)
        cluster.explained_counts = np.where(cluster.direct_mask, direct, mediated)

    def _absorb_explained(self, pending: list[int]) -> list[int]:
        """Give each explained candidate to the cluster that explains most; return the others."""
        while self._clusters and pending:
            explained = np.array([cluster.explained_counts for cluster in self._clusters])
            totals, owners = explained.sum(0), explained.argmax(0)
            absorbed = [index for index in pending if self._is_explained(index, totals[index])]
            if not absorbed:
                break
            for owner in np.unique(owners[absorbed]):
                self._add_members(
                    self._clusters[owner], [i for i in absorbed if owners[i] == owner]
                )
            pending = [index for index in pending if index not in absorbed]
        return pending

    def _is_explained(self, index: int, explained_count: float) -> bool:
        candidate = self.candidates[index]
        if candidate.is_forced:
            return bool(explained_count >= MIN_COVERAGE * self.trace_counts[index])
        fraction = explained_count / self.excess[index]
        if not 0.5 <= fraction < MIN_COVERAGE:
            return bool(fraction >= MIN_COVERAGE)
        reference_rate, observed_rate = candidate.rates
        return not candidate.is_significant_at(
            observed_rate - fraction * (observed_rate - reference_rate)
        )

    def _find_cluster_to_extend(self, index: int) -> FeatureCluster | None:
        """Return a cluster whose lead covers only a part of the change that the candidate shows."""
        candidate = self.candidates[index]
        for cluster in self._clusters:
            overlap, lead = cluster.association.overlaps[index], self.candidates[cluster.leads[0]]
            contains = overlap >= MIN_COVERAGE * self.signatures.count_observed(cluster.mask)
            if not (candidate.increased and lead.increased and cluster.direct_mask[index]):
                continue
            if Tier.EDIT <= cluster.tier <= candidate.tier <= Tier.NEW_EDGE:
                is_same_change = contains or 2 * overlap >= self.trace_counts[index]
            elif cluster.tier == candidate.tier == Tier.RULE:
                is_same_change = contains or not candidate.is_forced
            else:
                is_same_change = contains and cluster.tier == candidate.tier == Tier.RATE
            if is_same_change:
                return cluster
        return None

    def _merge_alternatives(self) -> None:
        """Merge disjoint clusters that between them take all traces at one branch."""
        trace_counts = self._passing_counts
        newest = self._clusters[-1]
        for event in sorted(newest.whole_site):
            local = [
                cluster
                for cluster in self._clusters
                if cluster.tier <= Tier.NEW_EDGE
                and event in cluster.whole_site
                and not cluster.is_rename
                and self.signatures.count_observed(cluster.mask)
                < MIN_COVERAGE * trace_counts[event]
            ]
            if len(local) < 2:
                continue
            union = self.signatures.count_observed(np.any([c.mask for c in local], axis=0))
            total = sum(self.signatures.count_observed(cluster.mask) for cluster in local)
            if union >= MIN_COVERAGE * max(trace_counts[event], total):
                self._merge_clusters(local).has_alternatives = True

    def _merge_unconfirmed(self) -> None:
        """Give a cluster without a new event or edge to one that holds its traces.

        The cheapest repair of a long change can lie far from it. And where a known branch has
        become common, so have the rare events and the long loops that lie on it.
        """
        count = self.signatures.count_observed
        for cluster in [cluster for cluster in self._clusters if cluster.tier <= Tier.EDIT]:
            if cluster.is_rename or any(map(self._is_new_behaviour, cluster.members)):
                continue
            for other in self._clusters:
                overlap = count(cluster.mask & other.mask)
                if other.tier == Tier.RATE:
                    is_local = not other.events.isdisjoint(cluster.whole_site)
                    is_cause = is_local and other.excess >= cluster.excess
                else:
                    is_cause = other.tier <= Tier.NEW_EDGE and not other.is_rename
                    is_cause &= overlap >= MIN_COVERAGE * count(other.mask)
                if (
                    other is not cluster
                    and is_cause
                    and overlap >= MIN_COVERAGE * count(cluster.mask)
                ):
                    self._clusters.remove(cluster)
                    self._add_members(other, cluster.members)
                    break

    def _is_new_behaviour(self, index: int) -> bool:
        candidate = self.candidates[index]
        is_unseen = (
            candidate.tier == Tier.NEW_EVENT and self._space.unseen_mask[candidate.feature.first]
        )
        return bool(is_unseen or candidate.is_forced or candidate.tier == Tier.NEW_EDGE)

    def _merge_renames(self) -> None:
        """Merge the whole renames that make one edit to their text, as to a logger's name."""
        space, by_edit = self._space, dict[tuple[str, str], list[FeatureCluster]]()
        for cluster in self._clusters:
            new = self.candidates[cluster.leads[0]].feature.first
            edit = extract_text_edit(space.names[space.event_map[new]], space.names[new])
            by_edit.setdefault(edit, []).append(cluster)
        for clusters in by_edit.values():
            self._merge_clusters(clusters)

    def _merge_slowdowns(self) -> None:
        """Merge many slower steps of the same strata into one general slowdown."""
        by_scope: dict[bytes, list[FeatureCluster]] = {}
        for cluster in self._clusters:
            if cluster.tier == Tier.LATENCY:
                by_scope.setdefault(self.candidates[cluster.leads[0]].scope_key, []).append(cluster)
        for clusters in by_scope.values():
            if len(clusters) >= MIN_GENERAL_SLOWDOWN_STEPS:
                self._merge_clusters(clusters).is_general_slowdown = True

    def _merge_clusters(self, clusters: Sequence[FeatureCluster]) -> FeatureCluster:
        first, *others = clusters
        for other in others:
            self._clusters.remove(other)
            self._add_members(first, other.members)
            self._extend_cluster(first, other.leads, other.mask)
        return first
