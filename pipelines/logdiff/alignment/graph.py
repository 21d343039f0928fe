"""A specification as the flat arrays that kernels read."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Bools, Floats, Int32s, Int64s
from logdiff.automata.automaton import Automaton
from logdiff.settings.align import AlignOptions
from logdiff.traces.variants import find_codes

# The pseudo-count of a transition that the reference never took, in a model that has counts.
_PSEUDO_COUNT = 0.5


class AlignmentGraph(NamedTuple):
    """A specification over the union of its own names and those of the variants."""

    initial: int
    offsets: Int64s  # Per state, as in `Automaton`.
    final: Bools
    end_log_probability: Floats
    source: Int32s  # Per transition.
    event: Int32s
    target: Int32s
    log_probability: Floats  # All zero without counts.
    added_log_probability: Floats  # Per event.
    added_cost: Int32s
    skipped_cost: Int32s


def build_graph(
    automaton: Automaton, names: tuple[str, ...], options: AlignOptions
) -> AlignmentGraph:
    """Flatten `automaton` over `names`, which is sorted and includes the automaton's names."""
    transition_counts = np.maximum(automaton.counts, _PSEUDO_COUNT)
    final_counts = np.maximum(automaton.final_counts, _PSEUDO_COUNT)
    visit_counts = (
        np.bincount(automaton.source, transition_counts, automaton.states)
        + final_counts * automaton.final
    )
    log_visits = np.log(np.maximum(visit_counts, _PSEUDO_COUNT))
    has_counts = bool(automaton.counts.any() or automaton.final_counts.any())
    return AlignmentGraph(
        initial=int(automaton.initial),
        offsets=automaton.offsets,
        final=automaton.final,
        end_log_probability=(np.log(final_counts) - log_visits) * has_counts,
        source=automaton.source,
        event=find_codes(names, automaton.names)[automaton.event],
        target=automaton.target,
        log_probability=(np.log(transition_counts) - log_visits[automaton.source]) * has_counts,
        added_log_probability=np.full(len(names), -np.log(len(automaton.names) + 1)),
        added_cost=_build_cost_array(names, options.added_costs),
        skipped_cost=_build_cost_array(names, options.skipped_costs),
    )


def _build_cost_array(names: tuple[str, ...], costs: Mapping[str, int]) -> Int32s:
    return np.array([costs.get(name, 1) for name in names], np.int32)
