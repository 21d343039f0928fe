"""Models as networkx graphs."""

from dataclasses import replace

import networkx as nx

from logdiff.automata import Automaton, Model
from logdiff.automata.model import as_automaton
from logdiff.errors import ModelError


def to_networkx(model: Model) -> nx.MultiDiGraph:
    """Convert `model` to a graph whose initial state is `graph.graph["initial"]`.

    Nodes are integers with `name`, `final` and `count`; edges have `label` and `count`.
    """
    automaton = as_automaton(model)
    graph = nx.MultiDiGraph(initial=automaton.initial)
    for state, count in enumerate(automaton.final_counts.tolist()):
        final = bool(automaton.final[state])
        graph.add_node(state, name=automaton.get_state_name(state), final=final, count=count)
    for (source, event, target), count in zip(
        automaton.iter_triples(), automaton.counts, strict=True
    ):
        graph.add_edge(source, target, label=event, count=int(count))
    return graph


def from_networkx(graph: nx.DiGraph) -> Automaton:
    """Convert `graph` as the inverse of `to_networkx`. If no node has `final`, all are final."""
    if not graph.is_directed():
        raise ModelError("a model must be a directed graph.")
    if (initial := graph.graph.get("initial")) not in graph:
        raise ModelError("set graph.graph['initial'] to the start state.")
    edges = list(graph.edges(data=True))
    for source, target, attributes in edges:
        if "label" not in attributes:
            raise ModelError(f"the edge from {source!r} to {target!r} has no 'label'.")
    final_flags = nx.get_node_attributes(graph, "final")
    automaton = Automaton.of(
        [(source, str(attributes["label"]), target) for source, target, attributes in edges],
        initial,
        [state for state, final in final_flags.items() if final] if final_flags else None,
        states=graph,
        counts=[attributes.get("count", 0) for _, _, attributes in edges],
        final_counts=nx.get_node_attributes(graph, "count"),
    )
    names = (str(attributes.get("name", node)) for node, attributes in graph.nodes(data=True))
    return replace(automaton, state_names=tuple(names))
