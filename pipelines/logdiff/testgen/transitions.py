"""Flows of events that together cover every transition and final state of a specification."""

import networkx as nx
import numpy as np

from logdiff.arrays import Bools, Int64s, compute_row_indices
from logdiff.automata import Specification
from logdiff.automata.replay import walk_variants
from logdiff.testgen.input_sequences import InputWords
from logdiff.testgen.suite import Suite

_END = "end"

type Flow = list[int]


def build_transition_cover(specification: Specification) -> Suite:
    """Cover `specification` with its reference traces, which are feasible, else with its paths.

    Transitions on no path from the initial state to a final state are omitted.
    """
    automaton = specification.automaton
    # An ending is one more transition: number `transitions + s` leads from final state `s`.
    uncovered_mask = np.append(np.ones(automaton.transitions, np.bool_), automaton.final)
    total = int(uncovered_mask.sum())
    flows = _select_reference_flows(specification, uncovered_mask)
    reference_flow_count = len(flows)
    flows += _build_path_flows(specification, uncovered_mask)
    description = (
        f"which take {total - uncovered_mask.sum():,} of {total:,} transitions and endings"
    )
    if reference_flow_count:
        description += f"; {reference_flow_count:,} are reference traces"
    return Suite(
        description=description, input_names=automaton.names, words=InputWords.from_sequences(flows)
    )


def _select_reference_flows(specification: Specification, uncovered_mask: Bools) -> list[Flow]:
    """Select reference traces by greedy set cover, and clear their steps in `uncovered_mask`."""
    automaton, reference = specification.automaton, specification.reference
    if reference is None:
        return []
    transitions, end_states = walk_variants(
        automaton, specification.concurrency.canonicalize(reference)
    )
    accepted = (end_states >= 0) & automaton.final[end_states]
    variant_indices: Int64s = np.concatenate(
        (compute_row_indices(reference.offsets), np.arange(len(reference)))
    )
    keys = variant_indices * len(uncovered_mask) + np.append(
        transitions, automaton.transitions + end_states
    )
    variant_indices, step = np.divmod(
        np.unique(keys[accepted[variant_indices]]), len(uncovered_mask)
    )
    code = {name: event for event, name in enumerate(automaton.names)}
    flows = []
    while len(variant_indices):
        best = int(np.bincount(variant_indices).argmax())
        flows.append([code[name] for name in reference[best]])
        uncovered_mask[step[variant_indices == best]] = False
        variant_indices, step = variant_indices[uncovered_mask[step]], step[uncovered_mask[step]]
    return flows


def _build_path_flows(specification: Specification, uncovered_mask: Bools) -> list[Flow]:
    """Cover each step of `uncovered_mask` by a shortest path to it, uncovered steps, and an end."""
    automaton = specification.automaton
    finals = np.flatnonzero(automaton.final).tolist()
    source = [*automaton.source.tolist(), *range(automaton.states)]
    target = [*automaton.target.tolist(), *[_END] * automaton.states]
    graph = nx.DiGraph()
    graph.add_nodes_from([automaton.initial, _END])
    outgoing: list[list[int]] = [[] for _ in range(automaton.states)]
    for step in [*range(automaton.transitions), *(automaton.transitions + s for s in finals)]:
        graph.add_edge(source[step], target[step], step=step)
        outgoing[source[step]].append(step)
    predecessors = {child: parent for parent, child in nx.bfs_edges(graph, automaton.initial)}
    next_towards_end = {child: parent for parent, child in nx.bfs_edges(graph, _END, reverse=True)}

    def is_useful(step: int) -> bool:
        return bool(uncovered_mask[step]) and (
            target[step] == _END or target[step] in next_towards_end
        )

    flows = []
    # The deepest states go first, because the paths to them cover the others.
    for start in [*reversed(predecessors), automaton.initial]:
        while start != _END and any(map(is_useful, outgoing[start])):
            steps, state = [], start
            while state != automaton.initial:
                steps.append(graph.edges[predecessors[state], state]["step"])
                state = predecessors[state]
            steps.reverse()
            uncovered_mask[steps], state = False, start
            while state != _END:
                shortest = graph.edges[state, next_towards_end[state]]["step"]
                steps.append(next(filter(is_useful, outgoing[state]), shortest))
                uncovered_mask[steps[-1]], state = False, target[steps[-1]]
            flows.append(automaton.event[steps[:-1]].tolist())
    return flows
