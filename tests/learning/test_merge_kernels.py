import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.automata.replay import walk_variants
from logdiff.errors import LimitError
from logdiff.learning import learn_specification, state_merging
from logdiff.settings.learn import LearnOptions, Score
from tests.learning import reference_implementation
from tests.learning.samples import build_variants, is_conforming, learn_model, list_states

words = st.text("abc", max_size=7)
any_options = st.builds(
    LearnOptions,
    score=st.sampled_from(Score),
    history=st.none() | st.integers(0, 3),
    concurrency=st.sampled_from(["auto", "off", "strict", "loose"]),
    order=st.sampled_from(["largest", "shallowest", "best"]),
    extend=st.booleans(),
    final_red=st.booleans(),
    lower_bound=st.sampled_from([0, 1.5]),
    sink_count=st.sampled_from([0, 4]),
    state_count=st.none() | st.integers(0, 5),
    symbol_count=st.none() | st.integers(0, 5),
)


@settings(max_examples=120)
@given(
    st.lists(words, min_size=1, max_size=8, unique=True),
    st.sampled_from(["alergia", "support"]),
    st.integers(0, 1),
    st.booleans(),
)
def test_merge_states_matches_naive_merging(traces, score, history, extend):
    # With powers of two for counts, no two blue states are equally large.
    weighted = {tuple(trace): 2**power for power, trace in enumerate(traces)}
    options = {"score": score, "history": history, "extend": extend, "busy_share": 0}
    model = learn_model(weighted, concurrency="off", **options)
    expected = reference_implementation.merge_naively(
        weighted, [], getattr(reference_implementation, f"score_{score}"), history, extend
    )
    assert list_states(model.automaton) == expected


@given(st.lists(words, min_size=2, max_size=10, unique=True))
def test_edsm_matches_naive_merging(traces):
    negative = [tuple(trace) for trace in traces[::2] if set(trace) <= set("".join(traces[1::2]))]
    weighted = {tuple(trace): 2**power for power, trace in enumerate(traces[1::2])}
    model = learn_model(weighted, traces[::2], score="edsm")
    assert list_states(model.automaton) == reference_implementation.merge_naively(
        weighted, negative, reference_implementation.score_edsm, 0
    )


@settings(max_examples=250)
@given(
    st.dictionaries(words, st.sampled_from([1, 1, 2, 40]), min_size=1, max_size=25),
    any_options,
    st.lists(words, max_size=6),
    st.randoms(use_true_random=False),
)
def test_any_options_accept_and_count_reference_in_any_order(counts, options, others, rng):
    variants = build_variants(counts)
    negative = [*others, "z"] if others or options.score == Score.EDSM else None

    def learn_reference(reference):
        time = (reference.events % 2).astype(float)
        durations = np.column_stack([np.ones(len(time)), time, time])
        return learn_specification(
            reference, options, negative=negative and build_variants(negative), durations=durations
        )

    model = learn_reference(variants)
    automaton, canonical = model.automaton, model.concurrency.canonicalize(variants)
    transitions, end_states = walk_variants(automaton, canonical)
    per_event = np.repeat(variants.counts, np.diff(variants.offsets))
    assert automaton.deterministic
    assert np.bincount(transitions, per_event).tolist() == automaton.counts.tolist()
    assert (
        np.bincount(end_states, variants.counts, automaton.states) == automaton.final_counts
    ).all()
    if not model.concurrency.pairs:
        assert not any(is_conforming(model, trace) for trace in others if trace not in counts)

    shuffled_model = learn_reference(
        variants.take(np.array(rng.sample(range(len(counts)), len(counts))))
    )
    assert list_states(shuffled_model.automaton) == list_states(automaton)
    assert (shuffled_model.concurrency, shuffled_model.options) == (
        model.concurrency,
        model.options,
    )
    assert shuffled_model.false_alarm_rate == model.false_alarm_rate


def test_merge_states_over_budget_raises(monkeypatch):
    monkeypatch.setattr(state_merging, "_MAX_COMPARISONS", 0)
    rng = np.random.default_rng(0)
    traces = ["".join(rng.choice(list("abcdefgh"), 20)) for _ in range(200)]
    with pytest.raises(LimitError, match=r"score=ktails exceeded [0-9,]+ comparisons"):
        learn_model(traces, score="ktails", tail=10)
