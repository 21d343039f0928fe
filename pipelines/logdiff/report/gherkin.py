"""Tests as a Gherkin feature. Names are quoted as JSON strings, so they stay one argument."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple


class GherkinScenario(NamedTuple):
    """A scenario: inputs with their `outputs`, or without `outputs` a sequence of logged events."""

    title: str
    inputs: Sequence[str]
    outputs: Sequence[str] = ()
    remarks: Sequence[str] = ()


def iter_gherkin_lines(feature: str, scenarios: Iterable[GherkinScenario]) -> Iterator[str]:
    yield f"Feature: {_collapse_whitespace(feature)}"
    for scenario in scenarios:
        yield ""
        yield from (f"  # {_collapse_whitespace(remark)}" for remark in scenario.remarks)
        yield f"  Scenario: {_collapse_whitespace(scenario.title)}"
        yield "    Given the system is reset"
        for step, (symbol, output) in enumerate(zip_longest(scenario.inputs, scenario.outputs)):
            if scenario.outputs:
                yield f"    When it is sent {_quote_argument(symbol)}"
                yield f"    Then it answers {_quote_argument(output)}"
            else:
                yield f"    {'And' if step else 'Then'} it logs {_quote_argument(symbol)}"


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _quote_argument(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())
