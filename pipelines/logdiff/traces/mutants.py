"""Mutants: traces with one known edit each, for model selection and for mutation evaluation."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from logdiff.arrays import Int32s, Int64s, compute_offsets, compute_row_indices
from logdiff.settings.evaluate import Mutation
from logdiff.traces.variants import Variants, find_codes

_MAX_MOVE_DISTANCE = 5
# The size of a mixed sample follows the number of traces, within these limits.
_MIN_MIXED_COUNT, _MAX_MIXED_COUNT, _MAX_MIXED_EVENT_COUNT = 300, 3000, 200_000
# A renamed event is unknown to every model, so it cannot distinguish two models.
_MIXED_MUTATIONS = (Mutation.SKIPPED, Mutation.ADDED, Mutation.MOVED)


@dataclass(frozen=True, eq=False, kw_only=True)
class Mutants:
    """Row `m` of `variants` is row `m` of `originals`, edited at `position[m]`."""

    originals: Variants
    variants: Variants
    position: Int64s
    skipped: Int32s  # A row of events for each mutant; it may have no columns.
    added: Int32s


def sample_traces(variants: Variants, trace_count: int, rng: np.random.Generator) -> Variants:
    """Draw `trace_count` traces from `variants` with replacement, and return a row for each."""
    rows = rng.choice(len(variants), trace_count, p=variants.counts / variants.total)
    return variants.take(rows, np.ones(trace_count, np.int64))


def filter_mutable(variants: Variants, mutation: Mutation, span: int) -> Variants:
    """Return the `variants` that are long enough for `mutation` of `span` events."""
    min_length = {Mutation.ADDED: 1, Mutation.MOVED: span + 2}.get(mutation, span + 1)
    return variants.take(np.flatnonzero(np.diff(variants.offsets) >= min_length))


def mutate_traces(
    originals: Variants, mutation: Mutation, span: int, rng: np.random.Generator
) -> Mutants:
    """Skip, add, rename or move `span` consecutive events, at a random position in each row.

    The last event, which carries the outcome, is never edited.
    """
    alphabet = set(originals.names)
    if mutation == Mutation.RENAMED:
        new_names = {name: _build_unused_name(name, alphabet) for name in alphabet}
        originals = originals.with_names(tuple(sorted({*alphabet, *new_names.values()})))
    removed_count = 0 if mutation == Mutation.ADDED else span
    position_counts = np.diff(originals.offsets) - removed_count
    position = destination = rng.integers(position_counts)
    removed_indices = (originals.offsets[:-1] + position)[:, None] + np.arange(removed_count)
    skipped = originals.events[removed_indices]
    if mutation == Mutation.SKIPPED:
        added = skipped[:, :0]
    elif mutation == Mutation.ADDED:
        added = rng.integers(len(alphabet), size=(len(originals), span), dtype=np.int32)
    elif mutation == Mutation.RENAMED:
        replacements = [new_names.get(name, name) for name in originals.names]
        added = find_codes(originals.names, replacements)[skipped]
    else:
        added, destination = skipped, _draw_destinations(position, position_counts, rng)
    rows = np.arange(len(originals) + 1)
    offsets = originals.offsets - removed_count * rows
    insertion_indices = np.repeat(offsets[:-1] + destination, added.shape[1])
    remaining = np.delete(originals.events, removed_indices.ravel())
    events = np.insert(remaining, insertion_indices, added.ravel())
    return Mutants(
        originals=originals,
        variants=replace(originals, events=events, offsets=offsets + added.shape[1] * rows),
        position=position,
        skipped=skipped,
        added=added,
    )


def generate_mixed_mutants(variants: Variants) -> Variants:
    """Return equally many traces with one event skipped, added or moved, and truncated traces.

    The result does not depend on the order of `variants`. Some mutants may be legal traces, which
    penalizes every model equally.
    """
    rng = np.random.default_rng(0)
    candidates = variants.take(np.argsort(variants.ids, kind="stable"))
    candidates = filter_mutable(candidates, Mutation.MOVED, 1)
    if not len(candidates):
        return candidates
    mean_length = np.average(np.diff(candidates.offsets), weights=candidates.counts)
    total_count = np.clip(candidates.total, _MIN_MIXED_COUNT, _MAX_MIXED_COUNT)
    total_count = min(total_count, _MAX_MIXED_EVENT_COUNT / mean_length)
    count = max(1, int(total_count) // (len(_MIXED_MUTATIONS) + 1))
    parts = [
        mutate_traces(sample_traces(candidates, count, rng), mutation, 1, rng).variants
        for mutation in _MIXED_MUTATIONS
    ]
    parts.append(_truncate_traces(sample_traces(candidates, count, rng), rng))
    return Variants(
        variants.names,
        np.concatenate([part.events for part in parts]),
        compute_offsets(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.counts for part in parts]),
    )


def _truncate_traces(originals: Variants, rng: np.random.Generator) -> Variants:
    """Return a random proper prefix of each row of `originals`."""
    lengths = rng.integers(np.diff(originals.offsets))
    ends = (originals.offsets[:-1] + lengths)[compute_row_indices(originals.offsets)]
    events = originals.events[np.arange(len(ends)) < ends]
    return replace(originals, events=events, offsets=compute_offsets(lengths))


def _draw_destinations(
    position: Int64s, position_counts: Int64s, rng: np.random.Generator
) -> Int64s:
    """Draw, for each `position`, a different one within _MAX_MOVE_DISTANCE."""
    lowest = np.maximum(position - _MAX_MOVE_DISTANCE, 0)
    drawn = rng.integers(lowest, np.minimum(position + _MAX_MOVE_DISTANCE, position_counts - 1))
    return drawn + (drawn >= position)


def _build_unused_name(name: str, alphabet: Collection[str]) -> str:
    while name in alphabet:
        name += " (renamed)"
    return name
