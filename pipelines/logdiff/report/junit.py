"""JUnit XML, as CI systems read it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

Outcome = Literal["passed", "failure", "error", "skipped"]

# XML 1.0 cannot hold these, not even escaped.
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class JUnitCase:
    name: str
    outcome: Outcome = "passed"
    message: str = ""
    details: str = ""


@dataclass(frozen=True)
class JUnitSuite:
    name: str
    cases: Sequence[JUnitCase]


def render_junit(name: str, suites: Iterable[JUnitSuite]) -> str:
    suites = list(suites)
    root = Element(
        "testsuites", _count_outcomes(name, [case for suite in suites for case in suite.cases])
    )
    for suite in suites:
        parent = SubElement(root, "testsuite", _count_outcomes(suite.name, suite.cases))
        for case in suite.cases:
            element = SubElement(parent, "testcase", classname=suite.name, name=case.name)
            if case.outcome != "passed":
                SubElement(element, case.outcome, message=case.message).text = case.details
            elif case.details:
                SubElement(element, "system-out").text = case.details
    indent(root)
    document = _INVALID_XML_CHARACTERS.sub(
        lambda match: ascii(match[0])[1:-1], tostring(root, "unicode")
    )
    return f'<?xml version="1.0" encoding="utf-8"?>\n{document}\n'


def _count_outcomes(name: str, cases: Sequence[JUnitCase]) -> dict[str, str]:
    outcomes = [case.outcome for case in cases]
    return {
        "name": name,
        "tests": str(len(cases)),
        "failures": str(outcomes.count("failure")),
        "errors": str(outcomes.count("error")),
        "skipped": str(outcomes.count("skipped")),
    }
