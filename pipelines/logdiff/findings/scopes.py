"""The scopes in which features are tested: all strata, each large group, and unmatched strata."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import Bools, Int64s
from logdiff.features.kinds import Feature, FeatureKind
from logdiff.features.parameters import MAX_RARE_RATE, TIME_BLOCK_COUNT
from logdiff.features.space import FeatureSpace
from logdiff.findings.aggregation import aggregate
from logdiff.findings.dispersion import BlockDesign
from logdiff.findings.stratification import (
    OBSERVED,
    REFERENCE,
    CountTable,
    RateComparisons,
    compare_rates,
)

_SETTLED = Feature(FeatureKind.SETTLED).id


@dataclass(frozen=True, eq=False)
class Scopes:
    table: CountTable
    stratum_sizes: Int64s  # By stratum and side.
    stratum_groups: Int64s
    overall: RateComparisons
    by_group: RateComparisons | None  # Its scopes are groups.
    # Observed strata for which the reference has too few traces, against the pooled reference.
    unmatched: RateComparisons | None
    unmatched_mask: Bools

    @property
    def group_sizes(self) -> Int64s:
        """The trace counts by group and side."""
        return _sum_by_group(self.stratum_sizes, self.stratum_groups)


def compare_scopes(counts: pl.DataFrame, space: FeatureSpace, *, are_runs: bool) -> Scopes:
    """`counts` is the result of sql/aggregates/feature_counts.sql."""
    table = CountTable.from_frame(counts)
    groups = np.arange(len(space.groups) * space.entry_point_count) // space.entry_point_count
    sizes = table.count_by_stratum(_SETTLED, len(groups))
    group_sizes, totals = _sum_by_group(sizes, groups), sizes.sum(0)
    block_count = np.count_nonzero(table.hits[table.features == _SETTLED, REFERENCE].sum(0))
    design = BlockDesign(
        size_ratio=totals[OBSERVED] / max(totals[REFERENCE], 1) * block_count,
        are_runs=are_runs,
        time_overlap=0 if are_runs else _compute_time_overlap(space),
    )
    is_large = group_sizes[:, OBSERVED] > MAX_RARE_RATE * totals[OBSERVED]
    by_group = None
    if group_sizes.all(1).sum() > 1:
        by_group = compare_rates(table, np.where(is_large[groups], groups, -1), design)
    min_traces = space.options.min_traces
    unmatched_mask = np.where(sizes[:, REFERENCE] > 0, min_traces, 1) <= sizes[:, OBSERVED]
    unmatched_mask &= sizes[:, REFERENCE] < min_traces
    unmatched = None
    if len(space.groups) > 1 and unmatched_mask.any():
        unmatched_sizes = _sum_by_group(sizes * unmatched_mask[:, None], groups)[:, OBSERVED]
        ratio = _compute_mean_size(unmatched_sizes) / _compute_mean_size(group_sizes[:, REFERENCE])
        pooled = _pool_groups(counts, unmatched_mask, space.entry_point_count)
        scopes = np.zeros(space.entry_point_count, np.int64)
        unmatched = compare_rates(pooled, scopes, BlockDesign(size_ratio=ratio, are_runs=True))
    overall = compare_rates(table, np.zeros_like(groups), design)
    return Scopes(table, sizes, groups, overall, by_group, unmatched, unmatched_mask)


def hold_out_runs(scopes: Scopes) -> Iterator[Scopes]:
    """Yield each run of the reference as the observed side, against the other runs."""
    groups, design = scopes.stratum_groups, BlockDesign(size_ratio=1, are_runs=True)
    for run in np.flatnonzero(scopes.table.hits[:, REFERENCE].any(0)).tolist():
        table = scopes.table.hold_out(run)
        sizes = table.count_by_stratum(_SETTLED, len(groups))
        overall = compare_rates(table, np.zeros_like(groups), design)
        yield Scopes(table, sizes, groups, overall, None, None, np.zeros(len(groups), np.bool_))


def _compute_time_overlap(space: FeatureSpace) -> float:
    """Return the time in which both sides start traces, over the time in which either does."""
    totals = pl.concat(
        (side.totals for side in (space.reference_counts, space.observed_counts)),
        how="vertical_relaxed",
    )
    first, last = pl.col("first_start_us"), pl.col("last_start_us")
    overlap = ((last.min() - first.max()) / (last.max() - first.min())).clip(0).fill_nan(0)
    return float(totals.select(overlap.fill_null(0) * (first.count() == 2)).item())


def _sum_by_group(sizes: Int64s, groups: Int64s) -> Int64s:
    return np.stack([np.bincount(groups, side) for side in sizes.T], axis=1).astype(np.int64)


def _compute_mean_size(group_sizes: Int64s) -> float:
    """Return the mean size of a trace's group."""
    return float((group_sizes**2.0).sum() / max(group_sizes.sum(), 1)) or 1.0


def _pool_groups(counts: pl.DataFrame, unmatched_mask: Bools, entry_point_count: int) -> CountTable:
    """Keep the unmatched observed strata, and make blocks of the groups in place of strata."""
    stratum = pl.col("stratum")
    is_unmatched = stratum.is_in(np.flatnonzero(unmatched_mask).tolist())
    pooled = counts.filter(~pl.col("is_observed") | is_unmatched).with_columns(
        stratum % entry_point_count, block=stratum // entry_point_count % (4 * TIME_BLOCK_COUNT)
    )
    return CountTable.from_frame(aggregate("feature_counts", [pooled]))
