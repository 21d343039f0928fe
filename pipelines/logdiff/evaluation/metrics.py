"""Measures how accurately alignments identify the edits that were planted in mutants."""

from dataclasses import astuple, dataclass

import numpy as np

from logdiff.alignment.alignments import Alignments, Move
from logdiff.arrays import Bools, Int64s, compute_offsets, compute_row_indices
from logdiff.traces.mutants import Mutants
from logdiff.traces.variants import find_codes, hash_events, hash_sequences


@dataclass(frozen=True)
class MutationCounts:
    """Confusion counts; edits are counted in detected mutants only. An undefined rate is None."""

    mutants: int = 0
    detected: int = 0  # Mutants that the specification does not accept.
    right: int = 0  # Of those, the ones with all planted differences and no other.
    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0

    def __add__(self, other: MutationCounts) -> MutationCounts:
        return MutationCounts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def errors(self) -> int:
        return self.detected - self.right

    @property
    def detection_rate(self) -> float | None:
        return _compute_rate(self.detected, self.mutants)

    @property
    def accuracy(self) -> float | None:
        return _compute_rate(self.right, self.detected)

    @property
    def precision(self) -> float | None:
        return _compute_rate(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float | None:
        return _compute_rate(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def f1(self) -> float | None:
        doubled_hits = 2 * self.true_positives
        return _compute_rate(
            doubled_hits, doubled_hits + self.false_positives + self.false_negatives
        )


@dataclass(frozen=True, eq=False)
class MutantScores:
    """For each mutant: whether it was detected, and its numbers of reported and correct edits."""

    detected: Bools
    reported_counts: Int64s
    correct_counts: Int64s
    planted_count: int

    def summarize(self, selection: Bools | slice = slice(None)) -> MutationCounts:
        detected = self.detected[selection]
        reported_counts, correct_counts = (
            self.reported_counts[selection][detected],
            self.correct_counts[selection][detected],
        )
        return MutationCounts(
            mutants=len(detected),
            detected=len(reported_counts),
            right=int(
                ((correct_counts == self.planted_count) & (reported_counts == correct_counts)).sum()
            ),
            true_positives=int(correct_counts.sum()),
            false_positives=int((reported_counts - correct_counts).sum()),
            false_negatives=int((self.planted_count - correct_counts).sum()),
        )


def score_mutants(mutants: Mutants, alignments: Alignments) -> MutantScores:
    """Score `alignments`: an edit is correct if `mutants` planted one of its kind and event.

    So are all edits of an alignment that restores the original with the planted number of edits:
    when two adjacent events swap, either can be the one that moved.
    """
    mutant_count, alphabet_size = len(alignments), len(alignments.names)
    mutant, edit_mask = (
        compute_row_indices(alignments.offsets).astype(np.int64),
        alignments.kind != Move.MATCH,
    )
    is_added = alignments.kind[edit_mask] == Move.ADDED
    reported_keys = (2 * mutant[edit_mask] + is_added) * alphabet_size + alignments.event[edit_mask]
    codes, rows = (
        find_codes(alignments.names, mutants.variants.names),
        np.arange(mutant_count)[:, None],
    )
    planted_keys = np.hstack(
        [
            2 * rows * alphabet_size + codes[mutants.skipped],
            (2 * rows + 1) * alphabet_size + codes[mutants.added],
        ]
    )
    keys, multiplicities = _intersect_multisets(reported_keys, planted_keys.ravel())
    correct_counts = np.bincount(keys // (2 * alphabet_size), multiplicities, mutant_count).astype(
        np.int64
    )
    reported_counts, planted_count = (
        np.bincount(mutant[edit_mask], minlength=mutant_count),
        planted_keys.shape[1],
    )
    correct_counts[
        (reported_counts == planted_count)
        & (_hash_restored_traces(alignments) == mutants.originals.ids)
    ] = planted_count
    return MutantScores(~alignments.conforms, reported_counts, correct_counts, planted_count)


def _intersect_multisets(first: Int64s, second: Int64s) -> tuple[Int64s, Int64s]:
    """Return the keys and the multiplicities of the intersection of two multisets."""
    (left, left_counts), (right, right_counts) = (
        np.unique(keys, return_counts=True) for keys in (first, second)
    )
    keys, in_left, in_right = np.intersect1d(left, right, assume_unique=True, return_indices=True)
    return keys, np.minimum(left_counts[in_left], right_counts[in_right])


def _hash_restored_traces(alignments: Alignments) -> Int64s:
    model_move_mask = alignments.kind != Move.ADDED
    offsets = compute_offsets(model_move_mask)[alignments.offsets]
    return hash_sequences(hash_events(alignments.names), alignments.event[model_move_mask], offsets)


def _compute_rate(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None
