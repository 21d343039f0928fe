"""The product of two automata, explored breadth first: counterexamples and divergences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Int64s
from logdiff.comparison.languages import Languages, TransitionTable
from logdiff.jit import jit_entry_point

type Trace = tuple[str, ...]

# Two models of n states can have n² pairs. Beyond this limit, only the nearest are explored.
MAX_PAIRS = 2_000_000


class Divergence(NamedTuple):
    """Both models allow `prefix`, the shortest path to this pair of states, and then differ."""

    prefix: Trace
    reference_state: str
    subject_state: str
    only_reference: tuple[str, ...]  # The events that only the reference allows next.
    only_subject: tuple[str, ...]
    reference_ends: bool  # Whether only the reference lets a trace end here.
    subject_ends: bool


@dataclass(frozen=True, eq=False)
class ProductAutomaton:
    """Pair `p` is first reached from pair `parent[p]` by `event[p]`."""

    languages: Languages
    left: Int64s
    right: Int64s
    parent: Int64s
    event: Int64s
    diverging: Int64s  # The pairs of live states that allow different events.
    complete: bool

    @classmethod
    def from_languages(cls, languages: Languages) -> ProductAutomaton:
        pairs, explored_count = _explore_pairs(languages.left, languages.right, MAX_PAIRS)
        left, right, parent, event, differs = pairs.T
        return cls(
            languages,
            left,
            right,
            parent,
            event,
            np.flatnonzero(differs),
            explored_count == len(pairs),
        )

    def iter_only_reference(self) -> Iterator[Trace]:
        """Yield, shortest first, one trace per pair that only the reference accepts."""
        languages = self.languages
        return self._iter_accepted_by_one(self.left, languages.left, self.right, languages.right)

    def iter_only_subject(self) -> Iterator[Trace]:
        languages = self.languages
        return self._iter_accepted_by_one(self.right, languages.right, self.left, languages.left)

    def iter_divergences(self) -> Iterator[Divergence]:
        """Yield the divergences, nearest first."""
        languages = self.languages
        for pair in self.diverging.tolist():
            left, right = int(self.left[pair]), int(self.right[pair])
            left_successors, right_successors = (
                languages.left.get_successors(left),
                languages.right.get_successors(right),
            )
            only_left, only_right = (
                left_successors.keys() - right_successors.keys(),
                right_successors.keys() - left_successors.keys(),
            )
            yield Divergence(
                self._reconstruct_trace(pair),
                languages.reference.get_state_name(left),
                languages.subject.get_state_name(right),
                self._get_event_names(sorted(only_left)),
                self._get_event_names(sorted(only_right)),
                languages.end in only_left,
                languages.end in only_right,
            )

    def _iter_accepted_by_one(
        self,
        accepting_states: Int64s,
        accepting_table: TransitionTable,
        rejecting_states: Int64s,
        rejecting_table: TransitionTable,
    ) -> Iterator[Trace]:
        pair_mask = (accepting_states != accepting_table.dead) & (
            rejecting_states == rejecting_table.dead
        )
        if self.languages.marks_ends:
            pair_mask &= self.event == self.languages.end
        return map(self._reconstruct_trace, np.flatnonzero(pair_mask).tolist())

    def _reconstruct_trace(self, pair: int) -> Trace:
        events = []
        while pair:
            events.append(int(self.event[pair]))
            pair = int(self.parent[pair])
        return self._get_event_names(events[::-1])

    def _get_event_names(self, events: list[int]) -> Trace:
        return tuple(self.languages.names[e] for e in events if e != self.languages.end)


@jit_entry_point
def _explore_pairs(
    left: TransitionTable, right: TransitionTable, max_pair_count: int
) -> tuple[Int64s, int]:
    """Return rows of (left, right, parent, event, differs), and the number explored."""
    left_dead, right_dead = len(left.offsets) - 2, len(right.offsets) - 2
    pairs = np.empty((max_pair_count + len(left.event) + len(right.event) + 1, 5), np.int64)
    pairs[0], pairs[0, 3] = 0, -1
    visited = {0: True}
    explored_count = 0
    while explored_count < len(visited) <= max_pair_count:
        a, b = pairs[explored_count, 0], pairs[explored_count, 1]
        i, i_end = left.offsets[a], left.offsets[a + 1]
        j, j_end = right.offsets[b], right.offsets[b + 1]
        while i < i_end or j < j_end:
            in_left = j == j_end or (i < i_end and left.event[i] <= right.event[j])
            in_right = i == i_end or (j < j_end and right.event[j] <= left.event[i])
            c = left.target[i] if in_left else left_dead
            d = right.target[j] if in_right else right_dead
            if in_left != in_right and a != left_dead and b != right_dead:
                pairs[explored_count, 4] = 1
            if c << 32 | d not in visited:
                row = pairs[len(visited)]
                row[0], row[1], row[2], row[4] = c, d, explored_count, 0
                row[3] = left.event[i] if in_left else right.event[j]
                visited[c << 32 | d] = True
            i, j = i + in_left, j + in_right
        explored_count += 1
    return pairs[: len(visited)].copy(), explored_count
