"""The adjacency lists of a model for LTSDiff: each state's outgoing and incoming transitions."""

from typing import NamedTuple

import numpy as np

from logdiff.arrays import Bools, Int64s, compute_offsets
from logdiff.automata import Automaton
from logdiff.traces.variants import find_codes


class AdjacencyLists(NamedTuple):
    """Row 2s holds the transitions out of state s, and row 2s+1 those into it.

    An incoming transition's label is its event plus the size of the alphabet, so the two rows
    together are sorted by label and then by the state at the other end.
    """

    offsets: Int64s
    label: Int64s
    other: Int64s

    @classmethod
    def from_automaton(cls, automaton: Automaton, names: tuple[str, ...]) -> AdjacencyLists:
        event = find_codes(names, automaton.names)[automaton.event].astype(np.int64)
        source, target = automaton.source.astype(np.int64), automaton.target.astype(np.int64)
        row = np.concatenate([2 * source, 2 * target + 1])
        label = np.concatenate([event, event + len(names)])
        order = np.argsort(row << 32 | label, kind="stable")
        offsets = compute_offsets(np.bincount(row, minlength=2 * automaton.states))
        return cls(offsets, label[order], np.concatenate([target, source])[order])

    @property
    def states(self) -> int:
        return len(self.offsets) // 2

    def compute_entry_rows(self) -> Int64s:
        """Return the row index of each entry."""
        return np.repeat(np.arange(2 * self.states), np.diff(self.offsets))

    def find_unmatched_pairs(
        self, unmatched_mask: Bools, other: AdjacencyLists, other_unmatched_mask: Bools
    ) -> tuple[Int64s, Int64s]:
        """Return pairs of unmatched states, here and in `other`, with a common label."""
        (left_states, left_keys), (right_states, right_keys) = (
            self._index_unmatched(unmatched_mask),
            other._index_unmatched(other_unmatched_mask),
        )
        _, left, right = np.intersect1d(left_keys, right_keys, True, return_indices=True)
        return left_states[left], right_states[right]

    def _index_unmatched(self, unmatched_mask: Bools) -> tuple[Int64s, Int64s]:
        """Return the state and the key (label, rank) of each transition of `unmatched_mask`."""
        states = self.compute_entry_rows() // 2
        entries = np.flatnonzero(unmatched_mask[states])
        entries = entries[np.argsort(self.label[entries], kind="stable")]
        labels = self.label[entries]
        return states[entries], labels << 32 | np.arange(len(labels)) - np.searchsorted(
            labels, labels
        )


def build_adjacency_lists(
    reference: Automaton, subject: Automaton
) -> tuple[AdjacencyLists, AdjacencyLists]:
    """Build the adjacency lists of `reference` and `subject` over one alphabet."""
    names = tuple(sorted({*reference.names, *subject.names}))
    return AdjacencyLists.from_automaton(reference, names), AdjacencyLists.from_automaton(
        subject, names
    )
