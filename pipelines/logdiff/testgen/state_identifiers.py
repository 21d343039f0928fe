"""State identifiers: for each state, words that separate it from all others.

Every word of an identifier costs a reset and a whole prefix on each use, so all constructions
prefer few long words to many short ones.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from logdiff.arrays import Int32s, Int64s
from logdiff.jit import jit_entry_point
from logdiff.testgen.prepared_machine import PreparedMachine, Word

type Identifiers = list[list[Word]]

# The maximum number of pairs whose separating words are candidates to extend a word.
_MAX_CANDIDATE_COUNT = 200
# The number of separated pairs that offsets merging one pair into the same state. Neither value
# suits every machine.
LOW_MERGE_PENALTY, HIGH_MERGE_PENALTY = 1.0, 200.0
_LENGTH_PENALTY = 0.02


class CharacterisationSet:
    """A set of words that separates every pair of states: the W of the W-method."""

    def __init__(self, machine: PreparedMachine, merge_penalty: float) -> None:
        self.states = len(machine.successor)
        self.words: list[Word] = []
        self._outputs: list[Int32s] = []  # For each word: a row of outputs for each state.
        block = np.zeros(self.states, np.int64)
        while block.max() < self.states - 1:
            word: Word = ()
            current, columns = np.arange(self.states, dtype=np.int32), []
            while extension := _find_extension(machine, current, block, merge_penalty):
                word += extension
                for symbol in extension:
                    columns.append(machine.output[current, symbol])
                    current = machine.successor[current, symbol]
                    block = np.unique(block << 32 | columns[-1], return_inverse=True)[1]
            self.words.append(word)
            self._outputs.append(np.column_stack(columns))

    def get_partial_identifier(self, state: int) -> list[Word]:
        """Return few prefixes of the words that separate `state` from the rest, for Wp."""
        lengths = np.array(
            [self._compute_separating_lengths(word, state) for word in range(len(self.words))]
        )
        identifier = []
        while lengths.any():
            best = np.count_nonzero(lengths, axis=1).argmax()
            identifier.append(self.words[best][: lengths[best].max()])
            lengths = lengths[:, lengths[best] == 0]
        return identifier

    def get_harmonised_identifier(
        self, state: int, others: Sequence[int] | None = None
    ) -> list[Word]:
        """Return an identifier of `state` that has a separating prefix in common with `others`."""
        remaining = np.arange(self.states) if others is None else np.array(others)
        identifier = []
        for index, word in enumerate(self.words):
            if (lengths := self._compute_separating_lengths(index, state)[remaining]).any():
                identifier.append(word[: lengths.max()])
                remaining = remaining[lengths == 0]
        return identifier

    def _compute_separating_lengths(self, word: int, state: int) -> Int64s:
        """Return the prefix length of `word` that separates each state from `state`, or 0."""
        differs = self._outputs[word] != self._outputs[word][state]
        return (differs.argmax(axis=1) + 1) * differs.any(axis=1)


def build_hybrid_ads(machine: PreparedMachine, merge_penalty: float) -> Identifiers:
    """Build identifiers from an adaptive distinguishing sequence, plus harmonised words."""
    tree, rest = _SplittingTree(machine), CharacterisationSet(machine, merge_penalty)
    identifiers: Identifiers = [[] for _ in machine.successor]
    for word, block in _run_experiment(machine, range(len(identifiers)), tree.find_separating_word):
        for state in block:
            identifiers[state] = [word] * bool(word) + rest.get_harmonised_identifier(state, block)
    return identifiers


def build_incomplete_ads(machine: PreparedMachine, merge_penalty: float) -> Identifiers:
    """Build identifiers from adaptive sequences that may merge states, one per unresolved block."""

    def choose_word(current: list[int]) -> Word:
        block = np.zeros(len(current), np.int64)
        return _find_extension(machine, np.array(current, np.int32), block, merge_penalty)

    identifiers: Identifiers = [[] for _ in machine.successor]
    blocks = [list(range(len(identifiers)))]
    for unresolved in (block for block in blocks if len(block) > 1):
        for word, block in _run_experiment(machine, unresolved, choose_word):
            blocks.append(block)
            for state in block:
                identifiers[state].append(word)
    return identifiers


def _run_experiment(
    machine: PreparedMachine, states: Sequence[int], choose_word: Callable[[list[int]], Word]
) -> Iterator[tuple[Word, list[int]]]:
    """Yield the leaves of an adaptive experiment: a word, and the states with equal outputs.

    `choose_word` returns a word that separates some of the given states, or the empty word.
    """
    pending: list[tuple[Word, list[int], list[int]]] = [((), list(states), list(states))]
    while pending:
        word, block, current = pending.pop()
        if len(set(current)) == 1 or not (extension := choose_word(current)):
            yield word, block
            continue
        # The word is truncated at the first input that separates any states.
        reached = np.array(current)
        for symbol in extension:
            word += (symbol,)
            outputs = machine.output[reached, symbol].tolist()
            reached = machine.successor[reached, symbol]
            if len(set(outputs)) > 1:
                break
        groups = defaultdict(list)
        for output, state, current_state in zip(outputs, block, reached.tolist(), strict=True):
            groups[output].append((state, current_state))
        pending += [
            (word, [s for s, _ in g], [current_state for _, current_state in g])
            for g in groups.values()
        ]


class _SplittingTree:
    """Lee and Yannakakis's tree, whose words never merge two states with equal outputs.

    Its leaves are single states if and only if the machine has an adaptive distinguishing sequence.
    """

    def __init__(self, machine: PreparedMachine) -> None:
        self._successor, self._output = machine.successor.tolist(), machine.output.tolist()
        self._words: dict[Word, Word] = {}  # A node is named by its path from the root.
        self._leaf: list[Word] = [()] * len(self._successor)
        while sum(map(self._split_block, self._list_blocks())):
            pass

    def find_separating_word(self, states: Sequence[int]) -> Word:
        leaves = [self._leaf[state] for state in states]
        low, high = min(leaves), max(leaves)
        common_length = next(
            (i for i, (a, b) in enumerate(zip(low, high, strict=False)) if a != b), None
        )
        return () if common_length is None else self._words[low[:common_length]]

    def _list_blocks(self) -> list[list[int]]:
        blocks = defaultdict(list)
        for state, leaf in enumerate(self._leaf):
            blocks[leaf].append(state)
        return [block for block in blocks.values() if len(block) > 1]

    def _split_block(self, block: list[int]) -> bool:
        words: list[Word] = []
        for symbol in range(len(self._successor[0])):
            outputs = [self._output[state][symbol] for state in block]
            targets = [self._successor[state][symbol] for state in block]
            if len(set(zip(outputs, targets, strict=True))) < len(block):
                continue
            if len(set(outputs)) > 1:
                words.append((symbol,))
            elif rest := self.find_separating_word(targets):
                words.append((symbol, *rest))
        if not words:
            return False
        word = self._words[self._leaf[block[0]]] = min(words, key=len)
        children: dict[Word, int] = {}
        for state in block:
            self._leaf[state] += (
                children.setdefault(self._compute_outputs(state, word), len(children)),
            )
        return True

    def _compute_outputs(self, state: int, word: Word) -> Word:
        outputs = []
        for symbol in word:
            outputs.append(self._output[state][symbol])
            state = self._successor[state][symbol]
        return tuple(outputs)


def _find_extension(
    machine: PreparedMachine, current: Int32s, block: Int64s, merge_penalty: float
) -> Word:
    """Return a word that separates many of `current` within each `block`, or the empty word."""
    return tuple(_find_best_word(machine, current, block, merge_penalty).tolist())


@jit_entry_point
def _count_equal_pairs(keys: Int64s, slots: Int64s) -> int:
    """Count the equal pairs in `keys`; `slots` is an oversized hash table of (key, count)."""
    slots[:] = 0
    pairs = 0
    for key in keys:
        slot = (key * 0x2545F4914F6CDD1D >> 33) % len(slots)
        while slots[slot, 1] and slots[slot, 0] != key:
            slot = (slot + 1) % len(slots)
        pairs += slots[slot, 1]
        slots[slot, 0] = key
        slots[slot, 1] += 1
    return pairs


@jit_entry_point
def _find_best_word(
    machine: PreparedMachine, current: Int32s, block: Int64s, merge_penalty: float
) -> Int32s:
    """Return the candidate word with the best ratio of separated to merged pairs."""
    successor, output, size = machine.successor, machine.output, len(current)
    states, input_count = successor.shape
    slots = np.empty((2 * size, 2), np.int64)
    output_hashes, outcome_hashes = np.empty(size, np.int64), np.empty(size, np.int64)
    for item in range(size):
        outcome_hashes[item] = block[item] * states + current[item]
    unseparated_count, merged_count = (
        _count_equal_pairs(block, slots),
        _count_equal_pairs(outcome_hashes, slots),
    )
    pairs = np.empty((_MAX_CANDIDATE_COUNT + 1, 2), np.int32)
    candidate_count, pair_index, stride = (
        0,
        0,
        (unseparated_count - merged_count) // _MAX_CANDIDATE_COUNT + 1,
    )
    for i in range(size):
        for j in range(i):
            if block[i] == block[j] and current[i] != current[j]:
                if pair_index % stride == 0:
                    pairs[candidate_count, 0], pairs[candidate_count, 1] = current[i], current[j]
                    candidate_count += 1
                pair_index += 1
    word, best = np.empty(states, np.int32), np.empty(states, np.int32)
    best_length, best_score = 0, 0.0
    for candidate in range(-input_count, candidate_count):
        length, word[0] = 1, candidate + input_count
        if candidate >= 0:
            a, b = pairs[candidate, 0], pairs[candidate, 1]
            length = machine.distance[a, b]
            if length == 1:
                continue
            for index in range(length):
                word[index] = machine.first[a, b]
                a, b = successor[a, word[index]], successor[b, word[index]]
        for item in range(size):
            state, key = current[item], block[item] + 1
            for index in range(length):
                key = key * 0x5851F42D4C957F2D + output[state, word[index]] + 1
                key ^= key >> 29
                state = successor[state, word[index]]
            output_hashes[item], outcome_hashes[item] = key, key * 0x5851F42D4C957F2D + state
        separated = unseparated_count - _count_equal_pairs(output_hashes, slots)
        newly_merged_count = _count_equal_pairs(outcome_hashes, slots) - merged_count
        score = (
            separated
            / (separated + merge_penalty * newly_merged_count + 0.5)
            / (1 + _LENGTH_PENALTY * length)
        )
        if score > best_score:
            word, best, best_length, best_score = best, word, length, score
    return best[:best_length]
