"""Each score and option on a case that demonstrates its purpose."""

import itertools
import random

import polars as pl
import pytest

from benchmarks.pautomac import compute_excess_perplexity
from logdiff.errors import ConfigError
from logdiff.learning import compute_duration_sums, count_outcomes, learn_specification
from logdiff.settings.learn import LearnOptions
from logdiff.traces import Traces
from tests.learning.samples import is_conforming, learn_model


@pytest.mark.parametrize("order", ["largest", "shallowest", "best"])
@pytest.mark.parametrize("score", ["support", "alergia", "likelihood", "aic", "kl", "overlap"])
def test_score_recovers_three_state_source(score, order):
    rng, traces = random.Random(0), []
    for _ in range(3000):
        trace = "s"
        while rng.random() < 0.6:
            trace += "a" + rng.choice("bc")
        traces.append(trace + "e")
    strict = {"significance": 0.001} if score in ("alergia", "likelihood", "kl") else {}
    model = learn_model(traces, score=score, order=order, concurrency="off", **strict)
    assert model.automaton.states == 4  # And the one after the end.
    assert is_conforming(model, "s" + "abac" * 20 + "e")
    assert not any(is_conforming(model, trace) for trace in ("sae", "sbe", "sab", "e"))


def test_edsm_learns_language_from_labelled_words():
    words = ["".join(w) for n in range(7) for w in itertools.product("ab", repeat=n)]
    even = [word for word in words if word.count("a") % 2 == word.count("b") % 2 == 0]
    model = learn_model(even, sorted(set(words) - set(even)), score="edsm", order="best")
    assert model.automaton.states == 4
    assert is_conforming(model, "ab" * 10)
    assert not is_conforming(model, "ab" * 11)


@pytest.mark.parametrize(("tail", "crosses"), [(1, True), (2, True), (3, False)])
def test_ktails_compares_k_events_ahead(tail, crosses):
    assert (
        is_conforming(learn_model(["axyb", "cxyd"], score="ktails", tail=tail), "axyd") == crosses
    )


@pytest.mark.parametrize(("history", "crosses"), [(1, True), (2, True), (3, False)])
def test_history_compares_preceding_events(history, crosses):
    assert (
        is_conforming(learn_model(["axyb", "cxyd"], score="support", history=history), "axyd")
        == crosses
    )


def build_timed_traces(slow_ms):
    rng = random.Random(0)
    rows = [
        (str(n), [first, "x", last], [0.0, 50.0, rng.lognormvariate(0, 0.2) * ms])
        for n, (first, last, ms) in enumerate([("a", "b", 100), ("c", "d", slow_ms)] * 50)
    ]
    return Traces.from_lists(pl.DataFrame(rows, ["trace_id", "events", "gaps_ms"], orient="row"))


@pytest.mark.parametrize(("slow_ms", "crosses"), [(100, True), (200, False)])
def test_mse_separates_states_with_different_durations(slow_ms, crosses):
    traces = build_timed_traces(slow_ms)
    options = LearnOptions(score="mse", history=1)
    model = learn_specification(traces.variants, options, durations=compute_duration_sums(traces))
    assert is_conforming(model, "axd") == crosses


@pytest.mark.parametrize(("outcome", "crosses"), [("approved", True), ("declined", False)])
def test_overlap4logs_separates_states_with_different_outcomes(outcome, crosses):
    table = {"trace_id": ["1", "2"], "events": [list("axb"), list("cxd")]}
    traces = Traces.from_lists(pl.DataFrame({**table, "outcome": ["approved", outcome]}))
    options = LearnOptions(score="overlap4logs", history=1)
    assert (
        is_conforming(
            learn_specification(traces.variants, options, outcomes=count_outcomes(traces)), "axd"
        )
        == crosses
    )


def test_overlap4logs_without_outcomes_uses_last_events():
    model = learn_model(["axbY", "cxdY", "exfN"], score="overlap4logs", history=1)
    assert is_conforming(model, "axdY")
    assert not is_conforming(model, "axfN")


@pytest.mark.parametrize("setting", [{"final_red": True}, {"lower_bound": 0.5}, {"sink_count": 3}])
def test_restrictive_option_prevents_merge(setting):
    counts = {"axb": 3, "cxd": 2}
    assert is_conforming(learn_model(counts, score="alergia", history=1), "axd")
    assert not is_conforming(learn_model(counts, score="alergia", history=1, **setting), "axd")


def test_merge_sinks_accepts_sink_events_in_any_order():
    counts = {"ab": 50, "axyz": 1, "apq": 1}
    assert not is_conforming(learn_model(counts, sink_count=5), "axq")
    joined = learn_model(counts, sink_count=5, merge_sinks=True)
    assert joined.automaton.states == 4
    assert all(is_conforming(joined, trace) for trace in (*counts, "axq"))


@pytest.mark.parametrize("setting", [{"state_count": 101}, {"symbol_count": 101}])
def test_counts_below_minimum_are_not_tested(setting):
    counts = {"axb": 100, "cxd": 100}
    assert not is_conforming(learn_model(counts, score="alergia", history=1), "axd")
    assert is_conforming(learn_model(counts, score="alergia", history=1, **setting), "axd")


@pytest.mark.parametrize(("score", "need"), [("edsm", "negative traces"), ("mse", "the time")])
def test_score_without_required_data_raises(score, need):
    with pytest.raises(ConfigError, match=need):
        learn_model(["ab"], score=score)


@pytest.mark.parametrize("score", ["alergia", "likelihood", "aic", "kl"])
def test_pautomac_perplexity_is_near_solution(data, score):
    assert compute_excess_perplexity(data, 24, LearnOptions(score=score, concurrency="off")) < 0.03
