"""The construction of every complete test suite.

Each transition outside the state cover is followed by every word of up to k inputs, and each
resulting word must be separated from all other states. That uses either the fixed identifier of its
state (W, Wp, HSI, H-ADS, I-ADS, SPY) or, pair by pair, the separating word that adds least to the
existing tests (H, SPY-H).

The tests are stored as a graph of the words that provably reach the same state of a correct system.
Node `s + 1` is state `s` and the root of a tree. SPY and SPY-H test a transition's target like the
transition itself, which proves that the two converge: the transition's tree is folded onto the
target, and later words may extend any test that ends there.
"""

from typing import NamedTuple

import numpy as np

from logdiff.arrays import Int32s, Int64s, compute_offsets
from logdiff.jit import jit_entry_point, jit_inline
from logdiff.testgen.input_sequences import InputWords, Suffixes
from logdiff.testgen.prepared_machine import PreparedMachine

NODES, TESTS, SYMBOLS, IS_FULL = range(4)
_FIRST, _LAST = range(2)
# The maximum depth, along existing tests, of the search for a cheap separating word.
_MAX_SEARCH_DEPTH = 48
# Inputs added after a state serve every word that must be separated from it, so they weigh less.
_STATE_SUFFIX_WEIGHT = 0.25

# Constants are passed as np.int64, or numba would compile a kernel again for each of them.
type _Int = int | np.int64


class SuitePlan(NamedTuple):
    extra_states: int
    inner: Suffixes  # Identifiers for the state cover, and for all but the longest infixes.
    outer: Suffixes
    on_the_fly: bool
    converge: bool


class TestTree(NamedTuple):
    """The tests so far. Node 0 and test 0 are null values."""

    child: Int32s
    ends: Int32s  # For each node: the first and last of a list of the tests that end in it.
    next_test: Int32s
    log: Int32s  # Rows of a test and the next of its inputs.
    sizes: Int64s


def build_tests(
    machine: PreparedMachine, plan: SuitePlan, max_nodes: int, max_symbols: int
) -> tuple[InputWords, bool]:
    """Return prefix-free tests, and whether all fitted in `max_nodes` and `max_symbols`."""
    state_count = len(machine.depth)
    max_nodes += state_count + 1
    tree = TestTree(
        child=np.zeros((max_nodes, machine.successor.shape[1]), np.int32),
        ends=np.zeros((max_nodes, 2), np.int32),
        next_test=np.zeros(max_nodes, np.int32),
        log=np.empty((max_symbols, 2), np.int32),
        sizes=np.array([state_count + 1, 1, 0, 0]),
    )
    sources, inputs = _list_uncovered_transitions(machine, tree.child, plan.converge)
    max_length = machine.depth.max() + plan.extra_states + _MAX_SEARCH_DEPTH + state_count + 2
    max_length += max(np.diff(suffixes.offsets).max() for suffixes in (plan.inner, plan.outer))
    words = np.zeros((3, max_length), np.int32)
    # A long separating word often separates easier pairs too, so it goes first.
    other_states = np.argsort(-machine.distance, axis=1, kind="stable")[:, :-1].astype(
        np.int32, "C"
    )
    _build_tree(machine, plan, tree, sources, inputs, other_states, words)
    test, symbol = tree.log[: tree.sizes[SYMBOLS]].T
    tests = InputWords(
        symbol[np.argsort(test, kind="stable")], compute_offsets(np.bincount(test)[1:])
    )
    return tests, not tree.sizes[IS_FULL]


def _list_uncovered_transitions(
    machine: PreparedMachine, child: Int32s, converge: bool
) -> tuple[Int64s, Int64s]:
    """Enter the state cover into `child`; return the other transitions' sources and inputs."""
    reached = np.zeros(len(machine.depth), np.int32)
    for level in range(machine.depth.max()):
        deeper_mask = machine.depth > level
        previous_states, step = reached[deeper_mask], machine.access[deeper_mask, level]
        reached[deeper_mask] = machine.successor[previous_states, step]
        child[previous_states + 1, step] = reached[deeper_mask] + 1
    source, symbol = np.nonzero(child[1 : len(reached) + 1] == 0)
    # Transitions near the start go first: once they converge, they serve all that follow.
    depths = machine.depth[source] + converge * machine.depth[machine.successor[source, symbol]]
    order = np.argsort(depths, kind="stable")
    return source[order], symbol[order]


@jit_entry_point
def _add_word(machine: PreparedMachine, tree: TestTree, word: Int32s, length: int) -> None:
    """Add `word[:length]` by extending a test that ends on its path, or else as a new test."""
    child, ends, log, sizes = tree.child, tree.ends, tree.log, tree.sizes
    if sizes[IS_FULL]:
        return
    node, position, state, state_position, leaf, leaf_position = 1, 0, 0, 0, 0, 0
    while True:
        if node <= len(machine.depth):
            state, state_position = node - 1, position
        if ends[node, _FIRST]:
            leaf, leaf_position = node, position
        if position == length:
            return
        if not child[node, word[position]]:
            break
        node, position = child[node, word[position]], position + 1
    access_length = machine.depth[state]
    if leaf and state_position - leaf_position <= access_length + 1:
        access_length, start, test = 0, leaf_position, ends[leaf, _FIRST]
        ends[leaf, _FIRST] = tree.next_test[test]
    else:
        start, test = state_position, sizes[TESTS]
        sizes[TESTS] += 1
    if sizes[NODES] + length - position > len(child) or sizes[
        SYMBOLS
    ] + access_length + length - start > len(log):
        sizes[IS_FULL] = 1
        return
    for index in range(-access_length, length - start):
        log[sizes[SYMBOLS], 0] = test
        log[sizes[SYMBOLS], 1] = (
            word[start + index] if index >= 0 else machine.access[state, access_length + index]
        )
        sizes[SYMBOLS] += 1
    for index in range(position, length):
        child[node, word[index]] = sizes[NODES]
        node = sizes[NODES]
        sizes[NODES] += 1
    ends[node, _FIRST] = ends[node, _LAST] = test
    tree.next_test[test] = 0


@jit_inline
def _compute_reach_cost(depth: Int32s, ends: Int32s, node: int, parent_cost: int) -> int:
    """Return the inputs and resets needed to reach `node`, given `parent_cost`."""
    if ends[node, _FIRST]:
        return 0
    return min(parent_cost + 1, depth[node - 1] + 1) if 0 < node <= len(depth) else parent_cost + 1


@jit_entry_point
def _locate_word(
    machine: PreparedMachine, tree: TestTree, word: Int32s, length: int, location: Int64s
) -> None:
    """Write the node of `word`, its state, and the cost of extending it to `location`."""
    node, state, cost = 1, 0, _compute_reach_cost(machine.depth, tree.ends, 1, 0)
    for position in range(length):
        node, state = tree.child[node, word[position]], machine.successor[state, word[position]]
        cost = _compute_reach_cost(machine.depth, tree.ends, node, cost)
    location[0], location[1], location[2] = node, state, cost


@jit_entry_point
def _is_separated(child: Int32s, successor: Int32s, output: Int32s, stack: Int64s) -> bool:
    """Return whether existing tests separate the two locations in the first row of `stack`."""
    level, stack[0, 6] = 0, 0
    while level >= 0:
        u, s, v, t, x = (
            stack[level, 0],
            stack[level, 1],
            stack[level, 3],
            stack[level, 4],
            stack[level, 6],
        )
        while x < child.shape[1] and not (child[u, x] and child[v, x]):
            x += 1
        if x == child.shape[1]:
            level -= 1
            continue
        if output[s, x] != output[t, x]:
            return True
        stack[level, 6] = x + 1
        if successor[s, x] != successor[t, x] and level < _MAX_SEARCH_DEPTH:
            level += 1
            stack[level, 0], stack[level, 1] = child[u, x], successor[s, x]
            stack[level, 3], stack[level, 4] = child[v, x], successor[t, x]
            stack[level, 6] = 0
    return False


@jit_entry_point
def _find_cheapest_separator(
    machine: PreparedMachine, tree: TestTree, stack: Int64s, weight: float, best: Int32s
) -> int:
    """Write to `best` the separating word that adds least to the tests; return its length.

    A row of `stack` is two locations, as `_locate_word` writes them, and the next input to try.
    """
    successor, child = machine.successor, tree.child
    # The cost of appending a shortest separating word is an upper bound.
    shortest = machine.distance[stack[0, 1], stack[0, 4]]
    min_cost = stack[0, 2] + shortest + weight * (stack[0, 5] + shortest) + 0.1
    level, stack[0, 6], length = 0, 0, 0
    while level >= 0:
        x = stack[level, 6]
        if x == child.shape[1]:
            level -= 1
            continue
        stack[level, 6] += 1
        differs = machine.output[stack[level, 1], x] != machine.output[stack[level, 4], x]
        u, s = child[stack[level, 0], x], successor[stack[level, 1], x]
        v, t = child[stack[level, 3], x], successor[stack[level, 4], x]
        if s == t and not differs:
            continue
        remaining_length = 0 if differs else machine.distance[s, t]
        cost_to_u = _compute_reach_cost(machine.depth, tree.ends, u, stack[level, 2])
        cost_to_v = _compute_reach_cost(machine.depth, tree.ends, v, stack[level, 5])
        should_descend = not differs and (u or v) and level < _MAX_SEARCH_DEPTH
        cost = 0.0 if u and (differs or should_descend) else float(cost_to_u + remaining_length)
        cost += (
            0.0 if v and (differs or should_descend) else weight * (cost_to_v + remaining_length)
        )
        if cost >= min_cost:
            continue
        if should_descend:
            level += 1
            stack[level, 0], stack[level, 1], stack[level, 2] = u, s, cost_to_u
            stack[level, 3], stack[level, 4], stack[level, 5] = v, t, cost_to_v
            stack[level, 6] = 0
            continue
        min_cost, length = cost, level + 1 + remaining_length
        for position in range(level + 1):
            best[position] = stack[position, 6] - 1
        for position in range(level + 1, length):
            best[position] = machine.first[s, t]
            s, t = successor[s, best[position]], successor[t, best[position]]
    return length


@jit_entry_point
def _separate_words(
    machine: PreparedMachine,
    tree: TestTree,
    one: Int32s,
    other: Int32s,
    lengths: tuple[int, int],
    infix: _Int,
    stack: Int64s,
) -> None:
    """Separate the prefixes of `one` and `other` with `lengths`, if their states differ."""
    _locate_word(machine, tree, one, lengths[0], stack[0, :3])
    _locate_word(machine, tree, other, lengths[1], stack[0, 3:])
    if infix and max(stack[0, 0], stack[0, 3]) <= len(machine.depth):
        return  # The states themselves were separated first.
    if stack[0, 1] == stack[0, 4] or _is_separated(
        tree.child, machine.successor, machine.output, stack
    ):
        return
    weight = _STATE_SUFFIX_WEIGHT if stack[0, 3] <= len(machine.depth) else 1.0
    length = _find_cheapest_separator(machine, tree, stack, weight, one[lengths[0] :])
    for position in range(length):
        other[lengths[1] + position] = one[lengths[0] + position]
    _add_word(machine, tree, one, lengths[0] + length)
    _add_word(machine, tree, other, lengths[1] + length)


@jit_entry_point
def _write_prefix(
    machine: PreparedMachine, word: Int32s, state: _Int, symbol: _Int, infix: _Int, size: _Int
) -> int:
    """Write a test prefix to `word`, and return its length.

    It is the access sequence of `state`, `symbol` unless negative, and the word with index `infix`
    among those of `size` inputs.
    """
    length, input_count = int(machine.depth[state]), machine.successor.shape[1]
    for position in range(length):
        word[position] = machine.access[state, position]
    if symbol >= 0:
        word[length] = symbol
        length += 1
    for position in range(length + size - 1, length - 1, -1):
        infix, word[position] = divmod(infix, input_count)
    return int(length + size)


@jit_entry_point
def _identify_state(
    machine: PreparedMachine,
    plan: SuitePlan,
    tree: TestTree,
    words: Int32s,
    length: int,
    infix: _Int,
    other_states: Int32s,
    stack: Int64s,
) -> None:
    """Separate `words[0]`, which ends `infix` inputs beyond the cover, from all other states."""
    word, suffixes = words[0], plan.outer if infix > plan.extra_states else plan.inner
    _add_word(machine, tree, word, length)
    _locate_word(machine, tree, word, length, stack[0, :3])
    node, state = stack[0, 0], stack[0, 1]
    if not plan.on_the_fly:
        for suffix in range(suffixes.starts[state], suffixes.starts[state + 1]):
            first, size = (
                suffixes.offsets[suffix],
                suffixes.offsets[suffix + 1] - suffixes.offsets[suffix],
            )
            for position in range(size):
                word[length + position] = suffixes.symbols[first + position]
            _add_word(machine, tree, word, length + size)
        return
    if infix and node <= len(other_states):
        return
    child, successor, output = tree.child, machine.successor, machine.output
    for other_state in other_states[state]:
        stack[0, 3], stack[0, 4] = other_state + 1, other_state
        if not _is_separated(child, successor, output, stack):
            lengths = (
                length,
                _write_prefix(
                    machine, words[1], np.int64(other_state), np.int64(-1), np.int64(0), np.int64(0)
                ),
            )
            _separate_words(machine, tree, word, words[1], lengths, infix, stack)


@jit_entry_point
def _fold_transition(tree: TestTree, source: int, symbol: int, target: _Int) -> None:
    """Redirect the transition (`source`, `symbol`) to `target`, and fold its tree onto that."""
    child, ends = tree.child, tree.ends
    pending = [(np.int64(child[source, symbol]), np.int64(target))]
    child[source, symbol] = target
    while pending:
        folded_node, target_node = pending.pop()
        if ends[folded_node, _FIRST]:
            tree.next_test[ends[folded_node, _LAST]] = ends[target_node, _FIRST]
            if not ends[target_node, _FIRST]:
                ends[target_node, _LAST] = ends[folded_node, _LAST]
            ends[target_node, _FIRST] = ends[folded_node, _FIRST]
        for x in range(child.shape[1]):
            if not child[target_node, x]:
                child[target_node, x] = child[folded_node, x]
            elif child[folded_node, x]:
                pending.append((np.int64(child[folded_node, x]), np.int64(child[target_node, x])))


@jit_entry_point
def _build_tree(
    machine: PreparedMachine,
    plan: SuitePlan,
    tree: TestTree,
    sources: Int64s,
    symbols: Int64s,
    other_states: Int32s,
    words: Int32s,
) -> None:
    state_count, input_count = machine.successor.shape
    stack, no_symbol, zero = (
        np.zeros((_MAX_SEARCH_DEPTH + 1, 7), np.int64),
        np.int64(-1),
        np.int64(0),
    )
    for state in range(state_count):
        length = _write_prefix(machine, words[0], state, no_symbol, zero, zero)
        _identify_state(machine, plan, tree, words, length, zero, other_states, stack)
    for item in range(len(sources)):
        target = np.int64(machine.successor[sources[item], symbols[item]])
        sides = ((sources[item], symbols[item]), (target, no_symbol))
        side_count = 2 if plan.converge else 1
        # Longer infixes go first: their tests often identify the shorter ones on the way.
        for size in range(plan.extra_states, -1, -1):
            for infix in range(input_count**size):
                for side in range(side_count):
                    length = _write_prefix(
                        machine, words[0], sides[side][0], sides[side][1], infix, size
                    )
                    _identify_state(
                        machine, plan, tree, words, length, size + 1, other_states, stack
                    )
                    if tree.sizes[IS_FULL]:
                        return
        # An extra state could be reached at two positions of one infix.
        for size in range(1, plan.extra_states + 1 if plan.on_the_fly else 0):
            for infix in range(input_count**size):
                for pair in range(side_count * side_count * size):
                    (one, x), (other, y) = (
                        sides[pair % side_count],
                        sides[pair // side_count % side_count],
                    )
                    distance_from_end = pair // (side_count * side_count) + 1
                    lengths = (
                        _write_prefix(machine, words[0], one, x, infix, size),
                        _write_prefix(machine, words[1], other, y, infix, size) - distance_from_end,
                    )
                    _separate_words(machine, tree, words[0], words[1], lengths, size, stack)
                    if tree.sizes[IS_FULL]:
                        return
        if plan.converge:
            _fold_transition(tree, sources[item] + 1, symbols[item], target + 1)
