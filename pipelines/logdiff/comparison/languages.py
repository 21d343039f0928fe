"""Two models as prefix-closed languages over one alphabet, and stepping through both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Int64s, compute_offsets, take_rows
from logdiff.automata import Automaton
from logdiff.automata.minimise import minimise_automaton
from logdiff.traces.variants import find_codes


class TransitionTable(NamedTuple):
    """The transitions of a deterministic automaton, sorted by state and event.

    The last state, `dead`, is an added sink to which every rejected event leads.
    """

    offsets: Int64s
    source: Int64s
    event: Int64s
    target: Int64s

    @classmethod
    def from_automaton(
        cls, automaton: Automaton, names: tuple[str, ...], *, mark_ends: bool
    ) -> TransitionTable:
        """Index `automaton`; `mark_ends` adds event `len(names)` from each final state."""
        source, target = automaton.source, automaton.target
        event = find_codes(names, automaton.names)[automaton.event]
        if mark_ends:
            finals = np.flatnonzero(automaton.final)
            insertion_indices = automaton.offsets[finals + 1]
            source = np.insert(source, insertion_indices, finals)
            event = np.insert(event, insertion_indices, len(names))
            target = np.insert(target, insertion_indices, automaton.states)
        has_end_state = mark_ends and bool(automaton.final.any())
        degrees = np.bincount(source, minlength=automaton.states + has_end_state + 1)
        return cls(compute_offsets(degrees), *np.array([source, event, target], np.int64))

    @property
    def dead(self) -> int:
        return len(self.offsets) - 2

    def get_out_degrees(self, states: Int64s) -> Int64s:
        return self.offsets[states + 1] - self.offsets[states]

    def list_outgoing(self, states: Int64s) -> tuple[Int64s, Int64s]:
        """Return the transitions out of `states`, and the index in `states` of each source."""
        transitions, offsets = take_rows(self.offsets, states)
        return transitions, np.repeat(np.arange(len(states)), np.diff(offsets))

    def get_targets(self, states: Int64s, events: Int64s) -> Int64s:
        """Return the target of each of `states` on the corresponding one of `events`, or `dead`."""
        keys = np.append(_pack_pair(self.source, self.event), np.iinfo(np.int64).max)
        query_keys = _pack_pair(states, events)
        indices = np.searchsorted(keys, query_keys)
        indices[keys[indices] != query_keys] = len(self.target)
        return np.append(self.target, self.dead)[indices]

    def get_successors(self, state: int) -> dict[int, int]:
        """Return the target of each event that `state` allows."""
        rows = slice(self.offsets[state], self.offsets[state + 1])
        return dict(zip(self.event[rows].tolist(), self.target[rows].tolist(), strict=True))


class Frontier(NamedTuple):
    """Pairs of states, each with the weight of the words that lead there."""

    left: Int64s
    right: Int64s
    weight: np.ndarray

    def merge_duplicates(self) -> Frontier:
        """Return the frontier with equal pairs merged and their weights summed."""
        keys = _pack_pair(self.left, self.right)
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        weight = np.add.reduceat(self.weight[order], starts)
        return Frontier(self.left[order[starts]], self.right[order[starts]], weight)


@dataclass(frozen=True, eq=False)
class Languages:
    """Two minimal automata, each with initial state 0.

    The paper's methods assume that every state accepts. Otherwise the end of a trace becomes an
    additional event, `end`, which makes the languages prefix-closed without loss.
    """

    names: tuple[str, ...]
    reference: Automaton
    subject: Automaton
    left: TransitionTable
    right: TransitionTable
    marks_ends: bool

    @classmethod
    def from_automata(cls, reference: Automaton, subject: Automaton) -> Languages:
        reference, subject = minimise_automaton(reference), minimise_automaton(subject)
        names = tuple(sorted({*reference.names, *subject.names}))
        marks_ends = not (reference.final.all() and subject.final.all())
        left, right = (
            TransitionTable.from_automaton(side, names, mark_ends=marks_ends)
            for side in (reference, subject)
        )
        return cls(names, reference, subject, left, right, marks_ends)

    @property
    def end(self) -> int:
        return len(self.names)

    @property
    def events(self) -> int:
        return len(self.names) + self.marks_ends

    @property
    def equal(self) -> bool:
        return all(
            np.array_equal(getattr(self.left, f), getattr(self.right, f))
            for f in TransitionTable._fields
        )


def _pack_pair(high: Int64s, low: Int64s) -> Int64s:
    return high << 32 | low
