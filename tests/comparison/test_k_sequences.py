from collections import Counter
from random import Random

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.comparison.k_sequences import END, START, KSequences
from logdiff.comparison.log_distances import LogDistances
from logdiff.errors import ConfigError
from logdiff.traces import Traces
from tests.automata.random_automata import is_accepted

logs = st.lists(st.lists(st.text("ab", max_size=4), min_size=1, max_size=4), min_size=2, max_size=3)


def index_logs(logs, length=2):
    return KSequences.from_traces(
        [(Traces.from_sequences(log), pl.lit(str(n))) for n, log in enumerate(logs)], length
    )


def extract_windows(trace, length):
    marked = (START, *trace, END)
    return {marked[n : n + length] for n in range(max(len(marked) - length, 0) + 1)}


@settings(max_examples=60)
@given(logs, st.integers(1, 4))
def test_differences_match_naive_sets(logs, length):
    window_counts = [
        Counter(run for trace in log for run in extract_windows(trace, length)) for log in logs
    ]
    expected = {
        run: ([str(n) for n, log in enumerate(window_counts) if run in log], total)
        for run, total in sum(window_counts, Counter()).items()
        if not all(run in log for log in window_counts)
    }
    rows = index_logs(logs, length).differences().to_dicts()
    assert {tuple(row["sequence"]): (row["logs"], row["traces"]) for row in rows} == expected
    for row in rows:
        example = logs[int(row["example_log"])][int(row["example_trace_id"]) - 1]
        assert tuple(row["sequence"]) in extract_windows(example, length)


def test_differences_use_few_examples():
    differences = index_logs([["ab", "xy", "abxy"], ["q"]]).differences().filter(example_log="0")
    assert differences["example_trace_id"].value_counts(sort=True).row(0) == ("3", 5)


@pytest.mark.parametrize("length", [1, 2, 3, 6])
def test_automaton_labels_transitions_with_logs(length):
    model = index_logs([["ab"], ["ab"], ["ab", "ac"]], length).automaton()
    assert is_accepted(model, ["a", "b", END])
    assert any(name.endswith(" [only in 2]") for name in model.names)


def test_k_sequences_length_out_of_range_raises():
    with pytest.raises(ConfigError, match="from 1 to 20"):
        index_logs([["a"], ["b"]], 0)


def sample_logs(sizes, weights, seed):
    rng = Random(seed)
    return [rng.choices(["sabe", "sace", "sde", "se"], weights, k=size) for size in sizes]


def test_distances_identify_outlier_and_sequence():
    typical, outlier = sample_logs([300] * 5, [6, 3, 1, 0], 1), sample_logs([300], [3, 1, 6, 0], 2)
    table = LogDistances.from_sequences(index_logs(typical + outlier))
    assert table.odd == ["5"]
    assert "d" in table.ranking["sequence"][0]
    assert np.allclose(table.matrix, table.matrix.T) and table.pairs().height == 30


@pytest.mark.parametrize("seed", range(5))
def test_distances_small_log_of_same_source_is_no_outlier(seed):
    assert (
        LogDistances.from_sequences(
            index_logs(sample_logs([1, 3, 10, 30, 1000, 1000, 1000], [6, 3, 1, 1], seed))
        ).odd
        == []
    )


def test_distances_range_from_0_to_1():
    assert LogDistances.from_sequences(index_logs([["a"] * 2, ["a"] * 9, ["b"] * 5])).matrix[
        0
    ].tolist() == [
        0,
        0,
        1,
    ]
