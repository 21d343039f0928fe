"""Detects the pairs of events whose order carries no meaning.

That both `a b` and `b a` occur is weak evidence, because a loop `a b a` shows both. Concurrency
shows as a diamond, `x a b y` and `x b a y` between the same neighbours, which a loop never gives.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logdiff.arrays import Bools, Floats, Int32s, Int64s
from logdiff.automata import Concurrency
from logdiff.learning.fan_out import find_fan_out_pairs
from logdiff.traces import Variants

# The minority order is not attributed to a defect if it has this fraction of the pair's adjacencies
# and this many traces. With balanced orders, fewer traces suffice.
_MIN_MINORITY_RATE, _MIN_MINORITY_TRACE_COUNT = 0.1, 10
_MIN_BALANCED_RATE, _MIN_BALANCED_TRACE_COUNT = 0.25, 3
# At least this fraction of each order's occurrences must be in diamonds.
_MIN_DIAMOND_RATE = 0.25
# Without diamonds, a pair is a loop if this fraction of one order's occurrences is in an `a b a`.
_MIN_LOOP_RATE = 0.5
# A pair is ordered next to an event if one order has less than this fraction there, and the
# log-likelihood ratio against its overall fraction exceeds this value.
_MAX_ORDERED_RATE, _MIN_LOG_LIKELIHOOD_RATIO = 0.05, 9.0
_MAX_DENSE_ALPHABET_SIZE = 2048


class ConcurrencyDetector:
    """Detects the concurrency of `variants`, strictly or loosely."""

    def __init__(self, variants: Variants) -> None:
        self._variants, self._adjacencies = variants, _Adjacencies.from_variants(variants)

    def detect_strict(self) -> Concurrency:
        """Return the pairs that are frequent in both orders, in every context."""
        adjacencies = self._adjacencies
        if not len(adjacencies.pair):
            return Concurrency()
        minority_trace_counts = adjacencies.trace_counts.min(axis=1)
        frequent_mask = (adjacencies.minority_rates >= _MIN_MINORITY_RATE) & (
            minority_trace_counts >= _MIN_MINORITY_TRACE_COUNT
        )
        frequent_mask |= (adjacencies.minority_rates >= _MIN_BALANCED_RATE) & (
            minority_trace_counts >= _MIN_BALANCED_TRACE_COUNT
        )
        ordered_mask = adjacencies.is_ordered_near(
            adjacencies.before
        ) | adjacencies.is_ordered_near(adjacencies.after)
        return self._order_pairs(
            adjacencies.events[adjacencies.swap_mask & frequent_mask & ~ordered_mask]
        )

    def detect_loose(self) -> tuple[Concurrency, Int64s]:
        """Return the pairs of the events that swap with any other event, and the witnesses.

        A pair counts if it is no loop and occurs in both orders at least once: as logged, or after
        the swaps that the other pairs allow. So do the pairs of a wide fan-out. A witness is a
        variant whose single trace is the only evidence for a pair.
        """
        adjacencies = self._adjacencies
        if not len(adjacencies.pair):
            return Concurrency(), np.zeros(0, np.int64)
        swap_mask = (
            adjacencies.diamond_counts.all(axis=1)
            & (adjacencies.minority_rates >= _MIN_MINORITY_RATE)
            & ~adjacencies.loop_mask
        )
        swapping_events = adjacencies.events[swap_mask]
        loop_keys = adjacencies.keys[adjacencies.loop_mask]
        two_way = adjacencies.events[
            (adjacencies.minority_rates >= _MIN_MINORITY_RATE) & ~adjacencies.loop_mask
        ]
        fan_out, fan_out_witnesses = find_fan_out_pairs(self._variants, two_way)
        fan_out_keys = fan_out[:, 0] * len(self._variants.names) + fan_out[:, 1]
        decided_keys = np.append(loop_keys, fan_out_keys)
        pairs, witnesses = adjacencies.select_pairs(swapping_events, decided_keys)
        pairs, witnesses = np.concatenate([pairs, fan_out]), np.append(witnesses, fan_out_witnesses)
        reordered = _Adjacencies.from_variants(
            self._order_pairs(pairs).canonicalize(self._variants)
        )
        if len(reordered.pair):
            extra_pairs, extra_witnesses = reordered.select_pairs(
                swapping_events, np.append(decided_keys, reordered.keys[reordered.loop_mask])
            )
            pairs, witnesses = (
                np.concatenate([pairs, extra_pairs]),
                np.append(witnesses, extra_witnesses),
            )
        return self._order_pairs(pairs), np.unique(witnesses).astype(np.int64)

    def _order_pairs(self, pairs: Int64s) -> Concurrency:
        """Order each of `pairs` by mean relative position in a trace, which rules out cycles."""
        variants, names = self._variants, self._variants.names
        indices = np.flatnonzero(np.isin(variants.events, pairs))
        variant = np.searchsorted(variants.offsets, indices, side="right") - 1
        event, weight = variants.events[indices], variants.counts[variant]
        # Integer thousandths keep the sums independent of the order of the variants.
        position_permille = (
            1000 * (indices - variants.offsets[variant]) // np.diff(variants.offsets)[variant]
        )
        mean_positions = (
            np.bincount(event, weight * position_permille)[pairs]
            / np.bincount(event, weight)[pairs]
        )
        oriented_pairs = np.where(
            mean_positions[:, :1] <= mean_positions[:, 1:], pairs, pairs[:, ::-1]
        ).tolist()
        return Concurrency(tuple(sorted({(names[a], names[b]) for a, b in oriented_pairs})))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Adjacencies:
    """Each occurrence of two adjacent events that are also adjacent in the opposite order.

    Aggregates have a row for each pair and a column for each order.
    """

    keys: Int64s  # A number for each pair.
    events: Int64s  # The two events of each pair; order 0 has them in this order.
    pair: Int64s
    order: Int64s
    variant: Int32s
    weight: Int64s
    before: Int32s  # The preceding event, or the alphabet size at the boundary of a trace.
    after: Int32s
    # Whether the occurrence is part of an `a b a`, where `a` does not usually repeat itself.
    alternation_mask: Bools

    @classmethod
    def from_variants(cls, variants: Variants) -> _Adjacencies:
        events, offsets, boundary_event = variants.events, variants.offsets, len(variants.names)
        indices = _find_two_way_steps(variants)
        variant = (np.searchsorted(offsets, indices, side="right") - 1).astype(np.int32)
        left, right = events[indices], events[indices + 1]
        before = np.where(indices > offsets[variant], events[indices - 1], boundary_event)
        after = np.where(
            indices + 2 < offsets[variant + 1],
            events.take(indices + 2, mode="clip"),
            boundary_event,
        )
        keys, pair = np.unique(
            np.minimum(left, right) * np.int64(boundary_event) + np.maximum(left, right),
            return_inverse=True,
        )
        repeats = _count_self_repeats(variants)
        pair_counts = np.bincount(pair)[pair]
        return cls(
            keys=keys,
            events=np.column_stack(np.divmod(keys, boundary_event)),
            pair=pair,
            order=(left > right).astype(np.int64),
            variant=variant,
            weight=variants.counts[variant],
            before=before,
            after=after,
            alternation_mask=((before == right) & (repeats[right] < pair_counts))
            | ((after == left) & (repeats[left] < pair_counts)),
        )

    @cached_property
    def order_counts(self) -> Floats:
        return self._sum_weights(self.weight)

    @cached_property
    def minority_rates(self) -> Floats:
        """The fraction of each pair's less frequent order."""
        return self.order_counts.min(axis=1) / self.order_counts.sum(axis=1)

    @cached_property
    def trace_counts(self) -> Floats:
        cell = self.pair * 2 + self.order
        _, first_indices = np.unique(
            cell * (int(self.variant.max()) + 1) + self.variant, return_index=True
        )
        return _sum_by_order(cell[first_indices], self.weight[first_indices], len(self.keys))

    @cached_property
    def diamond_counts(self) -> Floats:
        """The number of occurrences between neighbours that also enclose the opposite order."""
        pair, counts = self._count_by_context(
            self.before * (np.int64(self.after.max()) + 1) + self.after
        )
        counts *= counts.all(axis=1, keepdims=True)
        return np.column_stack([np.bincount(pair, column) for column in counts.T])

    @cached_property
    def swap_mask(self) -> Bools:
        return np.all(self.diamond_counts >= _MIN_DIAMOND_RATE * self.order_counts, axis=1)

    @cached_property
    def loop_mask(self) -> Bools:
        alternating = self._sum_weights(self.weight * self.alternation_mask)
        return ~self.swap_mask & np.any(alternating >= _MIN_LOOP_RATE * self.order_counts, axis=1)

    def select_pairs(self, events: Int64s, excluded_keys: Int64s) -> tuple[Int64s, Int32s]:
        """Return the pairs with one of `events`, except `excluded_keys`, and their witnesses."""
        keep_mask = np.isin(self.events, events).any(axis=1) & ~np.isin(self.keys, excluded_keys)
        witness_mask = keep_mask[self.pair] & (self.trace_counts[self.pair, self.order] == 1)
        return self.events[keep_mask], self.variant[witness_mask]

    def is_ordered_near(self, neighbour: Int32s) -> Bools:
        """Return whether each pair has significantly one order next to some `neighbour`."""
        (pair, counts), totals = self._count_by_context(neighbour), self.order_counts
        rates = counts / counts.sum(axis=1, keepdims=True)
        overall_rates = (totals / totals.sum(axis=1, keepdims=True))[pair]
        log_likelihood_ratios = (
            counts * np.log(np.where(counts > 0, rates / overall_rates, 1))
        ).sum(axis=1)
        ordered_mask = (rates.min(axis=1) < _MAX_ORDERED_RATE) & (
            log_likelihood_ratios > _MIN_LOG_LIKELIHOOD_RATIO
        )
        return np.bincount(pair, ordered_mask) > 0

    def _sum_weights(self, weight: Int64s) -> Floats:
        return _sum_by_order(self.pair * 2 + self.order, weight, len(self.keys))

    def _count_by_context(self, context: NDArray[np.integer]) -> tuple[Int64s, Floats]:
        """Return, for each pair in each `context`, the pair's index and its count per order."""
        context_count = int(context.max()) + 1
        keys, group = np.unique(self.pair * context_count + context, return_inverse=True)
        return keys // context_count, _sum_by_order(group * 2 + self.order, self.weight, len(keys))


def _sum_by_order(cell: Int64s, weight: Int64s, row_count: int) -> Floats:
    return (
        np.bincount(cell, weight, 2 * row_count)
        .astype(np.float64, copy=False)
        .reshape(row_count, 2)
    )


def _find_two_way_steps(variants: Variants) -> Int64s:
    """Return the indices of the events whose successor also directly precedes them somewhere."""
    alphabet_size, starts = len(variants.names), variants.offsets[:-1]
    steps = variants.events[:-1] * np.int64(alphabet_size) + variants.events[1:]
    # Step 0 is a self-loop, so this discards the steps from one trace into the next.
    steps[starts[(starts > 0) & (starts <= len(steps))] - 1] = 0
    distinct_steps = (
        np.flatnonzero(np.bincount(steps))
        if alphabet_size <= _MAX_DENSE_ALPHABET_SIZE
        else np.unique(steps)
    )
    first, second = np.divmod(distinct_steps, max(alphabet_size, 1))
    return np.flatnonzero(
        np.isin(
            steps, np.intersect1d(distinct_steps, (second * alphabet_size + first)[first != second])
        )
    )


def _count_self_repeats(variants: Variants) -> Int64s:
    """Count how often each event directly follows itself in `variants`, unweighted."""
    repeat_indices = np.flatnonzero(variants.events[1:] == variants.events[:-1]) + 1
    inner_indices = repeat_indices[~np.isin(repeat_indices, variants.offsets)]
    return np.bincount(variants.events[inner_indices], minlength=len(variants.names))
