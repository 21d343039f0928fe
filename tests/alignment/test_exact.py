import numpy as np
import polars as pl
import pytest

from logdiff.alignment import Move, SearchStatus, align_variants, replay_variants
from logdiff.automata import Automaton, Specification
from logdiff.model_files import read_specification
from logdiff.settings.align import AlignOptions
from logdiff.traces import Variants
from tests.alignment.reference_implementation import (
    THESIS,
    align_text,
    assert_valid,
    build_tree,
    compute_added_penalty,
    find_min_cost,
    format_moves,
    generate_model,
    generate_variants,
)


def list_events_with_sign(alignments, variant, sign):
    return [move[1:] for move in format_moves(alignments, variant).split() if move[0] == sign]


@pytest.mark.parametrize("weighted", [False, True])
def test_cost_and_likelihood_match_dijkstra(weighted):
    rng = np.random.default_rng(1)
    for _ in range(120):
        model = generate_model(rng, states=rng.integers(1, 14))
        variants = generate_variants(rng, 12, 16)
        added, skipped = (
            {name: int(rng.integers(1, 7)) for name in "abcdex" * weighted} for _ in range(2)
        )
        alignments = align_variants(
            model, variants, AlignOptions(added_costs=added, skipped_costs=skipped)
        )
        assert (alignments.search == SearchStatus.FINISHED).all()
        assert (alignments.conforms == replay_variants(model, variants)).all()
        for variant in range(len(variants)):
            cost, penalty = find_min_cost(model.automaton, variants[variant], added, skipped)
            assert_valid(model.automaton, variants[variant], alignments, variant)
            assert alignments.cost[variant] == cost
            added_events, skipped_events = (
                list_events_with_sign(alignments, variant, sign) for sign in "+-"
            )
            if not set(added_events) & set(skipped_events):  # A move goes before the counts.
                additions = len(added_events) * compute_added_penalty(model.automaton)
                assert additions - alignments.log_likelihood[variant] == pytest.approx(
                    penalty, abs=0.01
                )


def test_beam_search_gives_valid_near_optimal_alignment():
    rng = np.random.default_rng(2)
    bounded, excess, total = 0, 0, 0
    for _ in range(40):
        model = generate_model(rng, states=40)
        variants = generate_variants(rng, 10, 80)
        exact, alignments = (
            align_variants(model, variants),
            align_variants(model, variants, AlignOptions(max_tries=100)),
        )
        for variant in range(len(variants)):
            assert_valid(model.automaton, variants[variant], alignments, variant)
        assert (alignments.cost >= exact.cost).all()
        assert (alignments.search[alignments.cost > exact.cost] == SearchStatus.BOUNDED).all()
        bounded += (alignments.search == SearchStatus.BOUNDED).sum()
        excess, total = excess + (alignments.cost - exact.cost).sum(), total + exact.cost.sum()
    assert bounded > 200
    assert excess < 0.15 * total


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        ("a b b", "+a b b"),
        ("a c e z", "a c e -w z"),
        ("a e f w z", "a -c e +f w z"),
        ("a z", "a -c -e -w z"),
        ("a w z c e w z", "a +w +z c e w z"),
    ],
)
def test_exact_aligner_matches_thesis_table_7_1(trace, expected):
    assert align_text(THESIS, trace) == expected


@pytest.mark.parametrize(("pin", "sign", "skipped"), [(90, 10, "pin"), (10, 90, "sign")])
def test_equal_cost_skips_select_more_probable(pin, sign, skipped):
    model = build_tree({"card pin paid": pin, "card sign paid": sign})
    assert align_text(model, "card paid") == f"card -{skipped} paid"


def test_log_likelihood_is_that_of_model_path():
    model = build_tree({"a b": 3, "a": 1})
    alignments = [
        align_variants(model, Variants.from_sequences([trace])).log_likelihood[0]
        for trace in ("ab", "a", "axb")
    ]
    assert np.exp(alignments) == pytest.approx([0.75, 0.25, 0.75])
    assert np.isnan(
        align_variants(THESIS, Variants.from_sequences(["bb", "b"])).log_likelihood
    ).all()


def test_ties_put_edits_late_and_skips_first():
    model = build_tree({"a b c": 1})
    assert align_text(model, "a b b c") == "a b +b c"
    assert align_text(model, "a x c") == "a -b +x c"
    assert align_text(model, "x a x c y") == "+x a -b +x c +y"
    assert align_text(model, "") == "-a -b -c"


def test_event_costs_change_alignment():
    model = build_tree({"a b c d": 5, "a d": 1})
    assert align_text(model, "a b d") == "a b -c d"
    assert align_text(model, "a b d", skipped_costs={"c": 2}) == "a +b d"


def test_moved_event_is_preferred_to_two_probable_edits():
    model = build_tree({"start keyed a b end": 99, "start register a b end": 1})
    assert align_text(model, "start a b register end") == "start -register a b +register end"
    assert align_text(model, "register start a b end") == "+register start -register a b end"


def test_two_edits_become_move_whenever_possible():
    rng, explained = np.random.default_rng(3), 0
    for _ in range(150):
        model = generate_model(rng, states=10)
        variants = generate_variants(rng, 40, 8, "abcde")
        alignments = align_variants(model, variants)
        for variant in np.flatnonzero(alignments.cost == 2):
            trace = variants[variant]
            rests = [
                (event, trace[:index] + trace[index + 1 :]) for index, event in enumerate(trace)
            ]
            moved = [(*r[:to], e, *r[to:]) for e, r in rests for to in range(len(trace))]
            if moved and replay_variants(model, Variants.from_sequences(moved)).any():
                explained += 1
                assert list_events_with_sign(alignments, variant, "+") == list_events_with_sign(
                    alignments, variant, "-"
                )
    assert explained > 50


def test_very_long_trace_has_only_retries_added(cases):
    case_directory = cases / "runaway-trace"
    events = (
        pl.read_csv(case_directory / "events.csv")
        .group_by("trace_id")
        .agg("event")
        .sort("trace_id")
    )
    variants, variant = Variants.group_lists(events["event"])
    alignments = align_variants(read_specification(case_directory / "model.dot"), variants)
    assert [list_events_with_sign(alignments, row, "+") for row in variant] == [
        [],
        ["retry"] * 3,
        ["retry"] * 1200,
    ]
    assert Move.SKIPPED not in alignments.kind
    assert (alignments.search == SearchStatus.FINISHED).all()


def test_skip_beyond_distance_cap_is_exact():
    names = [f"e{number}" for number in range(600)]
    alignments = align_variants(
        build_tree({" ".join(names): 1}), Variants.from_sequences([[names[0], names[-1]]])
    )
    assert (alignments.cost[0], alignments.search[0]) == (598, SearchStatus.FINISHED)


def test_events_with_common_goal_align_exactly():
    rng = np.random.default_rng(4)
    names = [f"e{number:04}" for number in range(3000)]
    line = np.arange(6000)
    event, final = rng.integers(3000, size=6000), np.arange(6001) == 6000
    model = Specification(automaton=Automaton.build(names, line, event, line + 1, final))
    trace = [names[code] for code in np.delete(event, [10, 2000, 5000])]
    alignments = align_variants(
        model, Variants.from_sequences([[*trace[:3000], "new", *trace[3000:]]])
    )
    assert (alignments.cost[0], alignments.search[0]) == (4, SearchStatus.FINISHED)
