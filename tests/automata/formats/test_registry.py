from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.automata import Automaton, Mealy, Specification
from logdiff.automata.formats import registry
from logdiff.automata.formats.native import to_json
from logdiff.automata.formats.source_text import ModelSource
from logdiff.errors import ModelError
from logdiff.traces import Variants
from tests.automata.random_automata import enumerate_language

AB = Automaton.of([(0, "a", 1), (1, "b", 2)], 0, [2], counts=[1, 1], final_counts={2: 1})
SPECIFICATION = Specification(automaton=AB, reference=Variants.from_sequences([["a", "b"]]))
JSON = to_json(SPECIFICATION)
PAUTOMAC = """I: (state)
(0) 0.5
(1) 0.5
F: (state)
(2) 1.0
S: (state,symbol)
(0,0) 1.0
(1,1) 1.0
T: (state,symbol,state)
(0,0,1) 1.0
(0,1,1) 1.0
(1,1,2) 1.0
"""


def parse_text(text, suffix=".dot"):
    return registry.parse_model(ModelSource(text, "model"), suffix)


def list_accepted_words(text, suffix=".dot", names="ab"):
    return {"".join(word) for word in enumerate_language(parse_text(text, suffix), 3, names)}


@pytest.mark.parametrize(
    "body",
    [
        "__start0 -> p; p -> q [label=a]; q -> r [label=b]; r [shape=doublecircle]",
        'node [shape=doublecircle] r; node [shape=circle] q -> r [label=" b "] p -> q [label=a]',
        '"" [shape=none] "" -> p p -> q [label="a"] q -> r [label=<<b>b</b>>] r [peripheries=2]',
        "x [shape=point] x -> p; subgraph c { edge [label=a] p:e -> q:w } q -> {r} [label=b]"
        "/* r -> r [label=a] */ r [shape = doubleoctagon, color=red] // p -> p",
        'I -> -1.5; rankdir=LR; -1.5 -> é [label="" + "a"][color=red]; é -> r [label="\\\nb"];'
        "r [shape=DoubleCircle]",
    ],
)
def test_dot_syntax_variants_give_same_model(body):
    assert list_accepted_words(f"# A note.\nstrict DiGraph {{\n{body}\n}}\n") == {"ab"}


def test_dot_without_final_state_accepts_everywhere():
    assert list_accepted_words("digraph { p -> q -> r [label=a] }") == {"", "a", "aa"}


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (("a / x", "b/y"), Mealy),
        (("a / x", "a / y"), Automaton),
        (("a / x", "b"), Automaton),
        (("GET /pay", "POST /pay"), Automaton),
        (("/pay", "/refund"), Automaton),
    ],
)
def test_dot_is_mealy_only_if_deterministic_with_outputs(labels, kind):
    edges = "".join(f'p -> q [label="{label}"];' for label in labels)
    assert type(parse_text(f"digraph {{ {edges} }}")) is kind


def test_third_party_aldebaran_mcrl2_and_pautomac_parse():
    assert list_accepted_words('des (1,2,3)\n(1, a, 0)\n\n(0,"b",2)\n', ".aut") == {"", "a", "ab"}
    text = "% two ways\nact a, b;\nproc P = a.b.Q + b.delta;\n  Q = a;\ninit P;"
    assert list_accepted_words(text, ".mcrl2") == {"aba"}
    assert list_accepted_words("act a; proc P = a . P; init P;", ".mcrl2") == {"", "a", "aa", "aaa"}
    assert list_accepted_words(PAUTOMAC, ".txt", "01") == {"01", "1"}


def test_flexfringe_type_0_traces_are_rejected(data):
    model = parse_text((data / "flexfringe-output/aic.final.dot").read_text())
    accepts = enumerate_language(model, 3, model.names)
    assert {("start", "cancel"), ("start", "auth", "pay")} <= accepts
    assert not {("auth",), ("start", "pay")} & accepts


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".dot", "digraph {\n p -> q [label=a]\n", "line 2: the file ends before the closing"),
        (".dot", "digraph {\n\n p -> q;\n}", "line 3: 'p -> q' has no event"),
        (".dot", "digraph {\n p -> ;\n}", "line 2: expected a state, but found ';'"),
        (".dot", 'digraph {\n p -> q [label="a];\n q -> p [label="b"];\n}', "line 2: a quote"),
        (".dot", "digraph {\n p -> q [label=“a”]\n}", "line 2: .*straight quotes"),
        (".dot", "digraph {\n p -> q [label=a\n}", "line 3: expected an attribute or ']'"),
        (".dot", "graph {\n p -- q\n}", "line 1: a model must be a digraph"),
        (".dot", "digraph {\n__start0 -> p\n__start1 -> q\n}", "line 3: a second start state"),
        (".dot", "digraph {\nq\np -> q [label=a]\nq -> p [label=a]}", "line 2: no start state"),
        (".dot", "digraph {\n p -> q [label=a count=x]\n}", "line 2: 'x' is not a count"),
        (".dot", "digraph {}", "line 1: the graph has no states"),
        (".dot", "digraph {" + "{" * 9999, "line 1: braces nest"),
        (".dot", 'digraph {\nlogdiff="{"\np}', "line 2: not valid JSON"),
        (".aut", 'des (0, 2, 2)\n(0, "a", 1)', "line 1: 'des' declares 2 transitions; 1 follow"),
        (".aut", 'des (0, 1, 2)\n(0, "a", 2)', "line 2: state 2 is not among the 2"),
        (".aut", 'des (0, 1, 2)\n\n0, "a", 1', "line 3: expected '\\(FROM"),
        (".aut", "des (0, 0, 999999999)", "line 1: .* the limit"),
        (".mcrl2", "act a;\nproc P = a.Q;\ninit P;", "line 2: 'Q' is neither"),
        (".mcrl2", "act a;\nproc P = P.a;\ninit P;", "line 2: 'P' must come last"),
        (".mcrl2", "act a;\nproc P = a.P\ninit P;", "line 2: expected ';' after 'P'"),
        (".mcrl2", "act a: Nat;", "line 1: unexpected ':'; only actions without data"),
        (".mcrl2", "act a;\nproc P = a.P;", "line 2: expected one 'init"),
        (".txt", PAUTOMAC + "(1,1) 1", "line 13: .* not an entry of section T"),
        (".json", '{"a": 1}', "line 1: this JSON is not a model"),
        (".json", "[" * 99999, "line 1: the JSON is nested too deeply"),
        (".json", JSON[:60], "line 4: not valid JSON"),
        (".json", JSON.replace('"version": 1', '"version": 2'), "line 3: .*upgrade logdiff"),
        (".json", JSON.replace('"target": [1,2]', '"target": [1,3]'), "line 19: .*target: refers"),
        (".json", JSON.replace('"target": [1,2]', '"target": [1]'), "line 19: .*has 1 entries"),
        (".json", JSON.replace('"initial": 0', '"initial": -1'), "line 13: automaton.initial"),
        (".json", JSON.replace('"lengths": [2]', '"lengths": [3]'), "line 26: .*damaged"),
        (".json", '{"alphabet": [], "edges": [], "nodes": [\n{"id": 1},\n{"id": []}]}', "line 3"),
    ],
    ids=lambda value: value[:30],
)
def test_malformed_model_error_names_line_and_cause(suffix, text, message):
    with pytest.raises(ModelError, match=f"^model, {message}"):
        parse_text(text, suffix)


MEALY = parse_text('digraph { p -> q [label="a/x"] q -> q [label="b/y"] }')
SAMPLES = [(".txt", PAUTOMAC)] + [
    (suffix, writer(model))
    for suffix, writer in (*registry.WRITERS.items(), *registry.FLEXFRINGE_WRITERS.items())
    for model in (SPECIFICATION, MEALY)
]
PIECES = [*'"\\{}[]<>();,.+=-/\n 019', "->", "null", "[]", "1e999", "9" * 30, "&#999999;", "\x00"]
edits = st.tuples(
    st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES) | st.text(max_size=2)
)


@settings(max_examples=1000)
@given(st.sampled_from(SAMPLES), st.lists(edits, min_size=1, max_size=3))
def test_corrupt_file_gives_model_or_one_line_error(sample, changes):
    suffix, text = sample
    for relative_position, length, piece in changes:
        start = int(relative_position * len(text))
        text = text[:start] + piece + text[start + length :]
    with suppress(ModelError):
        assert to_json(parse_text(text, suffix))
        return
    with pytest.raises(ModelError, match=r"\Amodel, line \d+: [^\n]+\Z"):
        parse_text(text, suffix)
