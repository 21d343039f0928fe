"""Regularity as evidence: events that every run of the reference logs, and the observed run not."""

import numpy as np

from logdiff.features.bucket_features import BucketFeatures
from logdiff.features.parameters import ERROR_ALPHA_FACTOR, LARGE_RATIO
from logdiff.findings.event_graph import EventGraph
from logdiff.findings.finding import Finding, compute_finding_id
from logdiff.formatting import choose_verb_form, format_list, format_sentence
from logdiff.settings.findings import Kind
from logdiff.traces.event_names import Severity, get_service


def find_missing_events(
    reference: BucketFeatures, graph: EventGraph, run_count: int
) -> Finding | None:
    """Rank the number of missing events among those that each held-out reference run misses.

    The blocks of `reference` must be runs. `run_count` comparisons share the error rate.
    """
    space, bucket = graph.space, reference.bucket
    is_logged, mean_ranks = reference.find_events_by_block()
    runs_per_event, reference_runs = is_logged.sum(0), len(is_logged)
    is_observed = np.zeros(space.boundary + 1, np.bool_)
    is_observed[space.event_map[graph.trace_counts[1] > 0]] = True
    missing = np.flatnonzero((runs_per_event == reference_runs) & ~is_observed)
    # A part of a run lacks events of the whole.
    is_whole_run = 2 * space.observed_counts.trace_count >= np.median(np.bincount(reference.blocks))
    if not len(missing) or not is_whole_run:
        return None
    held_out_counts = (~is_logged & (runs_per_event == reference_runs - 1)).sum(1)
    p_value = ((held_out_counts >= len(missing)).sum() + 0.5) / (reference_runs + 1) * run_count
    is_large = len(missing) > LARGE_RATIO * held_out_counts.max()
    events = sorted(missing.tolist(), key=lambda event: (mean_ranks[event], event))
    names = [space.names[event] for event in events]
    text = (
        f"{format_list(names)} {choose_verb_form(names, 'is', 'are')} "
        "no longer logged; each of the "
        f"{reference_runs} reference runs has {choose_verb_form(names, 'it', 'them')}"
    )
    return Finding(
        finding_id=compute_finding_id((Kind.VANISHED, names[0], "down")),
        kind=Kind.VANISHED,
        summary=format_sentence(text),
        events=names,
        raised=bool(is_large and p_value <= space.options.alpha * ERROR_ALPHA_FACTOR),
        severity=Severity.INFO.name.lower(),
        service=get_service(names[0]),
        reference_rate=graph.trace_counts[0][events[0]] / len(bucket.traces),
        p_value=min(float(p_value), 1),
    )
