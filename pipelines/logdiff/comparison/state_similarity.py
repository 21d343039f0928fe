"""The similarity of each pair of states (Walkinshaw and Bogdanov, sections 4.1 and 4.2)."""

from dataclasses import dataclass

import numpy as np

from logdiff.arrays import Floats, Int64s, compute_offsets, take_rows
from logdiff.comparison.adjacency import AdjacencyLists
from logdiff.jit import jit_entry_point

# A pair without a common event scores 0 and is omitted from the equations. If they would still have
# more terms than this, only pairs with a rare common feature are kept.
MAX_TERMS = 4_000_000

_RADIUS = 6
_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class StateSimilarity:
    """The scores of the pairs (left[p], right[p]), which are sorted. All others score 0."""

    left: Int64s
    right: Int64s
    offsets: Int64s  # The pairs of each left state.
    forward: Floats
    backward: Floats
    complete: bool  # Whether every pair with a common event is included.

    @classmethod
    def from_adjacency(
        cls, left: AdjacencyLists, right: AdjacencyLists, attenuation: float
    ) -> StateSimilarity:
        """Compute the global scores. With an `attenuation` of 0 they are half the local scores."""
        complete = _count_terms(left, right) <= MAX_TERMS
        lefts, rights = np.divmod(_list_candidate_pairs(left, right, complete), right.states)
        offsets = compute_offsets(np.bincount(lefts, minlength=left.states))
        forward, backward = (
            _solve_equations(
                *_build_equations(left, right, lefts, rights, offsets, direction),
                float(attenuation),
            )
            for direction in (0, 1)
        )
        return cls(lefts, rights, offsets, forward, backward, complete)

    @property
    def score(self) -> Floats:
        return (self.forward + self.backward) / 2

    def find_landmarks(self, threshold: float, ratio: float) -> Int64s:
        """Return the pairs in the top `threshold` that score `ratio` times any competing pair."""
        score = self.score
        cutoff_rank = int((1 - threshold) * len(score))
        if cutoff_rank >= len(score):
            return np.zeros(0, np.int64)
        high = score >= np.partition(score, cutoff_rank)[cutoff_rank]
        competitor_score = np.maximum(
            _compute_best_competitor(self.left, score), _compute_best_competitor(self.right, score)
        )
        return np.flatnonzero(
            high & (score >= ratio * competitor_score) & (score > competitor_score)
        )


def _compute_best_competitor(state: Int64s, score: Floats) -> Floats:
    """Return, for each pair, the best `score` among the other pairs of the same `state`."""
    best, second = np.zeros((2, state.max() + 1))
    np.maximum.at(best, state, score)
    best_mask = score == best[state]
    unique_best_mask = best_mask & (np.bincount(state[best_mask], minlength=len(best)) == 1)[state]
    np.maximum.at(second, state[~unique_best_mask], score[~unique_best_mask])
    return np.where(unique_best_mask, second[state], best[state])


def _count_terms(left: AdjacencyLists, right: AdjacencyLists) -> int:
    labels = max(left.label.max(initial=0), right.label.max(initial=0)) + 1
    return int(
        np.bincount(left.label, minlength=labels) @ np.bincount(right.label, minlength=labels)
    )


def _list_candidate_pairs(left: AdjacencyLists, right: AdjacencyLists, complete: bool) -> Int64s:
    """Return the pairs to score, as sorted keys."""
    labelled = [(side.compute_entry_rows() // 2, side.label) for side in (left, right)]
    left_entries, right_entries = labelled if complete else _select_rare_features(left, right)
    order = np.argsort(right_entries[1], kind="stable")
    feature_offsets = compute_offsets(
        np.bincount(right_entries[1], minlength=left_entries[1].max(initial=0) + 1)
    )
    partners, offsets = take_rows(feature_offsets, left_entries[1])
    keys = (
        np.repeat(left_entries[0] * right.states, np.diff(offsets))
        + right_entries[0][order][partners]
    )
    keys.sort()
    return keys[np.diff(keys, prepend=-1) > 0]


def _select_rare_features(
    left: AdjacencyLists, right: AdjacencyLists
) -> list[tuple[Int64s, Int64s]]:
    """Return each side's states and features, keeping the rarest up to MAX_TERMS."""
    (left_entries, left_hashes), (right_entries, right_hashes) = (
        _hash_neighbourhoods(left),
        _hash_neighbourhoods(right),
    )
    _, feature = np.unique(np.concatenate([left_hashes, right_hashes]), return_inverse=True)
    sides = [
        (left_entries, feature[: len(left_entries)]),
        (right_entries, feature[len(left_entries) :]),
    ]
    pairs = np.multiply(*(np.bincount(features, minlength=len(feature)) for _, features in sides))
    order = np.argsort(pairs, kind="stable")
    degree = max(len(left.label) / left.states / 2, 1)
    rare_mask = np.zeros(len(pairs), np.bool_)
    rare_mask[order[np.cumsum(pairs[order]) <= MAX_TERMS / degree]] = True
    return [
        (states[rare_mask[features]], features[rare_mask[features]]) for states, features in sides
    ]


def _hash_neighbourhoods(graph: AdjacencyLists) -> tuple[Int64s, np.ndarray]:
    """Return states and hashes: of each label, and of each neighbourhood up to _RADIUS."""
    rows, labels = (
        graph.compute_entry_rows(),
        _hash_values(graph.label.astype(np.uint64) + np.uint64(1)),
    )
    states, hashes = [rows // 2], [labels]
    colour = np.zeros(2 * graph.states, np.uint64)
    nonempty_rows = np.flatnonzero(np.diff(graph.offsets))
    for _ in range(_RADIUS):
        neighbour_hashes = _hash_values(labels + colour[2 * graph.other + rows % 2])
        colour[nonempty_rows] = _hash_values(
            np.add.reduceat(neighbour_hashes, graph.offsets[nonempty_rows])
        )
        states.append(nonempty_rows // 2)
        hashes.append(colour[nonempty_rows])
    return np.concatenate(states), np.concatenate(hashes)


def _hash_values(values: np.ndarray) -> np.ndarray:
    values = values * np.uint64(0x9E3779B97F4A7C15)
    return values ^ values >> np.uint64(29)


@jit_entry_point
def _build_equations(
    left: AdjacencyLists,
    right: AdjacencyLists,
    lefts: Int64s,
    rights: Int64s,
    offsets: Int64s,
    direction: int,
) -> tuple[Floats, Floats, Int64s, Int64s]:
    """Build equation 6 as a sparse system: score = weight * (matched + k * its row's scores)."""
    weight, matched = np.zeros(len(lefts)), np.zeros(len(lefts))
    rows = np.zeros(len(lefts) + 1, np.int64)
    columns = [pair for pair in range(0)]  # noqa: C416 - lets numba infer the type
    for pair in range(len(lefts)):
        i, i_end = (
            left.offsets[2 * lefts[pair] + direction],
            left.offsets[2 * lefts[pair] + direction + 1],
        )
        j, j_end = (
            right.offsets[2 * rights[pair] + direction],
            right.offsets[2 * rights[pair] + direction + 1],
        )
        unmatched = 0
        while i < i_end or j < j_end:
            in_left = j == j_end or (i < i_end and left.label[i] <= right.label[j])
            label = left.label[i] if in_left else right.label[j]
            i_start, j_start = i, j
            while i < i_end and left.label[i] == label:
                i += 1
            while j < j_end and right.label[j] == label:
                j += 1
            if i == i_start or j == j_start:
                unmatched += 1
                continue
            matched[pair] += (i - i_start) * (j - j_start)
            for c in left.other[i_start:i]:
                low = offsets[c]
                for d in right.other[j_start:j]:
                    high = offsets[c + 1]
                    while low < high:
                        middle = (low + high) >> 1
                        low, high = (middle + 1, high) if rights[middle] < d else (low, middle)
                    if low == offsets[c + 1]:
                        break
                    if rights[low] == d:
                        columns.append(low)
        if matched[pair]:
            weight[pair] = 0.5 / (unmatched + matched[pair])
        rows[pair + 1] = len(columns)
    return weight, matched, rows, np.array(columns)


@jit_entry_point
def _solve_equations(
    weight: Floats, matched: Floats, rows: Int64s, columns: Int64s, k: float
) -> Floats:
    """Solve by Jacobi iteration; each round multiplies the error by at most `k`/2."""
    score, next_score = np.zeros(len(weight)), np.zeros(len(weight))
    error = 1.0
    while error > _TOLERANCE:
        for pair in range(len(score)):
            total = 0.0
            for term in range(rows[pair], rows[pair + 1]):
                total += score[columns[term]]
            next_score[pair] = weight[pair] * (matched[pair] + k * total)
        score, next_score = next_score, score
        error *= k / 2
    return score
