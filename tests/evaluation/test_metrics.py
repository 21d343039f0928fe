from collections import Counter

import numpy as np
import pytest

from logdiff.alignment import align_variants
from logdiff.evaluation.metrics import MutationCounts, score_mutants
from logdiff.settings.evaluate import Mutation
from logdiff.traces import Variants
from logdiff.traces.mutants import Mutants, mutate_traces, sample_traces
from logdiff.traces.variants import find_codes
from tests.alignment.reference_implementation import build_tree


@pytest.mark.parametrize("span", [1, 3])
@pytest.mark.parametrize("mutation", Mutation)
def test_mutate_traces_applies_planted_edit_and_keeps_last_event(mutation, span):
    rng = np.random.default_rng(0)
    originals = sample_traces(Variants.from_sequences(["abcdz", "abcdefghijklmnoz"]), 200, rng)
    mutants = mutate_traces(originals, mutation, span, rng)
    names = mutants.variants.names
    for row in range(200):
        original, mutated, position = originals[row], mutants.variants[row], mutants.position[row]
        skipped = tuple(names[code] for code in mutants.skipped[row])
        added = tuple(names[code] for code in mutants.added[row])
        assert mutated != original
        assert mutated[-1] == "z"
        assert original[position : position + len(skipped)] == skipped
        assert len(skipped) == span * (mutation != Mutation.ADDED)
        assert len(added) == span * (mutation != Mutation.SKIPPED)
        if mutation == Mutation.MOVED:
            assert Counter(mutated) == Counter(original)
        else:
            assert mutated == original[:position] + added + original[position + len(skipped) :]
        assert {name in originals.names for name in added} <= {mutation != Mutation.RENAMED}


def score_single_mutant(model, original, mutant, skipped, added):
    names = tuple(sorted({*original, *mutant}))
    mutants = Mutants(
        originals=Variants.from_sequences([original]).with_names(names),
        variants=Variants.from_sequences([mutant]).with_names(names),
        position=np.zeros(1, np.int64),
        skipped=find_codes(names, skipped)[None],
        added=find_codes(names, added)[None],
    )
    return score_mutants(mutants, align_variants(model, mutants.variants)).summarize()


def test_score_mutants_counts_correct_and_wrong_edits():
    model = build_tree({"a b z": 9, "a c z": 1, "a b o z": 1})
    assert score_single_mutant(model, "abz", "az", "b", "") == MutationCounts(1, 1, 1, 1, 0, 0)
    assert score_single_mutant(model, "acz", "az", "c", "") == MutationCounts(1, 1, 0, 0, 1, 1)
    assert score_single_mutant(model, "aboz", "abz", "o", "") == MutationCounts(1, 0, 0, 0, 0, 0)
    assert score_single_mutant(model, "aboz", "abxz", "o", "x") == MutationCounts(1, 1, 0, 1, 0, 1)
    assert score_single_mutant(model, "abz", "abxxz", "", "xx") == MutationCounts(1, 1, 1, 2, 0, 0)


@pytest.mark.parametrize("moved", "ab")
def test_score_mutants_accepts_either_swapped_event(moved):
    assert score_single_mutant(
        build_tree({"a b z": 1}), "abz", "baz", moved, moved
    ) == MutationCounts(1, 1, 1, 2, 0, 0)


def test_mutation_counts_compute_rates():
    total = MutationCounts(6, 4, 3, 6, 2, 0) + MutationCounts(4, 4, 1, 0, 0, 6)
    assert (total.detection_rate, total.accuracy, total.errors) == (0.8, 0.5, 4)
    assert (total.precision, total.recall, total.f1) == (0.75, 0.5, 0.6)
    assert MutationCounts(mutants=3).accuracy is None
