"""Language scores in which each trace is weighted by its frequency."""

import numpy as np

from logdiff.arrays import Bools
from logdiff.automata import Specification
from logdiff.automata.replay import compute_accepted_mask
from logdiff.comparison.languages import Frontier, TransitionTable
from logdiff.comparison.metrics import PrecisionRecall, compute_rate
from logdiff.traces import Variants

_MIN_PROBABILITY_MASS = 1e-9
_MAX_STEPS = 10_000_000


def compute_traffic_scores(
    reference: Specification, subject: Specification, traffic: Variants | None = None
) -> PrecisionRecall | None:
    """Return precision and recall over traces, or None if a model has no traces or counts.

    Recall is the fraction of the traces of `reference` that `subject` accepts; precision is the
    reverse. A model's traces are those of `traffic` that it accepts, or else its training traces.
    """
    precision, recall = (
        _compute_acceptance_rate(subject, reference, traffic),
        _compute_acceptance_rate(reference, subject, traffic),
    )
    return None if precision is None or recall is None else PrecisionRecall(precision, recall)


def compute_conformance_mask(specification: Specification, variants: Variants) -> Bools:
    return compute_accepted_mask(
        specification.automaton, specification.concurrency.canonicalize(variants)
    )


def _compute_acceptance_rate(
    source: Specification, acceptor: Specification, traffic: Variants | None
) -> float | None:
    """Return the fraction of the traces of `source` that `acceptor` accepts."""
    if traffic is not None:
        counts = traffic.counts * compute_conformance_mask(source, traffic)
        if not counts.any() and not compute_conformance_mask(acceptor, traffic).any():
            return None
    elif source.reference is not None:
        traffic, counts = source.reference, source.reference.counts
    else:
        return (
            _compute_acceptance_probability(source, acceptor)
            if source.automaton.final_counts.any()
            else None
        )
    return compute_rate(
        int(counts[compute_conformance_mask(acceptor, traffic)].sum()), int(counts.sum())
    )


def _compute_acceptance_probability(source: Specification, acceptor: Specification) -> float:
    """Return the probability that `acceptor` accepts a trace sampled from `source`."""
    source_automaton, acceptor_automaton = source.automaton, acceptor.automaton
    names = tuple(sorted({*source_automaton.names, *acceptor_automaton.names}))
    left, right = (
        TransitionTable.from_automaton(side, names, mark_ends=False)
        for side in (source_automaton, acceptor_automaton)
    )
    visit_counts = (
        np.bincount(source_automaton.source, source_automaton.counts, source_automaton.states)
        + source_automaton.final_counts
    )
    probabilities = source_automaton.counts / np.maximum(visit_counts, 1)[source_automaton.source]
    end_probabilities = source_automaton.final_counts / np.maximum(visit_counts, 1)
    final = np.append(acceptor_automaton.final, False)
    starts = np.array([[source_automaton.initial], [acceptor_automaton.initial]])
    frontier = Frontier(starts[0], starts[1], np.ones(1))
    accepted = rejected = work = 0.0
    while frontier.weight.sum() > _MIN_PROBABILITY_MASS and work < _MAX_STEPS:
        end_weights = frontier.weight * end_probabilities[frontier.left]
        accepted += end_weights[final[frontier.right]].sum()
        rejected += end_weights[~final[frontier.right]].sum()
        transitions, rows = left.list_outgoing(frontier.left)
        weight = frontier.weight[rows] * probabilities[transitions]
        targets = right.get_targets(frontier.right[rows], left.event[transitions])
        live_mask = targets != right.dead
        rejected += weight[~live_mask].sum()
        frontier = Frontier(
            left.target[transitions[live_mask]], targets[live_mask], weight[live_mask]
        ).merge_duplicates()
        work += len(rows) + len(right.event) // 16 + 500
    return float(compute_rate(accepted, accepted + rejected))
