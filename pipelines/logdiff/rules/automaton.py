"""Compiles a timed regular expression to a deterministic timed automaton that counts matches.

A trace is read as a sequence of attempts to match the expression.

- An attempt is *open* from its first named event for as long as it is not a complete match.
- It *succeeds* when an event completes the match, if it was open or that event is named.
- An event that it cannot consume starts the next attempt. That is a *failure* if the attempt was
  open, or if the event is named and starts no new attempt either. So is the end of the trace while
  an attempt is open.
- An expired deadline is detected at the next event that the expression names.
- Without a negation, the expression observes only the events that it names.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Int64s
from logdiff.errors import ConfigError, LimitError
from logdiff.rules.expression import Atom, Chain, Choice, Expression, Interval, Node, Repeat

# Both counts are packed into one integer, so that the kernels add them in one operation.
SUCCESS, FAILURE = 1, 1 << 32
# The zone of a clock relative to its interval.
_EARLY, _IN_TIME, _LATE = range(3)
_MAX_CLOCKS = 6
_MAX_ATOMS = 200
_MAX_TRANSITIONS = 100_000
_START = -1


class TimedAutomaton(NamedTuple):
    """A symbol is the index of a term; the last one stands for all other events.

    A state is the number of its first row. Its transition on a symbol is the row
    `state + symbol * zones + zone`, where the digits of `zone`, to base 3, give the zone of each
    clock. Sets of clocks are bit masks.
    """

    target: Int64s
    resets: Int64s
    closes: Int64s  # The clocks whose interval may end with this event.
    gain: Int64s  # SUCCESS, FAILURE, both or 0.
    final_gain: Int64s  # At a state's first row, like the next: what the end of the trace adds.
    observes_others: Int64s  # 1 if other events have an effect.
    zones: int
    other: int


class _NfaRun(NamedTuple):
    """One interpretation of the events so far."""

    position: int  # The atom that matched the last event.
    closable: int  # The intervals that may end here, and in time.
    engaged: bool  # Whether it has matched a named event.


type _State = frozenset[_NfaRun]
_INITIAL: _State = frozenset({_NfaRun(_START, 0, False)})


@dataclass
class _GlushkovAutomaton:
    """Glushkov's automaton, with a clock for each interval."""

    atoms: list[Atom] = field(default_factory=list)
    inside: dict[int, int] = field(default_factory=lambda: {_START: 0})
    ends: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    # For each position: those that may follow, with the clocks that run on between the two.
    follow: dict[int, set[tuple[int, int]]] = field(default_factory=lambda: defaultdict(set))
    clocks: int = 0
    instant: int = 0  # The clocks that are in time at 0.

    def add(self, node: Node, scope: int) -> tuple[bool, set[int], set[int]]:
        """Add `node`; return whether it is nullable, and its first and its last positions."""
        match node:
            case Atom():
                self.inside[position := len(self.atoms)] = scope
                self.atoms.append(node)
                return False, {position}, {position}
            case Choice(parts):
                empties, firsts, lasts = zip(*(self.add(p, scope) for p in parts), strict=True)
                return any(empties), set().union(*firsts), set().union(*lasts)
            case Chain(parts):
                return self._add_chain(parts, scope)
            case Repeat(part, mark):
                empty, first, last = self.add(part, scope)
                self.link(last if mark != "?" else set(), first, scope)
                return empty or mark != "+", first, last
            case Interval(part, low):
                clock, self.clocks = 1 << self.clocks, self.clocks + 1
                self.instant |= 0 if low else clock
                empty, first, last = self.add(part, scope | clock)
                for position in last:
                    self.ends[position] |= clock
                return empty and not low, first, last

    def link(self, sources: set[int], targets: set[int], scope: int) -> None:
        for source in sources:
            self.follow[source].update((target, scope) for target in targets)

    def _add_chain(self, parts: tuple[Node, ...], scope: int) -> tuple[bool, set[int], set[int]]:
        empty, first, last = True, set[int](), set[int]()
        for part in parts:
            is_nullable, begins, ends = self.add(part, scope)
            self.link(last, begins, scope)
            first = first | begins if empty else first
            empty, last = empty and is_nullable, last | ends if is_nullable else ends
        return empty, first, last


class _SubsetConstruction:
    """The subset construction, which requires all runs to agree on when each clock started."""

    def __init__(self, expression: Expression) -> None:
        self.terms, self.positions = expression.terms, _GlushkovAutomaton()
        _, first, self.last = self.positions.add(expression.root, 0)
        self.positions.link({_START}, first, 0)
        self.has_negation = any(atom.negated for atom in expression.atoms)

    def is_open(self, state: _State) -> bool:
        return any(run.engaged for run in state) and not self._find_matches(state)

    def move(self, state: _State, symbol: int, zone: tuple[int, ...]) -> tuple[_State, int, int]:
        """Return the next state, the clocks to reset, and the gain."""
        is_named, was_open, gain = symbol < len(self.terms), self.is_open(state), 0
        if not is_named and not self.has_negation:
            return state, 0, 0
        next_state, resets = self._advance_runs(state, symbol, zone)
        if not next_state:
            next_state, resets = self._advance_runs(_INITIAL, symbol, zone)
            gain, was_open = FAILURE if was_open or (is_named and not next_state) else 0, False
        atoms = self.positions.atoms
        if any(
            was_open or not atoms[run.position].negated for run in self._find_matches(next_state)
        ):
            gain += SUCCESS
        return next_state or _INITIAL, resets, gain

    def _find_matches(self, state: _State) -> list[_NfaRun]:
        inside = self.positions.inside
        return [r for r in state if r.position in self.last and r.closable == inside[r.position]]

    def _can_continue(self, position: int, closable: int) -> bool:
        """Return False if an interval that must end at `position` is not in `closable`."""
        continuations = [running for _, running in self.positions.follow[position]] + [0] * (
            position in self.last
        )
        return any(
            not self.positions.inside[position] & ~running & ~closable for running in continuations
        )

    def _advance_runs(
        self, state: _State, symbol: int, zone: tuple[int, ...]
    ) -> tuple[_State, int]:
        positions, term = self.positions, self.terms[symbol] if symbol < len(self.terms) else None
        in_time, late = (
            sum(1 << clock for clock, clock_zone in enumerate(zone) if clock_zone == target_zone)
            for target_zone in (_IN_TIME, _LATE)
        )
        in_time |= positions.instant & ~late
        runs, all_resets, all_running = set(), 0, 0
        for run in state:
            for target, running in positions.follow[run.position]:
                atom, unclosed = positions.atoms[target], positions.inside[run.position] & ~running
                if (term in atom.terms) == atom.negated or unclosed & ~run.closable:
                    continue
                if term is not None and running & late:
                    continue
                resets = positions.inside[target] & ~running
                closable = positions.ends[target] & (running & in_time | resets & positions.instant)
                if not self._can_continue(target, closable):
                    continue
                runs.add(_NfaRun(target, closable, run.engaged or not atom.negated))
                all_resets, all_running = all_resets | resets, all_running | running
        if all_resets & all_running:
            raise ConfigError(
                "the expression does not determine at which event an interval begins; exclude its "
                "first event from what precedes it, as in [^P]*.<P.[^S]*.S>."
            )
        return frozenset(runs), all_resets


@lru_cache(maxsize=256)
def compile_expression(expression: Expression) -> TimedAutomaton:
    """Compile `expression`. Upper bounds are left out, so that each rule can have its own."""
    if len(expression.intervals) > _MAX_CLOCKS or len(expression.atoms) > _MAX_ATOMS:
        raise LimitError(
            f"an expression may have at most {_MAX_CLOCKS} intervals and {_MAX_ATOMS} events."
        )
    subsets, symbols = _SubsetConstruction(expression), len(expression.terms) + 1
    zones = list(product((_EARLY, _IN_TIME, _LATE), repeat=len(expression.intervals)))
    states, indices, rows = [_INITIAL], {_INITIAL: 0}, []
    for state in states:
        for symbol, zone in product(range(symbols), zones):
            next_state, resets, gain = subsets.move(state, symbol, zone)
            if indices.setdefault(next_state, len(states)) == len(states):
                states.append(next_state)
            closes = 0
            for run in next_state if symbol < symbols - 1 or subsets.has_negation else ():
                closes |= run.closable
            rows.append((indices[next_state], resets, closes, gain))
        if len(states) * symbols * len(zones) > _MAX_TRANSITIONS:
            raise LimitError(f"the expression needs over {_MAX_TRANSITIONS:,} transitions.")
    final_gain = np.array([FAILURE * subsets.is_open(state) for state in states], np.int64)
    table = np.array(rows, np.int64).reshape(len(states), -1, 4)
    return _flatten_table(*_minimise_table(table, final_gain), len(zones))


def _minimise_table(table: Int64s, final_gain: Int64s) -> tuple[Int64s, Int64s]:
    """Minimise by Moore's algorithm, which also reveals the states that ignore other events."""
    outputs = np.column_stack([final_gain, table[:, :, 1:].reshape(len(table), -1)])
    blocks, count = np.zeros(len(table), np.int64), 0
    while count <= blocks.max():
        count, indices = int(blocks.max()) + 1, dict[bytes, int]()
        signatures = np.column_stack([outputs, blocks[table[:, :, 0]]])
        blocks = np.array([indices.setdefault(row.tobytes(), len(indices)) for row in signatures])
    representatives = np.unique(blocks, return_index=True)[1]
    table = table[representatives]
    table[:, :, 0] = blocks[table[:, :, 0]]
    return table, final_gain[representatives]


def _flatten_table(table: Int64s, final_gain: Int64s, zones: int) -> TimedAutomaton:
    states, width, _ = table.shape
    others = table[:, -zones:]
    moves = (others[:, :, 0] != np.arange(states)[:, None]).any(1)
    observes_others = moves | others[:, :, 1:].any((1, 2))
    target, resets, closes, gain = table.reshape(-1, 4).T.copy()
    return TimedAutomaton(
        target * width,
        resets,
        closes,
        gain,
        np.repeat(final_gain, width),
        np.repeat(observes_others.astype(np.int64), width),
        zones,
        width // zones - 1,
    )
