import numpy as np
import pytest

import logdiff
from logdiff.automata import Automaton
from logdiff.automata.replay import walk_variants
from logdiff.learning import learn_specification
from logdiff.settings.learn import LearnOptions
from logdiff.simulate import simulate
from logdiff.traces import Variants


def collect_transitions_and_end_states(automaton, flows):
    transitions, last_states = walk_variants(automaton, flows)
    assert (last_states >= 0).all()
    return set(transitions.tolist()), set(last_states.tolist())


def test_transition_cover_of_learned_model_uses_few_reference_traces():
    reference = simulate(1500).traces.complete().variants
    specification = learn_specification(reference, LearnOptions())
    automaton = specification.automaton
    flows = Variants.from_sequences(test.inputs for test in logdiff.suite(specification))
    transitions, end_states = collect_transitions_and_end_states(
        automaton, specification.concurrency.canonicalize(flows)
    )
    assert transitions == set(range(automaton.transitions))
    assert end_states == set(np.flatnonzero(automaton.final).tolist())
    assert np.isin(flows.ids, reference.ids).all()
    assert len(flows) < len(reference) / 3


@pytest.mark.parametrize("seed", range(40))
def test_transition_cover_takes_exactly_useful_transitions(seed):
    rng = np.random.default_rng(seed)
    source, event = np.nonzero(rng.random((7, 3)) < 0.55)
    target, final = rng.integers(0, 7, len(source)), rng.random(7) < 0.3
    automaton = Automaton.build("abc", source, event, target, final)
    reachability = np.eye(7, dtype=int)
    reachability[source, target] = 1
    reachability = np.linalg.matrix_power(reachability, 7) > 0
    useful = (
        reachability[0][automaton.source] & reachability[:, final].any(axis=1)[automaton.target]
    )
    flows = [test.inputs for test in logdiff.suite(automaton)]
    transitions, end_states = (
        collect_transitions_and_end_states(automaton, Variants.from_sequences(flows))
        if flows
        else (set(), set())
    )
    assert transitions == set(np.flatnonzero(useful).tolist())
    assert end_states == set(np.flatnonzero(final & reachability[0]).tolist())
