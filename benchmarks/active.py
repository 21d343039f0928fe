"""Active learning: the default oracle beside AALpy, and Garhewal and Damasceno's experiment."""

import argparse

from aalpy.base import SUL
from aalpy.learning_algs import run_Lsharp
from aalpy.oracles import WpMethodEqOracle

import logdiff
from benchmarks import conformance_experiment
from benchmarks.mealy import read_protocol_models
from benchmarks.measure import get_path_from_environment, measure_call, report_result
from logdiff.active_learning.system_under_test import SimulatedSystem
from logdiff.automata import Mealy

TIMED_MODEL = "TCP_Linux_Server"


class CountingAdapter(SUL):
    """The same simulator for AALpy. Inputs are integers, whose order in its sets is fixed."""

    def __init__(self, model: Mealy) -> None:
        super().__init__()
        self.system, self.cost = SimulatedSystem(model), 0

    def pre(self) -> None:
        self.cost += 1
        self.system.reset()

    def post(self) -> None:
        pass

    def step(self, letter: int) -> str:
        self.cost += 1
        return self.system.step(self.system.inputs[letter])


def measure_aalpy_cost(model: Mealy) -> int:
    """Return AALpy's cost; its Wp oracle gets the true state count, its cheapest bound."""
    system, alphabet = CountingAdapter(model), list(range(len(model.inputs)))
    oracle = WpMethodEqOracle(alphabet, system, model.states)
    run_Lsharp(alphabet, system, oracle, "mealy", print_level=0)
    return system.cost


def benchmark_default_oracle(models: dict[str, Mealy], seed_count: int) -> int:
    """Report the accuracy over `seed_count` seeds; return the cost with the default seed."""
    costs, exact = [0] * seed_count, 0
    for model in models.values():
        for seed in range(seed_count):
            learned = logdiff.infer(SimulatedSystem(model), seed=seed)
            costs[seed] += learned.symbols + learned.resets
            exact += bool(logdiff.compare(model, learned.model).equivalent)
    report_result(
        f"learned exactly, with {seed_count} seeds", f"{exact} of {seed_count * len(models)}", "all"
    )
    report_result("symbols and resets over all models", f"{costs[0]:,}")
    return costs[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="the paper has 50")
    parser.add_argument("--aalpy-all", action="store_true", help="two minutes more")
    parser.add_argument("--budget", type=int, default=100_000, help="for each run of the paper's")
    options = parser.parse_args()
    if (data := get_path_from_environment("LOGDIFF_DATA")) is None:
        return
    models = read_protocol_models(data)
    cost = benchmark_default_oracle(models, options.seeds)
    if options.aalpy_all:
        peer_cost = sum(map(measure_aalpy_cost, models.values()))
        report_result(
            "the same for AALpy", f"{peer_cost:,}; ours is {cost / peer_cost:.2f}x", "at most 0.5x"
        )
    usage = measure_call(lambda: logdiff.infer(SimulatedSystem(models[TIMED_MODEL])))
    peer_usage = measure_call(lambda: measure_aalpy_cost(models[TIMED_MODEL]), repeats=1)
    figure = f"{usage}, AALpy {peer_usage}: {peer_usage.cpu_s / usage.cpu_s:.0f}x as fast"
    report_result(TIMED_MODEL, figure, "at least 10x")
    conformance_experiment.run_experiment(models, options.seeds, options.budget)


if __name__ == "__main__":
    main()
