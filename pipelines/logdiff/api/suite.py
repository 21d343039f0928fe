"""`logdiff.suite` and `logdiff.run_suite`: tests from a model, and a system's answers to them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from logdiff.active_learning.query_cache import parse_query
from logdiff.active_learning.suite_runner import SuiteExecution, execute_tests
from logdiff.api.systems import SystemOptions, SystemSource, connect_system
from logdiff.automata import Mealy, Model
from logdiff.automata.model import as_specification
from logdiff.errors import ConfigError, InputError, ModelError
from logdiff.model_files import (
    ModelPath,
    read_mealy,
    read_model,
    read_specification,
    write_text_file,
)
from logdiff.progress import SILENT, Progress
from logdiff.report import junit
from logdiff.report.gherkin import GherkinScenario, iter_gherkin_lines
from logdiff.testgen.options import MAX_SYMBOLS, RANDOM_LENGTH, TIMEOUT_S, Method
from logdiff.testgen.randomised import InfixDistribution
from logdiff.testgen.suite import Suite, Test, build_mealy_suite, build_random_suite

TRANSITIONS = "transitions"


def suite(
    model: Model | ModelPath,
    method: str | None = None,
    extra_states: int = 1,
    *,
    random: int | None = None,
    random_length: float = RANDOM_LENGTH,
    seed: int = 0,
    max_symbols: int = MAX_SYMBOLS,
    undefined: str | None = None,
) -> Suite:
    """Generate tests for `model`, by default with `i-ads` if it is Mealy, else `transitions`.

    `random` is a number of tests to draw in the randomised mode of `method`. `undefined` is the
    output of a partial machine for the inputs that it lacks.
    """
    check_counts(random=random, max_symbols=max_symbols, seed=seed)
    if method != TRANSITIONS:
        suite_method = parse_method(method or Method.I_ADS)
    if isinstance(model, str | PathLike):
        model = _read_model_for_method(model, method)
    if method == TRANSITIONS or (method is None and not isinstance(model, Mealy)):
        from logdiff.testgen.transitions import build_transition_cover

        if random is not None:
            raise ConfigError("only the tests of a Mealy machine can be drawn at random.")
        return build_transition_cover(as_specification(model))
    if not isinstance(model, Mealy):
        raise ModelError(f"the {method} method needs a Mealy machine; try {TRANSITIONS}.")
    common_options: dict[str, Any] = {"max_symbols": max_symbols, "undefined": undefined}
    if random is None:
        return build_mealy_suite(model, suite_method, extra_states, **common_options)
    walks = InfixDistribution(min_length=extra_states, length=random_length)
    return build_random_suite(model, suite_method, walks, random, seed=seed, **common_options)


def _read_model_for_method(path: ModelPath, method: str | None) -> Model:
    if method is None:
        return read_model(path)
    return read_specification(path) if method == TRANSITIONS else read_mealy(path)


def parse_method(name: str) -> Method:
    if name.lower() not in tuple(Method):
        raise ConfigError(f"no method is called {name!r}; choose {', '.join(Method)}.")
    return Method(name.lower())


def check_counts(seed: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise ConfigError(f"{name} must be at least 1, not {count}.")
    if seed < 0:
        raise ConfigError(f"the seed must be at least 0, not {seed}.")


def iter_json_lines(tests: Suite) -> Iterator[str]:
    return (json.dumps(test._asdict()) for test in tests)


def write_suite(tests: Suite, path: ModelPath) -> None:
    """Write `tests` to `path` as JSON Lines (.jsonl, for `run_suite`) or Gherkin (.feature)."""
    scenarios = (GherkinScenario(f"Test {number}", *test) for number, test in enumerate(tests, 1))
    lines_by_suffix = {
        ".jsonl": iter_json_lines(tests),
        ".feature": iter_gherkin_lines(repr(tests), scenarios),
    }
    if (lines := lines_by_suffix.get(Path(path).suffix.lower())) is None:
        raise ConfigError(f"{path}: a suite's name must end in {' or '.join(lines_by_suffix)}.")
    write_text_file("".join(f"{line}\n" for line in lines), path)


def read_suite(path: ModelPath) -> list[Test]:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    tests = []
    for number, line in enumerate(lines, 1):
        if query := parse_query(line):
            tests.append(Test(*map(tuple, query)))
        elif line.strip():
            raise InputError(
                f"{path}, line {number}: a test is a JSON object with as many `inputs` as "
                "`outputs`, all text."
            )
    return tests


@dataclass(frozen=True, repr=False, kw_only=True)
class SuiteResult(SuiteExecution):
    """The result of a suite: `passed`, and the first wrong step of each failed test."""

    def to_junit(self, name: str = "logdiff") -> str:
        failures = {failure.test: failure for failure in self.failures}
        cases = [
            self._build_case(number, failures.get(number)) for number in range(1, self.tests + 1)
        ]
        return junit.render_junit(name, [junit.JUnitSuite(name, cases)])

    def to_dict(self) -> dict[str, Any]:
        shortest = self.shortest_failure
        keys = ("passed", "tests", "completed", "symbols", "resets", "error")
        return {key: getattr(self, key) for key in keys} | {
            "failures": len(self.failures),
            "failure": shortest and shortest._asdict(),
        }

    def __repr__(self) -> str:
        if self.passed:
            return f"PASS: {self.tests:,} tests with {self.symbols:,} inputs."
        lines = []
        if shortest := self.shortest_failure:
            lines.append(f"FAIL: {len(self.failures):,} of {self.completed:,} tests.")
            lines.append(f"The shortest failure is test {shortest.test}, at {shortest}.")
        if self.error:
            lines.append(f"ERROR in test {self.completed + 1:,} of {self.tests:,}: {self.error}")
        return "\n".join(lines)

    def _build_case(self, number: int, failure: object) -> junit.JUnitCase:
        name = f"test {number}"
        if failure:
            return junit.JUnitCase(name, "failure", str(failure))
        if number == self.completed + 1:
            return junit.JUnitCase(name, "error", self.error or "")
        return junit.JUnitCase(name, "passed" if number <= self.completed else "skipped")


def run_suite(
    tests: Suite | Sequence[Test] | ModelPath,
    system: SystemSource,
    *,
    reset: str | None = "reset",
    timeout: float = TIMEOUT_S,
    undefined: str | None = None,
    progress: Progress = SILENT,
) -> SuiteResult:
    """Run a suite, or the file of one. `system`, `reset` and `timeout` are as for `infer`."""
    if isinstance(tests, str | PathLike):
        tests = read_suite(tests)
    if isinstance(tests, Suite) and tests.expected is None:
        raise ModelError("these tests expect no outputs; only a Mealy machine's can be run.")
    inputs = sorted({symbol for test in tests for symbol in test.inputs})
    if not inputs:
        raise InputError("there are no tests to run.")
    options = SystemOptions(reset=reset, timeout=timeout, undefined=undefined)
    with connect_system(system, inputs, options) as connection:
        return SuiteResult(**vars(execute_tests(tests, connection.driver, progress)))


def write_junit(result: SuiteResult, path: ModelPath, name: str) -> None:
    """Write `result` to `path` as a JUnit suite called `name`."""
    write_text_file(result.to_junit(name), path)
