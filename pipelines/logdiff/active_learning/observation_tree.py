"""The observation tree: every output of the system so far, and the apartness that follows.

Two nodes are *apart* if some word was queried after both with different outputs; they then
represent different states. Node 0 is the root, and as a child it is the null value.
"""

import numpy as np

from logdiff.arrays import Bools, Int32s
from logdiff.errors import LimitError
from logdiff.jit import jit_entry_point

PARENT, SYMBOL, OUTPUT, DEPTH = range(4)
# A cell takes four bytes.
_MAX_CELLS = 500_000_000

type _NodeIndex = int | np.int64


class ObservationTree:
    def __init__(self, input_count: int) -> None:
        self.child = np.zeros((1024, input_count), np.int32)
        self.nodes = np.zeros((1024, 4), np.int32)
        self.size = 1

    def lookup_outputs(self, word: Int32s) -> Int32s:
        """Return the outputs for the longest recorded prefix of `word`."""
        return _lookup_outputs(self.child, self.nodes, word)

    def record(self, word: Int32s, outputs: Int32s) -> None:
        """Add `word` with its `outputs`, which must agree with those already recorded."""
        if self.size + len(word) > len(self.nodes):
            self._expand_capacity(2 * (self.size + len(word)))
        self.size = _record_word(self.child, self.nodes, self.size, word, outputs)

    def find_node(self, word: Int32s) -> int:
        return _find_node(self.child, word)

    def get_word(self, node: int) -> Int32s:
        return _get_word(self.nodes, node)

    def find_witness(self, one: int, other: int) -> Int32s:
        """Return a shortest word that shows `one` and `other` apart, or the empty word."""
        return _find_witness(self.child, self.nodes, one, other)

    def remove_apart_candidates(self, nodes: Int32s, others: Int32s, candidate_mask: Bools) -> None:
        """Clear `candidate_mask[i, j]` wherever `nodes[i]` and `others[j]` are apart."""
        _remove_apart_candidates(self.child, self.nodes, nodes, others, candidate_mask)

    def find_splitting_word(self, others: Int32s) -> Int32s:
        """Return a word that shows many of `others` apart, or the empty word if no two are."""
        return _find_splitting_word(self.child, self.nodes, others)

    def advance_nodes(self, others: Int32s, word: Int32s, outputs: Int32s) -> Int32s:
        """Return the nodes that `word` reaches from those of `others` that gave `outputs`."""
        return _advance_nodes(self.child, self.nodes, others, word, outputs)

    def find_contradiction(self, successor: Int32s, output: Int32s) -> int:
        """Return the shallowest node on which the machine `successor`, `output` is wrong, or 0."""
        return _find_contradiction(self.nodes[: self.size], successor, output)

    def _expand_capacity(self, size: int) -> None:
        if size * (self.child.shape[1] + 4) > _MAX_CELLS:
            raise LimitError(f"the system's {self.size:,} answers so far fill 2 GB of memory.")
        for name in ("child", "nodes"):
            resized = np.zeros((size, getattr(self, name).shape[1]), np.int32)
            resized[: self.size] = getattr(self, name)[: self.size]
            setattr(self, name, resized)


@jit_entry_point
def _lookup_outputs(child: Int32s, nodes: Int32s, word: Int32s) -> Int32s:
    outputs, node = np.empty(len(word), np.int32), 0
    for index in range(len(word)):
        node = child[node, word[index]]
        if not node:
            return outputs[:index]
        outputs[index] = nodes[node, OUTPUT]
    return outputs


@jit_entry_point
def _record_word(child: Int32s, nodes: Int32s, size: int, word: Int32s, outputs: Int32s) -> int:
    node = 0
    for index in range(len(word)):
        if not child[node, word[index]]:
            child[node, word[index]] = size
            nodes[size, PARENT], nodes[size, SYMBOL] = node, word[index]
            nodes[size, OUTPUT], nodes[size, DEPTH] = outputs[index], index + 1
            size += 1
        node = child[node, word[index]]
    return size


@jit_entry_point
def _find_node(child: Int32s, word: Int32s) -> int:
    node = 0
    for symbol in word:
        node = child[node, symbol]
    return node


@jit_entry_point
def _get_word(nodes: Int32s, node: int) -> Int32s:
    word = np.empty(nodes[node, DEPTH], np.int32)
    for index in range(len(word) - 1, -1, -1):
        word[index], node = nodes[node, SYMBOL], nodes[node, PARENT]
    return word


@jit_entry_point
def _find_differing_node(
    child: Int32s, nodes: Int32s, one: _NodeIndex, other: _NodeIndex, queue: Int32s
) -> int:
    """Return the nearest node below `one` whose output differs below `other`, or 0."""
    queue[0, 0], queue[0, 1] = one, other
    head, tail = 0, 1
    while head < tail:
        for symbol in range(child.shape[1]):
            a, b = child[queue[head, 0], symbol], child[queue[head, 1], symbol]
            if a and b:
                if nodes[a, OUTPUT] != nodes[b, OUTPUT]:
                    return a
                queue[tail, 0], queue[tail, 1] = a, b
                tail += 1
        head += 1
    return 0


@jit_entry_point
def _find_witness(child: Int32s, nodes: Int32s, one: _NodeIndex, other: _NodeIndex) -> Int32s:
    end = _find_differing_node(child, nodes, one, other, np.empty((len(nodes), 2), np.int32))
    return _get_word(nodes, end)[nodes[one, DEPTH] :]


@jit_entry_point
def _remove_apart_candidates(
    child: Int32s, nodes: Int32s, sources: Int32s, others: Int32s, candidate_mask: Bools
) -> None:
    queue = np.empty((len(nodes), 2), np.int32)
    for i in range(len(sources)):
        for j in range(len(others)):
            if candidate_mask[i, j]:
                one, other = np.int64(sources[i]), np.int64(others[j])
                candidate_mask[i, j] = not _find_differing_node(child, nodes, one, other, queue)


@jit_entry_point
def _find_splitting_word(child: Int32s, nodes: Int32s, others: Int32s) -> Int32s:
    """Return the input that separates most pairs of `others`, or else some pair's witness."""
    best, max_separated = np.zeros(1, np.int32), 0
    outputs = np.empty(len(others), np.int32)
    for symbol in range(child.shape[1]):
        observed_count, separated_count = 0, 0
        for other in others:
            if child[other, symbol]:
                outputs[observed_count] = nodes[child[other, symbol], OUTPUT]
                for earlier in range(observed_count):
                    separated_count += outputs[earlier] != outputs[observed_count]
                observed_count += 1
        if separated_count > max_separated:
            best[0], max_separated = symbol, separated_count
    if max_separated:
        return best
    for i in range(len(others)):
        for j in range(i):
            word = _find_witness(child, nodes, np.int64(others[i]), np.int64(others[j]))
            if len(word):
                return word
    return best[:0]


@jit_entry_point
def _advance_nodes(
    child: Int32s, nodes: Int32s, others: Int32s, word: Int32s, outputs: Int32s
) -> Int32s:
    reached, count = np.empty(len(others), np.int32), 0
    for node in others:
        for index in range(len(word)):
            node = child[node, word[index]]
            if not node or nodes[node, OUTPUT] != outputs[index]:
                break
        else:
            reached[count] = node
            count += 1
    return reached[:count]


@jit_entry_point
def _find_contradiction(nodes: Int32s, successor: Int32s, output: Int32s) -> int:
    state, shallowest = np.zeros(len(nodes), np.int32), 0
    for node in range(1, len(nodes)):
        source, symbol = state[nodes[node, PARENT]], nodes[node, SYMBOL]
        state[node] = successor[source, symbol]
        if nodes[node, OUTPUT] != output[source, symbol] and (
            not shallowest or nodes[node, DEPTH] < nodes[shallowest, DEPTH]
        ):
            shallowest = node
    return shallowest
