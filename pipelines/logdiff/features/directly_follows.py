"""Features of adjacent events. They need no model, so they also see what a model accepts."""

from collections.abc import Iterator

import numpy as np

from logdiff.arrays import Bools, Int64s
from logdiff.features.bucket import Bucket
from logdiff.features.kinds import FeatureKind, encode_features
from logdiff.features.occurrences import Indices, Occurrences
from logdiff.traces.variants import find_codes


def extract_edges(bucket: Bucket) -> Iterator[Occurrences]:
    """Yield the rates at each branch, in canonical order."""
    canonical, censored, logged_items = bucket.canonical, bucket.censored, bucket.canonical_items
    sources, _ = canonical.first_events
    for kind, targets in (
        (FeatureKind.REACHED, sources + 1),
        (FeatureKind.EDGE, canonical.first_edges),
    ):
        rows, indices = censored.expand(canonical.rows[targets])
        targets = targets[indices]
        source, target = canonical.events[targets - 1], canonical.events[targets]
        visible_mask = _mask_visible(bucket, rows, source, target)
        visible_mask &= censored.wait_after_ms[source] <= censored.remaining_ms[rows]
        features = encode_features(kind, source, target if kind == FeatureKind.EDGE else 0)
        yield censored.build_occurrences(rows, features, logged_items[targets], visible_mask)


def extract_new_edges(bucket: Bucket) -> Iterator[Occurrences]:
    """Yield the edges that the reference lacks, or nearly so, in logged order."""
    mapped, targets = bucket.mapped, bucket.mapped.first_edges
    features = encode_features(
        FeatureKind.NEW_EDGE, mapped.events[targets - 1], mapped.events[targets]
    )
    rare_mask = ~np.isin(features, bucket.space.common_edges)
    targets, features = targets[rare_mask], features[rare_mask]
    rows, indices = bucket.censored.expand(mapped.rows[targets])
    targets = targets[indices]
    visible_mask = _mask_visible(bucket, rows, mapped.events[targets - 1], mapped.events[targets])
    yield bucket.censored.build_occurrences(
        rows, features[indices], bucket.mapped_items[targets], visible_mask
    )


def extract_orders(bucket: Bucket) -> Iterator[Occurrences]:
    """Yield the logged order of each concurrent pair, which canonical order hides."""
    if not (pairs := bucket.space.concurrency.pairs):
        return
    codes = find_codes(bucket.space.names, [name for pair in pairs for name in pair])
    meetings = encode_features(FeatureKind.MEETING, *np.sort(codes.reshape(-1, 2)).T)
    mapped, targets = bucket.mapped, bucket.mapped.first_edges
    targets = targets[np.isin(mapped.events[targets], codes)]
    source, target = mapped.events[targets - 1], mapped.events[targets]
    meeting: Int64s = encode_features(
        FeatureKind.MEETING, np.minimum(source, target), np.maximum(source, target)
    )
    mask = np.isin(meeting, meetings)
    rows, items = mapped.rows[targets[mask]], bucket.mapped_items[targets[mask]]
    order = encode_features(FeatureKind.ORDER, source[mask], target[mask])
    yield Occurrences(bucket.traces.variant, rows, order, items)
    yield Occurrences.from_parts(bucket.traces.variant, [(rows, meeting[mask], items)])


def _mask_visible(bucket: Bucket, rows: Indices, source: Indices, target: Indices) -> Bools:
    """Mark the edges that do not touch a censored start or end of their row."""
    censored, boundary = bucket.censored, bucket.space.boundary
    return ~(
        ((source == boundary) & censored.head_mask[rows])
        | ((target == boundary) & censored.tail_mask[rows])
    )
