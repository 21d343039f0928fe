import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.automata import Automaton, Concurrency, Mealy, Specification
from logdiff.automata.formats import registry
from logdiff.automata.formats.graphs import from_networkx, to_networkx
from logdiff.automata.formats.native import from_json, to_json
from logdiff.automata.formats.source_text import ModelSource
from logdiff.automata.minimise import minimise_automaton
from logdiff.automata.model import as_automaton
from logdiff.errors import ModelError
from logdiff.model_files import read_model
from logdiff.settings.learn import LearnOptions
from logdiff.traces import Variants
from tests.automata.random_automata import draw_automaton, get_structure

FORMATS = [*registry.WRITERS.items(), *registry.FLEXFRINGE_WRITERS.items()]
SPECIAL_FRAGMENTS = [
    '"',
    "\\",
    "\\n",
    "\n",
    "\r",
    " ",
    "/",
    " / ",
    "&amp;",
    "&#34;",
    "<b>",
    "]",
    "%",
    "7",
]
SPECIAL_FRAGMENTS += ["Terminate", "delta", "a0", "S0", "é", "\x00", "\u2028", "\xa0"]
names = st.lists(st.sampled_from(SPECIAL_FRAGMENTS), max_size=3).map("".join)
alphabets = st.lists(names, min_size=1, max_size=3, unique=True)


def round_trip(model, suffix, writer):
    return registry.parse_model(ModelSource(writer(model), "model"), suffix)


def get_minimal_structure(model):
    return get_structure(minimise_automaton(as_automaton(model)))


@given(alphabets.flatmap(draw_automaton))
def test_round_trip_preserves_behaviour_and_event_names(automaton):
    for suffix, writer in FORMATS:
        parsed = round_trip(automaton, suffix, writer)
        assert get_minimal_structure(parsed) == get_minimal_structure(automaton), writer
        assert (parsed.states, parsed.transitions) == (automaton.states, automaton.transitions), (
            writer
        )
        assert not parsed.counts.any()


@given(alphabets, alphabets)
def test_round_trip_of_partial_mealy_preserves_inputs_and_outputs(inputs, outputs):
    successor = np.array([[1] * len(inputs), [-1] * len(inputs)], np.int32)
    output = np.where(successor < 0, -1, np.arange(len(inputs)) % len(outputs)).astype(np.int32)
    machine = Mealy(
        inputs=tuple(inputs), outputs=tuple(outputs), successor=successor, output=output
    )
    for suffix in (".json", ".dot"):
        parsed = round_trip(machine, suffix, registry.WRITERS[suffix])
        outputs_by_input = {
            name: parsed.outputs[o] for name, o in zip(parsed.inputs, parsed.output[0], strict=True)
        }
        assert outputs_by_input == {
            name: outputs[i % len(outputs)] for i, name in enumerate(inputs)
        }
        assert parsed.successor.tolist() == successor.tolist()


@pytest.fixture
def specification():
    triples = [(0, "GET /a", 1), (1, 'say "hi"\\', 2)]
    return Specification(
        automaton=Automaton.of(triples, 0, [1, 2], counts=[5, 3], final_counts={1: 2, 2: 3}),
        concurrency=Concurrency((("GET /a", "x\ny"),)),
        options=LearnOptions(score="alergia", significance=0.01),
        false_alarm_rate=0.125,
        reference=Variants.from_sequences([[f"e{n}" for n in range(300)], [], ["e1"], ["e1"]]),
        naming={"masks": ['\\d+ "&amp;"'], "slots": {}},
    )


@pytest.mark.parametrize("suffix", [".json", ".dot"])
def test_round_trip_of_specification_preserves_provenance(specification, suffix):
    parsed = round_trip(specification, suffix, registry.WRITERS[suffix])
    for field in ("concurrency", "options", "false_alarm_rate", "naming"):
        assert getattr(parsed, field) == getattr(specification, field)
    assert get_structure(parsed.automaton) == get_structure(specification.automaton)
    assert parsed.automaton.counts.tolist() == [5, 3]
    assert parsed.automaton.final_counts.tolist() == [0, 2, 3]


def test_json_rewritten_by_other_tool_preserves_reference(specification):
    rewritten = json.dumps(json.loads(to_json(specification)), sort_keys=True, indent=1)
    assert registry.is_json_model_prefix(rewritten[:100])
    parsed, original = from_json(rewritten, "model").reference, specification.reference
    assert [parsed[v] for v in range(len(parsed))] == [original[v] for v in range(len(original))]
    assert parsed.counts.tolist() == original.counts.tolist()
    assert parsed.events.flags.writeable and parsed.events.dtype == np.int32
    empty = replace(specification, reference=Variants.from_sequences([]))
    assert len(from_json(to_json(empty), "model").reference) == 0


@pytest.mark.parametrize(("suffix", "writer"), registry.FLEXFRINGE_WRITERS.items())
def test_flexfringe_round_trip_preserves_counts(specification, suffix, writer):
    parsed = round_trip(specification, suffix, writer)
    assert (parsed.counts.tolist(), parsed.final_counts.tolist()) == ([5, 3], [0, 2, 3])


@settings(max_examples=30)
@given(draw_automaton())
def test_networkx_round_trip_preserves_structure(automaton):
    parsed = from_networkx(to_networkx(automaton))
    assert (get_structure(parsed), parsed.state_names) == (
        get_structure(automaton),
        automaton.state_names,
    )


def test_from_networkx_without_initial_or_label_raises():
    graph = nx.DiGraph([("x", "y")])
    with pytest.raises(ModelError, match="initial"):
        from_networkx(graph)
    graph.graph["initial"] = "x"
    with pytest.raises(ModelError, match="from 'x' to 'y' has no 'label'"):
        from_networkx(graph)
    graph.edges["x", "y"]["label"] = "go"
    assert get_structure(from_networkx(graph)) == ([(0, "go", 1)], 0, [True, True])


def test_public_models_round_trip_in_every_format(data):
    patterns = ("**/*.dot", "flexfringe-output/*.json", "**/*_model.txt")
    paths = [path for pattern in patterns for path in data.glob(pattern)]
    assert len(paths) >= 80
    for path in paths:
        model = read_model(path)
        assert isinstance(model, Mealy) == ("mealy" in path.parts), path
        automaton = as_automaton(model)
        for suffix, writer in FORMATS:
            parsed = as_automaton(round_trip(model, suffix, writer))
            assert (parsed.states, parsed.transitions) == (automaton.states, automaton.transitions)
            assert parsed.final.sum() == automaton.final.sum()
            if automaton.deterministic:
                assert get_minimal_structure(parsed) == get_minimal_structure(automaton), (
                    path,
                    writer,
                )


@pytest.mark.parametrize("name", ["aic", "alergia_sinks", "edsm", "hdfs-likelihood-learn.ff"])
def test_flexfringe_dot_and_json_give_same_model(data, name):
    from_dot, from_json_file = (
        minimise_automaton(read_model(data / "flexfringe-output" / f"{name}.final.{suffix}"))
        for suffix in ("dot", "json")
    )
    assert get_structure(from_dot) == get_structure(from_json_file)
    assert from_dot.counts.tolist() == from_json_file.counts.tolist()
    assert from_dot.final_counts.tolist() == from_json_file.final_counts.tolist()
