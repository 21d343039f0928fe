"""Aligns traces in the canonical order of a specification, and restores the logged order.

An added event blocks concurrent events from swapping past it, and a skipped one lets them swap too
far; both cause spurious edits. So a variant with a cost above 1 is realigned in each order that it
would have if one of its edits were the cause.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logdiff.alignment.alignments import Alignments, Move
from logdiff.arrays import Bools, Int32s, Int64s, compute_offsets, compute_row_indices, take_rows
from logdiff.automata.concurrency import Concurrency
from logdiff.traces import Variants
from logdiff.traces.variants import find_codes

type AlignAsGiven = Callable[[Variants], Alignments]

MAX_CANDIDATE_COUNT = 8  # The number of events of a variant that are tried as the cause.


def align_concurrent(
    concurrency: Concurrency, logged: Variants, align: AlignAsGiven, realign: AlignAsGiven
) -> Alignments:
    """Align `logged` in canonical order with `align`, and its candidate orders with `realign`."""
    canonical = concurrency.compute_canonical_order(logged)
    initial = _align_in_order(canonical, logged, align)
    if not (initial.cost > 1).any():
        return initial
    unpaired_mask = find_codes(concurrency.paired_events, logged.names) < 0
    barrier_mask = unpaired_mask[logged.events] & _build_added_mask(initial, logged)
    rows, candidates = _find_candidates(logged, initial, barrier_mask)
    if not len(rows):
        return initial
    copies, (items, _) = logged.take(rows), take_rows(logged.offsets, rows)
    candidate_indices = copies.offsets[:-1] + candidates - logged.offsets[rows]
    removed_mask = barrier_mask[items]
    # If the candidate was matched, a later occurrence of its event may be the added one.
    removed_mask &= copies.events != np.repeat(
        copies.events[candidate_indices], np.diff(copies.offsets)
    )
    removed_mask[candidate_indices] = True
    parts, variants = [initial], [np.arange(len(logged))]
    for order, must_be_added in (
        (_order_without(concurrency, copies, removed_mask), removed_mask),
        (
            _order_within_segments(concurrency, copies, candidate_indices),
            np.zeros_like(removed_mask),
        ),
    ):
        difference_mask = copies.events[order] != logged.events[canonical[items]]
        changed_rows = np.flatnonzero(_reduce_any_by_row(difference_mask, copies.offsets))
        changed, (changed_items, _) = (
            copies.take(changed_rows),
            take_rows(copies.offsets, changed_rows),
        )
        realigned = _align_in_order(
            order[changed_items] - changed_items + np.arange(len(changed_items)), changed, realign
        )
        invalid_mask = _reduce_any_by_row(
            must_be_added[changed_items] & ~_build_added_mask(realigned, changed), changed.offsets
        )
        # Whether a variant conforms is decided in canonical order alone.
        valid_rows = np.flatnonzero(~invalid_mask & (realigned.cost > 0))
        parts.append(realigned.take(valid_rows))
        variants.append(rows[changed_rows[valid_rows]])
    return _select_cheapest(Alignments.concatenate(parts), np.concatenate(variants))


def _align_in_order(order: Int64s, logged: Variants, align: AlignAsGiven) -> Alignments:
    """Align `logged` permuted by `order`; a skip precedes the next event of the model."""
    alignments = align(replace(logged, events=logged.events[order]))
    variant, event_indices = _locate_moves(alignments, logged)
    at_end = event_indices == logged.offsets[1:][variant]
    # Moves at the end of a variant tie with those at the start of the next, and come first.
    moves = np.argsort(
        np.where(at_end, event_indices, np.append(order, 0)[event_indices]), kind="stable"
    )
    return replace(
        alignments,
        kind=alignments.kind[moves],
        event=alignments.event[moves],
        state=alignments.state[moves],
    )


def _find_candidates(
    logged: Variants, alignments: Alignments, barrier_mask: Bools
) -> tuple[Int64s, Int64s]:
    """Return the rows and indices of events at or just before an edit, in variants of cost over 1.

    Events in `barrier_mask` have priority: in a wide fan-out, one causes many earlier edits.
    """
    variant, event_indices = _locate_moves(alignments, logged)
    edit_mask = (alignments.kind != Move.MATCH) & (alignments.cost[variant] > 1)
    nearby_indices, edit_variants = (
        event_indices[edit_mask, None] - np.arange(2),
        variant[edit_mask, None],
    )
    candidates = np.unique(
        nearby_indices[
            (nearby_indices >= logged.offsets[edit_variants])
            & (nearby_indices < logged.offsets[edit_variants + 1])
        ]
    )
    rows = np.searchsorted(logged.offsets, candidates, side="right") - 1
    by_priority = np.lexsort((~barrier_mask[candidates], rows))
    selected = np.sort(
        by_priority[np.arange(len(rows)) - np.searchsorted(rows, rows) < MAX_CANDIDATE_COUNT]
    )
    return rows[selected], candidates[selected]


def _order_without(concurrency: Concurrency, variants: Variants, absent_mask: Bools) -> Int64s:
    """Return the canonical order with the events of `absent_mask` fixed and ignored."""
    order, present_indices = np.arange(len(absent_mask)), np.flatnonzero(~absent_mask)
    remaining = replace(
        variants,
        events=variants.events[present_indices],
        offsets=np.searchsorted(present_indices, variants.offsets),
    )
    order[present_indices] = present_indices[concurrency.compute_canonical_order(remaining)]
    return order


def _order_within_segments(
    concurrency: Concurrency, variants: Variants, boundaries: Int64s
) -> Int64s:
    """Return the canonical order in which no event moves across an index in `boundaries`."""
    offsets = np.union1d(variants.offsets, boundaries)
    segments = replace(variants, offsets=offsets, counts=np.ones(len(offsets) - 1, np.int64))
    return concurrency.compute_canonical_order(segments)


def _select_cheapest(alignments: Alignments, variant: Int64s) -> Alignments:
    """Select, for each value of `variant`, the first of its alignments with minimal cost."""
    by_cost = np.lexsort((alignments.cost, variant))
    return alignments.take(by_cost[compute_offsets(np.bincount(variant))[:-1]])


def _locate_moves(alignments: Alignments, variants: Variants) -> tuple[Int32s, Int64s]:
    """Return, for each move, its variant and the index of the event at or after it."""
    variant = compute_row_indices(alignments.offsets)
    consumed = compute_offsets(alignments.kind != Move.SKIPPED)
    shift = variants.offsets[:-1] - consumed[alignments.offsets[:-1]]
    return variant, consumed[:-1] + shift[variant]


def _build_added_mask(alignments: Alignments, variants: Variants) -> Bools:
    added_mask = np.zeros(len(variants.events), np.bool_)
    added_mask[_locate_moves(alignments, variants)[1][alignments.kind == Move.ADDED]] = True
    return added_mask


def _reduce_any_by_row(mask: Bools, offsets: Int64s) -> Bools:
    return np.diff(np.searchsorted(np.flatnonzero(mask), offsets)).astype(np.bool_)
