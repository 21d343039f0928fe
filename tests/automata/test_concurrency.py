import itertools

from hypothesis import given
from hypothesis import strategies as st

from logdiff.automata import Concurrency
from logdiff.traces import Variants

RANKING = "cadb"


def find_min_by_swapping(word, pairs):
    reached, queue = {word}, [word]
    for candidate in queue:
        for index in range(len(candidate) - 1):
            a, b = candidate[index : index + 2]
            swapped = candidate[:index] + b + a + candidate[index + 2 :]
            if {(a, b), (b, a)} & pairs and swapped not in reached:
                reached.add(swapped)
                queue.append(swapped)
    return min(reached, key=lambda candidate: [RANKING.find(event) for event in candidate])


@given(
    st.lists(st.text(RANKING + "z", max_size=8), max_size=4),
    st.sets(st.sampled_from(list(itertools.combinations(RANKING, 2)))),
)
def test_canonical_order_is_minimum_reachable_by_swaps(words, pairs):
    variants = Variants.from_sequences(words)
    canonical = Concurrency(tuple(sorted(pairs))).canonicalize(variants)
    for row in range(len(variants)):
        assert "".join(canonical[row]) == find_min_by_swapping("".join(variants[row]), pairs)


def test_canonical_order_of_long_trace_is_permutation():
    variants = Variants.from_sequences(["ba" * 20_000])
    order = Concurrency((("a", "b"),)).compute_canonical_order(variants)
    assert sorted(order.tolist()) == list(range(40_000))
