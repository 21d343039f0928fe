"""Models in Graphviz DOT: hand-written, from LearnLib and its kin, and our own."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from logdiff.automata import Automaton, Mealy, Model
from logdiff.automata.formats import native
from logdiff.automata.formats.dot_syntax import (
    DotGraph,
    Edge,
    escape_string,
    parse_graph,
    unescape_string,
)
from logdiff.automata.formats.source_text import ModelSource, format_excerpt
from logdiff.automata.model import as_automaton
from logdiff.errors import ModelError

_HEADER = "logdiff"  # The graph attribute that holds what a drawing cannot.
_MARKER_NAME = re.compile(r"_*(start|init|initial|i|qi|)[0-9]*", re.IGNORECASE)
_MARKER_SHAPES = {"none", "point", "plaintext", "plain"}
_FINAL_SHAPES = {"doublecircle", "doubleoctagon"}
_PATH = re.compile(r"[^/]*\s/\S")  # As in `GET /pay`.


@dataclass(frozen=True)
class Drawing:
    """A graph without the arrow that marks its start; every edge left has a label."""

    source: ModelSource
    graph: DotGraph
    initial: str
    header: native.ModelHeader | None

    @classmethod
    def from_source(cls, source: ModelSource) -> Drawing:
        graph = parse_graph(source)
        # The STAMINA case studies circulate without their last brace. Any other file that
        # lacks it was cut off, and would read as a smaller model.
        if not graph.is_closed and not (graph.name == "Automaton" and "initial" in graph.nodes):
            raise source.build_error(
                len(source.text.rstrip()), "the file ends before the closing '}'"
            )
        header = _read_header(source, graph)
        marked_start = _remove_start_arrows(source, graph)
        for edge in graph.edges:
            label = edge.attributes.get("label")
            if label is None or not (header or label.strip()):
                arrow = format_excerpt(f"{edge.source} -> {edge.target}")
                raise source.build_error(
                    edge.position, f'{arrow} has no event; add [label="EVENT"]'
                )
        initial = _infer_start_state(source, graph) if marked_start is None else marked_start
        return cls(source, graph, initial, header)

    def get_state_names(self) -> tuple[str, ...]:
        return tuple(
            unescape_string(node.attributes.get("label", name) if self.header else name)
            for name, node in self.graph.nodes.items()
        )

    def list_final_states(self) -> list[str]:
        return [
            name
            for name, node in self.graph.nodes.items()
            if node.attributes.get("shape", "").strip().lower() in _FINAL_SHAPES
            or node.attributes.get("peripheries") == "2"
        ]


def read_model(drawing: Drawing, *, guess_mealy: bool) -> Model:
    """Build the model. With `guess_mealy`, `input / output` labels make it a Mealy machine."""
    header = drawing.header
    if header and header.kind == "mealy":
        return _build_mealy(drawing)
    if header and header.kind == "specification":
        return header.build_specification(_build_automaton(drawing), None)
    if guess_mealy and not header and _is_mealy_candidate(drawing):
        with suppress(ModelError):
            return _build_mealy(drawing)
    return _build_automaton(drawing)


def read_mealy(source: ModelSource) -> Mealy:
    return _build_mealy(Drawing.from_source(source))


def write_model(model: Model) -> str:
    machine = model if isinstance(model, Mealy) else as_automaton(model)
    header = json.dumps(native.build_header(model))
    lines = [
        f'{_HEADER}="{escape_string(header)}"',
        "rankdir=LR",
        "node [shape=circle]",
        '__start0 [label="", shape=none]',
        *(
            _format_mealy_lines(machine)
            if isinstance(machine, Mealy)
            else _format_automaton_lines(machine)
        ),
        f"__start0 -> s{machine.initial}",
    ]
    return "digraph model {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _is_mealy_candidate(drawing: Drawing) -> bool:
    labels = [edge.attributes["label"] for edge in drawing.graph.edges]
    has_path = any(" / " not in label and _PATH.match(label) for label in labels)
    return bool(labels) and not has_path and not drawing.list_final_states()


def _format_automaton_lines(automaton: Automaton) -> list[str]:
    def format_count(count: int) -> str:
        return f", count={count}" if count else ""

    states = [
        f's{state} [label="{escape_string(automaton.get_state_name(state))}"'
        f"{', shape=doublecircle' if automaton.final[state] else ''}{format_count(count)}]"
        for state, count in enumerate(automaton.final_counts.tolist())
    ]
    return states + [
        f's{source} -> s{target} [label="{escape_string(name)}"{format_count(count)}]'
        for (source, name, target), count in zip(
            automaton.iter_triples(), automaton.counts.tolist(), strict=True
        )
    ]


def _format_mealy_lines(machine: Mealy) -> list[str]:
    inputs = [escape_string(name).replace("/", "&#47;") for name in machine.inputs]
    outputs = [escape_string(name) for name in machine.outputs]
    successor, output = machine.successor.tolist(), machine.output.tolist()
    states = [
        f's{s} [label="{escape_string(machine.get_state_name(s))}"]' for s in range(machine.states)
    ]
    return states + [
        f's{s} -> s{successor[s][i]} [label="{inputs[i]} / {outputs[output[s][i]]}"]'
        for s, i in np.argwhere(machine.successor >= 0).tolist()
    ]


def _read_header(source: ModelSource, graph: DotGraph) -> native.ModelHeader | None:
    if _HEADER not in graph.attributes:
        return None
    escaped = graph.attributes[_HEADER]
    padding = "\n" * (
        source.get_line_number(source.text.find(_HEADER)) - 1
    )  # Keeps the line numbers right.
    inner = ModelSource(padding + unescape_string(escaped), source.origin)
    data = inner.parse_json()
    native.check_version(inner, data)
    return inner.validate_data(native.ModelHeader, data)


def _remove_start_arrows(source: ModelSource, graph: DotGraph) -> str | None:
    """Remove each node that only points at the start state; return that state."""
    states = {edge.target for edge in graph.edges}
    states |= {edge.source for edge in graph.edges if edge.attributes.get("label", "").strip()}
    edge_sources = {edge.source for edge in graph.edges}
    markers = {
        name
        for name, node in graph.nodes.items()
        if name.startswith("__start")
        or (name in edge_sources and name not in states and _is_start_marker(name, node.attributes))
    }
    for edge in graph.edges:
        if edge.target in markers:
            raise source.build_error(
                edge.position, f"{format_excerpt(edge.target)} only marks the start"
            )
    arrows = [edge for edge in graph.edges if edge.source in markers]
    for arrow in arrows:
        if arrow.target != arrows[0].target:
            first = format_excerpt(arrows[0].target)
            raise source.build_error(arrow.position, f"a second start state; {first} is the first")
    graph.nodes = {name: node for name, node in graph.nodes.items() if name not in markers}
    graph.edges = [edge for edge in graph.edges if edge.source not in markers]
    return arrows[0].target if arrows else None


def _is_start_marker(name: str, attributes: dict[str, str]) -> bool:
    return bool(
        _MARKER_NAME.fullmatch(name)
        or attributes.get("shape") in _MARKER_SHAPES
        or attributes.get("style", "").startswith("invis")
    )


def _infer_start_state(source: ModelSource, graph: DotGraph) -> str:
    """Return the only state without an incoming edge, or the first if its edges come first."""
    if not graph.nodes:
        raise source.build_error(0, "the graph has no states")
    targets = {edge.target for edge in graph.edges if edge.target != edge.source}
    sources = dict.fromkeys(edge.source for edge in graph.edges) or graph.nodes
    roots = [name for name in sources if name not in targets]
    first = next(iter(graph.nodes))
    if len(roots) == 1:
        return roots[0]
    if first == next(iter(sources)) and (not roots or first in roots):
        return first
    cause = "no start state is marked; add the line __start0 -> STATE"
    raise source.build_error(graph.nodes[first].position, cause)


def _build_automaton(drawing: Drawing) -> Automaton:
    graph, count = drawing.graph, drawing.source.parse_count
    final = drawing.list_final_states()
    automaton = Automaton.of(
        (
            (edge.source, unescape_string(edge.attributes["label"]), edge.target)
            for edge in graph.edges
        ),
        drawing.initial,
        final if final or drawing.header else None,
        states=graph.nodes,
        counts=[count(edge.attributes.get("count", "0"), edge.position) for edge in graph.edges],
        final_counts={
            name: count(node.attributes.get("count", "0"), node.position)
            for name, node in graph.nodes.items()
        },
    )
    return replace(automaton, state_names=drawing.get_state_names())


def _split_label(source: ModelSource, edge: Edge) -> tuple[str, str]:
    label = edge.attributes["label"]
    symbol, slash, output_name = label.partition(" / " if " / " in label else "/")
    if not slash or not (symbol.strip() or slash == " / "):
        raise source.build_error(
            edge.position, f"the label {format_excerpt(label)} is not 'input / output'"
        )
    return unescape_string(symbol), unescape_string(output_name)


def _build_mealy(drawing: Drawing) -> Mealy:
    graph, source = drawing.graph, drawing.source
    pairs = [_split_label(source, edge) for edge in graph.edges]
    states = {name: i for i, name in enumerate(graph.nodes)}
    inputs = {name: i for i, name in enumerate(sorted({symbol for symbol, _ in pairs}))}
    outputs = {name: i for i, name in enumerate(sorted({output_name for _, output_name in pairs}))}
    cells: dict[tuple[int, int], tuple[int, int]] = {}
    for edge, (symbol, output_name) in zip(graph.edges, pairs, strict=True):
        step = states[edge.target], outputs[output_name]
        if cells.setdefault((states[edge.source], inputs[symbol]), step) != step:
            cause = (
                f"state {format_excerpt(edge.source)} has a second transition "
                f"on {format_excerpt(symbol)}"
            )
            raise source.build_error(
                edge.position, f"{cause}, but a Mealy machine is deterministic"
            )
    successor, output = np.full((2, len(states), len(inputs)), -1, np.int32)
    for cell, step in cells.items():
        successor[cell], output[cell] = step
    return Mealy(
        inputs=tuple(inputs),
        outputs=tuple(outputs),
        successor=successor,
        output=output,
        initial=states[drawing.initial],
        state_names=drawing.get_state_names(),
    )
