"""The subset of mCRL2 that describes an automaton: actions, choice and sequential composition."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from logdiff.automata import Automaton, Model
from logdiff.automata.formats.source_text import ModelSource, format_excerpt
from logdiff.automata.formats.termination import TERMINATE, decode_final_states, encode_final_states
from logdiff.automata.model import as_automaton

_NAME = r"[A-Za-z_][A-Za-z0-9_']*"
_TOKEN = re.compile(rf"%.*|({_NAME}|\S)")
# A comment such as `% a1 = "card inserted"` maps an action to a name that is no valid identifier.
_ALIAS = re.compile(rf'^%[ \t]*({_NAME}) = (".*")[ \t]*$', re.MULTILINE)
_SECTIONS = ("act", "proc", "init")
_RESERVED = re.compile(
    rf"S[0-9]+|a[0-9]+|{TERMINATE}|sort|cons|map|var|eqn|act|proc|init|glob|pbes|pres|struct|delta"
    "|tau|sum|dist|block|allow|hide|rename|comm|Bool|Pos|Nat|Int|Real|List|Set|Bag|FSet|FBag|true"
    "|false|whr|end|lambda|forall|exists|div|mod|in|if|val|mu|nu|nil|delay|yaled"
)
_TERMINATED, _DEADLOCK = "(ended)", "(delta)"


class _Mcrl2Token(NamedTuple):
    text: str
    position: int


def read_model(source: ModelSource) -> Automaton:
    events: dict[str, str | None] = {"tau": "tau"}
    bodies: dict[str, list[_Mcrl2Token]] = {}
    starts = []
    aliases = _parse_aliases(source)
    for section, tokens in _split_statements(source):
        if section == "act":
            for name, _ in _parse_names(source, tokens, ","):
                events[name] = None if name == TERMINATE else aliases.get(name, name)
        elif section == "init":
            starts.append(_parse_names(source, tokens, "")[0])
        elif len(tokens) < 3 or tokens[1].text != "=":
            raise source.build_error(
                tokens[0].position, "expected 'PROCESS = ...', without parameters"
            )
        elif bodies.setdefault(tokens[0].text, body := tokens[2:]) is not body:
            raise source.build_error(
                tokens[0].position, f"{format_excerpt(tokens[0].text)} is defined twice"
            )
    if len(starts) != 1 or starts[0].text not in bodies:
        position = starts[-1].position if starts else len(source.text.rstrip())
        raise source.build_error(
            position, "expected one 'init PROCESS;' that names a defined process"
        )
    steps = [step for name in bodies for step in _parse_process(source, name, bodies, events)]
    return decode_final_states(steps, starts[0].text, bodies)


def write_model(model: Model) -> str:
    automaton = as_automaton(model)
    actions: dict[str | None, str] = {
        name: name if re.fullmatch(_NAME, name) and not _RESERVED.fullmatch(name) else f"a{code}"
        for code, name in enumerate(automaton.names)
    }
    lines = [
        f"% {action} = {json.dumps(name)}" for name, action in actions.items() if action != name
    ]
    steps, state_count = encode_final_states(automaton)
    if state_count > automaton.states:
        actions[None] = TERMINATE
    choices = defaultdict(list)
    for source, event, target in steps:
        choices[source].append(f"{actions[event]} . S{target}")
    lines += [f"act {action};" for action in actions.values()]
    lines += [f"proc S{s} = {' + '.join(choices[s]) or 'delta'};" for s in range(state_count)]
    return "\n".join([*lines, f"init S{automaton.initial};", ""])


def _parse_aliases(source: ModelSource) -> dict[str, str]:
    aliases = {}
    for match in _ALIAS.finditer(source.text):
        try:
            aliases[match[1]] = json.loads(match[2])
        except ValueError:
            raise source.build_error(
                match.start(), "the event's name is not a JSON string"
            ) from None
    return aliases


def _split_statements(source: ModelSource) -> Iterator[tuple[str, list[_Mcrl2Token]]]:
    """Yield the section and the tokens of each statement of `source`."""
    section, tokens = "", list[_Mcrl2Token]()
    for match in _TOKEN.finditer(source.text):
        if (text := match[1]) in _SECTIONS and not tokens:
            section = text
        elif text in _SECTIONS:
            break
        elif text and not section:
            raise source.build_error(
                match.start(), f"expected 'act' or 'proc', not {format_excerpt(text)}"
            )
        elif text == ";" and tokens:
            yield section, tokens
            tokens = []
        elif text and text != ";":
            tokens.append(_Mcrl2Token(text, match.start()))
    if tokens:
        raise source.build_error(
            tokens[-1].position, f"expected ';' after {format_excerpt(tokens[-1].text)}"
        )


def _parse_names(
    source: ModelSource, tokens: Sequence[_Mcrl2Token], separators: str
) -> Sequence[_Mcrl2Token]:
    """Return the names among `tokens`, which must alternate with `separators`."""
    for index, (text, position) in enumerate(tokens):
        is_valid = text in list(separators) if index % 2 else re.fullmatch(_NAME, text)
        if not is_valid or (index % 2 and index == len(tokens) - 1):
            cause = "only actions without data, '.', '+' and 'delta' can be read"
            raise source.build_error(position, f"unexpected {format_excerpt(text)}; {cause}")
    return tokens[::2]


def _parse_process(
    source: ModelSource,
    process: str,
    bodies: dict[str, list[_Mcrl2Token]],
    events: dict[str, str | None],
) -> Iterator[tuple[str, str | None, str]]:
    names = _parse_names(source, bodies[process], ".+")
    has_successor = [token.text == "." for token in bodies[process][1::2]] + [False]
    state = process
    for index, (name, position) in enumerate(names):
        if name not in events:
            if name != "delta" and name not in bodies:
                raise source.build_error(
                    position, f"{format_excerpt(name)} is neither an action nor a process"
                )
            if has_successor[index] or (
                name != "delta" and not (index and has_successor[index - 1])
            ):
                raise source.build_error(
                    position, f"{format_excerpt(name)} must come last, after an action"
                )
            state = process
            continue
        target = names[index + 1].text if has_successor[index] else _TERMINATED
        if target in events:
            target = f"{process}.{index + 1}"
        yield state, events[name], _DEADLOCK if target == "delta" else target
        if target == _TERMINATED:
            yield _TERMINATED, None, _DEADLOCK
        state = target if has_successor[index] else process
