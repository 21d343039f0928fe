"""Helpers for traces written as strings, with a letter for each event."""

from dataclasses import replace

import numpy as np

from logdiff.automata.replay import compute_accepted_mask
from logdiff.learning import learn_specification
from logdiff.settings.learn import LearnOptions
from logdiff.traces import Variants


def build_variants(counts):
    """Build variants from `counts`: a mapping from traces to counts, or a list of traces."""
    variants = Variants.from_sequences(counts)
    if not isinstance(counts, dict):
        return variants
    weights = {tuple(trace): count for trace, count in counts.items()}
    return replace(variants, counts=np.array([weights[variants[v]] for v in range(len(variants))]))


def learn_model(counts, negative=None, **options):
    return learn_specification(
        build_variants(counts),
        LearnOptions(**options),
        negative=negative and build_variants(negative),
    )


def is_conforming(specification, trace):
    canonical = specification.concurrency.canonicalize(Variants.from_sequences([trace]))
    return bool(compute_accepted_mask(specification.automaton, canonical)[0])


def compute_rejection_rate(specification, variants):
    accepted = compute_accepted_mask(
        specification.automaton, specification.concurrency.canonicalize(variants)
    )
    return variants.counts[~accepted].sum() / variants.total


def list_states(automaton):
    """Return each state's end count and its transitions as (event, target, count)."""
    return [
        (
            automaton.final_counts[state],
            [
                (automaton.names[automaton.event[t]], automaton.target[t], automaton.counts[t])
                for t in range(*automaton.offsets[state : state + 2])
            ],
        )
        for state in range(automaton.states)
    ]
