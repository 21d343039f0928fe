"""Splits the reference so that each trace can be tested on a model learned without it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from logdiff.arrays import Int64s
from logdiff.automata import Automaton, Specification
from logdiff.learning.state_merging import learn_automaton
from logdiff.learning.training_sample import TrainingSample
from logdiff.settings.learn import LearnOptions
from logdiff.traces import Variants

# Folds are learned two at a time, unless the sample is too small to gain or too large for memory.
_THREAD_COUNT, _THREADED_EVENT_COUNTS = 2, range(100_000, 5_000_000)


@dataclass(frozen=True, eq=False)
class Fold:
    """A specification learned without one part of the reference traces.

    `held_out` indexes the reference variants absent from its training set. It accepts all others.
    """

    specification: Specification
    held_out: Int64s


@dataclass(frozen=True, eq=False)
class FoldSplit:
    weights: Int64s  # The number of training traces of each variant.
    held_out: Int64s


def split_variants(variants: Variants, fold_count: int) -> list[FoldSplit]:
    """Assign traces to `fold_count` folds round-robin; return the folds that hold out a variant.

    Variants are taken in order of id. The traces of a variant go to different folds, so only a
    singleton is ever held out: as for a new trace, nothing is rejected that the rest of the
    reference contains.
    """
    if variants.total < 2:
        return []
    counts = variants.counts
    order = np.argsort(variants.ids, kind="stable")
    first_trace_indices = np.empty(len(counts), np.int64)
    first_trace_indices[order] = np.cumsum(counts[order]) - counts[order]
    splits = []
    for fold in range(fold_count):
        weights = (
            counts
            - (counts + fold_count - 1 - (fold - first_trace_indices) % fold_count) // fold_count
        )
        held_out = np.flatnonzero((weights == 0) & (counts > 0))
        if len(held_out):
            splits.append(FoldSplit(weights, held_out))
    return splits


def learn_weighted_models(
    sample: TrainingSample, weights: list[Int64s], options: LearnOptions
) -> Iterator[Automaton]:
    """Yield a model of `sample` for each of `weights`, learned lazily."""
    if len(sample.variants.events) not in _THREADED_EVENT_COUNTS:
        yield from (learn_automaton(sample, fold_weights, options) for fold_weights in weights)
        return
    for batch_start in range(0, len(weights), _THREAD_COUNT):
        # No thread outlives a batch, because the caller may abandon the iterator.
        with ThreadPoolExecutor(_THREAD_COUNT) as pool:
            batch = weights[batch_start : batch_start + _THREAD_COUNT]
            models = list(
                pool.map(lambda fold_weights: learn_automaton(sample, fold_weights, options), batch)
            )
        yield from models
