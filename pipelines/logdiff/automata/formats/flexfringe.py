"""The DOT and JSON that FlexFringe writes.

A state is final if traces ended there. Where traces have the types 0 and 1, those of type 0
are counterexamples and do not count.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from logdiff.automata import Automaton, Model
from logdiff.automata.formats.dot import Drawing
from logdiff.automata.formats.dot_syntax import escape_string, unescape_string
from logdiff.automata.formats.source_text import MAX_COUNT, ModelSource
from logdiff.automata.model import as_automaton

JSON_SIGNATURE = re.compile(r'\A\s*\{\s*"(types"\s*:\s*\[[^]]*\]\s*,\s*")?alphabet"\s*:\s*\[')

_ROOT = "-1"
_FINAL_COUNTS = re.compile(r"\bfin:(.*)")
_TYPE_COUNT = re.compile(r"(\S+):([0-9]+)\s*,")
_LABEL_WITH_COUNT = re.compile(r"(.*) ([0-9]+) *", re.DOTALL)

_Count = Annotated[int, Field(ge=0, lt=MAX_COUNT)]


class _FlexFringeSchema(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class _FlexFringeNodeData(_FlexFringeSchema):
    final_counts: dict[int, _Count] | None = None  # By index into `types`.
    trans_counts: dict[str, _Count] | None = None


class _FlexFringeNode(_FlexFringeSchema):
    id: str
    data: _FlexFringeNodeData | None = None
    isfinal: bool = False  # An extension of logdiff, for a model without counts.


class _FlexFringeEdge(_FlexFringeSchema):
    source: str
    target: str
    name: str


class _FlexFringeFile(_FlexFringeSchema):
    types: list[str] = Field(default_factory=list)
    nodes: list[_FlexFringeNode]
    edges: list[_FlexFringeEdge]


def is_drawing(drawing: Drawing) -> bool:
    root = drawing.graph.nodes[drawing.initial].attributes
    return drawing.graph.name == "DFA" and drawing.initial == _ROOT and root.get("shape") == "box"


def read_drawing(drawing: Drawing) -> Automaton:
    graph, count = drawing.graph, drawing.source.parse_count
    labels = [edge.attributes["label"] for edge in graph.edges]
    label_matches = [match for label in labels if (match := _LABEL_WITH_COUNT.fullmatch(label))]
    counts = [0] * len(labels)
    if len(label_matches) == len(labels):  # Some heuristics print no counts.
        labels = [match[1] for match in label_matches]
        counts = [
            count(m[2], edge.position) for m, edge in zip(label_matches, graph.edges, strict=True)
        ]
    final_counts_by_type = {
        name: {kind: count(n, node.position) for kind, n in _TYPE_COUNT.findall(match[1])}
        for name, node in graph.nodes.items()
        if (match := _FINAL_COUNTS.search(node.attributes.get("label", "").partition("path:")[0]))
    }
    edges = zip(graph.edges, labels, strict=True)
    triples = [(edge.source, unescape_string(label), edge.target) for edge, label in edges]
    return _build_automaton(
        list(graph.nodes), triples, counts, final_counts_by_type, drawing.list_final_states()
    )


def read_json(source: ModelSource, data: Any) -> Automaton:
    file = source.validate_data(_FlexFringeFile, data)
    types = dict(enumerate(file.types))
    data_by_node = {node.id: node.data for node in file.nodes if node.data is not None}
    final_counts_by_type = {
        name: {types.get(kind, str(kind)): n for kind, n in data.final_counts.items()}
        for name, data in data_by_node.items()
        if data.final_counts is not None
    }
    transition_counts = {name: data.trans_counts or {} for name, data in data_by_node.items()}
    return _build_automaton(
        [node.id for node in file.nodes],
        [(edge.source, edge.name, edge.target) for edge in file.edges],
        [transition_counts.get(edge.source, {}).get(edge.name, 0) for edge in file.edges],
        final_counts_by_type,
        [node.id for node in file.nodes if node.isfinal],
    )


def write_dot(model: Model) -> str:
    automaton = as_automaton(model)
    ids, outgoing_counts = _list_node_ids(automaton), _count_outgoing(automaton)
    lines = [f'{_ROOT} [label="root" shape=box]', f"I -> {_ROOT}"]
    for state, final_count in enumerate(automaton.final_counts.tolist()):
        label = f"{ids[state]} #{outgoing_counts[state] + final_count} fin: 1:{final_count} , \n"
        label += f" path: 1:{outgoing_counts[state]} , \n{outgoing_counts[state]} {final_count}"
        lines.append(f'{ids[state]} [label="{label}" peripheries={1 + automaton.final[state]}]')
    for (source, event, target), count in zip(
        automaton.iter_triples(), automaton.counts, strict=True
    ):
        lines.append(f'{ids[source]} -> {ids[target]} [label="{escape_string(event)} {count} "]')
    return "digraph DFA {\n" + "".join(f"\t{line};\n" for line in lines) + "}\n"


def write_json(model: Model) -> str:
    automaton = as_automaton(model)
    ids = _list_node_ids(automaton)
    edges = [
        {"id": f"{ids[s]}_{ids[t]}", "source": str(ids[s]), "target": str(ids[t]), "name": event}
        for s, event, t in automaton.iter_triples()
    ]
    document = {"types": ["1"], "alphabet": automaton.names, "nodes": _build_nodes(automaton)}
    return json.dumps({**document, "edges": edges}, indent="\t") + "\n"


def _build_automaton(
    states: Sequence[str],
    triples: Sequence[tuple[str, str, str]],
    counts: Sequence[int],
    final_counts_by_type: Mapping[str, Mapping[str, int]],
    marked_final: Sequence[str],
) -> Automaton:
    types = {
        kind
        for by_type in final_counts_by_type.values()
        for kind, count in by_type.items()
        if count
    }
    positive = {"1"} if types == {"0", "1"} else types
    final_counts = {
        s: sum(by_type.get(kind, 0) for kind in positive)
        for s, by_type in final_counts_by_type.items()
    }
    final = (
        [*marked_final, *(state for state, count in final_counts.items() if count)]
        if final_counts_by_type
        else None
    )
    return Automaton.of(
        triples, _ROOT, final, states=states, counts=counts, final_counts=final_counts
    )


def _list_node_ids(automaton: Automaton) -> list[int]:
    return [-1 if state == automaton.initial else state for state in range(automaton.states)]


def _count_outgoing(automaton: Automaton) -> list[int]:
    bounds = automaton.offsets
    return [int(automaton.counts[bounds[s] : bounds[s + 1]].sum()) for s in range(automaton.states)]


def _build_nodes(automaton: Automaton) -> list[dict[str, Any]]:
    ids, outgoing_counts = _list_node_ids(automaton), _count_outgoing(automaton)
    transition_counts: list[dict[str, str]] = [{} for _ in ids]
    for (source, event, _), count in zip(automaton.iter_triples(), automaton.counts, strict=True):
        transition_counts[source][event] = str(count)
    return [
        {
            "id": ids[state],
            "source": -1,
            "label": "",
            "size": outgoing_counts[state] + final_count,
            "level": 0,
            "isred": 1,
            "issink": 0,
            "isblue": 0,
            "isfinal": int(automaton.final[state]),
            "trace": "1 0",
            "data": {
                "final_counts": {"0": final_count},
                "path_counts": {"0": outgoing_counts[state]},
                "total_final": final_count,
                "total_paths": outgoing_counts[state],
                "trans_counts": transition_counts[state],
            },
        }
        for state, final_count in enumerate(automaton.final_counts.tolist())
    ]
