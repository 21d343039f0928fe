"""Summed feature counts to one two-by-two table per feature and scope.

Strata are combined with Mantel-Haenszel weights, so both sides have the same traffic mix. The
counts are then divided by their design effect (Rao and Scott, 1992), which is estimated from how
much the reference's blocks differ.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import Floats, Int64s
from logdiff.features.kinds import get_denominators
from logdiff.features.parameters import MIN_Z_SCORE
from logdiff.findings.dispersion import BlockDesign, estimate_design_effects

REFERENCE, OBSERVED = 0, 1


@dataclass(frozen=True, eq=False)
class CountTable:
    """One row for each feature and stratum that has a hit, in that order."""

    features: Int64s
    strata: Int64s
    hits: Int64s  # By row, side and block.

    @classmethod
    def from_frame(cls, counts: pl.DataFrame) -> CountTable:
        """`counts` is the result of sql/aggregates/feature_counts.sql."""
        features, strata, sides, blocks, hit_counts = (
            counts[name].to_numpy().astype(np.int64)
            for name in ("feature", "stratum", "is_observed", "block", "hits")
        )
        is_first = (np.diff(features, prepend=-1) != 0) | (np.diff(strata, prepend=-1) != 0)
        hits = np.zeros((int(is_first.sum()), 2, blocks.max(initial=0) + 1), np.int64)
        hits[np.cumsum(is_first) - 1, sides, blocks] = hit_counts
        return cls(features[is_first], strata[is_first], hits)

    def hold_out(self, block: int) -> CountTable:
        """Return the counts of the reference alone, with `block` as the observed side."""
        hits = np.zeros_like(self.hits)
        hits[:, REFERENCE], hits[:, OBSERVED, 0] = (
            self.hits[:, REFERENCE],
            self.hits[:, REFERENCE, block],
        )
        hits[:, REFERENCE, block] = 0
        return CountTable(self.features, self.strata, hits)

    def count_by_stratum(self, feature_id: int, stratum_count: int) -> Int64s:
        """Return the hits of one feature by stratum and side."""
        rows = slice(*self.features.searchsorted([feature_id, feature_id + 1]))
        counts = np.zeros((stratum_count, 2), np.int64)
        counts[self.strata[rows]] = self.hits[rows].sum(2)
        return counts

    def sum_hits(self, feature_ids: Int64s) -> Int64s:
        """Return the hits of each of `feature_ids` by side."""
        sums = np.concatenate([np.zeros((1, 2), np.int64), self.hits.sum(2).cumsum(0)])
        first, last = (self.features.searchsorted(feature_ids, end) for end in ("left", "right"))
        return sums[last] - sums[first]


@dataclass(frozen=True, eq=False)
class RateComparisons:
    """One row for each feature and scope in which both sides could show it. Columns are sides."""

    features: Int64s
    scopes: Int64s
    rates: Floats
    # The lowest and the highest rate that a reference block is known to have.
    reference_ranges: Floats
    sizes: Floats  # The number of independent traces that would give each rate's precision.
    weights: Floats  # The total stratum weight: rates of several scopes are averaged with it.
    hit_counts: Int64s


def compare_rates(table: CountTable, scopes: Int64s, design: BlockDesign) -> RateComparisons:
    """Compare the sides within each scope; `scopes` gives that of each stratum, or -1."""
    in_scope = scopes[table.strata] >= 0
    features, strata, hits = table.features[in_scope], table.strata[in_scope], table.hits[in_scope]
    distinct, codes = np.unique(features, return_inverse=True)
    totals, scope_count = hits.sum(2), int(scopes.max(initial=0)) + 1
    groups, group_of_row = np.unique(codes * scope_count + scopes[strata], return_inverse=True)

    def sum_by_group(rows: Int64s, values: np.ndarray) -> Floats:
        columns = values.reshape(len(rows), int(np.prod(values.shape[1:]))).T
        sums = [np.bincount(group_of_row[rows], column, len(groups)) for column in columns]
        return np.stack(sums, axis=1, dtype=np.float64).reshape(len(groups), *values.shape[1:])

    # Every row may be a denominator: its weight is zero unless both sides have traces in it.
    every_row, safe_totals = np.arange(len(features)), np.maximum(totals, 1)
    weights = totals.prod(1) / np.maximum(totals.sum(1), 1)
    weight_sums = sum_by_group(every_row, weights)
    squared_sums = sum_by_group(every_row, weights[:, None] ** 2 / safe_totals)

    denominators = get_denominators(distinct)
    rows = np.flatnonzero(denominators[codes] >= 0)
    denominator_codes = distinct.searchsorted(denominators)[codes[rows]]
    exposed = (codes * len(scopes) + strata).searchsorted(
        denominator_codes * len(scopes) + strata[rows]
    )
    rows, exposed = rows[weights[exposed] > 0], exposed[weights[exposed] > 0]
    rates = totals[rows] / totals[exposed]
    block_sizes = hits[exposed]
    residuals = sum_by_group(rows, hits[rows] - rates[..., None] * block_sizes)
    factors = rates * (1 - rates) / np.maximum(totals[exposed] - 1, 1)
    variances = sum_by_group(
        rows, factors[..., None] * block_sizes * (totals[exposed][..., None] - block_sizes)
    )

    tested, first_rows = np.unique(group_of_row[rows], return_index=True)
    exposed_groups = group_of_row[exposed[first_rows]]
    weight_sum = weight_sums[exposed_groups, None]
    hit_counts = sum_by_group(rows, totals[rows])[tested].astype(np.int64)
    tested_features = distinct[groups[tested] // scope_count]
    design_effects = estimate_design_effects(
        tested_features, hit_counts, residuals[tested], variances[tested], design
    )
    pooled_rates = np.minimum(
        sum_by_group(rows, rates * weights[exposed, None])[tested] / weight_sum, 1
    )
    is_weighted = np.flatnonzero(weights > 0)
    exposed_counts = sum_by_group(is_weighted, hits[is_weighted, REFERENCE])[exposed_groups]
    margins = MIN_Z_SCORE * np.sqrt(variances[tested, REFERENCE]) + 1
    shifts = np.sign(residuals[tested, REFERENCE]) * np.maximum(
        np.abs(residuals[tested, REFERENCE]) - margins, 0
    )
    shifts /= np.maximum(exposed_counts, 1)
    ranges = np.stack([shifts.min(1, initial=0), shifts.max(1, initial=0)], axis=1)
    return RateComparisons(
        tested_features,
        groups[tested] % scope_count,
        pooled_rates,
        np.clip(pooled_rates[:, :1] + ranges, 0, 1),
        weight_sum**2 / squared_sums[exposed_groups] / design_effects,
        weight_sum[:, 0],
        hit_counts,
    )
