"""The target machines of the PAutomaC competition, read without their probabilities."""

import re

from logdiff.automata import Automaton
from logdiff.automata.formats.source_text import ModelSource, format_excerpt

SIGNATURE = re.compile(r"\A\s*I: \(state\)")

# Initial states, final states, symbols that each state emits, and transitions.
_FIELD_COUNTS = {"I": 1, "F": 1, "S": 2, "T": 3}
_ENTRY = re.compile(r"\(([0-9,]+)\)\s+([0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?)")
_START = "start"


def read_model(source: ModelSource) -> Automaton:
    nonzero_entries: dict[str, list[tuple[str, ...]]] = {section: [] for section in _FIELD_COUNTS}
    section = "I"
    for position, line in source.list_lines():
        if line[0] in _FIELD_COUNTS and line[1:2] == ":":
            section = line[0]
        elif (
            not (entry := _ENTRY.fullmatch(line))
            or entry[1].count(",") + 1 != _FIELD_COUNTS[section]
        ):
            raise source.build_error(
                position, f"{format_excerpt(line)} is not an entry of section {section}"
            )
        elif float(entry[2]) > 0:
            nonzero_entries[section].append(tuple(entry[1].split(",")))
    initial_states, final = ([state for (state,) in nonzero_entries[section]] for section in "IF")
    if not initial_states:
        raise source.build_error(0, "no state is initial")
    emitted = set(nonzero_entries["S"])
    triples = [(s, event, t) for s, event, t in nonzero_entries["T"] if (s, event) in emitted]
    if len(initial_states) == 1:
        return Automaton.of(triples, initial_states[0], final)
    triples += [
        (_START, event, target) for state, event, target in triples if state in initial_states
    ]
    return Automaton.of(triples, _START, final + [_START] * bool(set(initial_states) & set(final)))
