"""The confusion matrix of the W-method's tests (Walkinshaw and Bogdanov, section 3).

The tests are C·Σ^(≤k+1)·W: a state cover, any k+1 events, and a distinguishing word. As in the
paper, a test stops at the first event that the reference rejects, and a test that is a prefix of
another is dropped. A maximal accepted test is kept, because it detects a missing last step.

Tests are counted, never enumerated. Words that lead to the same pair of states have the same
result, so their number per pair suffices. W is closed under suffixes, so each test either stops
within k+1 events of the cover, or is uniquely k+1 events followed by a word of W.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Int32s, Int64s
from logdiff.automata.minimise import compute_state_classes
from logdiff.comparison.languages import Frontier, Languages, TransitionTable
from logdiff.comparison.metrics import ConfusionMatrix
from logdiff.jit import jit_entry_point

# Beyond either limit, the count assumes fewer extra states, and reports how many.
MAX_STEPS = 10_000_000
MAX_PAIRS = 200_000

_BOTH, _ONLY_SUBJECT, _ONLY_REFERENCE, _NEITHER = range(4)


class SuffixClosedWords(NamedTuple):
    """Word 0 is empty; word `w` is the event `heads[w]` and then word `tails[w]`."""

    heads: Int32s
    tails: Int32s


@dataclass(frozen=True)
class WMethodResult(ConfusionMatrix):
    extra_states: int  # The k that the count assumes.


def run_w_method(languages: Languages, extra_states: int | None = None) -> WMethodResult:
    """Count the tests for `extra_states`, by default the subject's surplus of states.

    With that default, any difference between `languages` fails a test.
    """
    left, right = languages.left, languages.right
    if extra_states is None:
        extra_states = max(right.dead - left.dead, 0)
    return count_tests(languages, compute_characterisation_set(left), extra_states)


def compute_characterisation_set(table: TransitionTable) -> SuffixClosedWords:
    source, event, target = np.array([table.source, table.event, table.target], np.int32)
    return SuffixClosedWords(
        *compute_state_classes(source, event, target, np.ones(table.dead, np.bool_))[1:]
    )


def count_tests(languages: Languages, words: SuffixClosedWords, extra_states: int) -> WMethodResult:
    left, right = languages.left, languages.right
    states = np.arange(left.dead)
    in_cover = np.zeros(len(left.target), np.bool_)
    # States are numbered breadth first, so the first transition into each is on a shortest path.
    entered, first_transitions = np.unique(left.target, return_index=True)
    cover = first_transitions[entered > 0]
    in_cover[cover] = True
    # Python's integers, because the counts grow exponentially with k.
    frontier = Frontier(states, _replay_cover(left, right, cover), np.ones(len(states), object))
    totals = np.zeros(4, object)
    depth = work = 0
    while depth <= extra_states and work <= MAX_STEPS and len(frontier.left) <= MAX_PAIRS:
        if not len(frontier.left):
            depth = extra_states + 1
            break
        transitions, rows = left.list_outgoing(frontier.left)
        targets = right.get_targets(frontier.right[rows], left.event[transitions])
        common_counts = np.bincount(rows[targets != right.dead], minlength=len(frontier.left))
        totals += _sum_weighted(frontier, _count_stopping_tests(languages, frontier, common_counts))
        continuing = ~in_cover[transitions] if depth == 0 else slice(None)
        weight = frontier.weight[rows[continuing]]
        frontier = Frontier(
            left.target[transitions[continuing]], targets[continuing], weight
        ).merge_duplicates()
        depth += 1
        work += len(rows) + len(right.event) // 16 + 500  # Each round has a fixed cost too.
    totals += _sum_weighted(
        frontier, _count_suffix_tests(left, right, *words, frontier.left, frontier.right)
    )
    if not languages.reference.final.any():
        totals[[_BOTH, _ONLY_REFERENCE]] = 0  # It does not even accept the empty word.
    return WMethodResult(**vars(ConfusionMatrix.from_counts(*totals)), extra_states=depth - 1)


def _sum_weighted(frontier: Frontier, tests: Int64s) -> np.ndarray:
    return frontier.weight @ tests.astype(object)


def _count_stopping_tests(
    languages: Languages, frontier: Frontier, common_counts: Int64s
) -> Int64s:
    """Count, for each pair of `frontier`, the tests that stop there when every event is tried."""
    allowed_count = languages.left.get_out_degrees(frontier.left)
    live_mask = frontier.right != languages.right.dead
    only_subject = languages.right.get_out_degrees(frontier.right) - common_counts
    neither = languages.events - allowed_count - only_subject
    return np.column_stack(
        [(allowed_count == 0) & live_mask, only_subject, (allowed_count == 0) & ~live_mask, neither]
    )


@jit_entry_point
def _get_target(table: TransitionTable, state: int, event: int) -> int:
    low, high = table.offsets[state], table.offsets[state + 1]
    while low < high:
        middle = (low + high) >> 1
        if table.event[middle] == event:
            return table.target[middle]
        if table.event[middle] < event:
            low = middle + 1
        else:
            high = middle
    return len(table.offsets) - 2


@jit_entry_point
def _replay_cover(left: TransitionTable, right: TransitionTable, cover: Int64s) -> Int64s:
    """Return the subject's state after the word that covers each reference state."""
    reached = np.zeros(len(cover) + 1, np.int64)
    for t in cover:
        reached[left.target[t]] = _get_target(right, reached[left.source[t]], left.event[t])
    return reached


@jit_entry_point
def _count_suffix_tests(
    left: TransitionTable,
    right: TransitionTable,
    heads: Int32s,
    tails: Int32s,
    lefts: Int64s,
    rights: Int64s,
) -> Int64s:
    """Count, for each pair of `lefts` and `rights`, the tests that the words of W add."""
    child = {-1: 0}  # The prefix tree of W, keyed by node and event.
    children = [0]
    for word in range(len(heads)):
        node, suffix = 0, word
        while suffix:
            key = node << 32 | heads[suffix]
            if key not in child:
                child[key] = len(children)
                children[node] += 1
                children.append(0)
            node, suffix = child[key], tails[suffix]
    tests = np.zeros((len(lefts), 4), np.int64)
    for pair in range(len(lefts)):
        stack = [(0, lefts[pair], rights[pair])]
        while stack:
            node, a, b = stack.pop()
            allowed_count = only_subject = 0
            if children[node]:
                for t in range(left.offsets[a], left.offsets[a + 1]):
                    event = left.event[t]
                    if node << 32 | event in child:
                        continuing = child[node << 32 | event]
                        stack.append((continuing, left.target[t], _get_target(right, b, event)))
                        allowed_count += 1
                for t in range(right.offsets[b], right.offsets[b + 1]):
                    event = right.event[t]
                    if node << 32 | event in child:
                        only_subject += _get_target(left, a, event) == len(left.offsets) - 2
            tests[pair, _ONLY_SUBJECT] += only_subject
            tests[pair, _NEITHER] += children[node] - allowed_count - only_subject
            if not allowed_count:
                tests[pair, _ONLY_REFERENCE if b == len(right.offsets) - 2 else _BOTH] += 1
    return tests
