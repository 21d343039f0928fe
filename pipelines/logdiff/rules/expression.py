"""Timed regular expressions, in ASCII or in the notations of Cutulenco et al. (2016)."""

# The mathematical symbols are intentional.
# ruff: noqa: RUF001

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from logdiff.rules.syntax import UNBOUNDED, Scanner, format_duration, quote_event

_VARIABLE = re.compile(r"[A-Z][0-9]*|[0-9]+")
_BOUND = r"(?:[0-9.]+\s*[a-zµ]*|[xy∞]|inf)"
_INTERVAL = rf"_?\[(?![-−^~¬])|[<⟨]\s*{_BOUND}\s*,"
_STAR = r"\^?[*∗+?]"


@dataclass(frozen=True)
class Variable:
    name: str


type Term = Variable | str


@dataclass(frozen=True)
class Atom:
    """One event: any of `terms`, or if `negated` any other."""

    terms: tuple[Term, ...]
    negated: bool = False


@dataclass(frozen=True)
class Chain:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Choice:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Repeat:
    part: Node
    mark: str  # *, + or ?


@dataclass(frozen=True)
class Interval:
    """Bounds the duration from the first to the last event of `part`; `high` may be unset."""

    part: Node
    low: int = 0
    high: int | None = None


type Node = Atom | Chain | Choice | Repeat | Interval


@dataclass(frozen=True)
class Expression:
    root: Node

    @cached_property
    def atoms(self) -> list[Atom]:
        return [node for node in _iter_nodes(self.root) if isinstance(node, Atom)]

    @cached_property
    def intervals(self) -> list[Interval]:
        """Outer ones first, then from left to right. Each has the clock of its index."""
        return [node for node in _iter_nodes(self.root) if isinstance(node, Interval)]

    @cached_property
    def variables(self) -> list[Variable]:
        variables = {t for atom in self.atoms for t in atom.terms if isinstance(t, Variable)}
        return sorted(variables, key=lambda v: (v.name.rstrip("0123456789"), len(v.name), v.name))

    @cached_property
    def constants(self) -> list[str]:
        terms = (term for atom in self.atoms for term in atom.terms)
        return list(dict.fromkeys(term for term in terms if isinstance(term, str)))

    @property
    def terms(self) -> list[Term]:
        return [*self.variables, *self.constants]

    def format_text(self, events: Sequence[str], upper_bounds: Sequence[int]) -> str:
        """Format with `events` for the terms, and `upper_bounds` for the intervals."""
        return _format_node(
            self.root, dict(zip(self.terms, events, strict=True)), iter(upper_bounds)
        )

    def describe(self, names: Sequence[str], upper_bounds: Sequence[int]) -> str:
        """Describe in English, with `names` for the terms and `upper_bounds` for the intervals."""
        return _describe_node(
            self.root, dict(zip(self.terms, names, strict=True)), iter(upper_bounds)
        )


def parse_expression(text: str, *, variables: bool = True) -> Expression:
    scanner = Scanner(text)
    root = _ExpressionParser(scanner, variables).parse_choice()
    scanner.expect(r"\Z", "an operator such as . or |")
    return Expression(root)


@dataclass(frozen=True)
class _ExpressionParser:
    scanner: Scanner
    variables: bool

    def parse_choice(self) -> Node:
        with self.scanner.enter_nesting():
            parts = [self._parse_chain()]
            while self.scanner.take("[|∨]"):
                parts.append(self._parse_chain())
        return parts[0] if len(parts) == 1 else Choice(tuple(parts))

    def _parse_chain(self) -> Node:
        parts: list[Node] = []
        while not parts or self.scanner.take("[.;·⋅]"):
            parts.append(self._parse_repeat(self._parse_primary()))
            if bounds := self._parse_bounds():
                parts = _apply_bounds(parts, *bounds)
                parts[-1] = self._parse_repeat(parts[-1])
        return _build_chain(parts)

    def _parse_repeat(self, node: Node) -> Node:
        marks = set()
        while match := self.scanner.take(_STAR):
            marks.add(match[0][-1].replace("∗", "*"))
        return Repeat(node, marks.pop() if len(marks) == 1 else "*") if marks else node

    def _parse_primary(self) -> Node:
        scanner = self.scanner
        if scanner.take(r"\("):
            node = self.parse_choice()
            scanner.expect(r"\)", "an operator or )")
            return node
        if scanner.take("[<⟨]"):
            node = self.parse_choice()
            scanner.expect("[>⟩]", "an operator or >")
            return Interval(node, *(self._parse_bounds() or ()))
        if scanner.take(r"\[\s*[-−^~¬]"):
            return self._parse_negation(r"\]")
        if scanner.take("[\\^~∼¬!ˆ]"):
            return self._parse_negation(r"\)" if scanner.take(r"\(") else None)
        if scanner.take(r"_(?!\w)"):
            return Atom((), negated=True)
        return Chain(()) if scanner.take(r"[εϵ](?!\w)") else Atom((self._parse_term(),))

    def _parse_negation(self, closing: str | None) -> Atom:
        terms = [self._parse_term()]
        while self.scanner.take("[,|∨]" if closing else ","):
            terms.append(self._parse_term())
        if closing:
            self.scanner.expect(closing, f"a comma or {closing[-1]}")
        return Atom(tuple(terms), negated=True)

    def _parse_term(self) -> Term:
        if (name := self.scanner.parse_quoted()) is not None:
            return name
        word = self.scanner.expect(r"\w+", "a variable such as P, or an event in quotes")
        if not _VARIABLE.fullmatch(word[0]):
            return word[0]
        if not self.variables:
            cause = f"{word[0]} is a variable, but a rule names events: put them in quotes"
            self.scanner.fail(cause, word.start())
        return Variable(word[0])

    def _parse_bounds(self) -> tuple[int, int | None] | None:
        """Parse the bounds of an interval, if any. The paper's [x, y] leaves the upper one open."""
        scanner = self.scanner
        if not (match := scanner.peek(_INTERVAL)):
            return None
        has_square_brackets = scanner.expect(r"_?[\[<⟨]", "[")[0].endswith("[")
        low = 0 if scanner.take(r"x\b") else scanner.parse_duration("ms")
        scanner.expect(",", "a comma")
        high: int | None = None
        if not scanner.take(r"y\b"):
            high = UNBOUNDED if scanner.take(r"inf\b|∞") else scanner.parse_duration("ms")
        scanner.expect(*((r"\]", "]") if has_square_brackets else ("[>⟩]", ">")))
        if high is not None and high < low:
            scanner.fail("this interval ends before it begins", match.start())
        return low, high


def _apply_bounds(parts: list[Node], low: int, high: int | None) -> list[Node]:
    """Apply `low` and `high` to the last of `parts` if it is a group, else to all of them.

    The paper's table puts bounds after a filler such as [-P,S]*, which is not part of the interval.
    """
    if _is_filler(parts[-1]) and len(parts) > 1:
        return [Interval(_build_chain(parts[:-1]), low, high), parts[-1]]
    if isinstance(parts[-1], Atom):
        return [Interval(_build_chain(parts), low, high)]
    return [*parts[:-1], Interval(parts[-1], low, high)]


def _is_filler(node: Node) -> bool:
    return isinstance(node, Repeat) and isinstance(node.part, Atom) and node.part.negated


def _build_chain(parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Chain(tuple(parts))


def _iter_nodes(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, Chain | Choice):
            stack += reversed(node.parts)
        elif not isinstance(node, Atom):
            stack.append(node.part)


def _format_node(node: Node, events: Mapping[Term, str], upper_bounds: Iterator[int]) -> str:
    def format_part(part: Node, *parenthesized_types: type) -> str:
        text = _format_node(part, events, upper_bounds)
        return f"({text})" if isinstance(part, parenthesized_types) else text

    match node:
        case Atom(terms, negated):
            names = ",".join(quote_event(events[term]) for term in terms)
            return (f"[^{names}]" if terms else "_") if negated else names
        case Chain(parts):
            return ".".join(format_part(part, Choice) for part in parts) or "ε"
        case Choice(parts):
            return "|".join(map(format_part, parts))
        case Repeat(part, mark):
            return format_part(part, Chain, Choice, Repeat) + mark
        case Interval(part, low):
            high = "inf" if (bound := next(upper_bounds)) == UNBOUNDED else format_duration(bound)
            return f"<{format_part(part)}>[{format_duration(low) if low else 0},{high}]"


def _describe_node(node: Node, names: Mapping[Term, str], upper_bounds: Iterator[int]) -> str:
    def describe_part(part: Node) -> str:
        words = _describe_node(part, names, upper_bounds)
        return f"({words})" if isinstance(part, Chain | Choice) else words

    match node:
        case Atom(terms, negated):
            listed = " or ".join(names[term] for term in terms)
            return (f"any event but {listed}" if terms else "any event") if negated else listed
        case Chain(parts):
            return ", then ".join(map(describe_part, parts)) or "nothing"
        case Choice(parts):
            return " or ".join(map(describe_part, parts))
        case Repeat(part, "*") if _is_filler(node):
            return describe_part(part).replace("any event", "any events", 1)
        case Repeat(part, mark):
            quantifiers = {"*": "any number of times", "+": "once or more", "?": "at most once"}
            return f"{describe_part(part)} {quantifiers[mark]}"
        case Interval(part, low):
            high = next(upper_bounds)
            limits = [f"in no less than {format_duration(low, ' ')}"] if low else []
            limits += [f"within {format_duration(high, ' ')}"] if high < UNBOUNDED else []
            return f"{describe_part(part)} {' and '.join(limits)}".rstrip()
