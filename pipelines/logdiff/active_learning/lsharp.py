"""L# (Vaandrager, Garhewal, Rot and Wißmann): hypotheses from apartness in one tree.

The *basis* is a set of nodes that are all apart, and so are states. Their other children are the
*frontier*. A frontier node that is apart from the whole basis joins it; once each is apart from
all but one basis node, folding it onto that one gives a hypothesis.
"""

import numpy as np

from logdiff.active_learning.observation_tree import OUTPUT
from logdiff.active_learning.teacher import Teacher
from logdiff.arrays import Int32s
from logdiff.errors import LimitError


class LSharp:
    def __init__(self, teacher: Teacher, max_states: int) -> None:
        self._teacher, self._tree, self._max_states = teacher, teacher.tree, max_states
        self._input_count = len(teacher.inputs)
        self._basis = np.zeros(0, np.int32)
        # Row `state * inputs + input` is a transition: its node, and its candidate target states.
        self._targets = np.zeros(0, np.int32)
        self._candidates = np.zeros((0, 0), np.bool_)
        self._successor = np.zeros((0, self._input_count), np.int32)

    def build_hypothesis(self) -> tuple[Int32s, Int32s]:
        """Return the successors and outputs of a minimal machine consistent with every answer."""
        if not len(self._basis):
            self._promote_to_basis(0)
        while True:
            self._identify_frontier()
            self._successor = self._candidates.argmax(axis=1).astype(np.int32)
            self._successor = self._successor.reshape(-1, self._input_count)
            output = self._tree.nodes[self._targets, OUTPUT].reshape(-1, self._input_count)
            if not (node := self._tree.find_contradiction(self._successor, output)):
                return self._successor, output
            self._process_counterexample(self._tree.get_word(node))

    def _identify_frontier(self) -> None:
        while True:
            self._tree.remove_apart_candidates(self._targets, self._basis, self._candidates)
            counts = self._candidates.sum(axis=1)
            if not counts.all():
                self._promote_to_basis(int(self._targets[counts.argmin()]))
            elif counts.max() == 1:
                return
            else:
                for row in np.flatnonzero(counts > 1).tolist():
                    if not self._identify_target(row):
                        break

    def _promote_to_basis(self, node: int) -> None:
        if len(self._basis) == self._max_states:
            raise LimitError(
                f"the system has more than {self._max_states:,} states (--max-states). If its "
                "outputs contain a counter, a timestamp or an id, remove it from them."
            )
        access = self._tree.get_word(node)
        for symbol in range(self._input_count):
            self._teacher.query(np.append(access, np.int32(symbol)))
        rows, states = self._candidates.shape
        candidates = np.ones((rows + self._input_count, states + 1), np.bool_)
        candidates[:rows, :states] = self._candidates
        self._candidates = candidates
        self._basis = np.append(self._basis, np.int32(node))
        self._targets = np.append(self._targets, self._tree.child[node])

    def _identify_target(self, row: int) -> bool:
        """Reduce the candidates of transition `row` to one; return False if none is left."""
        node, candidate_mask = self._targets[row : row + 1], self._candidates[row : row + 1]
        while len(candidate_nodes := self._basis[candidate_mask[0]]) > 1:
            # Each word depends on the previous outputs, and all need only one reset.
            word = self._tree.get_word(int(node[0]))
            while len(extension := self._tree.find_splitting_word(candidate_nodes)):
                word = np.concatenate((word, extension))
                outputs = self._teacher.query(word)[-len(extension) :]
                candidate_nodes = self._tree.advance_nodes(candidate_nodes, extension, outputs)
            self._tree.remove_apart_candidates(node, self._basis, candidate_mask)
        return len(candidate_nodes) == 1

    def _process_counterexample(self, counterexample: Int32s) -> None:
        """Bisect `counterexample` until a frontier node is apart from its hypothesis state.

        Invariant: the node of `word` is apart from the basis node to which the hypothesis maps it.
        """
        tree, word, witness = self._tree, counterexample[:-1], counterexample[-1:]
        while len(word) > (frontier_depth := self._compute_frontier_depth(word)):
            middle = (frontier_depth + len(word)) // 2
            state = int(self._basis[self._get_hypothesis_state(word[:middle])])
            shortcut = np.concatenate((tree.get_word(state), word[middle:]))
            self._teacher.query(np.concatenate((shortcut, witness)))
            if len(prefix_witness := tree.find_witness(tree.find_node(word[:middle]), state)):
                word, witness = word[:middle], prefix_witness
            else:
                word = shortcut

    def _compute_frontier_depth(self, word: Int32s) -> int:
        """Return the length of the prefix of `word` within the basis and the frontier."""
        state = 0
        for index, symbol in enumerate(word.tolist()):
            target = self._successor[state, symbol]
            if self._basis[target] != self._targets[state * self._input_count + symbol]:
                return index + 1
            state = target
        return len(word)

    def _get_hypothesis_state(self, word: Int32s) -> int:
        state = 0
        for symbol in word.tolist():
            state = self._successor[state, symbol]
        return state
