"""Features from alignments: added, skipped, moved and swapped events."""

from collections.abc import Iterator

import numpy as np

from logdiff.alignment import Move
from logdiff.arrays import Bools, Int64s, compute_offsets, compute_row_indices, take_rows
from logdiff.features.bucket import AlignedVariants, Bucket
from logdiff.features.kinds import FeatureKind, encode_features
from logdiff.features.occurrences import Indices, Occurrences
from logdiff.traces.variants import find_codes

_Part = tuple[Indices, Int64s, Indices]


def extract_edits(bucket: Bucket) -> Iterator[Occurrences]:
    """Yield the edits of each trace, unless its alignment has an edit at a censored end."""
    variant_count, censored, logged = len(bucket.traces.variants), bucket.censored, bucket.logged
    starts_with_edit, ends_with_edit = np.zeros((2, variant_count), np.bool_)
    unseen_items = np.flatnonzero(bucket.space.unseen_mask[logged.events])
    deviation = encode_features(FeatureKind.DEVIATION)
    parts: list[_Part] = [(logged.rows[unseen_items], deviation, unseen_items)]
    for aligned in bucket.aligned:
        parts += _split_edits(bucket, aligned, starts_with_edit, ends_with_edit)
    edits = Occurrences.from_parts(bucket.traces.variant, parts)
    is_cut = censored.head_mask & starts_with_edit[censored.variants]
    is_cut |= censored.tail_mask & ends_with_edit[censored.variants]
    cut_rows = np.flatnonzero(is_cut)
    cut_features = np.full(len(cut_rows), encode_features(FeatureKind.CUT))
    yield Occurrences(
        censored.trace_rows, cut_rows, cut_features, logged.offsets[censored.variants[cut_rows]]
    )
    rows, indices = censored.expand(edits.rows)
    yield censored.build_occurrences(
        rows, edits.features[indices], edits.items[indices], ~is_cut[rows]
    )


def _split_edits(
    bucket: Bucket, aligned: AlignedVariants, starts_with_edit: Bools, ends_with_edit: Bools
) -> list[_Part]:
    """Return the edits in `aligned`, and mark the variants that start or end with one."""
    alignments, mapped = aligned.alignments, bucket.mapped
    deviating = np.flatnonzero(alignments.cost > 0)
    moves, offsets = take_rows(alignments.offsets, deviating)
    kinds, owners = alignments.kind[moves], compute_row_indices(offsets)
    events = find_codes(bucket.space.names, alignments.names)[alignments.event[moves]]
    variants = aligned.variants[deviating]
    starts_with_edit[variants] = kinds[offsets[:-1]] != Move.MATCH
    ends_with_edit[variants] = kinds[offsets[1:] - 1] != Move.MATCH

    edits = np.flatnonzero(kinds != Move.MATCH)
    owner, event, is_added = owners[edits], events[edits], kinds[edits] == Move.ADDED
    variant = variants[owner]
    # An added event is at its own item, and a skipped one at the item of the next logged event.
    logged_counts = compute_offsets(kinds != Move.SKIPPED)
    item = mapped.offsets[variant] + 1 + logged_counts[edits] - logged_counts[offsets[owner]]
    previous, current = mapped.events[item - 1], mapped.events[item]

    keys = variant * np.int64(mapped.boundary) + event
    is_moved = np.isin(keys, np.intersect1d(keys[is_added], keys[~is_added]))
    # An event that is added next to where it is skipped has swapped with one neighbour.
    slots = event * np.int64(len(mapped.events)) + item
    is_early = is_added & np.isin(slots + 2, slots[~is_added])
    is_late = is_added & np.isin(slots - 1, slots[~is_added])
    is_swapped = np.isin(keys, keys[is_early | is_late])
    following = mapped.events[np.minimum(item + 1, len(mapped.events) - 1)]
    is_skip = ~is_added & ~is_moved
    is_jump = is_skip & ~np.isin(item, item[is_added]) & ~np.isin(item - 1, item[is_added])
    is_absent = is_skip & ~np.isin(keys, _list_logged_keys(bucket, np.unique(variant[is_skip])))
    masks_and_features = (
        (is_added & ~is_moved, encode_features(FeatureKind.ADDED, event)),
        (is_skip, encode_features(FeatureKind.SKIPPED, event)),
        (is_jump, encode_features(FeatureKind.SKIPPED_FROM, previous)),
        (is_jump, encode_features(FeatureKind.SKIPPED_TO, current)),
        (is_added & is_moved & ~is_swapped, encode_features(FeatureKind.MOVED, event)),
        (~is_added & is_moved, encode_features(FeatureKind.MOVED_FROM, event)),
        (is_early, encode_features(FeatureKind.SWAPPED, event, following)),
        (is_late, encode_features(FeatureKind.SWAPPED, previous, event)),
        (is_absent, encode_features(FeatureKind.PRESENT, event)),
        (np.ones_like(is_added), np.full(len(event), encode_features(FeatureKind.DEVIATION))),
    )
    logged_item = bucket.mapped_items[item - is_late]
    return [(variant[mask], ids[mask], logged_item[mask]) for mask, ids in masks_and_features]


def _list_logged_keys(bucket: Bucket, variants: Int64s) -> Int64s:
    mapped = bucket.mapped
    items, _ = take_rows(mapped.offsets, variants)
    items = items[mapped.events[items] != mapped.boundary]
    return mapped.rows[items] * np.int64(mapped.boundary) + mapped.events[items]
