"""Templates: expressions with variables, and the common ones by name."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

import numpy as np

from logdiff.arrays import Int64s
from logdiff.errors import ConfigError
from logdiff.rules.automaton import TimedAutomaton, compile_expression
from logdiff.rules.expression import Expression, parse_expression
from logdiff.rules.syntax import UNBOUNDED

# For each name: its expression, and its sentence about P and S. Precedence is response in reverse.
_RESPONSE = "[^P]*.(<P.[^S]*.S>.[^P]*)*"
_FORWARD = {
    "response": (_RESPONSE, "Every {P} is followed by {S}{within}"),
    "alternating": (
        "[^P,S]*.(<P.[^P,S]*.S>.[^P,S]*)*",
        "{P} and {S} take turns, the first followed by the second{within}",
    ),
    "alternate-response": (
        "[^P]*.(<P.[^P,S]*.S>.[^P]*)*",
        "Every {P} is followed by {S}{within}, before it comes again",
    ),
    "chain-response": ("[^P]*.(<P.S>.[^P]*)*", "Every {P} is directly followed by {S}{within}"),
    "multi-effect": (
        "(<P.S>.S*)*",
        "Every {P} is followed by {S}{within}, once or more, which never comes first",
    ),
    "multi-cause": (
        "(<P+.S>)*",
        "{P}, once or more, is followed by one {S}{within}, which never comes otherwise",
    ),
    "effect-first": (
        "S*.(<P.S>)*",
        "From the first {P} on, it takes turns with {S}, which follows it{within}",
    ),
    "cause-first": (
        "(<P+.S>.S*)*",
        "Every {P} is followed by {S}{within}, which never comes first",
    ),
    "one-effect": ("S*.(<P+.S>)*", "{P}, once or more, is followed by just one {S}{within}"),
}
_BACKWARD = {
    "precedence": ("[^S]*.(<S.[^P]*.P>.[^S]*)*", "Every {S} is preceded by {P}{within}"),
    "alternate-precedence": (
        "[^S]*.(<S.[^P,S]*.P>.[^S]*)*",
        "Every {S} is preceded by a {P} of its own{within}",
    ),
    "chain-precedence": ("[^S]*.(<S.P>.[^S]*)*", "Every {S} is directly preceded by {P}{within}"),
}
TEMPLATE_NAMES = (*_FORWARD, *_BACKWARD)


@dataclass(frozen=True)
class Template:
    expression: Expression
    name: str | None = None

    @property
    def backward(self) -> bool:
        """Whether it reads traces from their end."""
        return self.name in _BACKWARD

    @property
    def sentence_format(self) -> str | None:
        return None if self.name is None else (_FORWARD | _BACKWARD)[self.name][1]

    @property
    def automaton(self) -> TimedAutomaton:
        return compile_expression(self.expression)

    @property
    def has_lower_bound(self) -> bool:
        return any(interval.low for interval in self.expression.intervals)

    @property
    def open_clocks(self) -> list[int]:
        """The intervals whose upper bound is yet to be given or learned."""
        return [i for i, interval in enumerate(self.expression.intervals) if interval.high is None]

    def build_bounds(self, within: int = UNBOUNDED) -> Int64s:
        """Return both bounds of each interval, with `within` for an open upper bound."""
        pairs = [(i.low, within if i.high is None else i.high) for i in self.expression.intervals]
        return np.array(pairs, np.int64).reshape(-1, 2)


def normalize_template_name(word: str) -> str:
    """Normalize `word` to lower case, with - in place of _ and whitespace."""
    return re.sub(r"[\s_]+", "-", word.strip().lower())


@cache
def parse_template(text: str) -> Template:
    """Parse `text`: the name of a template, or an expression."""
    name = normalize_template_name(text)
    if name in TEMPLATE_NAMES:
        return Template(parse_expression((_FORWARD | _BACKWARD)[name][0]), name)
    if re.fullmatch(r"[a-z][a-z-]+", name):
        close_matches = get_close_matches(name, (*TEMPLATE_NAMES, "bayspec"), n=1)
        hint = (
            f"did you mean {close_matches[0]}?"
            if close_matches
            else f"choose {', '.join(TEMPLATE_NAMES)} or bayspec."
        )
        raise ConfigError(f"no template is called {text.strip()!r}; {hint}")
    return Template(parse_expression(text))
