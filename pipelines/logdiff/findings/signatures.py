"""Which candidates occur together, from the summed signatures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from logdiff.arrays import Bools, Floats, Int64s
from logdiff.features.kinds import Feature, FeatureKind, get_denominators
from logdiff.features.parameters import LARGE_RATIO, MIN_Z_SCORE
from logdiff.features.space import FeatureSpace
from logdiff.findings.candidates import Candidate


def list_signature_features(candidates: Sequence[Candidate]) -> Int64s:
    """Return the sorted ids of the candidates' features and of those that describe them."""
    features = [candidate.feature for candidate in candidates]
    features += [
        Feature(FeatureKind.MOVED_FROM, f.first) for f in features if f.kind == FeatureKind.MOVED
    ]
    feature_ids = np.array([feature.id for feature in features], np.int64)
    denominators = get_denominators(feature_ids)
    return np.union1d(feature_ids, denominators[denominators >= 0])


@dataclass(frozen=True, eq=False)
class Association:
    """How each candidate's predicate goes with one set of traces, where it applies."""

    overlaps: Floats  # Observed traces that are in the set and satisfy the predicate.
    exposed_counts: Floats  # Observed traces that are in the set and could satisfy it.
    risk_differences: Floats  # How much more likely it is in the set; 0 if not significant.
    is_strong: Bools  # Whether satisfying it makes the set `LARGE_RATIO` times as likely.


class Signatures:
    """One column for each distinct set of features, side and stratum, and one row per candidate."""

    def __init__(
        self,
        rows: pl.DataFrame,
        feature_ids: Int64s,
        candidates: Sequence[Candidate],
        space: FeatureSpace,
    ) -> None:
        words = np.ascontiguousarray(rows["words"].to_numpy(), "<u8")
        bits = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").T.astype(np.bool_)
        ids = np.array([candidate.feature.id for candidate in candidates], np.int64)
        strata, hits = rows["stratum"].to_numpy(), bits[feature_ids.searchsorted(ids)]
        self.exposed = bits[feature_ids.searchsorted(get_denominators(ids))]
        for index, candidate in enumerate(candidates):
            if candidate.strata_mask is not None:
                self.exposed[index] &= candidate.strata_mask[strata]
        increased = np.array([candidate.increased for candidate in candidates])
        self.satisfied = self.exposed & (hits == increased[:, None])
        self.observed_counts = (rows["traces"] * rows["is_observed"]).to_numpy().astype(np.float64)
        # Two faults of one release, merchant or entry point are still two, so association is
        # measured within those. Entry points that are too small for that are pooled.
        traces, entry_point = pl.col("traces"), pl.col("stratum") % space.entry_point_count
        is_large = traces.sum().over("is_observed", entry_point) >= space.options.min_traces
        stratum = (
            pl.when(is_large)
            .then("stratum")
            .otherwise(-1 - pl.col("stratum") // space.entry_point_count)
        )
        cell = pl.struct("is_observed", pl.col("release").fill_null(""), stratum).rank("dense") - 1
        cells = rows.select(cell).to_series().to_numpy()
        self._by_cell = csr_array(
            (rows["traces"].cast(pl.Float64), (cells, np.arange(rows.height)))
        )
        self._exposed_by_cell = self._by_cell @ self.exposed.T
        self._satisfied_by_cell = self._by_cell @ self.satisfied.T

    def count_observed(self, mask: Bools) -> float:
        return float(self.observed_counts[mask].sum())

    def measure_association(self, mask: Bools) -> Association:
        """Compute Mantel-Haenszel statistics of the signatures in `mask` and each candidate."""
        columns = np.flatnonzero(mask)
        exposed, satisfied = self.exposed[:, columns], self.satisfied[:, columns]
        by_cell, counts = self._by_cell[:, columns], self.observed_counts[columns]
        total, positive = np.maximum(self._exposed_by_cell, 1), self._satisfied_by_cell
        inside, both = by_cell @ exposed.T, by_cell @ satisfied.T
        covariance = (both - inside * positive / total).sum(0)
        spread = inside * (total - inside) / total
        variance = (spread * positive * (total - positive) / total / np.maximum(total - 1, 1)).sum(
            0
        )
        is_significant = covariance > MIN_Z_SCORE * np.sqrt(variance) + 1e-9
        is_large = (both * (total - positive) / total).sum(0) >= LARGE_RATIO * (
            (inside - both) * positive / total
        ).sum(0)
        return Association(
            satisfied @ counts,
            exposed @ counts,
            is_significant * covariance / np.maximum(spread.sum(0), 1e-9),
            is_significant & is_large,
        )
