"""Formulas of linear temporal logic on finite traces, with past operators."""

# The mathematical symbols are intentional.
# ruff: noqa: RUF001

from dataclasses import dataclass
from functools import cached_property

from logdiff.rules.syntax import Scanner, quote_event, quote_for_sentence

_UNARY = {
    "!": r"[!¬~]|not\b",
    "G": r"□|\[\]|always\b",
    "F": r"[◇◊♢]|<>|eventually\b",
    "X": r"[○◯]|next\b",
}
# In order of increasing precedence.
_BINARY = (
    {"<->": r"<->|<=>|[↔⇔]|iff\b"},
    {"->": r"->|=>|[→⇒]|implies\b"},
    {"|": r"\|\|?|∨|or\b"},
    {"&": r"&&?|[∧^]|and\b"},
    {"U": r"U\b|until\b", "W": r"W\b", "R": r"R\b|release\b", "S": r"S\b|since\b"},
)
_DESCRIPTIONS = {
    "true": "anything happens",
    "false": "the impossible happens",
    "!": "it is not so that {}",
    "G": "from there on always {}",
    "F": "there or later {}",
    "X": "next {}",
    "N": "the trace ends or next {}",
    "Y": "just before {}",
    "O": "there or earlier {}",
    "H": "up to there always {}",
    "U": "{} until {}",
    "W": "{} until, if ever, {}",
    "R": "{1} up to and including where, if ever, {0}",
    "S": "{} ever since {}",
    "->": "if {} then {}",
    "<->": "{} just if {}",
}


@dataclass(frozen=True)
class Formula:
    """An `operator` with its `parts`, or the operator "event" with a `name`."""

    operator: str
    parts: tuple[Formula, ...] = ()
    name: str = ""

    @cached_property
    def events(self) -> tuple[str, ...]:
        if self.operator == "event":
            return (self.name,)
        return tuple(dict.fromkeys(name for part in self.parts for name in part.events))

    @cached_property
    def height(self) -> int:
        return max((part.height + 1 for part in self.parts), default=0)

    @property
    def text(self) -> str:
        """The formula in the syntax of `parse_formula`."""
        if not self.parts:
            return quote_event(self.name) if self.operator == "event" else self.operator
        parts = [f"({part.text})" if len(part.parts) > 1 else part.text for part in self.parts]
        if len(parts) > 1:
            return f" {self.operator} ".join(parts)
        omits_space = self.operator == "!" or parts[0][0] in "(GFXNYOH"
        return f"{self.operator}{'' if omits_space else ' '}{parts[0]}"

    @property
    def sentence(self) -> str:
        match self:
            case Formula("G", (Formula("->", (premise, conclusion)),)):
                return f"Whenever {_describe_formula(premise)}, {_describe_formula(conclusion)}."
            case Formula("G", (Formula("!", (Formula("event", name=name),)),)):
                return f"{quote_for_sentence(name)} never comes."
            case Formula("G", (part,)):
                return f"At every event, {_describe_formula(part)}."
            case Formula("F", (part,)):
                return f"Somewhere in every trace, {_describe_formula(part)}."
        return f"At the start of every trace, {_describe_formula(self)}."


def build_event(name: str) -> Formula:
    return Formula("event", name=name)


def apply_unary(operators: str, part: Formula) -> Formula:
    """Apply the unary `operators`, such as XF, to `part`; the first is the outermost."""
    for operator in reversed(operators):
        part = Formula(operator, (part,))
    return part


def join_formulas(operator: str, *parts: Formula) -> Formula:
    return parts[0] if len(parts) == 1 else Formula(operator, parts)


def parse_formula(text: str) -> Formula:
    scanner = Scanner(text)
    formula = _parse_binary(scanner, 0)
    scanner.expect(r"\Z", "an operator such as & or ->")
    return formula


def _parse_binary(scanner: Scanner, level: int) -> Formula:
    if level == len(_BINARY):
        return _parse_unary(scanner)
    parts = [_parse_binary(scanner, level + 1)]
    for operator, pattern in _BINARY[level].items():
        while operator in "&|" and scanner.take(pattern):
            parts.append(_parse_binary(scanner, level + 1))
        if scanner.take(pattern):
            with scanner.enter_nesting():
                parts.append(_parse_binary(scanner, level))
        if len(parts) > 1:
            return join_formulas(operator, *parts)
    return parts[0]


def _parse_unary(scanner: Scanner) -> Formula:
    letters = scanner.take(r"[GFXNYOH]{1,8}\b")
    operators = letters[0] if letters else next((o for o in _UNARY if scanner.take(_UNARY[o])), "")
    if operators:
        with scanner.enter_nesting():
            return apply_unary(operators, _parse_unary(scanner))
    if scanner.take(r"\("):
        with scanner.enter_nesting():
            formula = _parse_binary(scanner, 0)
        scanner.expect(r"\)", "an operator or )")
        return formula
    if constant := scanner.take(r"(?:true|false)\b"):
        return Formula(constant[0])
    name = scanner.parse_quoted()
    return build_event(scanner.expect(r"\w+", "an event in quotes")[0] if name is None else name)


def _describe_formula(formula: Formula) -> str:
    def describe_part(part: Formula) -> str:
        is_simple = len(part.parts) < 2 or all(p.operator == "event" for p in part.parts)
        return (
            _describe_formula(part)
            if is_simple or part.operator == "&"
            else f"({_describe_formula(part)})"
        )

    match formula:
        case Formula("event", name=name):
            return f"{quote_for_sentence(name)} comes"
        case Formula("!", (Formula("event", name=name),)):
            return f"something other than {quote_for_sentence(name)} comes"
        case Formula("|", parts) if all(part.operator == "event" for part in parts):
            return f"{' or '.join(quote_for_sentence(part.name) for part in parts)} comes"
        case Formula("X", (Formula("F", (part,)),)):
            return f"later {describe_part(part)}"
        case Formula("&", (first, Formula("X", (Formula("F", (part,)),)))):
            return f"{describe_part(first)}, later {describe_part(part)}"
        case Formula("&", (first, Formula("X", (part,)))):
            return f"{describe_part(first)}, next {describe_part(part)}"
        case Formula("Y", (Formula("O", (part,)),)):
            return f"earlier {describe_part(part)}"
        case Formula("&" | "|" as operator, parts):
            return (" and " if operator == "&" else " or ").join(map(describe_part, parts))
    return _DESCRIPTIONS[formula.operator].format(*map(describe_part, formula.parts))
