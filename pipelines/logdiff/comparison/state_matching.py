"""The matching of reference states to subject states (the paper's algorithm 1).

The matching grows outwards from the landmarks, best score first. Any one-to-one matching gives a
valid patch, so two further steps cannot hurt: growth is also tried from the initial states alone,
and the better matching is improved by local search wherever that makes the patch smaller.
"""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Floats, Int64s
from logdiff.automata import Automaton
from logdiff.comparison.adjacency import AdjacencyLists, build_adjacency_lists
from logdiff.comparison.state_similarity import StateSimilarity
from logdiff.jit import jit_entry_point
from logdiff.settings.compare import CompareOptions
from logdiff.traces.variants import find_codes

type CandidateHeap = list[tuple[float, int, int]]

# Pairs without a score are tried only if one label has at most this many pairings.
_MAX_UNSCORED_PAIRINGS = 256
_MAX_UNMATCHED_ROUNDS = 20
_MAX_MOVES_WITHOUT_GAIN = 24  # The number of moves that a repair makes after its last gain.
_MAX_LOSS = 24  # The maximum loss meanwhile, in transition endpoints.
_REPAIR_BUDGET_FACTOR = 400  # The transitions examined in repairs, per transition of the models.


class _MatchingProblem(NamedTuple):
    left: AdjacencyLists
    right: AdjacencyLists
    offsets: Int64s  # The scored pairs, as in `StateSimilarity`.
    partners: Int64s
    score: Floats


def match_states(reference: Automaton, subject: Automaton, options: CompareOptions) -> Int64s:
    """Return, for each state of `reference`, its counterpart in `subject`, or -1."""
    left, right = build_adjacency_lists(reference, subject)
    similarity = StateSimilarity.from_adjacency(left, right, options.attenuation)
    problem = _MatchingProblem(left, right, similarity.offsets, similarity.right, similarity.score)
    start = np.array([[reference.initial], [subject.initial]])
    landmarks = similarity.find_landmarks(options.threshold, options.ratio)
    seeds = [start]
    if len(landmarks):
        seeds.append(np.array([similarity.left[landmarks], similarity.right[landmarks]]))
    matchings = [_build_matching(problem, similarity, pairs, start) for pairs in seeds]
    matchings.append(_match_by_name(reference, subject))
    matching = max(matchings, key=lambda matching: _count_common_endpoints(problem, matching).sum())
    _repair_matching(
        problem,
        matching,
        _invert_matching(matching, subject.states),
        _REPAIR_BUDGET_FACTOR * len(left.label),
    )
    # A pair without a common transition is dropped, unless it is the pair of initial states.
    unsupported_mask = _count_common_endpoints(problem, matching) == 0
    matching[unsupported_mask] = -1
    if matching[reference.initial] < 0 and subject.initial not in matching:
        matching[reference.initial] = subject.initial
    return matching


def _build_matching(
    problem: _MatchingProblem, similarity: StateSimilarity, seeds: Int64s, start: Int64s
) -> Int64s:
    matching = np.full(problem.left.states, -1)
    matching[seeds[0]] = seeds[1]
    inverse = _invert_matching(matching, problem.right.states)
    _extend_matching(problem, matching, inverse, start[0], start[1])
    # Each unreached component starts from its own best pair.
    unmatched_pairs = np.flatnonzero(
        (matching[similarity.left] < 0) & (inverse[similarity.right] < 0)
    )
    unmatched_pairs = unmatched_pairs[np.argsort(-problem.score[unmatched_pairs], kind="stable")]
    _extend_matching(
        problem,
        matching,
        inverse,
        similarity.left[unmatched_pairs],
        similarity.right[unmatched_pairs],
    )
    # In large, repetitive models many pairs have no score.
    for _ in range(0 if similarity.complete else _MAX_UNMATCHED_ROUNDS):
        lefts, rights = problem.left.find_unmatched_pairs(matching < 0, problem.right, inverse < 0)
        if not len(lefts):
            break
        _extend_matching(problem, matching, inverse, lefts, rights)
    return matching


def _match_by_name(reference: Automaton, subject: Automaton) -> Int64s:
    """Match states by name, which a manually edited model preserves, or else by index."""
    if reference.state_names and subject.state_names:
        matching = find_codes(subject.state_names, reference.state_names).astype(np.int64)
    else:
        matching = np.arange(reference.states)
        matching[subject.states :] = -1
    return _invert_matching(
        _invert_matching(matching, subject.states), reference.states
    )  # Names may repeat.


def _invert_matching(matching: Int64s, state_count: int) -> Int64s:
    inverse = np.full(state_count, -1)
    matched = np.flatnonzero(matching >= 0)
    inverse[matching[matched]] = matched
    return inverse


@jit_entry_point
def _get_score(problem: _MatchingProblem, a: int, b: int) -> float:
    low, high = problem.offsets[a], problem.offsets[a + 1]
    while low < high:
        middle = (low + high) >> 1
        if problem.partners[middle] == b:
            return problem.score[middle]
        low, high = (middle + 1, high) if problem.partners[middle] < b else (low, middle)
    return 0.0


@jit_entry_point
def _has_edge(graph: AdjacencyLists, state: int, label: int, other: int) -> bool:
    low, high = graph.offsets[2 * state], graph.offsets[2 * state + 2]
    query_key = label << 32 | other
    while low < high and other >= 0:
        middle = (low + high) >> 1
        key = graph.label[middle] << 32 | graph.other[middle]
        if key == query_key:
            return True
        low, high = (middle + 1, high) if key < query_key else (low, middle)
    return False


@jit_entry_point
def _count_common_at_state(problem: _MatchingProblem, matching: Int64s, a: int) -> int:
    """Count the transition endpoints that are common only because of the match of state `a`."""
    left, common_count = problem.left, 0
    if a >= 0 and matching[a] >= 0:
        for i in range(left.offsets[2 * a], left.offsets[2 * a + 2]):
            if _has_edge(problem.right, matching[a], left.label[i], matching[left.other[i]]):
                common_count += 1 if left.other[i] == a else 2  # A loop is in both rows.
    return common_count


@jit_entry_point
def _count_common_endpoints(problem: _MatchingProblem, matching: Int64s) -> Int64s:
    common_count = np.zeros(len(matching), np.int64)
    left = problem.left
    for a in range(len(matching)):
        if matching[a] >= 0:
            for i in range(left.offsets[2 * a], left.offsets[2 * a + 2]):
                common_count[a] += _has_edge(
                    problem.right, matching[a], left.label[i], matching[left.other[i]]
                )
    return common_count


@jit_entry_point
def _push_candidates(
    problem: _MatchingProblem,
    matching: Int64s,
    inverse: Int64s,
    a: int,
    heap: CandidateHeap,
    may_rematch: np.bool_,
) -> None:
    """Push the candidate pairs adjacent to `a` and its match onto `heap`, forced pairs first.

    Candidates are unmatched states; with `may_rematch`, also states whose transition here is not
    yet common. A Python bool for `may_rematch` would make numba compile this twice.
    """
    left, right, b = problem.left, problem.right, matching[a]
    i, i_end = left.offsets[2 * a], left.offsets[2 * a + 2]
    j, j_end = right.offsets[2 * b], right.offsets[2 * b + 2]
    while i < i_end:
        label, i_start = left.label[i], i
        while i < i_end and left.label[i] == label:
            i += 1
        while j < j_end and right.label[j] < label:
            j += 1
        j_start = j
        while j < j_end and right.label[j] == label:
            j += 1
        pairing_count = (i - i_start) * (j - j_start)
        for c in left.other[i_start:i]:
            if matching[c] >= 0 and (not may_rematch or _has_edge(right, b, label, matching[c])):
                continue
            for d in right.other[j_start:j]:
                if inverse[d] >= 0 and (not may_rematch or _has_edge(left, a, label, inverse[d])):
                    continue
                score = _get_score(problem, c, d)
                if score > 0 or pairing_count <= _MAX_UNSCORED_PAIRINGS:
                    heappush(heap, (-score - (pairing_count == 1), c, d))


@jit_entry_point
def _extend_matching(
    problem: _MatchingProblem, matching: Int64s, inverse: Int64s, lefts: Int64s, rights: Int64s
) -> None:
    """Extend `matching` as far as possible, then from each unmatched pair of `lefts`, `rights`."""
    heap = [(0.0, a, a) for a in range(0)]
    for a in range(len(matching)):
        if matching[a] >= 0:
            _push_candidates(problem, matching, inverse, a, heap, np.bool_(False))
    seed = 0
    while heap or seed < len(lefts):
        if heap:
            _, a, b = heappop(heap)
        else:
            a, b = lefts[seed], rights[seed]
            seed += 1
        if matching[a] < 0 and inverse[b] < 0:
            matching[a], inverse[b] = b, a
            _push_candidates(problem, matching, inverse, a, heap, np.bool_(False))


@jit_entry_point
def _set_pair(matching: Int64s, inverse: Int64s, a: int, b: int) -> None:
    if a >= 0:
        matching[a] = b
    if b >= 0:
        inverse[b] = a


@jit_entry_point
def _swap_partners(
    problem: _MatchingProblem, matching: Int64s, inverse: Int64s, a: int, b: int
) -> int:
    """Match `a` with `b`, and their former partners with each other; return the gain."""
    displaced, former_partner = inverse[b], matching[a]
    gain = -_count_common_at_state(problem, matching, a)
    matching[a] = -1
    gain -= _count_common_at_state(problem, matching, displaced)
    if displaced >= 0:
        matching[displaced] = -1
    _set_pair(matching, inverse, a, b)
    gain += _count_common_at_state(problem, matching, a)
    _set_pair(matching, inverse, displaced, former_partner)
    return gain + _count_common_at_state(problem, matching, displaced)


@jit_entry_point
def _repair_matching(
    problem: _MatchingProblem, matching: Int64s, inverse: Int64s, budget: int
) -> None:
    """Improve `matching` by local search from each transition that could become common.

    One wrong pair misaligns its neighbourhood, so a repair continues through moves with a loss, and
    then undoes all moves after its best point. `budget` limits the transitions examined.
    """
    row_offsets = problem.left.offsets
    moved = np.zeros(len(matching), np.int64)  # The last attempt in which each state moved.
    attempt, improved = 0, True
    while improved:
        improved = False
        starts = [(0.0, a, a) for a in range(0)]
        for a in range(len(matching)):
            if matching[a] >= 0:
                _push_candidates(problem, matching, inverse, a, starts, np.bool_(True))
        while starts and budget > 0:
            heap = [heappop(starts)]
            undo = [(a, a, a, a) for a in range(0)]
            attempt += 1
            gain = best_gain = best_length = 0
            while (
                heap
                and len(undo) - best_length < _MAX_MOVES_WITHOUT_GAIN
                and gain > best_gain - _MAX_LOSS
            ):
                _, a, b = heappop(heap)
                displaced = inverse[b]
                if (
                    matching[a] == b
                    or moved[a] == attempt
                    or (displaced >= 0 and moved[displaced] == attempt)
                ):
                    continue
                undo.append((a, b, displaced, matching[a]))
                moved[a] = attempt
                gain += _swap_partners(problem, matching, inverse, a, b)
                if gain > best_gain:
                    best_gain, best_length, improved = gain, len(undo), True
                for state in (a, displaced):
                    if state >= 0 and matching[state] >= 0:
                        budget -= row_offsets[2 * state + 2] - row_offsets[2 * state]
                        _push_candidates(problem, matching, inverse, state, heap, np.bool_(True))
            while len(undo) > best_length:
                a, b, displaced, former_partner = undo.pop()
                _set_pair(matching, inverse, a, former_partner)
                _set_pair(matching, inverse, displaced, b)
