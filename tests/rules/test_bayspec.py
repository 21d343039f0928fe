import random
from itertools import combinations

import numpy as np
import pytest

from benchmarks.networks import generate_network, sample_mixed_traces
from logdiff.errors import ConfigError
from logdiff.rules.bayspec import mine_bayspec
from logdiff.rules.bayspec.formulas import build_formula, build_steps, compute_premise_lengths
from logdiff.rules.bayspec.learning import learn_networks
from logdiff.rules.bayspec.merging import Pattern, Symbol, merge_by_comparison, merge_by_metrics
from logdiff.rules.bayspec.network import Network, NetworkVariable, Vertex
from logdiff.rules.bayspec.paths import MiningGraph
from logdiff.rules.ltl import parse_formula
from logdiff.rules.rule import parse_rule
from logdiff.settings.rules import BayspecOptions, RuleOptions
from logdiff.traces import Variants
from tests.rules import reference_implementation

VERTICES = tuple(Vertex(chr(code), 0) for code in range(128))


def encode_path(text):
    return tuple(map(ord, text))


def parse_pattern(text):
    """Parse `text` such as "a b? dD", in which an alternation is written as its letters."""
    return Pattern(
        tuple(Symbol(frozenset(encode_path(s.rstrip("?"))), "?" in s) for s in text.split())
    )


def build_graph(weights, starts, ends):
    edges = tuple({b: w for (a, b), w in weights.items() if a == v} for v in range(128))
    return MiningGraph(VERTICES, edges, frozenset(starts), frozenset(ends))


def build_letter_graph(weights, starts="", ends=""):
    return build_graph(
        {encode_path(pair): w for pair, w in weights.items()},
        encode_path(starts),
        encode_path(ends),
    )


@pytest.mark.parametrize(
    ("symbol", "deleted", "substituted", "inserted"),
    [("a", "a?", "ac", "a c?"), ("a?", "a?", "ac?", "a? c?"), ("ab", "ab?", "abc", "ab c?")],
)
def test_merge_path_matches_table_1(symbol, deleted, substituted, inserted):
    assert parse_pattern(symbol).merge_path(encode_path("c")) == parse_pattern(substituted)
    assert parse_pattern(symbol).merge_path(encode_path("ac")) == parse_pattern(inserted)
    assert parse_pattern(f"x {symbol}").merge_path(encode_path("x")) == parse_pattern(
        f"x {deleted}"
    )


def test_edit_matrix_matches_table_2():
    matrix = [[0, 1, 2, 3], [1, 0, 1, 2], [2, 1, 1, 2], [3, 2, 1, 2], [4, 3, 2, 2]]
    assert parse_pattern("a b c d").compute_edit_matrix(encode_path("acD")).tolist() == matrix
    merged = parse_pattern("a b c d").merge_path(encode_path("acD"))
    assert (merged, merged.literal_ratio, merged.combinations) == (
        parse_pattern("a b? c dD"),
        0.5,
        4,
    )


def test_best_mean_path_may_use_suboptimal_prefix():
    weights = {"Ab": 0.1, "AX": 0.2, "Xb": 0.2, "bc": 0.9}
    assert next(build_letter_graph(weights, "A", "b").iter_paths(0))[1] == encode_path("Ab")
    assert next(build_letter_graph(weights, "A", "c").iter_paths(0))[1] == encode_path("AXbc")


@pytest.mark.parametrize("seed", range(30))
def test_path_search_matches_brute_force(seed):
    rng = random.Random(seed)
    weights = {
        pair: rng.randint(0, 8) / 8 for pair in combinations(range(8), 2) if rng.random() < 0.6
    }
    starts, ends = rng.sample(range(8), 3), rng.sample(range(8), 4)
    expected = {}
    for vertices in (
        vertices for length in range(2, 9) for vertices in combinations(range(8), length)
    ):
        steps = [weights.get(vertices[i : i + 2]) for i in range(len(vertices) - 1)]
        if (
            vertices[0] in starts
            and vertices[-1] in ends
            and None not in steps
            and np.mean(steps) <= 0.6
        ):
            expected[vertices] = np.mean(steps)
    actual = list(build_graph(weights, starts, ends).iter_paths(0.4))
    assert [average for average, _ in actual] == pytest.approx(sorted(expected.values()))
    assert {vertices: average for average, vertices in actual} == pytest.approx(expected)


def test_edge_weight_marginalizes_other_parents():
    table = np.array([[[0.9, 0.1], [0.5, 0.5]], [[0.2, 0.8], [0.4, 0.6]]])
    network = Network(
        (
            NetworkVariable(("a0", "a1"), 0, (), np.array([0.3, 0.7]), True, False),
            NetworkVariable(("b0", "b1"), 0, (), np.array([0.6, 0.4]), True, False),
            NetworkVariable(("c0", "c1"), 1, (0, 1), table, False, True),
        )
    )
    edges = MiningGraph.from_network(network).edges
    assert edges[0][4] == pytest.approx(1 - (0.9 * 0.6 + 0.5 * 0.4))
    assert edges[3][5] == pytest.approx(1 - (0.5 * 0.3 + 0.6 * 0.7))
    assert network.marginals[2][0] == pytest.approx(0.3 * 0.74 + 0.7 * 0.28)


def test_merge_by_metrics_generalizes_minimally_and_once():
    paths = [encode_path("abcd"), encode_path("abcD"), encode_path("wxyz")]
    assert merge_by_metrics(paths, (0.5, 0.8)) == [parse_pattern("a b c dD")]


def test_merge_by_comparison_generalizes_only_unconfirmed_paths():
    def merge_with_validation(weights):
        paths = [encode_path("abcd"), encode_path("axcd")]
        return merge_by_comparison(
            paths, build_letter_graph({}), [build_letter_graph(weights)], 0.8, 0.5
        )

    assert merge_with_validation(dict.fromkeys(["ab", "bc", "cd"], 0.1)) == [
        parse_pattern("a b c d")
    ]
    assert merge_with_validation(dict.fromkeys(["ab", "bc", "cd"], 0.3)) == []
    paths, other = (
        [encode_path("abcd"), encode_path("axyd")],
        build_letter_graph(dict.fromkeys(["ab", "by", "yd"], 0.1)),
    )
    assert merge_by_comparison(paths, build_letter_graph({}), [other], 0.8, 0.5) == [
        parse_pattern("a bx cy d")
    ]


@pytest.mark.parametrize(
    ("text", "noisy", "formula"),
    [
        ("p a bc", "", "G(p -> X(a & X(b | c)))"),
        ("p a b", "ab", "G(p -> X(a & XF b))"),
        ("p a? b", "", "G(p -> X(a U b))"),
        ("p a? b", "ab", "G(p -> XF b)"),
        ("p a? b? c? d", "ab", "G(p -> XF(b U c U d))"),
    ],
)
def test_formula_conversion_follows_histograms(text, noisy, formula):
    between = {
        (Vertex(a, 0), Vertex(b, 0)): np.array([50, 50] if a + b == noisy else [99, 1])
        for a, b in combinations("pabcd", 2)
    }
    steps = build_steps(parse_pattern(text), Network((), between), VERTICES, 0.05)
    assert build_formula(steps, 1) == parse_formula(formula)


def test_premise_lengths_are_unique_prefixes():
    texts = ("a b c d", "a x c d", "q r s")
    sequences = [build_steps(parse_pattern(text), Network(()), VERTICES, 0) for text in texts]
    assert compute_premise_lengths(sequences) == [2, 2, 1]


def generate_indicator_traces(count=600):
    rng = random.Random(0)
    for side in rng.choices(["left", "right"], k=count):
        lit = side if rng.random() < 0.97 else "both"
        noise = ["radio"] * rng.randint(0, 1)
        yield [f"handle={side}", f"lamp={lit}", *noise, "handle=rest", "lamp=off"]


def test_learn_networks_estimates_edges_and_histograms():
    variants = Variants.from_sequences(generate_indicator_traces())
    (network,) = learn_networks(
        variants, [n for n in variants.names if "=" in n], BayspecOptions()
    )[:1]
    mining = MiningGraph.from_network(network)
    handle, lamp, off = Vertex("handle=left", 0), Vertex("lamp=left", 0), Vertex("lamp=off", 1)
    weight = mining.edges[mining.vertices.index(handle)][mining.vertices.index(lamp)]
    assert weight == pytest.approx(0.03, abs=0.02)
    assert np.flatnonzero(network.distance_histograms[handle, lamp]).tolist() == [0]
    assert np.flatnonzero(network.distance_histograms[lamp, off]).tolist() == [1, 2]


def test_mine_bayspec_omits_forbidden_edges():
    def mine_texts(**options):
        options = RuleOptions(bayspec=BayspecOptions(**options))
        return [
            m.rule.text
            for m in mine_bayspec([Variants.from_sequences(generate_indicator_traces())], options)
        ]

    assert 'G("handle=left" -> X("lamp=left" & XF "lamp=off"))' in mine_texts()
    for separation in (
        {"forbidden_edges": [("handle=*", "lamp=*")]},
        {"functions": {"lamp": "lamp=*"}},
    ):
        assert not any("handle" in text and "lamp" in text for text in mine_texts(**separation))
    with pytest.raises(ConfigError, match="no event matches 'lamb=\\*'"):
        mine_texts(forbidden_edges=[("handle=*", "lamb=*")])


@pytest.mark.parametrize("merging", ["metric", "comparison"])
def test_mine_bayspec_separates_functions_with_correct_support(merging):
    rng = np.random.default_rng(3)
    variants = sample_mixed_traces(rng, [generate_network(rng, 4, 4, name) for name in "fgh"], 800)
    options = BayspecOptions(merging=merging, min_likelihood=0.75)
    mined = mine_bayspec([variants], RuleOptions(bayspec=options, confidence=0.6))
    assert {frozenset(name[0] for name in m.rule.events) for m in mined} == set(
        map(frozenset, "fgh")
    )
    assert all(parse_rule(m.rule.text) == m.rule and m.confidence >= 0.6 for m in mined)
    shortest = min(mined, key=lambda m: len(m.rule.text))
    traces = [(variants[v], variants.counts[v]) for v in range(len(variants))]
    both = parse_formula(" & ".join(f"({p.text})" for p in shortest.rule.parts[0].parts))
    satisfied_count = sum(
        n
        for trace, n in traces
        for i in range(len(trace))
        if reference_implementation.is_satisfied(both, trace, i)
    )
    assert satisfied_count == shortest.support


def test_mine_bayspec_separates_functions_of_plain_events():
    rng, traces = random.Random(0), []
    for _ in range(500):
        remaining = {name: iter([f"{name}{n}" for n in range(4)]) for name in "ab"}
        traces.append([next(remaining[name]) for name in rng.sample("ab" * 4, 8)])
    actual = {m.rule.events for m in mine_bayspec([Variants.from_sequences(traces)], RuleOptions())}
    assert actual == {("a0", "a1", "a2", "a3"), ("b0", "b1", "b2", "b3")}
