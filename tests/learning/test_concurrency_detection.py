import random

import polars as pl
import pytest

from logdiff.learning import Baseline
from tests.findings.order_process import list_raised
from tests.learning.samples import is_conforming, learn_model


def learn_pairs(counts, **options):
    return {"".join(sorted(pair)) for pair in learn_model(counts, **options).concurrency.pairs}


def merge_randomly(rng, *sequences):
    """Return a random interleaving that keeps the order within each of `sequences`."""
    iterators = [iter(sequence) for sequence in sequences]
    schedule = [
        iterator for iterator, sequence in zip(iterators, sequences, strict=True) for _ in sequence
    ]
    rng.shuffle(schedule)
    return "".join(map(next, schedule))


def test_concurrency_accepts_unseen_interleavings_and_rejects_reordering():
    rng = random.Random(0)
    traces = ["s" + merge_randomly(rng, "abc", "pqr", "xy") + "ef" for _ in range(700)]
    model = learn_model(traces[:400])
    assert all(is_conforming(model, trace) for trace in traces[400:])
    assert not any(is_conforming(model, t) for t in ("sbacpqrxyef", "sabcpqrxyfe", "sabcprxyef"))


@pytest.mark.parametrize("concurrency", ["auto", "loose"])
def test_loop_is_not_concurrency(concurrency):
    counts = {"s" + "ab" * iterators + "ae": 2 ** (8 - iterators) for iterators in range(9)}
    assert learn_pairs(counts, concurrency=concurrency) == set()
    assert not is_conforming(learn_model(counts, concurrency=concurrency), "saabe")


@pytest.mark.parametrize(("normal", "buggy"), [(17_297, 3), (5000, 8), (100, 5)])
def test_few_defective_traces_are_not_concurrency(normal, buggy):
    assert learn_pairs({"sxyabe": normal // 2, "syxabe": normal // 2, "sxybae": buggy}) == {"xy"}


def test_one_long_trace_is_not_concurrency():
    assert learn_pairs({"sxabye": 100, "s" + "xbay" * 90 + "e": 1}) == set()


def test_pair_ordered_in_one_context_stays_ordered():
    counts = {"xabe": 300, "xbae": 300, "yabe": 300}
    assert not is_conforming(learn_model(counts), "ybae")
    assert learn_pairs(counts, concurrency="loose") == {"ab"}


def test_concurrency_off_gives_no_pairs():
    assert learn_pairs({"sabe": 50, "sbae": 50}) == {"ab"}
    assert learn_pairs({"sabe": 50, "sbae": 50}, concurrency="off") == set()


def build_table(counts):
    events = [list(trace) for trace, count in counts.items() for _ in range(count)]
    return pl.DataFrame({"events": events}).with_row_index("trace_id")


def test_rare_concurrent_order_becoming_frequent_is_finding():
    reference = {"sxyae": 1000, "syxae": 1000, "sxaye": 3}
    model = learn_model(reference, concurrency="loose")
    assert ("y", "a") in model.concurrency.pairs
    observed = build_table({"sxyae": 800, "syxae": 1000, "sxaye": 200})
    (finding,) = list_raised(build_table(reference), observed, baseline=Baseline(model, ()))
    assert finding["summary"].startswith("“a” now comes before “y”")


def test_new_mix_of_concurrent_orders_is_no_finding():
    assert (
        list_raised(
            build_table({"sxye": 1000, "syxe": 1000}), build_table({"sxye": 1800, "syxe": 200})
        )
        == []
    )
