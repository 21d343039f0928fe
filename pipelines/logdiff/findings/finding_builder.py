"""A change and its counts as a finding."""

from dataclasses import dataclass, replace

import numpy as np

from logdiff.features.kinds import EDIT_KINDS, FeatureKind, get_denominators
from logdiff.features.parameters import MIN_COVERAGE
from logdiff.findings.candidates import Candidate, Tier
from logdiff.findings.changes import AttributedChange
from logdiff.findings.classification import Description, StructureClassifier
from logdiff.findings.contexts import Context
from logdiff.findings.enrichment import FindingEnricher
from logdiff.findings.event_graph import EventGraph
from logdiff.findings.finding import CRITICAL, Finding, compute_finding_id
from logdiff.findings.rate_descriptions import RateCounts, describe_rate
from logdiff.findings.sites import list_events
from logdiff.findings.stratification import CountTable
from logdiff.formatting import (
    format_after,
    format_count,
    format_duration,
    format_sentence,
    quote_name,
)
from logdiff.settings.findings import Kind
from logdiff.traces.event_names import Severity, get_service

_MAX_EVIDENCE_PER_TIER = 2
_OUTCOME_KINDS = (FeatureKind.LAST_EVENT, FeatureKind.OUTCOME)
_LOGGED_MORE_KINDS = (
    FeatureKind.NEW_EVENT,
    FeatureKind.ADDED,
    FeatureKind.EDGE,
    FeatureKind.EVENT,
    FeatureKind.REPEAT,
    FeatureKind.LAST_EVENT,
)


@dataclass(frozen=True, eq=False)
class FindingBuilder:
    graph: EventGraph
    table: CountTable
    enricher: FindingEnricher

    def build(self, key: int, change: AttributedChange) -> Finding:
        """Return the finding of `change`, whose key in the last pass was `key`."""
        space, candidate = self.graph.space, change.candidate
        context = self.enricher.contexts[key, True]
        if not context.trace_count:
            context = self.enricher.contexts[key, False]
        if candidate is None or candidate.tier <= Tier.NEW_EDGE:
            description = StructureClassifier(change, context, self.graph).describe()
        else:
            description = self._describe_rate(key, change, candidate, context)
        logged_more = self._list_events_logged_more(change)
        worst = max(logged_more, key=lambda event: self.graph.severities[event], default=None)
        severity = Severity.INFO if worst is None else Severity(self.graph.severities[worst])
        if severity == Severity.DEBUG and description.kind != Kind.ADDED:
            severity = Severity.INFO
        text, events = description.text, list(description.events)
        if (
            worst is not None
            and severity >= Severity.ERROR
            and space.names[worst] not in events[:2]
        ):
            text += (
                f". {quote_name(space.names[worst])} is logged in "
                f"{format_count(logged_more[worst], 'trace')} with this change"
            )
            events.append(space.names[worst])
        entry_point, overall_fraction = self.enricher.get_fixed_value(key, "entry_point")
        if (
            entry_point
            and overall_fraction < MIN_COVERAGE
            and entry_point not in events
            and candidate
        ):
            text += f". The entry point is {quote_name(entry_point)}"
        branch = context.branch.mode if context.trace_count else None
        if change.lead.kind in (FeatureKind.EDGE, FeatureKind.SLOW):
            branch = change.lead.first
        elif change.lead.kind in (*_OUTCOME_KINDS, FeatureKind.RULE, FeatureKind.DEVIATION):
            branch = None
        is_critical = any(m.is_forced and m.tier <= Tier.EDIT for m in change.members)
        finding = Finding(
            finding_id=compute_finding_id(description.key),
            kind=description.kind,
            summary=format_sentence(text),
            events=list(dict.fromkeys(events)),
            new_events=[name for name in dict.fromkeys(events) if name in space.unseen_names],
            raised=candidate is not None,
            severity=CRITICAL if is_critical and space.options.critical else severity.name.lower(),
            service=self._find_service(change, branch),
            p_value=None if candidate is None or not candidate.sizes.any() else candidate.p_value,
            evidence=self._list_evidence(change),
        )
        reference_size, lead_hits = self.table.sum_hits(np.array([0, change.lead.id]))[:, 0]
        reference_hits = self.enricher.get_total(key, "traces")[0]
        if candidate is None or not space.reference_counts.trace_count:
            reference_hits = lead_hits
        self.enricher.enrich(finding, key, branch, int(reference_hits), int(reference_size))
        if finding.kind == Kind.SLOWER:
            finding.reference_ms, finding.observed_ms = self._compute_means_ms(key)
        return finding

    def _compute_means_ms(self, key: int) -> tuple[float | None, float | None]:
        sums, counts = (self.enricher.get_total(key, c) for c in ("duration_us", "exposed_traces"))
        reference, observed = (
            s / n / 1000 if n else None for s, n in zip(sums, counts, strict=True)
        )
        return reference, observed

    def _describe_rate(
        self, key: int, change: AttributedChange, candidate: Candidate, context: Context
    ) -> Description:
        """Describe the lead, and add what the other members say about the same traces."""
        space = self.graph.space
        description = describe_rate(candidate, self.enricher.get_lead_counts(key), self.graph)
        text, events, finding_key = description.text, list(description.events), description.key
        others = [member for member in change.members if member is not candidate]
        if description.kind == Kind.SLOWER:
            reference_ms, observed_ms = self._compute_means_ms(key)
            if reference_ms is not None and observed_ms is not None:
                text += (
                    f". Its mean is {format_duration(observed_ms)}, "
                    f"against {format_duration(reference_ms)}"
                )
            steps = [m.feature for m in change.members if m.tier == Tier.LATENCY]
            if change.is_general_slowdown:
                finding_key = (Kind.SLOWER,)
                text = (
                    f"{len(steps)} of {len(space.times.steps)} "
                    f"steps are slower. Most clearly: {text}"
                )
            elif len({step.first for step in steps}) < len({step.second for step in steps}):
                finding_key = (Kind.SLOWER, events[1])
        elif description.kind == Kind.INCOMPLETE:
            stop = context.previous.mode
            if 2 * context.previous.counts[stop] > context.trace_count:
                text += (
                    f"; {'all' if len(context.previous.counts) == 1 else 'most'} "
                    f"stop {format_after(space.get_name(stop))}"
                )
                events = list(space.names[stop : stop + 1])
        elif description.kind == Kind.SHIFTED:
            for member in others:
                is_outcome = member.feature.kind in _OUTCOME_KINDS
                if (
                    is_outcome
                    and member.increased == candidate.increased
                    and len(events) < 3
                    and member.scope_key == candidate.scope_key
                ):
                    outcome = self._describe_member(member, has_scope=False)
                    text, events = (
                        f"{text}. {format_sentence(outcome.text)[:-1]}",
                        [*events, *outcome.events],
                    )
            repeated = [
                m.feature.first
                for m in change.members
                if m.feature.kind == FeatureKind.REPEAT and m.increased
            ]
            text += self.graph.format_repeats(repeated, ()) if repeated else ""
        return replace(description, key=finding_key, text=text, events=events)

    def _describe_member(self, member: Candidate, *, has_scope: bool = True) -> Description:
        feature_ids = np.array([member.feature.id])
        counts = [
            self.table.sum_hits(ids)[0]
            if member.strata_mask is None
            else self.table.count_by_stratum(ids[0], len(member.strata_mask))[
                member.strata_mask
            ].sum(0)
            for ids in (feature_ids, get_denominators(feature_ids))
        ]
        member = member if has_scope else replace(member, strata_mask=None)
        return describe_rate(member, RateCounts(*counts), self.graph)

    def _list_evidence(self, change: AttributedChange) -> list[str]:
        """Return sentences on the members: required rules first, then a few of each tier."""
        others = [m for m in change.members if m is not change.candidate]
        selected = [m for m in others if m.tier == Tier.RULE and m.is_forced]
        for tier in (Tier.INCOMPLETE, Tier.RATE, Tier.LATENCY, Tier.RULE):
            members = [m for m in others if m.tier == tier and m not in selected]
            selected += members[:_MAX_EVIDENCE_PER_TIER]
        return [format_sentence(self._describe_member(member).text) for member in selected]

    def _list_events_logged_more(self, change: AttributedChange) -> dict[int, int]:
        """Return the events that the change makes more frequent, with their trace counts in it."""
        space, counts = self.graph.space, dict[int, int]()
        for feature, count in (change.overlaps or {change.lead: 0}).items():
            events = list_events(feature, space)[-1:] if feature.kind in _LOGGED_MORE_KINDS else []
            for event in events:
                if event != space.boundary and space.get_renamed_code(event) is None:
                    counts[event] = max(counts.get(event, 0), count)
        if change.candidate is not None and not change.candidate.increased:
            return {}
        return counts

    def _find_service(self, change: AttributedChange, branch: int | None) -> str | None:
        """Return the service that was running where the traces first differ."""
        space, first = self.graph.space, (change.typical or [change.lead])[0]
        event = branch
        if change.lead.kind == FeatureKind.SLOW:
            event = change.lead.second
        elif first == change.lead and first.kind == FeatureKind.NEW_EVENT:
            event = first.first
        elif first.kind in (*EDIT_KINDS, FeatureKind.NEW_EDGE) and change.first_branch is not None:
            event = change.first_branch
        return None if event is None else get_service(space.get_name(event) or "")
