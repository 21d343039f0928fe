"""Features of a whole trace: its entry point, its outcome and whether it ends."""

from collections.abc import Iterator

import numpy as np

from logdiff.features.bucket import Bucket
from logdiff.features.event_counts import IS_INCOMPLETE
from logdiff.features.kinds import FeatureKind, encode_features
from logdiff.features.occurrences import Occurrences
from logdiff.features.space import NEVER_LAST, encode_outcomes


def extract_trace_features(bucket: Bucket) -> Iterator[Occurrences]:
    censored, space, variant = bucket.censored, bucket.space, bucket.traces.variant
    is_uncensored = censored.uncensored_mask[censored.trace_rows]
    is_entered = ~censored.head_mask[censored.trace_rows]
    first_items, last_items = bucket.logged.offsets[variant] + 1, bucket.last_items
    last_events = bucket.canonical.events[bucket.canonical.offsets[variant + 1] - 2]
    # The attribute adds something only after a normal last event that does not decide it.
    outcomes = encode_outcomes(bucket.table, space.outcomes)
    implied = space.outcomes_by_last_event[last_events]
    has_outcome = (outcomes >= 0) & (outcomes != implied) & (implied != NEVER_LAST)
    has_outcome &= ~space.unseen_mask[bucket.logged.events[last_items]]
    entry_points = bucket.entry_points
    for mask, kind, codes, items in (
        (np.ones(len(variant), np.bool_), FeatureKind.SETTLED, 0, first_items),
        (is_uncensored, FeatureKind.UNCENSORED, 0, first_items),
        (is_entered, FeatureKind.ENTERED, 0, first_items),
        (is_entered & (entry_points >= 0), FeatureKind.ENTRY_POINT, entry_points, first_items),
        (is_uncensored, FeatureKind.LAST_EVENT, last_events, last_items),
        (is_uncensored & has_outcome, FeatureKind.OUTCOME, outcomes, last_items),
        (
            bucket.table.select(IS_INCOMPLETE).to_series().to_numpy(),
            FeatureKind.INCOMPLETE,
            0,
            last_items + 1,
        ),
    ):
        yield Occurrences.from_traces(mask, encode_features(kind, codes), items)
