from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.learn import score_hdfs_published_split, score_hdfs_resplits
from logdiff.learning import learn_baseline, learn_folds, learn_specification
from logdiff.learning.baseline import learn_with_same_settings
from logdiff.learning.cross_validation import split_variants
from logdiff.settings.learn import LearnOptions, Score
from logdiff.simulate import simulate
from logdiff.traces import Variants
from logdiff.traces.mutants import generate_mixed_mutants
from tests.learning.samples import (
    build_variants,
    compute_rejection_rate,
    is_conforming,
    learn_model,
    list_states,
)


@pytest.fixture(scope="module")
def baseline():
    return learn_baseline(simulate(6000, seed=1).traces.variants, LearnOptions())


def test_default_model_generalizes_detects_mutants_and_estimates_false_alarms(baseline):
    model, fresh = baseline.specification, simulate(6000, seed=2).traces.variants
    false_alarms = compute_rejection_rate(model, fresh)
    assert false_alarms < 0.015
    assert false_alarms / 3 < model.false_alarm_rate < false_alarms * 3
    assert compute_rejection_rate(model, generate_mixed_mutants(fresh)) > 0.95


def test_resolved_options_reproduce_model(baseline):
    model = baseline.specification
    assert model.options.score != Score.AUTO
    assert None not in model.options.model_dump().values()
    assert list_states(
        learn_specification(model.reference, model.options).automaton
    ) == list_states(model.automaton)


def test_fold_accepts_its_training_variants(baseline):
    reference, false_alarms = baseline.specification.reference, 0
    for fold in baseline.folds:
        training_rows = np.setdiff1d(np.arange(len(reference)), fold.held_out)
        assert compute_rejection_rate(fold.specification, reference.take(training_rows)) == 0
        assert fold.specification.automaton.final_counts.sum() == 4800
        false_alarms += compute_rejection_rate(
            fold.specification, reference.take(fold.held_out)
        ) * len(fold.held_out)
    assert false_alarms / 6000 == pytest.approx(baseline.specification.false_alarm_rate)


def test_learn_folds_reproduces_folds(baseline):
    for fold, rebuilt in zip(baseline.folds, learn_folds(baseline.specification), strict=True):
        assert list_states(fold.specification.automaton) == list_states(
            rebuilt.specification.automaton
        )
        assert fold.specification.concurrency == rebuilt.specification.concurrency
        assert fold.held_out.tolist() == rebuilt.held_out.tolist()
    assert learn_folds(replace(baseline.specification, reference=None)) == ()


def test_learn_folds_works_without_negative_traces():
    model = learn_model({"ab": 9, "acb": 1}, ["a", "b", "", "ac"], score="edsm")
    (fold,) = learn_folds(model)
    assert is_conforming(fold.specification, "ab")
    assert not any(is_conforming(fold.specification, trace) for trace in ("acb", "a", "b"))


@pytest.mark.parametrize("score", Score)
def test_learn_with_same_settings_supports_every_score(score):
    model = replace(
        learn_model({"sabe": 9, "sbae": 9}), options=LearnOptions(score=score, history=1)
    )
    relearned = learn_with_same_settings(model, build_variants(["sabxe", "sabye"]))
    assert is_conforming(relearned, "sbaxe")
    assert not is_conforming(relearned, "sabe")


@given(st.dictionaries(st.text("ab"), st.integers(1, 12), min_size=2), st.integers(2, 7))
def test_split_holds_out_each_singleton_once(counts, folds):
    variants = build_variants(counts)
    splits = split_variants(variants, folds)
    held_out = sorted(variant for part in splits for variant in part.held_out)
    assert held_out == np.flatnonzero(variants.counts == 1).tolist()
    assert all(abs(part.weights.sum() - variants.total * (1 - 1 / folds)) < 1 for part in splits)


@pytest.mark.parametrize(
    ("reference", "deviating"),
    [
        (["scra"], ["sca", "scr", "scrra", "", "srca"]),
        (["sxaxb"], ["sxb", "sxaxaxb"]),
        (["sxaxb"] * 10, ["sxb", "sxaxaxb"]),
        (["axb", "cxd"], ["axd", "cxb"]),
        (["spoA", "spoA", "spfD"], ["spoD", "spfA", "spA"]),
    ],
)
def test_learn_tiny_reference_does_not_overgeneralize(reference, deviating):
    model = learn_model(reference)
    assert all(is_conforming(model, trace) for trace in reference)
    assert not any(is_conforming(model, trace) for trace in deviating)


def test_learn_very_long_repeat_gives_loop():
    model = learn_model(["sha", "shrrra", "sh" + "r" * 50_000 + "a"])
    assert model.automaton.states < 10
    assert is_conforming(model, "sh" + "r" * 77 + "a")
    assert not is_conforming(model, "srrra")


def test_learn_fixed_length_loop_is_not_unrolled():
    assert learn_model({"s" + "ab" * 3000 + "e": 50}).automaton.states < 10


def test_learn_rare_trace_keeps_frequent_path_strict():
    model = learn_model({"sxae": 1000, "syxe": 1, "sbxae": 1})
    assert not is_conforming(model, "sxe")


def test_false_alarm_rate_below_two_traces_is_none():
    empty_baseline = learn_baseline(Variants.from_sequences([]), LearnOptions())
    assert (empty_baseline.folds, empty_baseline.specification.false_alarm_rate) == ((), None)
    assert not is_conforming(empty_baseline.specification, "")
    assert learn_model([""]).false_alarm_rate is None


@given(st.text("abcdef", min_size=3, max_size=6).filter(lambda word: len(set(word)) == len(word)))
def test_mixed_mutants_have_one_edit(word):
    splits = [(word[:index], word[index:]) for index in range(len(word))]
    edits = {head + tail[1:] for head, tail in splits}
    edits |= {head + event + tail for head, tail in splits for event in word}
    for head, tail in splits:
        rest = head + tail[1:]
        edits |= {rest[:index] + tail[0] + rest[index:] for index in range(len(rest))}
    mutants = {
        "".join(mutant)
        for mutant in generate_mixed_mutants(Variants.from_sequences([word])).to_lists()
    }
    assert mutants <= edits | {head for head, _ in splits}
    assert {len(mutant) for mutant in mutants} == set(range(len(word) + 2))


def test_hdfs_published_split_reaches_f1(data):
    assert score_hdfs_published_split(data).f1 >= 0.98


def test_hdfs_resplits_keep_recall(data):
    assert min(scores.recall for scores in score_hdfs_resplits(data, range(8, 13))) > 0.95
