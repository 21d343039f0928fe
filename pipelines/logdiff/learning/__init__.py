"""Variants to a specification."""

from logdiff.learning.baseline import Baseline, learn_baseline, learn_folds, learn_specification
from logdiff.learning.cross_validation import Fold
from logdiff.learning.training_sample import compute_duration_sums, count_outcomes

__all__ = [
    "Baseline",
    "Fold",
    "compute_duration_sums",
    "count_outcomes",
    "learn_baseline",
    "learn_folds",
    "learn_specification",
]
