"""The one test, for a rate that has increased, and the corrections for making many of them."""

import numpy as np
from scipy.special import gammaln

from logdiff.arrays import Floats, Int64s


def compute_log_p(rates: Floats, sizes: Floats) -> Floats:
    """Return the log p-value of Fisher's one-sided test, for counts that need not be whole.

    The last axis of `rates` and `sizes` is the side. The hypergeometric tail is bounded by a
    geometric series, which is conservative, and tight for small p-values.
    """
    hits = rates * sizes
    misses = np.maximum(sizes - hits, 0)
    log_mass = (
        gammaln(sizes + 1).sum(-1)
        - gammaln(sizes.sum(-1) + 1)
        + (gammaln(hits.sum(-1) + 1) - gammaln(hits + 1).sum(-1))
        + (gammaln(misses.sum(-1) + 1) - gammaln(misses + 1).sum(-1))
    )
    ratio = hits[..., 0] * misses[..., 1] / ((hits[..., 1] + 1) * (misses[..., 0] + 1))
    log_tail = log_mass - np.log1p(-np.minimum(ratio, 1 - 1e-12))
    return np.where(rates[..., 1] > rates[..., 0], np.minimum(log_tail, 0), 0)


def compute_odds_ratio(rates: Floats) -> Floats:
    """Return the observed odds over the reference odds."""
    reference, observed = rates[..., 0], rates[..., 1]
    return observed * (1 - reference) / np.maximum(reference * (1 - observed), 1e-100)


def compute_wilson_interval(hit_count: int, total: int) -> tuple[float, float]:
    """Return the 95% interval of the rate `hit_count / total`."""
    z = 1.959964
    centre = (hit_count + z * z / 2) / (total + z * z)
    spread = z * np.sqrt(hit_count * (total - hit_count) / max(total, 1) + z * z / 4)
    return max(centre - spread / (total + z * z), 0), min(centre + spread / (total + z * z), 1)


def compute_bonferroni_factors(rates: Floats, sizes: Floats, log_p: Floats) -> Floats:
    """Return the factor that corrects each p-value of one family of tests.

    This is a weighted Bonferroni correction. A test's weight is inverse to its smaller margin,
    since a change that matters is far from the threshold in a common feature. As in Tarone's
    method, tests that could not reach a p-value are not counted against it.
    """
    hits, total = (rates * sizes).sum(1), sizes.sum(1)
    extreme = np.minimum(hits, sizes[:, 1])
    extreme_rates = np.stack([hits - extreme, extreme], axis=1) / sizes
    min_log_p = np.minimum(compute_log_p(np.minimum(extreme_rates, 1), sizes), log_p)
    margin = np.maximum(np.minimum(hits, total - hits), 1)
    order = np.argsort(min_log_p, kind="stable")
    reachable_count = min_log_p[order].searchsorted(log_p + 1e-9, "right")
    return margin * np.cumsum(1 / margin[order])[reachable_count - 1]


def estimate_diversity(hit_counts: Int64s, block_counts: Int64s, *, has_blocks: bool) -> float:
    """Estimate how many features a further sample like the reference would show once only.

    This is Fisher's alpha of the log-series. It is the number of features that a held-out block
    alone shows (Good-Turing), or what the counts of slightly more common features imply.
    """
    counts = np.arange(1, 9)
    lone_count = ((block_counts == 1) & (has_blocks | (hit_counts == 1))).sum()
    return float(max(lone_count, np.isin(hit_counts, counts).sum() / (1 / counts).sum())) + 0.5


def compute_novelty_factors(rates: Floats, sizes: Floats, diversity: float) -> Floats:
    """Return the factor from the p-value of a never-seen feature to the number expected like it.

    Under the log-series, `diversity / k` features have `k` hits in all.
    """
    hits = np.maximum(rates[..., 1] * sizes[..., 1], 1)
    return diversity / hits * sizes.sum(-1) / sizes[..., 0]
