"""Where in a trace a feature lies. A change alters the steps that leave the events of its site."""

from logdiff.features.kinds import EDIT_KINDS, SKIP_KINDS, Feature, FeatureKind
from logdiff.features.space import FeatureSpace
from logdiff.findings.candidates import Candidate
from logdiff.findings.contexts import Contexts
from logdiff.traces.variants import find_codes

_PAIR_KINDS = (FeatureKind.SWAPPED, FeatureKind.ORDER, FeatureKind.SLOW)


def list_events(feature: Feature, space: FeatureSpace) -> list[int]:
    """Return the codes of the events that `feature` names, which may include the boundary."""
    match feature.kind:
        case kind if kind in (*_PAIR_KINDS, FeatureKind.EDGE, FeatureKind.NEW_EDGE):
            return [feature.first, feature.second]
        case FeatureKind.ENTRY_POINT:
            return [int(space.entry_points.first_events[feature.first])]
        case FeatureKind.RULE:
            codes = find_codes(space.names, space.rules[feature.first].events)
            return list(map(int, codes[codes >= 0]))
        case FeatureKind.INCOMPLETE | FeatureKind.DEVIATION | FeatureKind.OUTCOME:
            return []
    return [feature.first]


def find_site(candidate: Candidate, contexts: Contexts, space: FeatureSpace) -> set[int]:
    feature, kind = candidate.feature, candidate.feature.kind
    events, context = list_events(feature, space), contexts[feature.id, candidate.increased]
    if kind in (FeatureKind.EDGE, FeatureKind.NEW_EDGE):
        return {feature.first}
    if kind == FeatureKind.SKIPPED_TO:
        return context.branch.frequent
    site = set(events)
    if kind in EDIT_KINDS or (
        events and kind in (FeatureKind.EVENT, FeatureKind.LAST_EVENT, FeatureKind.ENTRY_POINT)
    ):
        site |= context.branch.frequent
    if kind == FeatureKind.MOVED:
        site |= contexts[Feature(FeatureKind.MOVED_FROM, feature.first).id, True].branch.frequent
    if kind == FeatureKind.NEW_EVENT:
        site |= context.branch.frequent | context.previous.frequent
        site |= {event for event in context.next.frequent if space.rare_mask[event]}
    return site


def find_landings(candidate: Candidate, contexts: Contexts) -> set[int]:
    """Return the events at which a skip ends. Skips from many places share one in a crash."""
    feature = candidate.feature
    context = contexts[feature.id, True]
    if feature.kind == FeatureKind.LAST_EVENT and candidate.increased:
        return context.next.frequent
    is_edge = feature.kind == FeatureKind.EDGE and candidate.increased
    is_skip = feature.kind in (*SKIP_KINDS, FeatureKind.NEW_EDGE)
    return context.current.frequent if is_edge or is_skip else set()
