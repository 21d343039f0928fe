"""Runs a test suite against a system."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from logdiff.active_learning.driver import Driver, format_query
from logdiff.active_learning.system_under_test import SystemFailure
from logdiff.progress import SILENT, Progress
from logdiff.testgen.suite import Suite, Test


class StepFailure(NamedTuple):
    """The first wrong output of a test. Tests and steps are numbered from 1."""

    test: int
    step: int
    inputs: tuple[str, ...]  # Up to that step.
    expected: str
    actual: str

    def __str__(self) -> str:
        return (
            f"step {self.step}: {format_query(self.inputs)} ended with {self.actual!r}, "
            f"and not with {self.expected!r}"
        )


@dataclass(frozen=True, kw_only=True)
class SuiteExecution:
    tests: int
    completed: int  # Fewer than `tests` only after an `error`.
    failures: tuple[StepFailure, ...]
    error: str | None  # The timeout or crash in the test after the completed ones.
    symbols: int
    resets: int

    @property
    def passed(self) -> bool:
        return not self.failures and self.error is None

    @property
    def shortest_failure(self) -> StepFailure | None:
        """The failure with the fewest steps: the quickest way to reproduce a fault."""
        return min(self.failures, key=lambda failure: failure.step, default=None)


def execute_tests(
    tests: Suite | Sequence[Test], driver: Driver, progress: Progress = SILENT
) -> SuiteExecution:
    """Run `tests`; a test stops at its first wrong output, and the run at a timeout or crash."""
    failures, completed, error = [], 0, None
    with progress.step("Running tests", len(tests)) as advance:
        try:
            for test in tests:
                if failure := _run_test(completed + 1, test, driver):
                    failures.append(failure)
                completed += 1
                advance(1)
        except SystemFailure as cause:
            error = str(cause)
    return SuiteExecution(
        tests=len(tests),
        completed=completed,
        failures=tuple(failures),
        error=error,
        symbols=driver.symbols,
        resets=driver.resets,
    )


def _run_test(number: int, test: Test, driver: Driver) -> StepFailure | None:
    for step, (symbol, expected) in enumerate(zip(*test, strict=True), 1):
        if (actual := driver.send((symbol,), reset=step == 1)[-1]) != expected:
            return StepFailure(number, step, test.inputs[:step], expected, actual)
    return None
