from itertools import permutations

import numpy as np
import pytest

from logdiff.alignment import align_variants, replay_variants
from logdiff.learning import fan_out, learn_specification, merge_kernels
from logdiff.settings.learn import LearnOptions
from logdiff.traces import Variants


def generate_fan_out(rng, call_count, trace_count):
    """Return traces in which each call starts and then ends, randomly interleaved."""
    traces = []
    for _ in range(trace_count):
        calls = rng.permutation(np.repeat(np.arange(call_count), 2)).tolist()
        events = [f"{'end' if c in calls[:i] else 'start'} {c}" for i, c in enumerate(calls)]
        traces.append(["request", *events, "response"])
    return traces


@pytest.fixture
def node_counts(monkeypatch):
    """The size of each prefix tree that is merged during the test."""
    counts, merge_states = [], merge_kernels.merge_states

    def record_merge(tree, *arguments):
        counts.append(len(tree.links))
        return merge_states(tree, *arguments)

    monkeypatch.setattr(merge_kernels, "merge_states", record_merge)
    return counts


@pytest.mark.parametrize(("call_count", "trace_count"), [(15, 100), (60, 200)])
def test_learn_wide_fan_out_gives_linear_model(call_count, trace_count, node_counts):
    rng = np.random.default_rng(0)
    traces = generate_fan_out(rng, call_count, trace_count + 50)
    model = learn_specification(Variants.from_sequences(traces[50:]), LearnOptions())
    assert model.automaton.states == 2 * call_count + 3
    assert model.false_alarm_rate == 0
    assert replay_variants(model, Variants.from_sequences(traces[:50])).all()
    # Only the first fold is learned from the traces in their logged order.
    assert sum(count > model.automaton.states for count in node_counts) == 1


def test_align_wide_fan_out_reports_only_the_edit():
    reference = generate_fan_out(np.random.default_rng(1), 60, 201)
    trace = reference.pop()
    model = learn_specification(Variants.from_sequences(reference), LearnOptions())
    without_end = [event for event in trace if event != "end 7"]
    with_error = [*trace[:70], "error", *trace[70:]]
    assert align_variants(
        model, Variants.from_sequences([without_end, with_error])
    ).cost.tolist() == [1, 1]
    end_before_start = [{"start 7": "end 7", "end 7": "start 7"}.get(e, e) for e in trace]
    assert not replay_variants(model, Variants.from_sequences([end_before_start])).any()


def test_learn_noise_does_not_select_model_that_rejects_most_traces():
    events = np.random.default_rng(2).integers(60, size=(1200, 20)).astype(str)
    model = learn_specification(
        Variants.from_sequences(events.tolist()), LearnOptions(concurrency="off")
    )
    assert model.false_alarm_rate < 0.5
    assert model.automaton.states < 200


def test_count_orders_matches_naive_count():
    traces = np.random.default_rng(3).choice(list("abcdef"), (200, 4)).tolist()
    counts, _ = fan_out.count_orders(Variants.from_sequences(traces), np.array([0, 2, 3, 5]))
    for (row, first), (column, second) in permutations(enumerate("acdf"), 2):
        assert counts[row, column] == sum(
            first in trace and second in trace and trace.index(first) < trace.index(second)
            for trace in traces
        )


def test_count_orders_stops_at_comparison_limit(monkeypatch):
    monkeypatch.setattr(fan_out, "MAX_COMPARISON_COUNT", 100)
    counts, _ = fan_out.count_orders(Variants.from_sequences(permutations("abcde")), np.arange(5))
    assert counts.sum() == 100


def test_find_fan_out_pairs_reports_single_trace_as_witness():
    variants = Variants.from_sequences(["abcdefghi", "abcdefghi", "bacdefghi"])
    pairs, witnesses = fan_out.find_fan_out_pairs(variants, np.argwhere(np.tri(9, k=-1)))
    assert pairs.tolist() == [[0, 1]]
    assert [variants[index] for index in witnesses] == [tuple("bacdefghi")]
