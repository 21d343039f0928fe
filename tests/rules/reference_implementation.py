"""Naive implementations: a matcher of timed expressions, and LTL by its definition."""

from functools import cache

from logdiff.rules.expression import Atom, Chain, Choice, Interval, Repeat


class Attempt:
    """The parses of (event, microseconds) pairs, each as (has named, last is named)."""

    def __init__(self, expression, binding, events):
        self.binding, self.events = binding, events
        self.match_fully, self.match_prefix = cache(self.match_fully), cache(self.match_prefix)
        self.matches = self.match_fully(expression.root, 0, len(events)) if events else set()
        self.parses = self.matches | self.match_prefix(expression.root, 0)
        self.open = not self.matches and any(named for named, _ in self.parses)

    def match_fully(self, node, i, j):
        match node:
            case Atom(terms, negated):
                is_match = j == i + 1 and negated != (
                    self.events[i][0] in map(self.binding.get, terms)
                )
                return {(not negated, not negated)} if is_match else set()
            case Choice(parts):
                return set().union(*(self.match_fully(part, i, j) for part in parts))
            case Chain(()):
                return {(False, None)} if i == j else set()
            case Chain((first, *rest)):
                return self.join_parses(
                    first, i, j, lambda k: self.match_fully(Chain(tuple(rest)), k, j), i
                )
            case Repeat(part, mark):
                parses = self.match_fully(part, i, j) | self.match_fully(
                    Chain(()), i, j if mark != "+" else -1
                )
                if mark == "?":
                    return parses
                return parses | self.join_parses(
                    part, i, j - 1, lambda k: self.match_fully(node, k, j), i + 1
                )
            case Interval(part, low, high):
                duration_us = self.events[j - 1][1] - self.events[i][1] if j > i else 0
                return self.match_fully(part, i, j) if low <= duration_us <= high else set()

    def match_prefix(self, node, i):
        """Return the parses of the events from `i` on after which `node` can take one more."""
        end = len(self.events)
        match node:
            case Atom():
                return {(False, None)} if i == end else set()
            case Choice(parts):
                return set().union(*(self.match_prefix(part, i) for part in parts))
            case Chain(()):
                return set()
            case Chain((first, *rest)):
                later = self.join_parses(
                    first, i, end, lambda k: self.match_prefix(Chain(tuple(rest)), k), i
                )
                return self.match_prefix(first, i) | later
            case Repeat(part, "?"):
                return self.match_prefix(part, i)
            case Repeat(part):
                repeated = self.join_parses(
                    part, i, end, lambda k: self.match_prefix(node, k), i + 1
                )
                return self.match_prefix(part, i) | repeated
            case Interval(part, _, high):
                named = [time for name, time in self.events[i:] if name in self.binding.values()]
                late = named and named[-1] - self.events[i][1] > high
                return set() if late else self.match_prefix(part, i)

    def join_parses(self, first, i, j, rest, earliest):
        return {
            (a[0] or b[0], a[1] if b[1] is None else b[1])
            for k in range(earliest, j + 1)
            for a in self.match_fully(first, i, k)
            for b in rest(k)
        }


def count_matches(expression, binding, trace):
    """Count the successes and failures in `trace`. `binding` has an event for each term."""
    named, successes, failures = set(binding.values()), 0, 0
    if not any(atom.negated for atom in expression.atoms):
        trace = [pair for pair in trace if pair[0] in named]
    attempt = Attempt(expression, binding, [])
    for pair in trace:
        was_open, attempt = attempt.open, Attempt(expression, binding, [*attempt.events, pair])
        if not attempt.parses:
            attempt = Attempt(expression, binding, [pair])
            failures += was_open or (pair[0] in named and not attempt.parses)
            was_open = False
            attempt = attempt if attempt.parses else Attempt(expression, binding, [])
        successes += any(was_open or last for _, last in attempt.matches)
    return successes, failures + attempt.open


def is_satisfied(formula, trace, i=0):
    def is_part_satisfied(part, j):
        return is_satisfied(formula.parts[part], trace, j)

    later, earlier = range(i, len(trace)), range(i + 1) if i < len(trace) else ()

    def is_until_satisfied():
        return any(
            is_part_satisfied(1, j) and all(is_part_satisfied(0, k) for k in range(i, j))
            for j in later
        )

    return {
        "event": lambda: i < len(trace) and trace[i] == formula.name,
        "true": lambda: True,
        "false": lambda: False,
        "!": lambda: not is_part_satisfied(0, i),
        "&": lambda: all(is_satisfied(part, trace, i) for part in formula.parts),
        "|": lambda: any(is_satisfied(part, trace, i) for part in formula.parts),
        "->": lambda: not is_part_satisfied(0, i) or is_part_satisfied(1, i),
        "<->": lambda: is_part_satisfied(0, i) == is_part_satisfied(1, i),
        "X": lambda: i + 1 < len(trace) and is_part_satisfied(0, i + 1),
        "N": lambda: i + 1 >= len(trace) or is_part_satisfied(0, i + 1),
        "F": lambda: any(is_part_satisfied(0, j) for j in later),
        "G": lambda: all(is_part_satisfied(0, j) for j in later),
        "U": is_until_satisfied,
        "W": lambda: is_until_satisfied() or all(is_part_satisfied(0, j) for j in later),
        "R": lambda: all(
            is_part_satisfied(1, j) or any(is_part_satisfied(0, k) for k in range(i, j))
            for j in later
        ),
        "Y": lambda: 0 < i < len(trace) and is_part_satisfied(0, i - 1),
        "O": lambda: any(is_part_satisfied(0, j) for j in earlier),
        "H": lambda: all(is_part_satisfied(0, j) for j in earlier),
        "S": lambda: any(
            is_part_satisfied(1, j) and all(is_part_satisfied(0, k) for k in range(j + 1, i + 1))
            for j in earlier
        ),
    }[formula.operator]()
