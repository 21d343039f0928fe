"""The baseline that the W-method is measured against: random walks (the paper's 6.1.4)."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from random import Random

from logdiff.comparison.languages import Languages
from logdiff.comparison.metrics import ConfusionMatrix

type Word = tuple[int, ...]
type SuccessorLookup = Callable[[int], dict[int, int]]

_WALKS_PER_STATE = 4
_MAX_EVENTS = 1_000_000
_EXTRA_LENGTH = 5


def score_random_walks(languages: Languages, seed: int = 0) -> ConfusionMatrix:
    """Score walks of which half are valid in the reference and half end in a rejected event.

    No walk is a prefix of another. A small model may have fewer such walks than requested.
    """
    left, right = cache(languages.left.get_successors), cache(languages.right.get_successors)
    rng = Random(seed)
    max_length = _compute_depth(languages) + _EXTRA_LENGTH
    walk_count = min(_WALKS_PER_STATE * languages.left.dead, _MAX_EVENTS // max_length + 2)
    tree: dict = {}
    outcomes: Counter[tuple[bool, bool]] = Counter()
    for attempt in range(3 * walk_count):
        if outcomes.total() == walk_count:
            break
        is_valid = (outcomes.total() + attempt // walk_count) % 2 == 0
        word, state = _sample_walk(left, rng.randint(is_valid, max_length - (not is_valid)), rng)
        if not is_valid:
            if len(left(state)) == languages.events:
                continue
            while (rejected_event := rng.randrange(languages.events)) in left(state):
                pass
            word += (rejected_event,)
        if word and _add_if_unrelated(tree, word):
            outcomes[is_valid, _is_accepted(right, word)] += 1
    return ConfusionMatrix.from_counts(
        outcomes[True, True], outcomes[False, True], outcomes[True, False], outcomes[False, False]
    )


def _compute_depth(languages: Languages) -> int:
    depths = {0: 0}
    left = languages.left
    for source, target in zip(left.source.tolist(), left.target.tolist(), strict=True):
        depths.setdefault(target, depths[source] + 1)
    return max(depths.values())


def _sample_walk(get_successors: SuccessorLookup, length: int, rng: Random) -> tuple[Word, int]:
    word: list[int] = []
    state = 0
    while len(word) < length and (successors := get_successors(state)):
        word.append(rng.choice(list(successors)))
        state = successors[word[-1]]
    return tuple(word), state


def _add_if_unrelated(tree: dict, word: Word) -> bool:
    """Add `word` to the prefix `tree`, unless it is a prefix or an extension of a word there."""
    node = tree
    for index, event in enumerate(word):
        if event not in node:
            for suffix_event in word[index:]:
                node = node.setdefault(suffix_event, {})
            return True
        node = node[event]
        if not node:
            break
    return False


def _is_accepted(get_successors: SuccessorLookup, word: Word) -> bool:
    state = 0
    return all((state := get_successors(state).get(event, -1)) >= 0 for event in word)
