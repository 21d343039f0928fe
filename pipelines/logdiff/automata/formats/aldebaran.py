"""The Aldebaran format (.aut) of CADP and mCRL2."""

import re

from logdiff.automata import Automaton, Model
from logdiff.automata.formats.source_text import ModelSource, format_excerpt
from logdiff.automata.formats.termination import TERMINATE, decode_final_states, encode_final_states
from logdiff.automata.model import as_automaton

MAX_STATES = 1_000_000

_HEADER = re.compile(r"des\s*\(\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*\)")
_TRANSITION = re.compile(r'\(\s*([0-9]{1,9})\s*,\s*+("(.*)"|[^"]*[^"\s])\s*,\s*([0-9]{1,9})\s*\)')
# The format has no escapes, so unrepresentable characters are written as character references.
_UNSAFE = re.compile(rf'["\x00-\x1f\ud800-\udfff]|&(?=#[0-9]+;)|\A(?={TERMINATE}\Z).')
_REFERENCE = re.compile(r"&#([0-9]{1,5});")


def read_model(source: ModelSource) -> Automaton:
    (start, first_line), *lines = source.list_lines() or [(0, "")]
    if not (header := _HEADER.fullmatch(first_line)):
        raise source.build_error(start, "expected 'des (INITIAL, TRANSITIONS, STATES)'")
    initial, transition_count, state_count = map(int, header.groups())
    if state_count > MAX_STATES:
        raise source.build_error(
            start, f"{state_count:,} states are more than the limit of {MAX_STATES:,}"
        )
    if initial >= state_count:
        raise source.build_error(
            start, f"state {initial} is not among the {state_count} that 'des' declares"
        )
    steps = [_parse_transition(source, position, line, state_count) for position, line in lines]
    if len(steps) != transition_count:
        raise source.build_error(
            start, f"'des' declares {transition_count} transitions; {len(steps)} follow"
        )
    return decode_final_states(steps, initial, range(state_count))


def write_model(model: Model) -> str:
    automaton = as_automaton(model)
    steps, state_count = encode_final_states(automaton)
    lines = [f'({source}, "{_format_label(event)}", {target})\n' for source, event, target in steps]
    return f"des ({automaton.initial}, {len(steps)}, {state_count})\n" + "".join(lines)


def _parse_transition(
    source: ModelSource, position: int, line: str, state_count: int
) -> tuple[int, str | None, int]:
    if not (match := _TRANSITION.fullmatch(line)):
        raise source.build_error(
            position, f"expected '(FROM, \"EVENT\", TO)', but found {format_excerpt(line)}"
        )
    start, end = int(match[1]), int(match[4])
    if max(start, end) >= state_count:
        cause = f"state {max(start, end)} is not among the {state_count} that 'des' declares"
        raise source.build_error(position, cause)
    label = match[2] if match[3] is None else match[3]
    event = _REFERENCE.sub(lambda reference: chr(int(reference[1])), label)
    return start, None if label == TERMINATE else event, end


def _format_label(event: str | None) -> str:
    return TERMINATE if event is None else _UNSAFE.sub(lambda match: f"&#{ord(match[0])};", event)
