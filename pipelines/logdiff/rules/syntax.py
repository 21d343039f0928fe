"""The lexical elements of all rule languages: event names, durations, and errors with a column."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from logdiff.errors import ConfigError

UNBOUNDED = 2**62  # Times are whole microseconds.

_UNITS = {"d": 86_400_000_000, "h": 3_600_000_000, "min": 60_000_000, "s": 1_000_000, "ms": 1000}
_UNITS |= {"us": 1}
_UNIT_ALIASES = {"m": "min", "µs": "us", "sec": "s"}
_TIME = r"([0-9]{1,15}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})\s*(ms|us|µs|min|sec|[smhd])?(?!\w)"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|“[^”]*”|`[^`]*`"""
_MAX_DEPTH = 40
_MAX_LENGTH = 20_000


class RuleSyntaxError(ConfigError):
    """`column` counts characters from 1."""

    def __init__(self, cause: str, text: str = "", column: int = 0) -> None:
        first = max(column - 61, 0)
        context = re.sub(r"\s", " ", text[first : first + 120])
        pointer = f"\n  {context}\n  {'^':>{column - first}}" if column else ""
        super().__init__(f"column {column}: {cause}{pointer}" if column else cause)
        self.column = column


class Scanner:
    """A cursor in the text of a rule, which skips whitespace between tokens."""

    def __init__(self, text: str) -> None:
        self.text, self.position, self._depth = text, 0, 0
        if len(text) > _MAX_LENGTH:
            self.fail(f"a rule may have at most {_MAX_LENGTH:,} characters", _MAX_LENGTH)

    @property
    def next(self) -> int:
        """The position of the next token."""
        while self.text[self.position : self.position + 1].isspace():
            self.position += 1
        return self.position

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.DOTALL).match(self.text, self.next)

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.position = match.end()
        return match

    def expect(self, pattern: str, description: str) -> re.Match[str]:
        return self.take(pattern) or self.raise_expected(description)

    def raise_expected(self, description: str) -> NoReturn:
        token = self.peek(r"\w+|.")
        self.fail(f"expected {description}, found {repr(token[0]) if token else 'the end'}")

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        raise RuleSyntaxError(cause, self.text, (self.next if position is None else position) + 1)

    @contextmanager
    def enter_nesting(self) -> Iterator[None]:
        if self._depth == _MAX_DEPTH:
            self.fail(f"a rule may nest at most {_MAX_DEPTH} levels deep")
        self._depth += 1
        yield
        self._depth -= 1

    def parse_quoted(self) -> str | None:
        """Parse a quoted event name, if any. A backslash escapes only the quote or itself."""
        if match := self.take(_QUOTED):
            quote_character, name = match[0][0], match[0][1:-1]
            return (
                re.sub(rf"\\([\\{quote_character}])", r"\1", name)
                if quote_character in "\"'"
                else name
            )
        if self.peek("[\"'“`]"):
            self.fail("this quote is never closed")
        return None

    def parse_duration(self, unit: str | None = None) -> int:
        """Parse a duration such as 3s to microseconds. A bare number has `unit`, if given."""
        match = self.expect(_TIME, "a time, such as 250ms or 3s")
        if (unit := match[2] or unit) is None:
            self.fail(f"give the unit, such as {match[1]}s or {match[1]}ms", match.start())
        return min(round(float(match[1]) * _UNITS[_UNIT_ALIASES.get(unit, unit)]), UNBOUNDED)


def quote_event(name: str) -> str:
    """Quote `name` in the syntax of `Scanner.parse_quoted`."""
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


def quote_for_sentence(name: str) -> str:
    """Quote the event `name` for use in a sentence."""
    return f"“{name}”"


def parse_time(text: str) -> int:
    scanner = Scanner(text)
    duration_us = scanner.parse_duration()
    scanner.expect(r"\Z", "one time, such as 90s")
    return duration_us


def format_duration(duration_us: int, space: str = "") -> str:
    """Format `duration_us` exactly, in the largest unit that needs at most one decimal."""
    unit, size = next(
        (unit, size)
        for unit, size in _UNITS.items()
        if (duration_us >= size and duration_us * 10 % size == 0)
        or unit == ("us" if duration_us else "ms")
    )
    whole, tenths = divmod(duration_us * 10 // size, 10)
    return f"{whole}{f'.{tenths}' if tenths else ''}{space}{unit}"
