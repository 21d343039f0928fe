"""A large comparison's buckets, each a range of variant ids that one mapped task counts.

The tasks leave their alignments and counts in the plan's work directory. If traces are ingested
meanwhile, those files no longer apply, and the buckets are aligned and counted again.
"""

import io
import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import polars as pl

from logdiff.alignment import Alignments
from logdiff.errors import StoreError
from logdiff.features.bucket_features import BucketFeatures
from logdiff.features.event_counts import EventCounts
from logdiff.features.space import FeatureSpace
from logdiff.hashing import compute_digest
from logdiff.stages.runs.evaluate import RunReference
from logdiff.stages.runs.observed_buckets import (
    AlignedBucket,
    align_bucket,
    count_bucket_events,
    extract_buckets,
)
from logdiff.stages.runs.plan import Plan
from logdiff.stages.runs.trace_selection import load_selections
from logdiff.store import Store
from logdiff.store.tables.ingested import TRACES, get_day_partition
from logdiff.traces import Traces

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class StoredBuckets:
    store: Store
    plan: Plan
    comparison_index: int
    reference: RunReference

    def count_events(self) -> EventCounts:
        names = [f"{field.name}.parquet" for field in fields(EventCounts)]
        contents = [self._read(name) for name in names]
        if all(contents):
            return EventCounts(*(pl.read_parquet(content) for content in contents if content))
        counts = count_bucket_events(map(self._load_traces, self._indices), self.reference.settings)
        for name, field in zip(names, fields(EventCounts), strict=True):
            self._write_frame(name, getattr(counts, field.name))
        return counts

    def count_bucket(self, index: int, space: FeatureSpace) -> pl.DataFrame:
        """Return the feature counts of one bucket, which are stored for later tasks."""
        if content := self._read(name := f"feature_counts-{index}.parquet"):
            return pl.read_parquet(content)
        (features,) = self._extract([self._load_aligned(index)], space)
        self._write_frame(name, counts := features.count_features())
        logger.info(
            "Bucket %d: %d traces, %d counts.", index, len(features.bucket.traces), counts.height
        )
        return counts

    def count_features(self, space: FeatureSpace) -> list[pl.DataFrame]:
        return [self.count_bucket(index, space) for index in self._indices]

    def load_aligned(self) -> Iterator[AlignedBucket]:
        return map(self._load_aligned, self._indices)

    def load_features(self, space: FeatureSpace) -> Iterator[BucketFeatures]:
        return self._extract(self.load_aligned(), space)

    @property
    def _indices(self) -> range:
        return range(self.plan.bucket_counts[self.comparison_index])

    @cached_property
    def _version(self) -> str:
        return self._compute_version()

    def _compute_version(self) -> str:
        """Return a digest of the files that hold the traces of both sides."""
        comparison, files = (
            self.plan.comparisons[self.comparison_index],
            self.store.list_partition_files(TRACES),
        )
        sides = filter(None, (comparison.reference, comparison.observed))
        paths = [
            files.get(get_day_partition(s.environment, day), []) for s in sides for day in s.days
        ]
        return compute_digest(json.dumps([[p.rpartition("/")[2] for p in own] for own in paths]), 8)

    def _extract(
        self, buckets: Iterator[AlignedBucket] | list[AlignedBucket], space: FeatureSpace
    ) -> Iterator[BucketFeatures]:
        return extract_buckets(
            buckets, space, self.reference.specification, self.reference.settings
        )

    def _load_traces(self, index: int) -> Traces:
        version, selection = self._version, self.plan.comparisons[self.comparison_index].observed
        low, high = (2**64 * bound // len(self._indices) - 2**63 for bound in (index, index + 1))
        in_range = pl.col("variant_id").is_between(low, high - 1)
        traces = load_selections(self.store, [selection], in_range)[selection]
        if self._compute_version() != version:
            raise StoreError(
                f"The {selection} changed while they were compared; retry the command.",
                retryable=True,
            )
        return traces

    def _load_aligned(self, index: int) -> AlignedBucket:
        traces, name = self._load_traces(index), f"alignments-{index}.npz"
        if content := self._read(name):
            arrays = dict(np.load(io.BytesIO(content)))
            names = tuple(json.loads(str(arrays.pop("names"))))
            return AlignedBucket(traces, Alignments(names=names, **arrays))
        bucket = align_bucket(traces, self.reference.specification, self.reference.settings)
        arrays = vars(bucket.alignments) | {"names": json.dumps(bucket.alignments.names)}
        np.savez_compressed(buffer := io.BytesIO(), **arrays)
        self.store.write_file(self._get_path(name), buffer.getvalue())
        return bucket

    def _get_path(self, name: str) -> str:
        return f"{self.plan.work_directory}/{self.comparison_index}-{self._version}-{name}"

    def _read(self, name: str) -> bytes | None:
        return self.store.read_file(self._get_path(name))

    def _write_frame(self, name: str, frame: pl.DataFrame) -> None:
        frame.write_parquet(buffer := io.BytesIO())
        self.store.write_file(self._get_path(name), buffer.getvalue())
