"""Garhewal and Damasceno's comparison of eight methods as oracles, and which claims reproduce.

As in the paper, a run ends once its hypothesis is correct, so the last suite is not counted. A run
that exhausts its budget first counts with the whole budget, and with its missing states found at
the end; so means understate the more expensive methods, and ranks hardly change. Unlike in the
paper, large suites are built and run in growing prefixes, as in `logdiff infer`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import mannwhitneyu

import logdiff
from benchmarks.measure import report_result
from logdiff.active_learning.driver import Driver
from logdiff.active_learning.inference import CurvePoint, compute_apfd, run_rounds
from logdiff.active_learning.oracles import CompleteOracle, Oracle, RandomisedOracle
from logdiff.active_learning.system_under_test import SimulatedSystem
from logdiff.active_learning.teacher import Teacher
from logdiff.arrays import Floats
from logdiff.automata import Mealy
from logdiff.testgen.input_sequences import InputWords
from logdiff.testgen.options import Method
from logdiff.testgen.prepared_machine import PreparedMachine
from logdiff.testgen.randomised import InfixDistribution

EXTRA_STATES, RANDOM_LENGTH = 2, 2
COST, APFD, LEARNED = range(3)
# Vargha and Delaney's bounds on |A - 0.5|; the paper's table III lists them doubled.
MAGNITUDES = ((0.0735, "negligible"), (0.165, "small"), (0.237, "medium"), (1.0, "large"))


@dataclass(frozen=True)
class EarlyStoppingOracle:
    """An oracle that stops at the system's state count, where a hypothesis of L# is exact."""

    oracle: Oracle
    states: int

    def generate_tests(
        self, hypothesis: PreparedMachine, max_refutation_cost: int
    ) -> Iterator[InputWords]:
        if len(hypothesis.depth) < self.states:
            yield from self.oracle.generate_tests(hypothesis, max_refutation_cost)

    def get_guaranteed_extra_states(self, hypothesis: PreparedMachine) -> None:
        return None


@dataclass(frozen=True)
class EffectSize:
    size: float  # A - 0.5: positive if the first sample is better.
    p_value: float

    @classmethod
    def from_samples(cls, first: Floats, second: Floats, measure: int) -> EffectSize:
        sign = -1 if measure == COST else 1
        test = mannwhitneyu(sign * first[..., measure].ravel(), sign * second[..., measure].ravel())
        pairs = first[..., measure].size * second[..., measure].size
        return cls(float(test.statistic / pairs - 0.5), float(test.pvalue))

    @property
    def magnitude(self) -> str:
        return next(name for bound, name in MAGNITUDES if abs(self.size) < bound)

    @property
    def significant(self) -> bool:
        return self.p_value < 0.05

    @property
    def better(self) -> bool:
        return self.significant and self.size > 0

    def __str__(self) -> str:
        return f"{self.size:+.3f} ({self.magnitude}), p = {self.p_value:.2g}"


def run_trial(model: Mealy, oracle: Oracle, budget: int) -> tuple[float, float, bool]:
    teacher = Teacher(Driver(SimulatedSystem(model)), model.inputs, budget=budget)
    result = run_rounds(teacher, EarlyStoppingOracle(oracle, model.states))
    if result.states == model.states:
        return teacher.cost, result.apfd, True
    return budget, compute_apfd([*result.curve, CurvePoint(budget, model.states)], budget), False


def run_experiment(models: dict[str, Mealy], seed_count: int, budget: int) -> None:
    """Run the experiment on `models`. Results are arrays by model, seed and measure."""

    def run_trials(oracles: Sequence[Oracle]) -> Floats:
        return np.array(
            [[run_trial(m, oracle, budget) for oracle in oracles] for m in models.values()]
        )

    infixes = InfixDistribution(min_length=EXTRA_STATES, length=RANDOM_LENGTH)
    fixed = {method: run_trials([CompleteOracle(method, EXTRA_STATES, 10**8)]) for method in Method}
    randomised = {
        method: run_trials(
            [RandomisedOracle(method, infixes, budget, seed) for seed in range(seed_count)]
        )
        for method in Method
        if method.randomisable
    }
    for mode, results in (("fixed", fixed), ("randomised", randomised)):
        report_results(mode, results)
    too_few = sum(logdiff.infer(m, extra_states=1).states < m.states for m in models.values())
    report_claim("one extra state is too few for some models", too_few > 0, f"{too_few} with I-ADS")
    check_fixed_claims(fixed)
    check_randomised_claims(fixed, randomised)


def report_results(mode: str, results: dict[Method, Floats]) -> None:
    for method, runs in results.items():
        cost, area = np.median(runs[..., COST]), np.median(runs[..., APFD])
        figure = f"median cost {cost:,.0f}, median APFD_L {area:.3f}"
        report_result(
            f"{mode} {method}", f"{figure}, {runs[..., LEARNED].mean():.0%} learned in budget"
        )
    for measure, name in ((COST, "cost"), (APFD, "APFD_L")):
        for (one, other), effect in compute_effects(results, measure).items():
            if effect.significant:
                report_result(f"  {mode}, {name}: {one} against {other}", effect)


def compute_effects(
    results: dict[Method, Floats], measure: int
) -> dict[tuple[Method, Method], EffectSize]:
    return {
        (a, b): EffectSize.from_samples(results[a], results[b], measure)
        for a, b in combinations(results, 2)
    }


def check_fixed_claims(fixed: dict[Method, Floats]) -> None:
    largest = max(compute_effects(fixed, COST).values(), key=lambda effect: abs(effect.size))
    report_claim(
        "fixed methods differ little in cost", largest.magnitude != "large", f"most: {largest}"
    )
    for measure, name in ((COST, "cost"), (APFD, "APFD_L")):
        better_methods = [
            m for m in Method if EffectSize.from_samples(fixed[m], fixed[Method.W], measure).better
        ]
        report_claim(
            f"W is significantly worse in {name}",
            bool(better_methods),
            f"than {', '.join(better_methods) or 'none'}",
        )
    effect = EffectSize.from_samples(fixed[Method.I_ADS], fixed[Method.SPY_H], COST)
    report_claim("I-ADS costs less than SPY-H", effect.better, effect)
    worse_methods = [
        m for m in Method if EffectSize.from_samples(fixed[Method.I_ADS], fixed[m], APFD).better
    ]
    report_claim(
        "I-ADS has the best APFD_L",
        len(worse_methods) == 7,
        f"beats {', '.join(worse_methods) or 'none'}",
    )
    competitors = [method for method in Method if method is not Method.W]
    winners = [
        method
        for method in (Method.SPY, Method.SPY_H)
        if any(
            EffectSize.from_samples(fixed[method], fixed[rival], APFD).better
            for rival in competitors
        )
    ]
    report_claim(
        "SPY and SPY-H beat none but W in APFD_L", not winners, f"{len(winners)} beat others"
    )


def check_randomised_claims(fixed: dict[Method, Floats], randomised: dict[Method, Floats]) -> None:
    pairwise_effects = [
        *compute_effects(randomised, COST).values(),
        *compute_effects(randomised, APFD).values(),
    ]
    notable = [e for e in pairwise_effects if e.significant and e.magnitude != "negligible"]
    report_claim(
        "randomised methods differ negligibly",
        not notable,
        f"{len(notable)} of {len(pairwise_effects)} do",
    )
    randomised_runs = np.array([runs.mean(axis=1) for runs in randomised.values()])
    fixed_runs = np.array([fixed[method][:, 0] for method in randomised])
    for measure, name in ((COST, "lowers cost"), (APFD, "raises APFD_L")):
        effect = EffectSize.from_samples(randomised_runs, fixed_runs, measure)
        report_claim(f"randomising {name}", effect.better, effect)
    ratio = np.median(fixed_runs[..., COST]) / np.median(randomised_runs[..., COST])
    report_claim("by almost an order of magnitude", ratio >= 5, f"medians differ {ratio:.1f}x")


def report_claim(text: str, is_reproduced: bool, evidence: object) -> None:
    report_result(
        f"claim: {text}", f"{'reproduces' if is_reproduced else 'DOES NOT reproduce'}; {evidence}"
    )
