"""The observed side of a comparison, in buckets that are counted one at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import polars as pl

from logdiff.alignment import Alignments, align_variants
from logdiff.automata import Specification
from logdiff.features.bucket_features import BucketFeatures
from logdiff.features.event_counts import EventCounts, count_events
from logdiff.features.space import FeatureSpace
from logdiff.findings.aggregation import sum_event_counts
from logdiff.findings.preparation import extract_observed
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.traces import Traces


class AlignedBucket(NamedTuple):
    traces: Traces  # Whatever their completeness.
    alignments: Alignments  # Of the complete traces' variants.


class ObservedBuckets(Protocol):
    """All traces of one variant lie in one bucket. Each method may be called more than once."""

    def count_events(self) -> EventCounts: ...

    def load_aligned(self) -> Iterable[AlignedBucket]: ...

    def load_features(self, space: FeatureSpace) -> Iterable[BucketFeatures]: ...

    def count_features(self, space: FeatureSpace) -> list[pl.DataFrame]: ...


@dataclass(eq=False)
class MemoryBuckets:
    """Buckets that are held in memory, and so are aligned and extracted once."""

    buckets: Sequence[Traces]
    specification: Specification
    settings: Settings
    progress: Progress = SILENT
    _features: list[BucketFeatures] | None = None

    def count_events(self) -> EventCounts:
        return count_bucket_events(self.buckets, self.settings)

    @cached_property
    def _aligned(self) -> list[AlignedBucket]:
        return [
            align_bucket(traces, self.specification, self.settings, self.progress)
            for traces in self.buckets
        ]

    def load_aligned(self) -> list[AlignedBucket]:
        return self._aligned

    def load_features(self, space: FeatureSpace) -> list[BucketFeatures]:
        if self._features is None:
            self._features = list(
                extract_buckets(self._aligned, space, self.specification, self.settings)
            )
        return self._features

    def count_features(self, space: FeatureSpace) -> list[pl.DataFrame]:
        return [features.count_features() for features in self.load_features(space)]


def count_bucket_events(buckets: Iterable[Traces], settings: Settings) -> EventCounts:
    return sum_event_counts([count_events(b, settings.findings.stratify_by) for b in buckets])


def align_bucket(
    traces: Traces, specification: Specification, settings: Settings, progress: Progress = SILENT
) -> AlignedBucket:
    variants = traces.complete().variants
    return AlignedBucket(
        traces, align_variants(specification, variants, settings.align, progress=progress)
    )


def extract_buckets(
    buckets: Iterable[AlignedBucket],
    space: FeatureSpace,
    specification: Specification,
    settings: Settings,
) -> Iterator[BucketFeatures]:
    for traces, alignments in buckets:
        yield extract_observed(space, traces, specification, alignments, settings)
