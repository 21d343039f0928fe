from itertools import combinations

import numpy as np
import pytest

from logdiff.alignment import SearchStatus, align_variants
from logdiff.alignment.exact import ExactAligner
from logdiff.alignment.graph import build_graph
from logdiff.automata import Automaton, Concurrency, Specification
from logdiff.settings.align import AlignOptions
from logdiff.traces import Variants
from tests.alignment.reference_implementation import assert_valid

NAMES = [f"event {number:03}" for number in range(300)]
STATE_COUNT = 2000


def build_random_automaton(rng, degree):
    source, event = np.nonzero(rng.random((STATE_COUNT, len(NAMES))) < degree / len(NAMES))
    target, final = rng.integers(STATE_COUNT, size=len(source)), rng.random(STATE_COUNT) < 0.01
    return Automaton.build(NAMES, source, event, target, final)


def generate_noise(rng, length):
    return Variants.from_sequences(rng.choice(NAMES, (3, length)).tolist()).with_names((*NAMES,))


@pytest.mark.parametrize("degree", [3, 40])
@pytest.mark.parametrize(("length", "budget"), [(50, 200_000), (200, 800_000), (2000, 2_000_000)])
def test_exact_aligner_on_noise_stays_within_expansion_budget(degree, length, budget):
    rng, options = np.random.default_rng(0), AlignOptions()
    automaton = build_random_automaton(rng, degree)
    aligner = ExactAligner(build_graph(automaton, automaton.names, options), options)
    paths, expansion_counts = aligner.search_paths(generate_noise(rng, length), np.arange(3))
    assert (paths.search == SearchStatus.BOUNDED).any()
    # The exact search, the beam search, and the skips from the last event to a final state.
    assert expansion_counts.max() <= 3 * budget + 2 * automaton.transitions


def test_align_noise_in_dense_model_gives_valid_alignment():
    rng = np.random.default_rng(1)
    automaton, noise = build_random_automaton(rng, 40), generate_noise(rng, 100)
    alignments = align_variants(Specification(automaton=automaton), noise)
    for index in range(len(noise)):
        assert_valid(automaton, noise[index], alignments, index)


def test_align_noise_with_concurrency_bounds_all_candidate_orders(monkeypatch):
    totals, search_paths = [], ExactAligner.search_paths

    def record_search(*arguments):
        paths, expansion_counts = search_paths(*arguments)
        totals.append(expansion_counts.sum())
        return paths, expansion_counts

    monkeypatch.setattr(ExactAligner, "search_paths", record_search)
    rng = np.random.default_rng(2)
    concurrency = Concurrency(tuple(combinations(NAMES, 2)))
    model = Specification(automaton=build_random_automaton(rng, 3), concurrency=concurrency)
    align_variants(model, generate_noise(rng, 200))
    assert len(totals) == 3
    assert sum(totals) <= 4 * totals[0]
