"""The ranking of mined rules, and the detection of implied ones."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from logdiff.arrays import Bools, Floats, Int32s, Int64s, compute_row_indices
from logdiff.rules.timed import RuleCounts
from logdiff.traces import Variants

# The templates for which rules from a to b and from b to c imply one from a to c.
TRANSITIVE_TEMPLATES = ("response", "precedence", "alternating", "cause-first")


def compute_implied_mask(bindings: Int32s, counts: RuleCounts, distance: Floats) -> Bools:
    """Return the mask of the rules implied by two others of no significantly lower confidence.

    Within a cycle, only rules with a shorter `distance` can imply another, so some always remain.
    """
    event_count, (first, second) = _encode_events(bindings)
    rule = np.full((event_count, event_count), -1, np.int32)
    rule[first, second] = np.arange(len(bindings))
    graph = coo_array((np.ones(len(first)), (first, second)), (event_count, event_count))
    component = connected_components(graph, connection="strong")[1]
    confidence = counts.confidence
    variance = confidence * (1 - confidence) / (counts.support + counts.violations)
    implied_mask = np.zeros(len(bindings), np.bool_)
    for a in np.unique(first).tolist():
        reached = np.flatnonzero(rule[a] >= 0)
        # Rows are the events b between, columns the events c.
        direct, head = rule[a, reached][None, :], rule[a, reached][:, None]
        tail, middle_component = rule[np.ix_(reached, reached)], component[reached][:, None]
        shorter = (distance[head] < distance[direct]) & (distance[tail] < distance[direct])
        valid_mask = (tail >= 0) & (
            shorter
            | ((middle_component != component[a]) & (middle_component != component[reached]))
        )
        for part in (head, tail):
            margin = 3 * np.sqrt(variance[part] + variance[direct])
            valid_mask &= confidence[part] + margin >= confidence[direct]
        implied_mask[direct[0]] = valid_mask.any(0)
    return implied_mask


def score_rules(bindings: Int32s, counts: RuleCounts, variants: Variants) -> Floats:
    """Score each rule by its confidence, its support and the co-occurrence of its events.

    A rule scores lower if its events are in every trace, or if better rules have one of its events
    in the same role.
    """
    if not bindings.size:
        return np.zeros(len(bindings))
    variant, event = list_event_occurrences(variants)
    trace_rates = (np.bincount(event, variants.counts[variant]) / variants.total)[bindings]
    co_occurrence = np.sqrt(trace_rates.min(1) / trace_rates.max(1))
    reliability = (counts.support / (counts.support + counts.violations + 2)) ** 4
    score = reliability * np.log1p(counts.support) * co_occurrence * (1 - trace_rates.min(1) / 2)
    ranked = pl.DataFrame(bindings[order := np.argsort(-score, kind="stable")], orient="row")
    repeats = ranked.select(
        pl.int_range(pl.len()).over(name).alias(name) for name in ranked.columns
    )
    score[order] /= 1 + repeats.sum_horizontal().to_numpy() / 2
    return score


def list_event_occurrences(variants: Variants) -> tuple[Int64s, Int64s]:
    """Return each (variant, event) pair for which the variant contains the event."""
    ones, alphabet_size = np.ones(len(variants.events), np.bool_), len(variants.names)
    table = coo_array(
        (ones, (compute_row_indices(variants.offsets), variants.events)),
        (len(variants), alphabet_size),
    )
    return table.tocsc().nonzero()


def _encode_events(bindings: Int32s) -> tuple[int, Int64s]:
    used, codes = np.unique(bindings, return_inverse=True)
    return len(used), codes.reshape(bindings.shape).T
