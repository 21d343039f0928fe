"""Some traces of one side, in the codes of a feature space."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from logdiff.alignment import Alignments
from logdiff.arrays import Int64s
from logdiff.features.censoring import CensoredVariants, censor_traces
from logdiff.features.event_counts import EventCounts, label_groups
from logdiff.features.padded_variants import PaddedVariants
from logdiff.features.space import DROPPED, FeatureSpace
from logdiff.traces import Traces, Variants


class AlignedVariants(NamedTuple):
    alignments: Alignments
    variants: Int64s  # The variant of the bucket that each alignment is of.


@dataclass(frozen=True, eq=False)
class Bucket:
    space: FeatureSpace
    traces: Traces  # Settled ones.
    is_observed: bool
    # Of `mapped_variants`. For the reference: against models that were learned without them.
    aligned: list[AlignedVariants] = field(default_factory=list)

    @property
    def table(self) -> pl.DataFrame:
        return self.traces.table

    @property
    def side(self) -> EventCounts:
        return self.space.observed_counts if self.is_observed else self.space.reference_counts

    @cached_property
    def logged(self) -> PaddedVariants:
        """The variants as they were logged. Occurrences point at items of these."""
        return PaddedVariants.from_variants(self.traces.variants.with_names(self.space.names))

    @cached_property
    def renamed(self) -> PaddedVariants:
        """`logged`, with renamed events under their old codes."""
        codes = np.arange(len(self.space.event_map), dtype=np.int32)
        codes = np.where(self.space.event_map == DROPPED, codes, self.space.event_map)
        if not self.is_observed or (codes == np.arange(len(codes))).all():
            return self.logged
        return replace(self.logged, events=codes[self.logged.events])

    @cached_property
    def mapped_items(self) -> Int64s:
        """The logged item of each item of `mapped`."""
        return np.flatnonzero(self.space.event_map[self.logged.events] != DROPPED)

    @cached_property
    def mapped(self) -> PaddedVariants:
        """`renamed`, without never-seen events."""
        if len(self.mapped_items) == len(self.logged.events):
            return self.renamed
        return self.renamed.select(self.space.event_map[self.logged.events] != DROPPED)

    @cached_property
    def mapped_variants(self) -> Variants:
        return self.mapped.to_variants(self.space.names, self.traces.variants.counts)

    @cached_property
    def _canonical_order(self) -> Int64s:
        order, inner = np.arange(len(self.mapped.events)), self.mapped.inner_items
        order[inner] = inner[self.space.concurrency.compute_canonical_order(self.mapped_variants)]
        return order

    @cached_property
    def canonical(self) -> PaddedVariants:
        """`mapped`, with concurrent events in canonical order."""
        if not self.space.concurrency.pairs:
            return self.mapped
        return replace(self.mapped, events=self.mapped.events[self._canonical_order])

    @property
    def canonical_items(self) -> Int64s:
        """The logged item of each item of `canonical`."""
        if not self.space.concurrency.pairs:
            return self.mapped_items
        return self.mapped_items[self._canonical_order]

    @cached_property
    def last_items(self) -> Int64s:
        """The logged item of each trace's last event."""
        return self.logged.offsets[self.traces.variant + 1] - 2

    @cached_property
    def censored(self) -> CensoredVariants:
        return censor_traces(self.table, self.renamed, self.space.times, self.side)

    @cached_property
    def entry_points(self) -> Int64s:
        """Each trace's entry point, or -1 if the reference has none like it."""
        return self.space.entry_points.assign(self.table, self.canonical)

    @cached_property
    def strata(self) -> Int64s:
        """Each trace's stratum. An unknown entry point counts as the most frequent one."""
        labels = label_groups(self.table, self.space.options.stratify_by)
        groups = labels.cast(pl.Enum(self.space.groups)).to_physical().to_numpy().astype(np.int64)
        return groups * self.space.entry_point_count + np.maximum(self.entry_points, 0)

    def prepare(self) -> None:
        """Compute what several extractors share, so that their threads do not each compute it."""
        _ = self.censored, self.canonical, self.mapped.first_edges
