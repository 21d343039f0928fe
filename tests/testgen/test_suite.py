from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

import logdiff
from logdiff.errors import ConfigError, LimitError, ModelError
from logdiff.testgen.options import Method
from logdiff.testgen.prepared_machine import complete_and_minimise, prepare_machine
from logdiff.testgen.state_identifiers import (
    LOW_MERGE_PENALTY,
    CharacterisationSet,
    build_hybrid_ads,
    build_incomplete_ads,
)
from tests.testgen.machines import (
    build_lock,
    build_mealy,
    compute_output_names,
    find_surviving_mutant,
    generate_mealy,
    iter_words,
)

methods = pytest.mark.parametrize("method", list(Method))
# States, inputs, extra states.
SHAPES = [(1, 2, 2), (2, 1, 2), (2, 2, 2), (3, 2, 0), (3, 2, 1), (3, 2, 2), (3, 3, 1), (4, 2, 1)]
SHAPES += [(5, 2, 0), (5, 2, 1), (4, 3, 0), (2, 2, 3)]
MACHINES = [
    (generate_mealy(seed, states, inputs, 2 + seed % 2, default_output_rate=seed % 3 / 4), extra)
    for seed in range(8)
    for states, inputs, extra in SHAPES
]
# From FSMlib and hybrid-ads, with one extra state.
PEERS = {
    "TLS/OpenSSL_1.0.1g_server_regular": (16_471, 4_565, 8_047, 4_218, 7_201, 4_847, 4_360),
    "TCP/TCP_Linux_Server": (922_228, 246_610, 293_950, 183_725, 220_355, 172_367, 316_667),
}


def is_prefix_free(suite):
    inputs = sorted(test.inputs for test in suite)
    return all(longer[: len(word)] != word for word, longer in pairwise(inputs))


@methods
def test_suite_kills_every_mutant_within_extra_states(method):
    for machine, extra in MACHINES:
        suite = logdiff.suite(machine, method, extra)
        assert find_surviving_mutant(machine, suite, machine.states + extra) is None


def test_find_surviving_mutant_detects_incomplete_suite():
    machine = generate_mealy(0, 3)
    assert find_surviving_mutant(machine, logdiff.suite(machine, "h", 0), 5)
    assert find_surviving_mutant(machine, list(logdiff.suite(machine, "h", 1))[::2], 4)


@methods
def test_suite_has_model_outputs_and_is_prefix_free(method):
    for machine in (
        generate_mealy(1, 12, 3),
        generate_mealy(2, 20, 2, default_output_rate=0.7),
        build_lock([0, 1] * 35),
    ):
        suite = logdiff.suite(machine, method, 1)
        assert all(test.outputs == compute_output_names(machine, test.inputs) for test in suite)
        assert is_prefix_free(suite)
        assert suite.symbols == sum(len(test.inputs) for test in suite)


@pytest.mark.parametrize("name", PEERS)
def test_suite_size_is_within_tenth_of_peers(data, name):
    machine = logdiff.read_model(data / "mealy" / f"{name}.dot")
    for method, size in zip(Method, PEERS[name], strict=False):
        assert logdiff.suite(machine, method).symbols <= 1.1 * size, method


@pytest.mark.parametrize("seed", range(6))
def test_separating_words_are_shortest_and_identifiers_harmonised(seed):
    model = generate_mealy(seed, 7, 2, default_output_rate=0.5)
    machine = prepare_machine(model.successor, model.output)

    def is_separating(word, a, b):
        names = [model.inputs[symbol] for symbol in word]
        return compute_output_names(model, names, a) != compute_output_names(model, names, b)

    characterisation = CharacterisationSet(machine, LOW_MERGE_PENALTY)
    families = [[characterisation.get_harmonised_identifier(state) for state in range(7)]]
    families += [
        build_hybrid_ads(machine, LOW_MERGE_PENALTY),
        build_incomplete_ads(machine, LOW_MERGE_PENALTY),
    ]
    for a, b in combinations(range(7), 2):
        lengths = (
            length
            for length in range(7)
            if any(
                compute_output_names(model, w, a) != compute_output_names(model, w, b)
                for w in iter_words(model, length)
            )
        )
        assert machine.distance[a, b] == next(lengths)
        assert any(is_separating(word, a, b) for word in characterisation.get_partial_identifier(a))
        for family in families:
            one, other = ({w[:n] for w in family[s] for n in range(len(w) + 1)} for s in (a, b))
            assert any(is_separating(word, a, b) for word in one & other)


def test_hybrid_ads_with_adaptive_sequence_has_one_word_per_state(data):
    for name, exists in (("distinguishable", True), ("non_distinguishable", False)):
        model = logdiff.read_model(data / "mealy" / "ToyModels" / f"lee_yannakakis_{name}.dot")
        model = complete_and_minimise(model, None)
        identifiers = build_hybrid_ads(
            prepare_machine(model.successor, model.output), LOW_MERGE_PENALTY
        )
        assert all(len(each) == 1 for each in identifiers) == exists


def test_suite_over_limit_raises_with_size():
    machine = generate_mealy(0, 10, 4)
    size = logdiff.suite(machine, "w", 2).symbols
    assert logdiff.suite(machine, "w", 2, max_symbols=size).symbols == size
    with pytest.raises(LimitError, match="would have about") as raised:
        logdiff.suite(machine, "w", 2, max_symbols=size - 1)
    estimate = int(str(raised.value).split("about ")[1].split()[0].replace(",", ""))
    assert 0.95 * size <= estimate <= 1.5 * size
    for method in Method:
        with pytest.raises(LimitError, match=r"about \d\.\de\+4\d inputs"):
            logdiff.suite(machine, method, 64)
    with pytest.raises(LimitError, match="random tests"):
        logdiff.suite(machine, random=10**12)


def test_suite_of_partial_machine_raises_or_completes():
    partial = replace(
        build_mealy([[1, 0], [0, -1]], [[0, 0], [1, -1]]), state_names=("idle", "busy")
    )
    with pytest.raises(ModelError, match="partial: state busy has no transition for 'i1'"):
        logdiff.suite(partial)
    completed = replace(
        build_mealy([[1, 0], [0, 1]], [[0, 0], [1, 2]]), outputs=("o0", "o1", "nothing")
    )
    assert list(logdiff.suite(partial, undefined="nothing")) == list(logdiff.suite(completed))


def test_suite_minimises_machine_from_any_initial_state():
    small = build_mealy([[1, 0], [0, 1]], [[0, 0], [1, 0]])
    large = build_mealy([[0, -1], [2, 3], [3, 2], [2, 1]], [[1, -1], [0, 0], [1, 0], [0, 0]])
    suite = logdiff.suite(replace(large, initial=1))
    assert list(suite) == list(logdiff.suite(small))
    assert "up to 3 states" in suite.description
    assert "4 states behave as 2" in suite.description


@methods
def test_random_suite_is_seeded_prefix_free_and_correct(method):
    machine = generate_mealy(3, 6, 3)
    if not method.randomisable:
        with pytest.raises(ConfigError, match="no randomised mode"):
            logdiff.suite(machine, method, random=10)
        return
    suite, repeated, other = (
        logdiff.suite(machine, method, 2, random=300, seed=s) for s in (1, 1, 2)
    )
    assert list(suite) == list(repeated) != list(other)
    assert is_prefix_free(suite)
    assert all(test.outputs == compute_output_names(machine, test.inputs) for test in suite)
    assert min(len(test.inputs) for test in suite) >= 3
    longer = logdiff.suite(machine, method, random=2000, random_length=40)
    assert 40 < np.mean([len(test.inputs) for test in longer]) < 52
