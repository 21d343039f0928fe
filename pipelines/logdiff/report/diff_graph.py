"""The overlay of two models, drawn completely or in parts that are small enough to read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from logdiff.automata import Automaton
from logdiff.comparison.patch import Patch
from logdiff.formatting import format_count

_MAX_COMPLETE_EDGES = 130
_CHANGES_PER_PART = range(8, 24)  # Smaller parts are joined; larger ones are cut.
_MIN_FIRST_CHANGES = 4
_MAX_PATH_LENGTH = 12
_CONTEXT_PER_STATE = 3
_MAX_PARTS = 60
_MAX_LABEL_LINES = {"match": 2, "added": 6, "skipped": 6}


class _OverlayEdge(NamedTuple):
    """The parallel transitions of one kind. Subject states are numbered after reference states."""

    source: int
    target: int
    kind: str


class _Overlay:
    def __init__(self, reference: Automaton, patch: Patch) -> None:
        self.patch, self.renamed = patch, patch.renamed
        inverse_mapping = patch.inverse().renamed
        self.node_ids = [
            inverse_mapping.get(s, reference.states + s) for s in range(len(patch.after.final))
        ]
        self.events: dict[_OverlayEdge, list[str]] = defaultdict(list)
        removed = set(patch.removed)
        for source, event, target in reference.iter_triples():
            kind = "skipped" if (source, event, target) in removed else "match"
            self.events[_OverlayEdge(source, target, kind)].append(event)
        for source, event, target in patch.added:
            self.events[_OverlayEdge(self.node_ids[source], self.node_ids[target], "added")].append(
                event
            )
        self.incident_edges: dict[int, list[_OverlayEdge]] = defaultdict(list)
        for edge in self.events:
            for state in {edge.source, edge.target}:
                self.incident_edges[state].append(edge)

    def split_changes(self) -> Iterator[list[_OverlayEdge]]:
        """Yield the changed edges in parts, keeping adjacent edges together."""
        visited: set[_OverlayEdge] = set()
        part: list[_OverlayEdge] = []
        for start in sorted(self.incident_edges):
            states, reached = [start], {start}
            for state in states:
                for edge in self.incident_edges[state]:
                    if edge.kind == "match" or edge in visited:
                        continue
                    visited.add(edge)
                    part.append(edge)
                    states += {edge.source, edge.target} - reached
                    reached.update(edge[:2])
                    if len(part) == _CHANGES_PER_PART.stop:
                        yield part
                        part = []
            if len(part) in _CHANGES_PER_PART:
                yield part
                part = []
        if part:
            yield part

    def find_first_changes(self) -> list[_OverlayEdge]:
        """Return the changes nearest to the initial state, and the shared paths to them."""
        path_to: dict[int, list[_OverlayEdge]] = {self.patch.before.initial: []}
        states, edges, change_count = list(path_to), [], 0
        for state in states:
            outgoing = [edge for edge in self.incident_edges[state] if edge.source == state]
            if changed := [edge for edge in outgoing if edge.kind != "match"]:
                edges += path_to[state] + changed[: _CHANGES_PER_PART.stop]
                if (change_count := change_count + len(changed)) >= _MIN_FIRST_CHANGES:
                    break
            for edge in outgoing:
                if edge.kind == "match" and edge.target not in path_to:
                    path_to[edge.target] = [*path_to[state][-_MAX_PATH_LENGTH:], edge]
                    states.append(edge.target)
        return list(dict.fromkeys(edges))

    def add_context(self, changed: Sequence[_OverlayEdge]) -> list[_OverlayEdge]:
        states = dict.fromkeys(state for edge in changed for state in edge[:2])
        edges = list(changed)
        for state in states:
            shared = [edge for edge in self.incident_edges[state] if edge.kind == "match"]
            # Incoming edges come first, because they locate the change in the model.
            shared.sort(key=lambda edge: edge.source == state)
            edges += [*shared[: _CONTEXT_PER_STATE - 1], *shared[-1:]]
        return list(dict.fromkeys(edges))

    def build_graph(
        self, name: str, edges: Sequence[_OverlayEdge], states: Sequence[int] = ()
    ) -> dict[str, Any]:
        node_ids = dict.fromkeys([*states, *(state for edge in edges for state in edge[:2])])
        nodes = list(map(self._build_node, node_ids))
        return {"name": name, "nodes": nodes, "edges": list(map(self._build_edge, edges))}

    def describe_part(self, changed: Sequence[_OverlayEdge]) -> str:
        events = Counter(event for edge in changed for event in self.events[edge])
        return f"{format_count(events.total(), 'change')}: {events.most_common(1)[0][0][:60]}, …"

    def _build_edge(self, edge: _OverlayEdge) -> dict[str, Any]:
        events, max_lines = self.events[edge], _MAX_LABEL_LINES[edge.kind]
        truncated = [*events[: max_lines - 1], f"and {len(events) - max_lines + 1} more"]
        lines = events if len(events) <= max_lines else truncated
        return {**edge._asdict(), "label": lines, "title": "\n".join(events)}

    def _build_node(self, state: int) -> dict[str, Any]:
        before, after = self.patch.before, self.patch.after
        reference_count = len(before.final)
        subject_state = (
            state - reference_count if state >= reference_count else self.renamed.get(state)
        )
        sides = [(before, state)] * (state < reference_count) + (
            [] if subject_state is None else [(after, subject_state)]
        )
        names = dict.fromkeys(side.state_names[side_state] for side, side_state in sides)
        roles = [(side.initial == side_state, side.final[side_state]) for side, side_state in sides]
        kind = (
            "added" if state >= reference_count else "skipped" if subject_state is None else "plain"
        )
        marks_finals = not (all(before.final) and all(after.final))
        initial = any(starts for starts, _ in roles)
        return {
            "id": state,
            "label": "▸ " * initial + " = ".join(names),
            "kind": "changed" if len(set(roles)) > 1 else kind,
            "initial": initial,
            "final": marks_finals and any(final for _, final in roles),
        }


def build_diff_graphs(reference: Automaton, patch: Patch) -> list[dict[str, Any]]:
    """Return the graphs of `patch` on `reference` for `drawGraph`, each with a `name`."""
    overlay = _Overlay(reference, patch)
    states = list(dict.fromkeys([*range(reference.states), *overlay.node_ids]))
    complete_graphs = []
    if (size := max(len(overlay.events), len(states))) <= _MAX_COMPLETE_EDGES:
        complete_graphs.append(
            overlay.build_graph("Both models in full", list(overlay.events), states)
        )
    if size <= _CHANGES_PER_PART.stop:
        return complete_graphs
    first = overlay.find_first_changes()
    parts = [
        overlay.build_graph(overlay.describe_part(part), overlay.add_context(part))
        for part in islice(overlay.split_changes(), _MAX_PARTS)
    ]
    return (
        [overlay.build_graph("The changes nearest the start", first)] * bool(first)
        + complete_graphs
        + parts
    )
