import json
import sys
import time
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logdiff
from logdiff.active_learning.inference import CurvePoint, compute_apfd
from logdiff.active_learning.observation_tree import ObservationTree
from logdiff.active_learning.query_cache import parse_query
from logdiff.active_learning.system_under_test import SimulatedSystem, SystemFailure
from logdiff.errors import ConfigError, InputError, LimitError
from logdiff.testgen.options import Method
from tests.testgen.machines import (
    build_lock,
    build_mealy,
    compute_output_names,
    generate_mealy,
    is_equivalent,
    list_protocol_paths,
)

MACHINE = generate_mealy(5, 9, 3, default_output_rate=0.6)
# Symbols and resets of AALpy 2.0.0's L# with Wp over the 46 models, when told each true size.
AALPY_COST = 20_400_000


class RecordingSystem(SimulatedSystem):
    """Counts its own queries, and calls `fault` at the step numbered `fault_step`."""

    def __init__(self, machine, fault_step=None, fault=None):
        super().__init__(machine)
        self.symbols, self.queries, self.fault_step, self.fault = 0, [], fault_step, fault

    def reset(self):
        self.queries.append([])
        super().reset()

    def step(self, symbol):
        self.symbols += 1
        self.queries[-1].append(symbol)
        return self.fault() if self.symbols == self.fault_step else super().step(symbol)


def test_infer_default_learns_protocol_models_at_half_aalpy_cost(data):
    models = [logdiff.read_model(path) for path in list_protocol_paths(data)]
    results = [logdiff.infer(SimulatedSystem(model)) for model in models]
    assert len(models) == 46
    assert all(is_equivalent(m, r.model) for m, r in zip(models, results, strict=True))
    assert sum(result.symbols + result.resets for result in results) < AALPY_COST / 2


def test_infer_default_learns_random_machines_locks_and_retry_limits():
    retries = build_mealy(
        [[(s + 1) % 20, 0, 0] for s in range(20)], [[s == 19, 0, 0] for s in range(20)]
    )
    machines = [
        generate_mealy(seed, 3 + 2 * seed, 2 + seed % 3, default_output_rate=0.7)
        for seed in range(6)
    ]
    for machine in [
        *machines,
        build_lock([1, 0, 0, 1, 1, 1, 0, 1]),
        retries,
        build_mealy([[0]], [[0]]),
    ]:
        learned = logdiff.infer(machine)
        assert is_equivalent(machine, learned.model)
        assert (learned.states, learned.finished) == (machine.states, True)


@pytest.mark.parametrize("method", list(Method))
def test_infer_with_each_method_meets_guarantee(method):
    machine = build_lock([0, 1, 1, 0])
    assert logdiff.infer(machine, method=method, extra_states=0).states == 1
    learned = logdiff.infer(machine, method=method, extra_states=3)
    assert (is_equivalent(machine, learned.model), learned.extra_states) == (True, 3)
    if method.randomisable:
        learned = logdiff.infer(MACHINE, method=method, random=500)
        assert (is_equivalent(MACHINE, learned.model), learned.extra_states) == (True, None)


def test_infer_cost_matches_system_without_repeated_queries():
    system = RecordingSystem(MACHINE)
    learned = logdiff.infer(system, method="hsi")
    assert (learned.symbols, learned.resets) == (system.symbols, len(system.queries))
    assert learned.learning.total > 0 < learned.testing.total
    recorded = set()
    for query in map(tuple, system.queries):
        assert query not in recorded
        recorded |= {query[:length] for length in range(len(query) + 1)}
    states = [point.states for point in learned.curve]
    assert states == sorted(set(states))
    assert (learned.rounds, states[-1]) == (len(states), 9)


def test_apfd_matches_paper_equation():
    assert compute_apfd([CurvePoint(1, 1)], 1) == 0.5
    curve = [CurvePoint(10, 1), CurvePoint(20, 3), CurvePoint(80, 4)]
    assert compute_apfd(curve, 100) == pytest.approx(1 - (10 + 2 * 20 + 80) / 400 + 1 / 200)


def test_infer_with_budget_resumes_to_same_model(tmp_path):
    uninterrupted, costs = logdiff.infer(MACHINE), []
    for _ in range(20):
        learned = logdiff.infer(MACHINE, budget=12_000, cache=tmp_path / "cache")
        costs.append(learned.symbols + learned.resets)
        if learned.finished:
            break
    assert 2 < len(costs) < 20
    assert max(costs) <= 12_000
    assert sum(costs) < 1.1 * (uninterrupted.symbols + uninterrupted.resets)
    assert np.array_equal(learned.model.successor, uninterrupted.model.successor)
    with pytest.raises(LimitError, match="before there was a first model"):
        logdiff.infer(MACHINE, budget=3)


def sleep_and_catch_exceptions():
    try:
        time.sleep(60)
    except Exception:
        time.sleep(60)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (sys.exit, "raised SystemExit"),
        (sleep_and_catch_exceptions, "gave no answer within 0.3 s"),
    ],
)
def test_infer_failure_names_query_and_rerun_resumes(tmp_path, fault, message):
    cache, system = tmp_path / "cache", RecordingSystem(MACHINE, 1000, fault)
    with pytest.raises(SystemFailure, match=message) as failure:
        logdiff.infer(system, method="h", cache=cache, timeout=0.3)
    assert f"[{', '.join(system.queries[-1])}]" in str(failure.value)
    assert f"kept in {cache}" in str(failure.value)
    with cache.open("a") as file:
        file.write('{"inputs": ["i0"], "outp')
    resumed = logdiff.infer(RecordingSystem(MACHINE), method="h", cache=cache)
    assert is_equivalent(MACHINE, resumed.model)
    assert resumed.symbols < logdiff.infer(MACHINE, method="h").symbols - 700
    for line in cache.read_text().splitlines()[1:]:
        query = json.loads(line)
        assert tuple(query["outputs"]) == compute_output_names(MACHINE, query["inputs"])


def test_infer_system_without_reset_raises_inconsistency():
    class NonResettingSystem(SimulatedSystem):
        def reset(self):
            pass

    with pytest.raises(SystemFailure, match=r"inconsistent: it ended the query \[i\d.*reset"):
        logdiff.infer(NonResettingSystem(MACHINE))


def test_infer_with_cache_of_other_system_raises(tmp_path):
    cache = tmp_path / "cache"
    logdiff.infer(RecordingSystem(MACHINE), method="h", cache=cache)
    with pytest.raises(SystemFailure, match="changed since the last run, delete"):
        logdiff.infer(RecordingSystem(generate_mealy(6, 9, 3)), method="h", cache=cache)
    with pytest.raises(InputError, match="not the query cache of this system"):
        logdiff.infer(MACHINE, cache=cache)
    cache.write_text("precious")
    with pytest.raises(InputError):
        logdiff.infer(MACHINE, cache=cache)
    assert cache.read_text() == "precious"


def test_infer_infinite_system_raises_at_state_limit():
    class Counter:
        def reset(self):
            self.count = 0

        def step(self, symbol):
            self.count += 1
            return self.count

    with pytest.raises(LimitError, match="more than 40 states"):
        logdiff.infer(Counter(), ["tick", "tock"], max_states=40)
    for inputs in (None, "tick"):
        with pytest.raises(ConfigError, match="inputs"):
            logdiff.infer(Counter(), inputs)


@pytest.mark.parametrize("seed", range(10))
def test_apartness_matches_exhaustive_search(seed):
    rng, tree, recorded = np.random.default_rng(seed), ObservationTree(2), {(): None}
    machine = generate_mealy(seed, 5, default_output_rate=0.5)
    for word in rng.integers(0, 2, (8, 5), np.int32):
        outputs = [int(name[1]) for name in compute_output_names(machine, [f"i{x}" for x in word])]
        tree.record(word, np.array(outputs, np.int32))
        recorded |= {
            tuple(word[: index + 1].tolist()): output for index, output in enumerate(outputs)
        }
    words = [tuple(tree.get_word(node).tolist()) for node in range(tree.size)]
    assert sorted(words) == sorted(recorded)
    nodes, candidate_mask = np.arange(tree.size, dtype=np.int32), np.ones((tree.size,) * 2, bool)
    tree.remove_apart_candidates(nodes, nodes, candidate_mask)
    suffixes = [word for length in range(1, 6) for word in product((0, 1), repeat=length)]
    for (a, one), (b, other) in product(enumerate(words), repeat=2):
        witnesses = [
            s for s in suffixes if {recorded.get(one + s), recorded.get(other + s)} == {0, 1}
        ]
        assert candidate_mask[a, b] == (not witnesses)
        assert tuple(tree.find_witness(a, b).tolist()) == (witnesses[0] if witnesses else ())


values = st.recursive(st.none() | st.integers() | st.text(max_size=2), st.lists, max_leaves=4)


@given(st.binary() | st.fixed_dictionaries({"inputs": values, "outputs": values}).map(json.dumps))
def test_parse_query_of_any_line_gives_query_or_none(line):
    if query := parse_query(line):
        assert len(query[0]) == len(query[1])
        assert all(isinstance(name, str) for name in query[0] + query[1])
