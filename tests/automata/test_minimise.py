from itertools import combinations

import pytest
from hypothesis import example, given

from logdiff.automata import Automaton
from logdiff.automata import determinise as subsets
from logdiff.automata.determinise import determinise_automaton
from logdiff.automata.minimise import minimise_automaton, minimise_model
from logdiff.errors import LimitError
from logdiff.model_files import read_model
from tests.automata.random_automata import draw_automaton, enumerate_language, get_structure


@given(draw_automaton())
@example(Automaton.of([(0, "a", 1), (0, "b", 2), (2, "a", 1)], 0, [1]))
def test_determinise_and_minimise_preserve_language(automaton):
    for result in (determinise_automaton(automaton), minimise_automaton(automaton)):
        assert result.deterministic
        assert enumerate_language(result, 6) == enumerate_language(automaton, 6)


@given(draw_automaton(max_state_count=6, deterministic=True))
def test_minimise_leaves_no_equivalent_states(automaton):
    minimal = minimise_automaton(automaton)
    final = [state for state in range(minimal.states) if minimal.final[state]]
    residual_languages = [
        enumerate_language(Automaton.of(minimal.iter_triples(), s, final), 5)
        for s in range(minimal.states)
    ]
    assert all(one != other for one, other in combinations(residual_languages, 2))
    assert all(residual_languages) or (minimal.states, minimal.transitions) == (1, 0)
    assert get_structure(minimise_automaton(minimal)) == get_structure(minimal)


def test_minimise_sums_counts_of_merged_states():
    triples = [(0, "a", 1), (0, "b", 2), (1, "c", 3), (2, "c", 4), (0, "lost", 5)]
    tree = Automaton.of(triples, 0, [3, 4], counts=[2, 5, 2, 5, 1], final_counts={3: 2, 4: 5})
    minimal = minimise_automaton(tree)
    assert list(minimal.iter_triples()) == [(0, "a", 1), (0, "b", 1), (1, "c", 2)]
    assert (minimal.counts.tolist(), minimal.final_counts.tolist()) == ([2, 5, 7], [0, 0, 7])


def test_minimise_model_keeps_mealy_type(tmp_path):
    path = tmp_path / "twice.dot"
    path.write_text(
        'digraph { __start0 -> p p -> q [label="a/0"] q -> p [label="a/0"] '
        'p -> r [label="b/1"] q -> r [label="b/1"] r -> r [label="a/1"] }'
    )
    minimal = minimise_model(read_model(path))
    assert (minimal.successor.tolist(), minimal.output.tolist()) == ([[0, 1], [1, -1]],) * 2


def test_determinise_over_step_limit_raises(monkeypatch):
    monkeypatch.setattr(subsets, "MAX_STEPS", 10_000)
    nondeterministic_part = [(0, "a", 0), (0, "b", 0), (0, "a", 1)]
    counter_part = [(state, event, state + 1) for state in range(1, 40) for event in "ab"]
    with pytest.raises(LimitError, match="non-deterministic"):
        determinise_automaton(Automaton.of(nondeterministic_part + counter_part, 0, [40]))
