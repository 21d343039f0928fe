from collections import Counter

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from logdiff.traces import Traces, Variants, hash_events

logs = st.lists(st.lists(st.sampled_from(["a", "b", "NA", "007", ""]), max_size=5), max_size=12)


def get_counts_by_sequence(variants):
    return {variants[v]: int(variants.counts[v]) for v in range(len(variants))}


@given(logs)
def test_variants_count_distinct_sequences(log):
    assert get_counts_by_sequence(Variants.from_sequences(log)) == Counter(map(tuple, log))


@given(logs, st.randoms())
def test_variants_do_not_depend_on_trace_order(log, rng):
    shuffled = rng.sample(log, len(log))
    assert (
        Variants.from_sequences(log).to_lists().to_list()
        == Variants.from_sequences(shuffled).to_lists().to_list()
    )


@given(logs)
def test_traces_index_their_own_variant(log):
    traces = Traces.from_sequences(log)
    assert [list(traces.variants[v]) for v in traces.variant] == log


@given(logs)
def test_filter_recounts_variants(log):
    subset = Traces.from_sequences(log).filter(pl.col("trace_id").cast(pl.Int64) % 2 == 1)
    assert get_counts_by_sequence(subset.variants) == Counter(map(tuple, log[::2]))


@given(logs, st.integers(1, 12))
def test_sample_evenly_keeps_variant_proportions(log, size):
    variants = Variants.from_sequences(log)
    subset, fraction = (
        get_counts_by_sequence(variants.sample_evenly(size)),
        min(size / max(len(log), 1), 1),
    )
    assert sum(subset.values()) == min(size, len(log))
    assert all(
        abs(subset.get(v, 0) - count * fraction) < 1
        for v, count in get_counts_by_sequence(variants).items()
    )


def test_stored_ids_are_stable():
    assert hash_events(["start"]).tolist() == [-645961753064167776]
    assert Variants.from_sequences([["start", "approved"]]).ids.tolist() == [-6915365384212718584]
