"""All features of a bucket, as counts that add up across buckets."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from logdiff.arrays import Bools, Floats, Int64s, compute_row_indices, take_rows
from logdiff.features.alignment_moves import extract_edits
from logdiff.features.bucket import Bucket
from logdiff.features.directly_follows import extract_edges, extract_new_edges, extract_orders
from logdiff.features.event_presence import extract_event_presence
from logdiff.features.kinds import FeatureKind, decode_features
from logdiff.features.latency import extract_latencies
from logdiff.features.occurrences import Indices, Occurrences
from logdiff.features.rule_violations import extract_rule_violations
from logdiff.features.whole_traces import extract_trace_features

# Each thread holds several arrays as long as the bucket's variants.
_THREAD_COUNT, _MIN_THREADED_EVENTS = 2, 100_000
_EXTRACTORS = (
    extract_trace_features,
    extract_event_presence,
    extract_edges,
    extract_new_edges,
    extract_orders,
    extract_edits,
    extract_rule_violations,
)


@dataclass(frozen=True, eq=False)
class BucketFeatures:
    bucket: Bucket
    blocks: Indices  # The block of each trace.
    are_blocks_runs: bool = False

    @cached_property
    def untimed(self) -> list[Occurrences]:
        """All occurrences except those of latency features."""
        bucket = self.bucket
        bucket.prepare()
        parts = self._map(lambda extract: list(extract(bucket)), _EXTRACTORS)
        return list(chain.from_iterable(parts))

    @cached_property
    def occurrences(self) -> list[Occurrences]:
        return [*self.untimed, *extract_latencies(self.bucket)]

    def _map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply `function` to `items`, on threads if the bucket is large enough to gain by it."""
        if len(self.bucket.logged.events) < _MIN_THREADED_EVENTS:
            return list(map(function, items))
        with ThreadPoolExecutor(_THREAD_COUNT) as pool:
            return list(pool.map(function, items))

    def count_features(self) -> pl.DataFrame:
        """Return the rows that sql/aggregates/feature_counts.sql sums."""
        block_count = int(self.blocks.max(initial=0)) + 1
        cells = self.bucket.strata * block_count + self.blocks
        parts = self._map(lambda occurrences: occurrences.count_by_cell(cells), self.occurrences)
        features, cells, hit_counts = map(np.concatenate, zip(*parts, strict=True))
        strata, blocks = np.divmod(cells, block_count)
        # Entry points are compared within a group, and not each within itself.
        kinds, *_ = decode_features(features)
        is_entry = (kinds == FeatureKind.ENTERED) | (kinds == FeatureKind.ENTRY_POINT)
        strata -= is_entry * (strata % self.bucket.space.entry_point_count)
        frame = {"feature": features, "stratum": strata, "block": blocks, "hits": hit_counts}
        return pl.DataFrame(frame).with_columns(is_observed=self.bucket.is_observed)

    def find_events_by_block(self) -> tuple[Bools, Floats]:
        """Return whether each block logs each event, and each event's mean rank in time order."""
        logged, table = self.bucket.logged, self.bucket.table
        items, _ = logged.first_events
        taken, offsets = take_rows(items.searchsorted(logged.offsets), self.bucket.traces.variant)
        traces, events = compute_row_indices(offsets), logged.events[items[taken]]
        is_logged = np.zeros((self.blocks.max() + 1, logged.boundary + 1), np.bool_)
        is_logged[self.blocks[traces], events] = True
        rank = pl.col("started_at").rank().over(pl.lit(pl.Series(self.blocks))).fill_null(0)
        positions = items[taken] - logged.offsets[logged.rows[items[taken]]]
        ranks = table.select(rank).to_series().to_numpy()[traces] + positions / (positions + 1)
        size = logged.boundary + 1
        mean_ranks = np.bincount(events, ranks, size) / np.maximum(
            np.bincount(events, None, size), 1
        )
        return is_logged, mean_ranks

    def count_signatures(self, feature_ids: Int64s) -> pl.DataFrame:
        """Count the traces by which of the sorted `feature_ids` they have, as bits of `words`."""
        words = np.zeros((len(self.bucket.traces), len(feature_ids) // 64 + 1), np.uint64)
        for occurrences in self.occurrences:
            rows, indices, _ = occurrences.select(feature_ids)
            if len(rows):
                row_words = np.zeros((occurrences.row_count, words.shape[1]), np.uint64)
                bits = np.uint64(1) << (indices % 64).astype(np.uint64)
                np.add.at(row_words, (rows, indices // 64), bits)
                words |= row_words[occurrences.trace_rows]
        frame = {
            "words": words,
            "stratum": self.bucket.strata,
            "release": self.bucket.table["release"],
        }
        signatures = pl.DataFrame(frame).group_by(pl.all()).len("traces")
        return signatures.with_columns(is_observed=self.bucket.is_observed)

    def count_contexts(self, feature_ids: Int64s) -> pl.DataFrame:
        """Count the traces by the events around each of the sorted `feature_ids`."""
        frames = []
        for occurrences in self.occurrences:
            rows, indices, items = occurrences.select(feature_ids)
            trace_counts = np.bincount(occurrences.trace_rows)[rows]
            frames.append((feature_ids[indices], items, trace_counts))
        features, items, trace_counts = map(np.concatenate, zip(*frames, strict=True))
        contexts = describe_items(self.bucket, items).with_columns(
            feature=features, traces=trace_counts, is_observed=self.bucket.is_observed
        )
        return sum_contexts(contexts, "feature", "is_observed")


def describe_items(bucket: Bucket, items: Indices) -> pl.DataFrame:
    """Return the events before, at and after the logged `items`, and their positions."""
    logged, mapped = bucket.logged, bucket.mapped
    starts, ends = (logged.offsets[logged.rows[items] + step] for step in (0, 1))
    return pl.DataFrame(
        {
            "previous": logged.events[np.maximum(items - 1, starts)],
            "current": logged.events[items],
            "next": logged.events[np.minimum(items + 1, ends - 1)],
            # The last event before the item that the reference knows, under its old name.
            "branch": mapped.events[np.maximum(bucket.mapped_items.searchsorted(items) - 1, 0)],
            "position": items - starts - 1,
        }
    )


def sum_contexts(contexts: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Sum the rows of `describe_items`, weighted by their `traces`, by `keys` and context."""
    return contexts.group_by(*keys, "previous", "current", "next", "branch").agg(
        pl.col("traces").sum().cast(pl.Int64),
        position_sum=(pl.col("position") * pl.col("traces")).sum(),
    )
