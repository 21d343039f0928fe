"""Events whose order carries no meaning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logdiff.arrays import Int8s, Int32s, Int64s
from logdiff.jit import jit_entry_point
from logdiff.traces import Variants
from logdiff.traces.variants import find_codes

# The maximum number of positions that an event moves, which keeps the work linear in the trace
# length.
MAX_SWAP_DISTANCE = 512


@dataclass(frozen=True)
class Concurrency:
    """Pairs of event names that may swap when they are adjacent.

    In canonical order, the first of a pair precedes the second wherever swaps allow it. Traces that
    differ only by such swaps have one canonical order, provided that the pairs form no cycle. An
    event in no pair never moves, and no event moves past it.
    """

    pairs: tuple[tuple[str, str], ...] = ()

    def compute_canonical_order(self, variants: Variants) -> Int64s:
        """Return the permutation of `variants.events` that sorts each variant canonically."""
        if not self.pairs:
            return np.arange(len(variants.events))
        rows = find_codes(self.paired_events, variants.names) + 1
        return _compute_normal_form(rows[variants.events], variants.offsets, self._precedence)

    @cached_property
    def paired_events(self) -> list[str]:
        """The sorted names of the events that are in a pair."""
        return sorted({name for pair in self.pairs for name in pair})

    @cached_property
    def _precedence(self) -> Int8s:
        """A matrix that is 1 where the row's event precedes the column's."""
        firsts, seconds = zip(*self.pairs, strict=True)
        paired_events = self.paired_events
        # Row and column 0 stand for all events that are in no pair.
        precedence = np.zeros((len(paired_events) + 1, len(paired_events) + 1), np.int8)
        first, second = (
            find_codes(paired_events, firsts) + 1,
            find_codes(paired_events, seconds) + 1,
        )
        precedence[first, second] = 1
        precedence[second, first] = -1
        return precedence

    def canonicalize(self, variants: Variants) -> Variants:
        """Return the rows of `variants` in canonical order; some may have become equal."""
        if not self.pairs:
            return variants
        events = variants.events[self.compute_canonical_order(variants)]
        return Variants(variants.names, events, variants.offsets, variants.counts)


@jit_entry_point
def _compute_normal_form(events: Int32s, offsets: Int64s, precedence: Int8s) -> Int64s:
    """Compute the lexicographic normal form of each trace by inserting one event at a time."""
    order = np.empty(len(events), np.int64)
    for variant in range(len(offsets) - 1):
        for item in range(offsets[variant], offsets[variant + 1]):
            insertion_index = item
            for earlier in range(item - 1, max(offsets[variant], item - MAX_SWAP_DISTANCE) - 1, -1):
                relation = precedence[events[item], events[order[earlier]]]
                if relation == 0:
                    break
                if relation > 0:
                    insertion_index = earlier
            for later in range(item, insertion_index, -1):
                order[later] = order[later - 1]
            order[insertion_index] = item
    return order
