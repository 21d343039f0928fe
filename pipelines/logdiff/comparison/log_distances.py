"""The distances between logs, and the outliers among them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import Floats
from logdiff.comparison.k_sequences import KSequences

_COLUMNS_PER_BLOCK = 2048
_OUTLIER_FACTOR = 2  # An outlier's distance must exceed the median distance by this factor.


@dataclass(frozen=True, eq=False)
class LogDistances:
    """Distances from 0 (equal sequence rates) to 1 (no common sequence).

    The distance is the square root of 1 minus Morisita's overlap. That corrects for sampling noise,
    so a log's size does not bias its distance.
    """

    logs: tuple[str, ...]
    matrix: Floats
    # A row for each log, the farthest first: log, traces, distance (its median to the others),
    # nearest, odd, and the sequence whose rate differs most: sequence, share, share_elsewhere.
    ranking: pl.DataFrame

    @classmethod
    def from_sequences(cls, sequences: KSequences) -> LogDistances:
        matrix, noise = _compute_distance_matrix(sequences)
        logs = pl.Series(sequences.logs, dtype=pl.String)
        others = matrix + np.diag(np.full(len(logs), np.inf))
        distance = np.sort(others, axis=1)[:, (len(logs) - 2) // 2]
        # Sequence rates are correlated, so at worst the noise is chi-squared with one degree of
        # freedom.
        noise_threshold = (8 + 2 * np.log(len(logs))) * (noise + np.median(noise))
        outlier_mask = (distance > _OUTLIER_FACTOR * np.median(distance)) & (
            distance**2 > noise_threshold + 1e-12
        )
        ranking = pl.DataFrame(
            {
                "log": logs,
                "traces": sequences.sizes,
                "distance": distance,
                "nearest": logs.gather(others.argmin(axis=1)),
                "odd": outlier_mask,
            }
        ).hstack(_find_distinctive_sequences(sequences))
        return cls(
            sequences.logs,
            matrix,
            ranking.sort("odd", "distance", "log", descending=[True, True, False]),
        )

    @property
    def odd(self) -> list[str]:
        """The logs that are significant outliers. This requires at least three logs."""
        return self.ranking.filter("odd")["log"].to_list()

    def pairs(self) -> pl.DataFrame:
        """Return `matrix` in long form: log, other, distance."""
        logs = pl.Series(self.logs, dtype=pl.String)
        log, other = np.nonzero(~np.eye(len(logs), dtype=np.bool_))
        return pl.DataFrame(
            {
                "log": logs.gather(log),
                "other": logs.gather(other),
                "distance": self.matrix[log, other],
            }
        )


def _compute_distance_matrix(sequences: KSequences) -> tuple[Floats, Floats]:
    """Return the distance matrix, and each log's sampling variance in a squared distance."""
    sizes, counts = sequences.sizes, sequences.counts.tocsc()
    overlap = np.zeros((len(sizes), len(sizes)))
    for block_start in range(0, counts.shape[1], _COLUMNS_PER_BLOCK):
        rates = counts[:, block_start : block_start + _COLUMNS_PER_BLOCK].toarray() / sizes[:, None]
        overlap += rates @ rates.T
    pooled = counts.sum(axis=0) / sizes.sum()
    pooled_variance = pooled @ (1 - pooled) / sizes
    log_variance = (counts.sum(axis=1) / sizes - overlap.diagonal()) / np.maximum(sizes - 1, 1)
    squares = np.maximum(
        overlap.diagonal() - np.where(sizes > 1, log_variance, pooled_variance), 1e-9
    )
    matrix = np.sqrt(np.clip(1 - 2 * overlap / np.add.outer(squares, squares), 0, 1))
    np.fill_diagonal(matrix, 0)
    return matrix, np.maximum(log_variance, pooled_variance) / (squares + np.median(squares))


def _find_distinctive_sequences(sequences: KSequences) -> pl.DataFrame:
    """Return, for each log, the sequence whose rate differs most from the other logs'."""
    totals, rows = sequences.counts.sum(axis=0), []
    for log, size in enumerate(sequences.sizes.tolist()):
        counts = sequences.counts[[log]].toarray()[0]
        log_rates, other_rates = counts / size, (totals - counts) / (sequences.sizes.sum() - size)
        sequence_index = int(np.abs(log_rates - other_rates).argmax())
        rows.append(
            (
                sequences.get_event_names(sequence_index),
                log_rates[sequence_index],
                other_rates[sequence_index],
            )
        )
    return pl.DataFrame(rows, schema=["sequence", "share", "share_elsewhere"], orient="row")
