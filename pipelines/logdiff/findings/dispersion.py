"""How much more a rate varies than it would if traces were independent."""

from dataclasses import dataclass

import numpy as np

from logdiff.arrays import Floats, Int64s
from logdiff.features.kinds import FeatureKind, decode_features
from logdiff.features.parameters import MIN_Z_SCORE, TIME_BLOCK_COUNT

_HIGH_QUANTILE = 0.95  # Nearly the largest value, without resting on a single feature.


@dataclass(frozen=True, kw_only=True)
class BlockDesign:
    size_ratio: float  # The size of the observed side, in reference blocks.
    are_runs: bool = False  # The blocks are runs or groups, and not slices of time.
    # The fraction of their time that the sides share, as a canary does with its stable release.
    time_overlap: float = 0


def estimate_design_effects(
    features: Int64s, hit_counts: Int64s, residuals: Floats, variances: Floats, design: BlockDesign
) -> Floats:
    """Return the factor by which the variance of each feature's rate is inflated, by side.

    `residuals` and their `variances` under independence are by feature, side and block.
    """
    squares, expected = (residuals**2).sum(2), variances.sum(2)
    dispersion = np.where(expected > 1e-9, squares / np.maximum(expected, 1e-9), 1)
    freedom = np.maximum(expected**2 / np.maximum((variances**2).sum(2), 1e-18) - 1, 1)
    lower_bound = np.maximum(dispersion / (1 + MIN_Z_SCORE * np.sqrt(2 / freedom)), 1)
    kinds, is_sparse = decode_features(features)[0], hit_counts[:, 0] < TIME_BLOCK_COUNT
    is_known = (kinds >= FeatureKind.EDGE) | ~is_sparse
    own = np.where(is_sparse, lower_bound[:, 0], np.maximum(dispersion[:, 0], 1))
    bursts, drifts = np.ones(len(features)), np.zeros(len(features))
    block_variances = expected / (freedom + 1)
    is_timed = kinds == FeatureKind.SLOW
    for is_family in (is_timed, (kinds >= FeatureKind.NEW_EVENT) & ~is_timed):
        is_peer = is_family & (hit_counts[:, 0] > 1) & (expected[:, 0] > 1e-9)
        if not is_peer.any() or np.quantile(lower_bound[is_peer, 0], _HIGH_QUANTILE) <= 1:
            continue
        # A feature may come in bursts as the reference's other features do, unless the observed
        # side's time blocks show that it is spread evenly.
        shown = (
            np.inf if design.are_runs else np.where(is_known, dispersion[:, 1], lower_bound[:, 1])
        )
        burst = np.minimum(np.quantile(dispersion[is_peer, 0], _HIGH_QUANTILE), shown)
        bursts = np.where(is_family, burst, bursts)
        # Where many rates drift, one that happened to be steady may drift too. The variance of
        # the log-odds between blocks is pooled over the features.
        is_peer &= is_known
        noise = MIN_Z_SCORE * np.sqrt((2 / freedom[is_peer, 0]).sum())
        excess = max((dispersion[is_peer, 0] - 1).sum() - noise, 0)
        drifts[is_family & is_known] = excess / max(block_variances[is_peer, 0].sum(), 1)
    # What varies over time affects both sides alike while they share that time.
    separation, size_ratio = 1 - design.time_overlap, max(design.size_ratio, 1)
    within = 1 + (np.maximum(own, bursts) - 1) * separation
    within = np.where(is_sparse, within, np.maximum(within, lower_bound[:, 0]))
    # A whole period differs from another as one block does from the next. Averaging over its
    # blocks removes none of the pooled drift, and only a part of a feature's own variation.
    variance = np.maximum(
        block_variances[:, 0] * size_ratio, block_variances[:, 1] * TIME_BLOCK_COUNT
    )
    between = np.maximum(drifts * variance, (lower_bound[:, 0] - 1) * (size_ratio**0.5 - 1))
    return np.stack([within, within + between * separation], axis=1)
