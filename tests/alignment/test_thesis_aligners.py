import numpy as np
import pytest

from logdiff.alignment import SearchStatus, align_variants
from logdiff.alignment.graph import build_graph
from logdiff.alignment.needleman_wunsch import MAX_CELLS, ScoredAligner
from logdiff.automata import Automaton, Specification
from logdiff.settings.align import AlignOptions
from logdiff.traces import Variants
from logdiff.traces.variants import find_codes
from tests.alignment.reference_implementation import (
    THESIS,
    THESIS_STEPS,
    align_text,
    build_tree,
    find_min_cost,
    generate_model,
    generate_variants,
)


def test_scored_matrix_matches_thesis_table_6_1():
    # With state 5 split in two the graph is a tree, and each transition has its own row.
    steps = [(a, event, 11 if event == "d" else b) for a, event, b in THESIS_STEPS]
    automaton, options = Automaton.of(steps, 0), AlignOptions(match=4, mismatch=-4, gap=-2)
    names = tuple(sorted({*automaton.names, "f"}))
    aligner = ScoredAligner(build_graph(automaton, names, options), options)
    assert aligner.compute_matrix(find_codes(names, "afee")).T.tolist() == [
        [0, -2, -4, -6, -8],
        [-2, 4, 2, 0, -2],
        [-2, -4, -6, -8, -10],
        [-4, 2, 0, -2, -4],
        [-4, -6, -8, -10, -12],
        [-6, 0, -2, 4, 2],
        [-6, 0, -2, -4, -6],
        [-8, -2, -4, 2, 0],
        [-10, -4, -6, 0, -2],
        [-10, -4, -6, 0, -2],
        [-12, -6, -8, -2, 4],
        [-14, -8, -10, -4, 2],
    ]
    assert align_text(THESIS, "a f e e", aligner="scored") == "a -c +f e -w -l e"


@pytest.mark.parametrize("aligner", ["greedy", "best-first", "scored"])
def test_thesis_aligners_match_table_7_1(aligner):
    assert align_text(THESIS, "a b b", aligner=aligner) == "+a b b"
    assert align_text(THESIS, "a c e z", aligner=aligner) == "a c e -w z"
    assert align_text(THESIS, "a e f w z", aligner=aligner) == "a -c e +f w z"
    assert align_text(THESIS, "a z", aligner=aligner) == "a -c -e -w z"
    last = "a +w +z c e w z" if aligner == "scored" else "a -c -e w z +c +e +w +z"
    assert align_text(THESIS, "a w z c e w z", aligner=aligner) == last


def test_depth_limits_greedy_skips_and_best_first_looks_ahead():
    model, trace = build_tree({"A C D E B F": 1}), "A B C D E B F"
    assert align_text(model, trace, aligner="greedy", depth=3) == "A +B C D E B F"
    assert align_text(model, trace, aligner="greedy", depth=4) == "A -C -D -E B +C +D +E +B F"
    assert align_text(model, trace, aligner="best-first", depth=4) == "A +B C D E B F"


def test_scored_aligner_with_loops_is_optimal():
    # Under the default scores, each added event loses 6 and each skipped one 2.
    rng = np.random.default_rng(8)
    costs = dict.fromkeys("abcdex", 3)
    for _ in range(40):
        model, variants = generate_model(rng), generate_variants(rng, 8, 12)
        alignments = align_variants(
            model, variants, AlignOptions(aligner="scored", added_costs=costs)
        )
        for variant in range(len(variants)):
            assert (
                alignments.cost[variant]
                == find_min_cost(model.automaton, variants[variant], costs)[0]
            )


def test_dynamic_reward_favours_deep_matches():
    model, trace = build_tree({"a b c d e f g h": 1}), "g h a b c"
    scores = {"aligner": "scored", "match": 14, "gap": -1}
    assert align_text(model, trace, **scores) == "+g +h a b c -d -e -f -g -h"
    assert (
        align_text(model, trace, **scores, dynamic_reward=True) == "-a -b -c -d -e -f g h +a +b +c"
    )


def test_small_mismatch_penalty_is_preferred_to_gaps():
    model = build_tree({"a b c": 1, "a": 1})
    assert align_text(model, "a x y", aligner="scored", mismatch=-5) == "a +x +y"
    assert align_text(model, "a x y", aligner="scored", mismatch=-1) == "a -b +x -c +y"


def test_scored_aligner_gives_up_over_cell_limit():
    model = Specification(automaton=Automaton.of([(n, "a", n + 1) for n in range(4095)], 0))
    alignments = align_variants(
        model, Variants.from_sequences(["x" * (MAX_CELLS // 4096)]), AlignOptions(aligner="scored")
    )
    assert (alignments.search[0], alignments.cost[0]) == (SearchStatus.GIVEN_UP, -1)
