"""The kind, key and sentence of a change in a rate, a duration or a rule's violations."""

from dataclasses import dataclass

import numpy as np

from logdiff.arrays import Int64s
from logdiff.features.event_presence import REPEAT_COUNTS
from logdiff.features.kinds import FeatureKind, get_denominators
from logdiff.features.latency import compute_thresholds
from logdiff.findings.candidates import Candidate
from logdiff.findings.classification import Description
from logdiff.findings.event_graph import EventGraph
from logdiff.findings.finding import FindingKey
from logdiff.formatting import (
    format_after,
    format_count,
    format_duration,
    format_percent,
    quote_name,
)
from logdiff.settings.findings import Kind

_MAX_NAMED_GROUPS = 4


@dataclass(frozen=True, eq=False)
class RateCounts:
    """Trace counts by side, within the candidate's strata."""

    hits: Int64s
    exposed: Int64s

    @property
    def rates(self) -> list[float]:
        return list(self.hits / np.maximum(self.exposed, 1))


def describe_rate(candidate: Candidate, counts: RateCounts, graph: EventGraph) -> Description:
    match candidate.feature.kind:
        case FeatureKind.RULE:
            description = _describe_rule(candidate, counts, graph)
        case FeatureKind.SLOW:
            description = _describe_slow_step(candidate, counts, graph)
        case FeatureKind.INCOMPLETE:
            text = (
                f"{format_percent(counts.rates[1])} of traces never end{_format_reference(counts)}"
            )
            description = Description(Kind.INCOMPLETE, (Kind.INCOMPLETE,), text, [])
        case _:
            description = _describe_shift(candidate, counts, graph)
    if candidate.strata_mask is None:
        return description
    space = graph.space
    indices = np.unique(np.flatnonzero(candidate.strata_mask) // space.entry_point_count)
    groups = ", ".join(space.groups[index] for index in indices[:_MAX_NAMED_GROUPS])
    if len(indices) > _MAX_NAMED_GROUPS:
        groups += f" and {len(indices) - _MAX_NAMED_GROUPS:,} more"
    return Description(
        description.kind, description.key, f"for {groups}: {description.text}", description.events
    )


def _format_reference(counts: RateCounts) -> str:
    return (
        f", against {format_percent(counts.rates[0])} in the reference" if counts.exposed[0] else ""
    )


def _format_change(candidate: Candidate, counts: RateCounts, population: str) -> str:
    """Give the plain rates, unless the traffic mix or a missing reference makes those mislead."""
    (reference, observed), suffix = counts.rates, ""
    if (observed > reference) != candidate.increased or not counts.exposed[0]:
        reference, observed = candidate.rates if candidate.increased else 1 - candidate.rates
        suffix = " in comparable traffic"
    direction = "up" if candidate.increased else "down"
    return (
        f"in {format_percent(observed)} of {population}, "
        f"{direction} from {format_percent(reference)}{suffix}"
    )


def _describe_shift(candidate: Candidate, counts: RateCounts, graph: EventGraph) -> Description:
    space, feature = graph.space, candidate.feature
    key: FindingKey
    population, is_gone = "traces", candidate.is_vanished and counts.hits[1] == 0
    formerly = format_percent(counts.rates[0])
    match feature.kind:
        case FeatureKind.EDGE:
            source, target = space.get_name(feature.first), space.get_name(feature.second)
            position = format_after(source)
            if graph.is_concurrent(feature.first, feature.second):
                position += ", concurrent events aside"
            key, events, population = (
                (source, target),
                [target, source],
                "the traces that get there",
            )
            subject = f"{position}, {quote_name(target)} comes next"
            absent = (
                f"{quote_name(target)} no longer comes {position}, "
                f"as it did in {formerly} of the traces that got there"
            )
        case FeatureKind.ENTRY_POINT:
            name = space.entry_points.labels[feature.first]
            key, events, subject = (name,), [name], f"{quote_name(name)} is the entry point"
            absent = (
                f"no trace starts at {quote_name(name)} any "
                f"more, as {formerly} of reference traces do"
            )
        case FeatureKind.EVENT:
            name = space.names[feature.first]
            key, events, subject = (name,), [name], f"{quote_name(name)} is logged"
            absent = (
                f"{quote_name(name)} is no longer logged; {formerly} of reference traces have it"
            )
            is_gone = is_gone and not graph.is_observed(feature.first)
        case FeatureKind.REPEAT:
            name, is_gone = space.names[feature.first], False
            key, events, population = (name, name), [name], "the traces that have it"
            subject = f"{quote_name(name)} occurs {REPEAT_COUNTS[feature.level]} times or more"
        case FeatureKind.ORDER:
            first, second, is_gone = space.names[feature.first], space.names[feature.second], False
            key, events = ("order", first, second), [first, second]
            subject = f"{quote_name(first)} comes just before {quote_name(second)}"
            population = "the traces where the two meet"
        case FeatureKind.LAST_EVENT:
            # The key has the value of the attribute `outcome`, where the event decides it.
            name, is_gone = (*space.names, "no events")[feature.first], False
            outcome = space.outcomes_by_last_event[feature.first]
            key = ("outcome", name if outcome < 0 else space.outcomes[outcome])
            events, subject = [name, key[1]], f"{quote_name(name)} is the last event"
        case FeatureKind.OUTCOME:
            name, is_gone = space.outcomes[feature.first], False
            key, events, subject = ("outcome", name), [name], f"{quote_name(name)} is the outcome"
            if feature.first in space.outcomes_by_last_event:
                subject += ", after a last event that does not imply it,"
        case _:
            key, events, is_gone = ("deviation",), [], False
            subject = "the model is violated, in many different ways,"
    kind = Kind.SHIFTED
    if candidate.is_vanished and feature.kind != FeatureKind.REPEAT:
        kind = Kind.VANISHED
    return Description(
        kind,
        (kind, *key, "up" if candidate.increased else "down"),
        absent if is_gone else f"{subject} {_format_change(candidate, counts, population)}",
        [name for name in events if name is not None],
    )


def _describe_slow_step(candidate: Candidate, counts: RateCounts, graph: EventGraph) -> Description:
    space, feature = graph.space, candidate.feature
    source, target = space.names[feature.first], space.names[feature.second]
    step = space.times.steps.searchsorted(get_denominators(np.array([feature.id]))[0])
    threshold = format_duration(compute_thresholds(space)[step, feature.level])
    change = _format_change(candidate, counts, "the traces with that step")
    text = f"{quote_name(target)} takes over {threshold} {format_after(source)} {change}"
    return Description(Kind.SLOWER, (Kind.SLOWER, target), text, [target, source])


def _describe_rule(candidate: Candidate, counts: RateCounts, graph: EventGraph) -> Description:
    from logdiff.rules.timed import TimedRule

    index = candidate.feature.first
    rule, is_written = graph.space.rules[index], index < graph.space.written_rule_count
    key: FindingKey = (rule.text,)
    if isinstance(rule, TimedRule) and not is_written:  # Its deadline moves from week to week.
        key = (rule.template.name, *rule.events)
    text = (
        f"{counts.hits[1]:,} of {format_count(int(counts.exposed[1]), 'trace')} "
        f"{'breaks' if counts.hits[1] == 1 else 'break'} a {'required' if is_written else 'mined'} "
        f"rule{_format_reference(counts)}: {rule.sentence.removesuffix('.')}"
    )
    return Description(Kind.RULE, (Kind.RULE, *key), text, rule.events)
