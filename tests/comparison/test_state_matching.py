from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.random_models import TRANSITION_MUTATIONS, generate_forest_fire_model, mutate_model
from logdiff.automata import Automaton
from logdiff.comparison import state_similarity
from logdiff.comparison.adjacency import build_adjacency_lists
from logdiff.comparison.comparison import ModelComparison
from logdiff.comparison.state_similarity import StateSimilarity
from logdiff.errors import ModelError
from tests.automata.random_automata import draw_automaton, get_structure

models = draw_automaton(names=("a", "b", "c"), max_state_count=6)


def compute_dense_scores(reference, subject, k):
    actual = StateSimilarity.from_adjacency(*build_adjacency_lists(reference, subject), k)
    dense = np.zeros((2, reference.states, subject.states))
    dense[:, actual.left, actual.right] = actual.forward, actual.backward
    return dense


def solve_dense_system(reference_items, subject_items, states, k):
    """Solve equation 6 as a dense system."""
    pairs = list(product(*map(range, states)))
    matrix, constants = np.eye(len(pairs)), np.zeros(len(pairs))
    for row, (a, b) in enumerate(pairs):
        left = [(event, target) for source, event, target in reference_items if source == a]
        right = [(event, target) for source, event, target in subject_items if source == b]
        matches = [(c, d) for one, c in left for other, d in right if one == other]
        total = len({event for event, _ in left} ^ {event for event, _ in right}) + len(matches)
        for match in matches:
            constants[row] += 1 / (2 * total)
            matrix[row, pairs.index(match)] -= k / (2 * total)
    return np.linalg.solve(matrix, constants).reshape(states)


@given(models, models, st.sampled_from([0, 0.5, 1]))
def test_state_similarity_solves_paper_equations(reference, subject, k):
    forward = [list(side.iter_triples()) for side in (reference, subject)]
    backward = [[triple[::-1] for triple in side] for side in forward]
    states = reference.states, subject.states
    expected = [solve_dense_system(*triples, states, k) for triples in (forward, backward)]
    assert compute_dense_scores(reference, subject, k) == pytest.approx(
        np.array(expected), abs=1e-6
    )


def test_state_similarity_matches_table_v():
    # The paper's text gives only the first steps of these two; the rest is inferred.
    x = Automaton.of(["A1B", "B1B", "B2A", "B3C", "C5C"], "A")
    y = Automaton.of(["E1F", "E3F", "F1F", "F2E", "F4F"], "E")
    forward, backward = compute_dense_scores(x, y, 0.6).reshape(2, 6)
    assert forward == pytest.approx([0.29, 0.19, 0.36, 0.29, 0, 0], abs=0.007)
    assert backward == pytest.approx([0.61, 0, 0, 0.38, 0, 0.13], abs=0.007)
    actual = StateSimilarity.from_adjacency(*build_adjacency_lists(x, y), 0.6)
    landmarks = actual.find_landmarks(0.5, 1.4)
    assert (actual.left[landmarks].tolist(), actual.right[landmarks].tolist()) == ([0, 1], [0, 1])
    assert not len(actual.find_landmarks(0, 1.4)) and not len(actual.find_landmarks(1, 3))


def test_patch_of_text_editor_matches_paper(editors):
    comparison = ModelComparison(*editors)
    patch, result = comparison.patch, comparison.structure
    before, after = patch.before.state_names, patch.after.state_names
    assert {before[a] + after[b] for a, b in patch.renamed.items()} == {"AE", "BF", "CH", "DI"}
    assert (patch.shared, len(patch.removed), len(patch.added)) == (5, 1, 2)
    actual = (result.precision, result.recall, result.f_measure)
    assert actual == pytest.approx((0.71, 0.83, 0.77), abs=0.005)


@settings(max_examples=300)
@given(models, models)
def test_patch_converts_either_model_to_other(reference, subject):
    patch = ModelComparison(reference, subject).patch
    assert get_structure(patch.apply(reference)) == get_structure(subject)
    assert get_structure(patch.inverse().apply(subject)) == get_structure(reference)
    assert len(set(patch.after.paired)) == len(patch.before.paired)


@given(models)
def test_structure_of_identical_models_is_equal(model):
    assert ModelComparison(model, model).structure.f_measure == 1


def test_patch_applied_to_other_model_raises(editors):
    with pytest.raises(ModelError, match="not made for this model"):
        ModelComparison(*editors).patch.apply(editors[1])


def test_match_states_includes_unreachable_components():
    triples = [(0, "a", 1), (2, "x", 3), (2, "x", 4), (3, "y", 2), (5, "z", 5), (6, "z", 6)]
    renamed = [(10 + source, event, 10 + target) for source, event, target in reversed(triples)]
    assert (
        ModelComparison(Automaton.of(triples, 0), Automaton.of(renamed, 10)).structure.f_measure
        == 1
    )


@pytest.mark.parametrize(("events", "terms"), [(100, None), (6, None), (6, 20_000)])
def test_patch_size_is_near_true_edit_count(monkeypatch, events, terms):
    if terms:
        monkeypatch.setattr(state_similarity, "MAX_TERMS", terms)
    rng, patch_size, true_size = Random(events), 0, 0
    for _ in range(5):
        model = generate_forest_fire_model(200, events, rng)
        mutant = mutate_model(model, 20, rng, TRANSITION_MUTATIONS)
        patch = ModelComparison(model, mutant.automaton).patch
        patch_size += len(patch.removed) + len(patch.added)
        true_size += mutant.changes
    assert patch_size <= 1.05 * true_size


def test_match_states_without_scores_still_matches(monkeypatch):
    monkeypatch.setattr(state_similarity, "MAX_TERMS", 2000)
    model = Automaton.of([(state, "a", state + 1) for state in range(500)], 0)
    mutant = mutate_model(model, 6, Random(0), TRANSITION_MUTATIONS)
    assert ModelComparison(model, mutant.automaton).structure.f_measure > 0.95
