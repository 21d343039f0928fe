"""Features of single events: new, present or repeated."""

from collections.abc import Iterator

import numpy as np

from logdiff.features.bucket import Bucket
from logdiff.features.kinds import FeatureKind, encode_features
from logdiff.features.occurrences import Occurrences

REPEAT_COUNTS = np.array([2, 3, 4, 5, 7, 9, 17, 33, 65])


def extract_event_presence(bucket: Bucket) -> Iterator[Occurrences]:
    variant, censored, logged = bucket.traces.variant, bucket.censored, bucket.logged
    items, _ = logged.first_events
    items = items[bucket.space.rare_mask[logged.events[items]]]
    features = encode_features(FeatureKind.NEW_EVENT, logged.events[items])
    yield Occurrences(variant, logged.rows[items], features, items)

    items, repeat_counts = bucket.mapped.first_events
    events, variants = bucket.mapped.events[items], bucket.mapped.rows[items]
    items = bucket.mapped_items[items]
    yield Occurrences(variant, variants, encode_features(FeatureKind.PRESENT, events), items)

    inner = np.flatnonzero(events != logged.boundary)
    repeated = inner[repeat_counts[inner] > 1]
    index, level = np.nonzero(repeat_counts[repeated, None] >= REPEAT_COUNTS)
    for selected, features in (
        (inner, encode_features(FeatureKind.EVENT, events[inner])),
        (repeated[index], encode_features(FeatureKind.REPEAT, events[repeated[index]], 0, level)),
    ):
        rows, indices = censored.expand(variants[selected])
        keep_mask = censored.uncensored_mask[rows]
        yield censored.build_occurrences(
            rows, features[indices], items[selected][indices], keep_mask
        )
