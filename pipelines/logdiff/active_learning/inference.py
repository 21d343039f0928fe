"""Rounds of learning and testing, and their cost."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from logdiff.active_learning.lsharp import LSharp
from logdiff.active_learning.oracles import Oracle
from logdiff.active_learning.teacher import BudgetExceededError, Teacher
from logdiff.automata import Mealy
from logdiff.errors import LimitError
from logdiff.progress import SILENT, Progress
from logdiff.testgen.input_sequences import compute_outputs
from logdiff.testgen.options import MAX_LEARNED_STATES
from logdiff.testgen.prepared_machine import PreparedMachine, prepare_machine


@dataclass(frozen=True)
class QueryCost:
    """The symbols and resets sent to the system. Cached answers are not counted."""

    symbols: int = 0
    resets: int = 0

    @property
    def total(self) -> int:
        return self.symbols + self.resets

    def __add__(self, other: QueryCost) -> QueryCost:
        return QueryCost(self.symbols + other.symbols, self.resets + other.resets)

    def __sub__(self, other: QueryCost) -> QueryCost:
        return QueryCost(self.symbols - other.symbols, self.resets - other.resets)


class CurvePoint(NamedTuple):
    """The state count of the hypothesis after `cost` symbols and resets."""

    cost: int
    states: int


def compute_apfd(curve: Sequence[CurvePoint], total: int) -> float:
    """Compute APFD_L (Garhewal and Damasceno, equation 1): near 1 if states were found early."""
    costs, states = np.array(curve).T
    weighted = costs @ np.diff(states, prepend=0)
    total = max(total, 1)
    return min(float(1 - weighted / (total * states[-1]) + 1 / (2 * total)), 1.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inference:
    """A learned machine, and how it came about."""

    model: Mealy
    finished: bool  # False if the budget was exhausted before the model passed its tests.
    # If the system differs from the model, it has more than this many extra states.
    extra_states: int | None
    learning: QueryCost
    testing: QueryCost
    curve: tuple[CurvePoint, ...]  # A point for each round.

    @property
    def states(self) -> int:
        return self.model.states

    @property
    def symbols(self) -> int:
        return self.learning.symbols + self.testing.symbols

    @property
    def resets(self) -> int:
        return self.learning.resets + self.testing.resets

    @property
    def rounds(self) -> int:
        return len(self.curve)

    @property
    def apfd(self) -> float:
        return compute_apfd(self.curve, self.symbols + self.resets)

    def __repr__(self) -> str:
        lines = [f"{self.states:,} states, after {self.rounds:,} rounds."]
        for phase, cost in (("Learning:", self.learning), ("Testing:", self.testing)):
            lines.append(f"{phase:<10}{cost.symbols:,} symbols and {cost.resets:,} resets")
        lines.append(f"APFD_L:   {self.apfd:.1%}")
        if self.extra_states is not None:
            bound = self.states + self.extra_states
            lines.append(f"The model is exact unless the system has more than {bound:,} states.")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        keys = ("states", "symbols", "resets", "rounds", "apfd", "finished", "extra_states")
        return {key: getattr(self, key) for key in keys} | {
            "learning": asdict(self.learning),
            "testing": asdict(self.testing),
            "curve": [point._asdict() for point in self.curve],
        }


def run_rounds(
    teacher: Teacher,
    oracle: Oracle,
    max_states: int = MAX_LEARNED_STATES,
    progress: Progress = SILENT,
) -> Inference:
    """Learn until a hypothesis passes the tests of `oracle`, or `teacher` exhausts its budget."""
    learner, tester = LSharp(teacher, max_states), _HypothesisTester(teacher, oracle)
    curve: list[CurvePoint] = []
    finished = False
    try:
        while not finished:
            hypothesis = prepare_machine(*learner.build_hypothesis())
            curve.append(CurvePoint(teacher.cost, len(hypothesis.depth)))
            with progress.step(f"Round {len(curve)}: testing {len(hypothesis.depth)} states"):
                finished = tester.test_hypothesis(hypothesis)
    except BudgetExceededError:
        if not curve:
            raise LimitError("the budget was spent before there was a first model.") from None
    model = Mealy(
        inputs=teacher.inputs,
        outputs=teacher.outputs,
        successor=hypothesis.successor,
        output=hypothesis.output,
    )
    return Inference(
        model=model,
        finished=finished,
        extra_states=oracle.get_guaranteed_extra_states(hypothesis) if finished else None,
        learning=_get_cost(teacher) - tester.cost,
        testing=tester.cost,
        curve=tuple(curve),
    )


class _HypothesisTester:
    def __init__(self, teacher: Teacher, oracle: Oracle) -> None:
        self._teacher, self._oracle = teacher, oracle
        self._max_refutation_cost = 0
        self.cost = QueryCost()

    def test_hypothesis(self, hypothesis: PreparedMachine) -> bool:
        """Return whether `hypothesis` passes. A failed test stays in the tree for the learner."""
        before, symbols = _get_cost(self._teacher), 0
        try:
            for tests in self._oracle.generate_tests(hypothesis, self._max_refutation_cost):
                symbols += len(tests.symbols)
                if not self._teacher.run_tests(tests, compute_outputs(hypothesis, tests)):
                    self._max_refutation_cost = max(self._max_refutation_cost, symbols)
                    return False
            return True
        finally:
            self.cost += _get_cost(self._teacher) - before


def _get_cost(teacher: Teacher) -> QueryCost:
    return QueryCost(teacher.driver.symbols, teacher.driver.resets)
