from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from logdiff.automata import Automaton, Concurrency, Specification
from logdiff.comparison import wmethod
from logdiff.comparison.comparison import ModelComparison
from logdiff.comparison.languages import Languages
from logdiff.comparison.wmethod import (
    SuffixClosedWords,
    compute_characterisation_set,
    count_tests,
    run_w_method,
)
from logdiff.traces import Variants
from tests.automata.random_automata import draw_automaton, enumerate_language

pairs = st.tuples(draw_automaton(max_state_count=3), draw_automaton(max_state_count=3))


def get_confusion_counts(confusion):
    kinds = ("true_positives", "false_positives", "false_negatives", "true_negatives")
    return tuple(getattr(confusion, kind) for kind in kinds)


def enumerate_tests(languages, suffixes, extra_states):
    """Enumerate C·Σ^(≤k+1)·W, and classify each test."""

    def count_accepted_events(steps, word):
        state = 0
        for index, event in enumerate(word):
            if (state := steps.get_successors(state).get(event)) is None:
                return index
        return len(word)

    cover = {0: ()}
    for state in range(languages.left.dead):
        for event, target in languages.left.get_successors(state).items():
            cover.setdefault(target, (*cover[state], event))
    events = range(languages.events)
    middles = [word for n in range(extra_states + 2) for word in product(events, repeat=n)]
    full_tests = {c + m + w for c in cover.values() for m in middles for w in suffixes}
    truncated_tests = {
        word[: count_accepted_events(languages.left, word) + 1] for word in full_tests
    }
    accepted = {word[: count_accepted_events(languages.left, word)] for word in truncated_tests}
    maximal_tests = accepted - {word[:n] for word in accepted for n in range(len(word))}
    results = Counter(
        (
            count_accepted_events(languages.left, word) == len(word),
            count_accepted_events(languages.right, word) == len(word),
        )
        for word in (truncated_tests - accepted) | maximal_tests
    )
    return results[True, True], results[False, True], results[True, False], results[False, False]


@given(pairs, st.integers(0, 2))
def test_w_method_counts_match_enumeration(pair, extra_states):
    languages = Languages.from_automata(*pair)
    assume(languages.reference.final.any())
    heads, tails = compute_characterisation_set(languages.left)
    suffixes = [()]
    for head, tail in zip(heads[1:].tolist(), tails[1:].tolist(), strict=True):
        suffixes.append((head, *suffixes[tail]))
    expected = enumerate_tests(languages, suffixes, extra_states)
    assert get_confusion_counts(run_w_method(languages, extra_states)) == expected


@settings(max_examples=300)
@given(pairs)
def test_w_method_fails_test_iff_languages_differ(pair):
    comparison = ModelComparison(*pair)
    assert (comparison.language.f_measure == 1) == comparison.equivalent
    if comparison.subject_in_reference:
        assert comparison.language.precision == comparison.random_walks.precision == 1
    if comparison.reference_in_subject:
        assert comparison.language.recall == comparison.random_walks.recall == 1


def test_text_editor_scores_match_table_iii(editors):
    languages = Languages.from_automata(*editors)
    heads = [0] + [languages.names.index(name) for name in ("ok", "exit", "close")]
    paper_result = count_tests(
        languages, SuffixClosedWords(np.array(heads, np.int32), np.zeros(4, np.int32)), 1
    )
    # The paper's 52 tests leave out two that both accept: `exit`, and `load close exit`.
    assert get_confusion_counts(paper_result) == (3 + 2, 0, 4, 45)
    own_result = run_w_method(languages)
    assert (own_result.precision, own_result.specificity, own_result.extra_states) == (1, 1, 1)
    assert own_result.recall < 1 and own_result.bcr == (own_result.recall + 1) / 2


def build_bounded_universal_model(length):
    return Automaton.of([(n, event, n + 1) for n in range(length) for event in "abc"], 0)


def test_w_method_count_beyond_float_range_is_exact():
    universal = Automaton.of([(0, event, 0) for event in "abc"], 0)
    result = ModelComparison(universal, build_bounded_universal_model(700)).language
    assert (result.extra_states, result.false_negatives, result.recall) == (700, 3**701, 0)


def test_w_method_over_limit_reduces_extra_states_with_note(monkeypatch):
    monkeypatch.setattr(wmethod, "MAX_STEPS", 2000)
    comparison = ModelComparison(Automaton.of([(0, "a", 0)], 0), build_bounded_universal_model(50))
    assert comparison.language.extra_states < 50
    assert "50 would pass its limit" in comparison.notes[0]


def test_random_walks_are_half_valid():
    ring = [(n, event, (n + step) % 40) for n in range(40) for event, step in (("a", 1), ("b", 3))]
    model = Automaton.of([*ring, (0, "c", 0)], 0)
    walks = ModelComparison(model, model).random_walks
    assert get_confusion_counts(walks) == (80, 0, 0, 80)


def build_prefix_tree(*traces):
    """Build the prefix tree of `traces`, whose events are letters."""
    steps = Counter((t[:n], t[n], t[: n + 1]) for t in traces for n in range(len(t)))
    tree = Automaton.of(
        steps, "", traces, counts=list(steps.values()), final_counts=Counter(traces)
    )
    return Specification(automaton=tree, reference=Variants.from_sequences(map(list, traces)))


def test_traffic_scores_weight_traces_by_frequency():
    old, new = build_prefix_tree(*["ab"] * 9, "ac"), build_prefix_tree(*["ab"] * 3, "a")
    for pair in ((old, new), (old.automaton, new.automaton)):
        traffic = ModelComparison(*pair).traffic
        assert (traffic.precision, traffic.recall) == pytest.approx((0.75, 0.9))
    given = ModelComparison(
        old, new, traces=Variants.from_sequences(["ab", "ac", "ac", "ac", "zz"])
    ).traffic
    assert (given.precision, given.recall) == (1, 0.25)


def test_traffic_scores_from_counts_follow_loops():
    retries = Automaton.of([(0, "a", 0)], 0, counts=[5], final_counts={0: 5})
    assert ModelComparison(retries, build_prefix_tree("", "a")).traffic.recall == pytest.approx(
        0.75
    )


def test_traffic_scores_without_counts_are_none(editors):
    assert ModelComparison(*editors).traffic is None


@settings(max_examples=300)
@given(draw_automaton(max_state_count=4, deterministic=True), draw_automaton(max_state_count=3))
def test_equivalence_and_inclusion_match_brute_force(reference, subject):
    comparison = ModelComparison(reference, subject)
    max_length = max(
        6, *(len(t or ()) for t in (comparison.only_reference, comparison.only_subject))
    )
    reference_items, subject_items = (
        enumerate_language(reference, max_length),
        enumerate_language(subject, max_length),
    )
    assert (
        comparison.equivalent
        == (reference_items == subject_items)
        == (comparison.divergence_count == 0)
    )
    assert comparison.reference_in_subject == (reference_items <= subject_items)
    assert comparison.subject_in_reference == (subject_items <= reference_items)
    witnesses = (comparison.only_reference, comparison.only_subject, comparison.counterexample)
    for witness, difference in zip(
        witnesses,
        (
            reference_items - subject_items,
            subject_items - reference_items,
            reference_items ^ subject_items,
        ),
        strict=True,
    ):
        assert witness in difference if difference else witness is None
        assert not difference or len(witness) == min(map(len, difference))


def test_divergences_of_long_chain_are_all_found():
    def build_chain(extra):
        steps = [(n, "next", n + 1) for n in range(6000)]
        return Automaton.of(steps + [(n, extra, n) for n in range(6000)], 0)

    comparison = ModelComparison(build_chain("old"), build_chain("new"))
    assert comparison.divergence_count == 6000
    points = comparison.divergences()
    first, second = next(points), next(points)
    assert (first.prefix, first.only_reference, first.only_subject) == ((), ("old",), ("new",))
    assert second.prefix == ("next",)


def test_divergences_include_earlier_end():
    (point,) = ModelComparison(build_prefix_tree("ab"), build_prefix_tree("ab", "a")).divergences()
    assert (point.prefix, point.reference_ends, point.subject_ends) == (("a",), False, True)


def test_counterexample_with_concurrency_is_valid():
    swaps = Concurrency((("a", "b"),))
    either = replace(
        build_prefix_tree("ab"), concurrency=swaps, reference=Variants.from_sequences(["ab", "ba"])
    )
    assert ModelComparison(either, either).equivalent
    assert ModelComparison(either, build_prefix_tree("ab")).counterexample == ("b", "a")
    # `ba` is a word of one automaton alone, but both models accept it.
    undecided = ModelComparison(either, build_prefix_tree("ab", "ba"))
    assert (undecided.counterexample, undecided.verdict) == (None, "unknown")
