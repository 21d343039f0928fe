"""Red-blue state merging: the prefix tree, the scores and the search, as compiled kernels.

They are in one module because numba's cache does not detect a change in another file.

Row `i` of a `PrefixTree` is both node `i` and the edge that led to it. Merging only redirects and
relinks edges, so it allocates nothing and is cheap to undo. Red states are final; a blue state is a
child of a red one, and always the root of a tree.
"""

import math
from typing import NamedTuple

from logdiff.arrays import Floats, Int8s, Int32s, Int64s
from logdiff.jit import jit_entry_point, jit_inline, jit_internal, to_int64

# Columns of `links`. The edges of a node form a list, from FIRST along NEXT, sorted by event.
EVENT, TARGET, FIRST, NEXT = range(4)
# Columns of `counts`: how often the edge was taken, and how many traces ended in the node.
TAKEN, ENDED = range(2)
# Columns of `statistics`: negative traces that ended in the node, then the sums that the score
# needs.
REJECTED, DURATION_COUNT, DURATION_SUM, DURATION_SQUARE_SUM = range(4)
# Columns of `tree_links`.
PARENT, DEPTH, NEXT_RED = range(3)
WHITE, BLUE, RED = range(3)
LARGEST, SHALLOWEST, BEST = range(3)
SUPPORT, ALERGIA, LIKELIHOOD, AIC, KL, EDSM, OVERLAP, OVERLAP4LOGS, MSE, KTAILS = range(10)
NONE = -1
VETO = -math.inf
_TIE_BREAK = 1e-7  # Assigns a state that is too rare to test to the most similar red state.
# A comparison of wide nodes is charged to the budget once more for this many table rows.
_ROWS_PER_COMPARISON = 32


class MergeParameters(NamedTuple):
    """`LearnOptions` as numbers."""

    score: int
    threshold: float  # The significance level on the scale of the score's statistic.
    min_frequent_count: float  # The number of visits from which `support` tests a node.
    history: int
    tail: int
    order: int
    extend: bool
    final_red: bool
    lower_bound: float
    sink_count: int
    state_count: int
    symbol_count: int
    alphabet_size: int
    max_comparisons: int  # The maximum number of pairs of nodes to compare.


class PrefixTree(NamedTuple):
    links: Int32s
    counts: Int64s
    statistics: Floats  # Sums that are added when nodes merge; it may have no columns.
    colour: Int8s


class UndoLog(NamedTuple):
    """The changes of one merge, so that it can be undone, and its scratch space."""

    pairs: Int32s  # The edge to the node that stays, and the node that is folded into it.
    moved_edges: Int32s  # An edge that moved, its new source, the edge before it, its old NEXT.
    # The numbers of queued pairs, folded pairs and moved edges; the total comparisons.
    sizes: Int64s
    table: Floats  # For each continuation of a pair of nodes: its count in either node.


class MergeSearchState(NamedTuple):
    tree_links: Int32s  # Filled in for red and blue states only.
    red_buckets: Int32s  # Heads a list of red states for each hash of their history.
    heap: Int64s  # A rank and a blue state.
    sizes: Int64s  # The length of the heap.
    visited: Int32s  # The blue states that one step has dequeued.


@jit_entry_point
def build_prefix_tree(
    events: Int32s, offsets: Int64s, weights: Int64s, links: Int32s, counts: Int64s, path: Int32s
) -> int:
    """Fill in the prefix tree, and `path`, the node after each event; return the node count.

    Variants of negative weight are omitted, and those of weight 0 add edges without counts.
    """
    links[0, EVENT] = links[0, FIRST] = links[0, NEXT] = NONE
    node_count = 1
    for variant in range(len(weights)):
        if weights[variant] < 0:
            continue
        node = 0
        for item in range(offsets[variant], offsets[variant + 1]):
            previous_edge, edge = NONE, links[node, FIRST]
            while edge != NONE and links[edge, EVENT] < events[item]:
                previous_edge, edge = edge, links[edge, NEXT]
            if edge == NONE or links[edge, EVENT] != events[item]:
                links[node_count, EVENT], links[node_count, TARGET] = events[item], node_count
                links[node_count, FIRST], links[node_count, NEXT] = NONE, edge
                _link_edge(links, node, previous_edge, node_count)
                edge = node_count
                node_count += 1
            node = path[item] = edge
            counts[node, TAKEN] += weights[variant]
        counts[node, ENDED] += weights[variant]
    return node_count


@jit_inline
def _link_edge(links: Int32s, node: int, previous_edge: int, edge: int) -> None:
    if previous_edge == NONE:
        links[node, FIRST] = edge
    else:
        links[previous_edge, NEXT] = edge


# Scores. Each compares one pair of nodes through `table`, and returns evidence or a veto. A new
# score needs a branch in `_score_pair`, and one in `_finalize_score` if it tests whole merges.


@jit_inline
def _fill_count_table(
    tree: PrefixTree, red: int, blue: int, alphabet_size: int, table: Floats
) -> int:
    """Fill `table` with the totals, the ends and each event's counts; return the row count."""
    links, counts = tree.links, tree.counts
    n, m = counts[red, ENDED], counts[blue, ENDED]
    table[1, 0], table[1, 1] = n, m
    row_count, left, right = 2, links[red, FIRST], links[blue, FIRST]
    while left != NONE or right != NONE:
        left_event = alphabet_size if left == NONE else links[left, EVENT]
        right_event = alphabet_size if right == NONE else links[right, EVENT]
        a = b = 0
        if left_event <= right_event:
            a, left = counts[left, TAKEN], links[left, NEXT]
        if right_event <= left_event:
            b, right = counts[right, TAKEN], links[right, NEXT]
        table[row_count, 0], table[row_count, 1] = a, b
        row_count, n, m = row_count + 1, n + a, m + b
    table[0, 0], table[0, 1] = n, m
    return row_count


@jit_internal
def _merge_rare_rows(table: Floats, row_count: int, min_count: int) -> int:
    """Pool the rows of `table` that are below `min_count` in both nodes; return the row count."""
    pooled_count, a, b = 1, 0.0, 0.0
    for row in range(1, row_count):
        if table[row, 0] < min_count and table[row, 1] < min_count:
            a, b = a + table[row, 0], b + table[row, 1]
        else:
            table[pooled_count, 0], table[pooled_count, 1] = table[row, 0], table[row, 1]
            pooled_count += 1
    table[pooled_count, 0], table[pooled_count, 1] = a, b
    return pooled_count + 1


@jit_inline
def _compute_overlap(table: Floats, row_count: int) -> tuple[float, float]:
    """Return the number of common continuations, and of blue steps that red would predict."""
    common_count = predicted_count = 0.0
    for row in range(1, row_count):
        common_count += table[row, 0] > 0 and table[row, 1] > 0
        predicted_count += table[row, 0] * table[row, 1]
    return common_count, predicted_count / max(table[0, 0], 1.0)


@jit_inline
def _count_missing(table: Floats, row_count: int, side: int, min_count: int) -> float:
    """Sum the other node's counts of at least `min_count` in rows where node `side` has 0."""
    missing_count = 0.0
    for row in range(1, row_count):
        if table[row, side] == 0 and table[row, 1 - side] >= min_count:
            missing_count += table[row, 1 - side]
    return missing_count


@jit_inline
def _has_different_support(table: Floats, row_count: int, parameters: MergeParameters) -> bool:
    """Return whether a frequent node significantly lacks a continuation of the other node."""
    for side in range(2):
        missing_count = (
            _count_missing(table, row_count, side, 1)
            if table[0, side] >= parameters.min_frequent_count
            else 0.0
        )
        if missing_count > 0:
            # The hypergeometric log-probability that all of these belong to the other node.
            other_count, total_count = table[0, 1 - side], table[0, 0] + table[0, 1]
            log_probability = math.lgamma(other_count + 1) - math.lgamma(
                other_count - missing_count + 1
            )
            log_probability -= math.lgamma(total_count + 1) - math.lgamma(
                total_count - missing_count + 1
            )
            if -log_probability > parameters.threshold:
                return True
    return False


@jit_inline
def _has_different_rates(table: Floats, row_count: int, bound_factor: float) -> bool:
    """Apply Alergia's test: return whether any rate differs by more than Hoeffding's bound."""
    max_difference = 0.0
    for row in range(1, row_count):
        max_difference = max(
            max_difference, abs(table[row, 0] / table[0, 0] - table[row, 1] / table[0, 1])
        )
    return max_difference > bound_factor * (1 / math.sqrt(table[0, 0]) + 1 / math.sqrt(table[0, 1]))


@jit_internal
def _compute_likelihood_loss(table: Floats, row_count: int) -> tuple[float, float]:
    """Return the log-likelihood that one pooled distribution loses, and the parameters it saves."""
    loss, saved_parameters = 0.0, -1.0
    for row in range(1, row_count):
        pooled_rate = (table[row, 0] + table[row, 1]) / (table[0, 0] + table[0, 1])
        saved_parameters += pooled_rate > 0
        for side in range(2):
            if table[row, side] > 0:
                loss += table[row, side] * math.log(table[row, side] / table[0, side] / pooled_rate)
    return loss, saved_parameters


@jit_inline
def _has_different_events(table: Floats, row_count: int, min_count: int) -> bool:
    return (
        _count_missing(table, row_count, 0, min_count)
        + _count_missing(table, row_count, 1, min_count)
        > 0
    )


@jit_inline
def _has_new_outcome(statistics: Floats, red: int, blue: int) -> bool:
    """Return whether node `blue` leads to an outcome that node `red` never leads to."""
    is_new = False
    for outcome in range(REJECTED + 1, statistics.shape[1]):
        is_new |= statistics[blue, outcome] > 0 and statistics[red, outcome] == 0
    return is_new


@jit_internal
def _compute_duration_loss(statistics: Floats, red: int, blue: int) -> float:
    """Return the Gaussian log-likelihood lost by using one mean duration for `red` and `blue`."""
    n, m = statistics[red, DURATION_COUNT], statistics[blue, DURATION_COUNT]
    if n == 0 or m == 0 or n + m < 3:
        return 0.0
    within_squares = statistics[red, DURATION_SQUARE_SUM] - statistics[red, DURATION_SUM] ** 2 / n
    within_squares += (
        statistics[blue, DURATION_SQUARE_SUM] - statistics[blue, DURATION_SUM] ** 2 / m
    )
    between_squares = (
        (statistics[red, DURATION_SUM] / n - statistics[blue, DURATION_SUM] / m) ** 2
        * n
        * m
        / (n + m)
    )
    return (n + m - 2.5) / 2 * math.log(1 + between_squares / max(within_squares, 1e-6 * (n + m)))


@jit_inline
def _score_pair(
    tree: PrefixTree,
    red: int,
    blue: int,
    depth: int,
    parameters: MergeParameters,
    undo_log: UndoLog,
) -> tuple[float, float]:
    """Return the evidence for merging `red` and `blue`, or VETO, and the parameters saved."""
    counts, statistics, score, table = (
        tree.counts,
        tree.statistics,
        parameters.score,
        undo_log.table,
    )
    both_reject = False
    if statistics.shape[1] > 0:
        rejected = statistics[red, REJECTED] + statistics[blue, REJECTED]
        if rejected > 0 and counts[red, ENDED] + counts[blue, ENDED] > 0:
            return VETO, 0.0
        both_reject = statistics[red, REJECTED] > 0 and statistics[blue, REJECTED] > 0
    if score == EDSM:
        return 1.0 * (both_reject or (counts[red, ENDED] > 0 and counts[blue, ENDED] > 0)), 0.0
    if score == OVERLAP4LOGS and _has_new_outcome(statistics, red, blue):
        return VETO, 0.0
    row_count = _fill_count_table(tree, red, blue, parameters.alphabet_size, table)
    undo_log.sizes[3] += row_count // _ROWS_PER_COMPARISON
    common_count, predicted_count = _compute_overlap(table, row_count)
    is_tested = depth < parameters.tail and min(table[0, 0], table[0, 1]) >= max(
        parameters.state_count, 1
    )
    if score in (OVERLAP, OVERLAP4LOGS, KTAILS):
        return VETO if is_tested and _has_different_events(
            table, row_count, parameters.symbol_count
        ) else common_count, 0.0
    if score == MSE:
        return VETO if is_tested and _compute_duration_loss(
            statistics, red, blue
        ) > parameters.threshold else common_count, 0.0
    if parameters.symbol_count > 1:
        row_count = _merge_rare_rows(table, row_count, parameters.symbol_count)
    if score == SUPPORT:
        return VETO if is_tested and _has_different_support(
            table, row_count, parameters
        ) else predicted_count, 0.0
    if score == ALERGIA:
        return VETO if is_tested and _has_different_rates(
            table, row_count, parameters.threshold
        ) else predicted_count, 0.0
    loss, saved_parameters = _compute_likelihood_loss(table, row_count) if is_tested else (0.0, 0.0)
    return _TIE_BREAK * predicted_count - loss, saved_parameters


@jit_inline
def _finalize_score(evidence: float, saved_parameters: float, parameters: MergeParameters) -> float:
    """Return the score of a merge from the sums over its pairs; a negative score rejects it."""
    if parameters.score == AIC:
        return 2 * (saved_parameters + evidence)
    if parameters.score == KL:
        return parameters.threshold * saved_parameters + evidence
    if parameters.score == LIKELIHOOD and saved_parameters > 0:
        # The critical value of chi-squared (Wilson-Hilferty approximation), minus the statistic.
        variance = 2 / (9 * saved_parameters)
        return (
            saved_parameters * (1 - variance + parameters.threshold * math.sqrt(variance)) ** 3
            + 2 * evidence
        )
    return evidence


# Merging.


@jit_inline
def _add_counts(tree: PrefixTree, red: int, blue: int, sign: int) -> None:
    tree.counts[red, ENDED] += sign * tree.counts[blue, ENDED]
    for column in range(tree.statistics.shape[1]):
        tree.statistics[red, column] += sign * tree.statistics[blue, column]


@jit_inline
def _fold_pair(tree: PrefixTree, red: int, blue: int, undo_log: UndoLog) -> None:
    """Move the edges of `blue` to `red`, and queue the targets of the edges that both have."""
    links, pairs, moved_edges, sizes = (
        tree.links,
        undo_log.pairs,
        undo_log.moved_edges,
        undo_log.sizes,
    )
    _add_counts(tree, red, blue, 1)
    previous_edge, edge, child = to_int64(NONE), links[red, FIRST], links[blue, FIRST]
    while child != NONE:
        next_link = links[child, NEXT]
        while edge != NONE and links[edge, EVENT] < links[child, EVENT]:
            previous_edge, edge = edge, links[edge, NEXT]
        if edge != NONE and links[edge, EVENT] == links[child, EVENT]:
            tree.counts[edge, TAKEN] += tree.counts[child, TAKEN]
            pairs[sizes[0], 0], pairs[sizes[0], 1] = edge, child
            sizes[0] += 1
        else:
            moved_edges[sizes[2], 0], moved_edges[sizes[2], 1] = child, red
            moved_edges[sizes[2], 2], moved_edges[sizes[2], 3] = previous_edge, next_link
            sizes[2] += 1
            links[child, NEXT] = edge
            _link_edge(links, red, previous_edge, child)
            previous_edge = child
        child = next_link


@jit_internal
def _merge_subtree(
    tree: PrefixTree, red: int, blue: int, parameters: MergeParameters, undo_log: UndoLog
) -> float:
    """Fold the tree of `blue` into `red`, breadth first, and return the score. A veto stops it."""
    pairs, sizes = undo_log.pairs, undo_log.sizes
    tree.links[blue, TARGET] = red
    pairs[0, 0] = pairs[0, 1] = blue
    sizes[0], sizes[1], sizes[2] = 1, 0, 0
    evidence = saved_parameters = 0.0
    depth, level_end = to_int64(0), 1
    while sizes[1] < sizes[0]:
        if sizes[1] == level_end:
            depth, level_end = depth + 1, sizes[0]
        red_node, blue_node = tree.links[pairs[sizes[1], 0], TARGET], pairs[sizes[1], 1]
        sizes[3] += 1
        pair_evidence, pair_saved_parameters = _score_pair(
            tree, red_node, blue_node, depth, parameters, undo_log
        )
        if pair_evidence == VETO:
            return VETO
        evidence, saved_parameters = (
            evidence + pair_evidence,
            saved_parameters + pair_saved_parameters,
        )
        moved_count = sizes[2]
        _fold_pair(tree, red_node, blue_node, undo_log)
        sizes[1] += 1
        if parameters.final_red and sizes[2] > moved_count and tree.colour[red_node] == RED:
            return VETO
    return _finalize_score(evidence, saved_parameters, parameters)


@jit_internal
def _undo_merge(tree: PrefixTree, undo_log: UndoLog) -> None:
    links, pairs, moved_edges, sizes = (
        tree.links,
        undo_log.pairs,
        undo_log.moved_edges,
        undo_log.sizes,
    )
    for move_index in range(sizes[2] - 1, -1, -1):
        child = moved_edges[move_index, 0]
        _link_edge(
            links, moved_edges[move_index, 1], moved_edges[move_index, 2], links[child, NEXT]
        )
        links[child, NEXT] = moved_edges[move_index, 3]
    for pair in range(sizes[0] - 1, -1, -1):
        edge, folded = pairs[pair, 0], pairs[pair, 1]
        if pair < sizes[1]:
            _add_counts(tree, links[edge, TARGET], folded, -1)
        if pair > 0:
            tree.counts[edge, TAKEN] -= tree.counts[folded, TAKEN]
    links[pairs[0, 0], TARGET] = pairs[0, 0]


# The search.


@jit_internal
def _enqueue_blue(
    tree: PrefixTree, blue: int, parameters: MergeParameters, search: MergeSearchState
) -> None:
    """Push state `blue` onto the heap. A state whose count has grown is pushed again."""
    heap, sizes, tree_links = search.heap, search.sizes, search.tree_links
    tree.colour[blue] = BLUE
    if tree.counts[blue, TAKEN] < parameters.sink_count:
        return
    rank = tree_links[blue, DEPTH] if parameters.order == SHALLOWEST else -tree.counts[blue, TAKEN]
    heap_index = sizes[0]
    while heap_index > 0 and heap[(heap_index - 1) >> 1, 0] > rank:
        heap[heap_index, 0], heap[heap_index, 1] = (
            heap[(heap_index - 1) >> 1, 0],
            heap[(heap_index - 1) >> 1, 1],
        )
        heap_index = (heap_index - 1) >> 1
    heap[heap_index, 0], heap[heap_index, 1] = rank, blue
    sizes[0] += 1


@jit_internal
def _dequeue_blue(search: MergeSearchState) -> int:
    heap, top, last = search.heap, search.heap[0, 1], search.sizes[0] - 1
    search.sizes[0], heap_index = last, 0
    while 2 * heap_index + 1 < last:
        child = 2 * heap_index + 1
        child += child + 1 < last and heap[child + 1, 0] < heap[child, 0]
        if heap[child, 0] >= heap[last, 0]:
            break
        heap[heap_index, 0], heap[heap_index, 1], heap_index = heap[child, 0], heap[child, 1], child
    heap[heap_index, 0], heap[heap_index, 1] = heap[last, 0], heap[last, 1]
    return top


@jit_internal
def _attach_child(
    tree: PrefixTree, red: int, child: int, parameters: MergeParameters, search: MergeSearchState
) -> None:
    search.tree_links[child, PARENT], search.tree_links[child, DEPTH] = (
        red,
        search.tree_links[red, DEPTH] + 1,
    )
    _enqueue_blue(tree, child, parameters, search)


@jit_internal
def _hash_history(links: Int32s, state: int, history: int, search: MergeSearchState) -> int:
    """Return the hash bucket of the red states that have the last `history` events of `state`."""
    bucket = 0
    for _ in range(history):
        bucket = (bucket * 1_000_003 + links[state, EVENT] + 1) & 0xFFFFFFFF
        state = search.tree_links[state, PARENT]
    return bucket % len(search.red_buckets)


@jit_internal
def _promote_to_red(
    tree: PrefixTree, blue: int, parameters: MergeParameters, search: MergeSearchState
) -> None:
    tree.colour[blue] = RED
    bucket = _hash_history(tree.links, blue, parameters.history, search)
    search.tree_links[blue, NEXT_RED], search.red_buckets[bucket] = search.red_buckets[bucket], blue
    child = tree.links[blue, FIRST]
    while child != NONE:
        _attach_child(tree, blue, to_int64(child), parameters, search)
        child = tree.links[child, NEXT]


@jit_internal
def _update_blue_states(
    tree: PrefixTree, parameters: MergeParameters, undo_log: UndoLog, search: MergeSearchState
) -> None:
    """Enqueue the blue states that a committed merge has created or has added counts to."""
    for pair in range(1, undo_log.sizes[0]):
        if tree.colour[undo_log.pairs[pair, 0]] == BLUE:
            _enqueue_blue(tree, to_int64(undo_log.pairs[pair, 0]), parameters, search)
    for move_index in range(undo_log.sizes[2]):
        child, source = (
            to_int64(undo_log.moved_edges[move_index, 0]),
            to_int64(undo_log.moved_edges[move_index, 1]),
        )
        if tree.colour[source] == RED:
            _attach_child(tree, source, child, parameters, search)


@jit_inline
def _has_same_history(links: Int32s, tree_links: Int32s, red: int, blue: int, history: int) -> bool:
    for _ in range(history):
        if links[red, EVENT] != links[blue, EVENT]:
            return False
        red, blue = tree_links[red, PARENT], tree_links[blue, PARENT]
    return True


@jit_internal
def _find_best_partner(
    tree: PrefixTree,
    blue: int,
    parameters: MergeParameters,
    undo_log: UndoLog,
    search: MergeSearchState,
) -> tuple[int, float]:
    """Return the red state that merges best with `blue`, or NONE, and the score.

    The oldest wins a tie. If it is the last one tried, and the order allows, the merge is not
    undone.
    """
    partner, best_score = NONE, parameters.lower_bound - 1e-9
    red = to_int64(search.red_buckets[_hash_history(tree.links, blue, parameters.history, search)])
    while red != NONE:
        next_link = search.tree_links[red, NEXT_RED]
        undo_log.sizes[3] += 1
        if _has_same_history(tree.links, search.tree_links, red, blue, parameters.history):
            score = _merge_subtree(tree, red, blue, parameters, undo_log)
            if score >= best_score:
                partner, best_score = red, score
            if partner != red or next_link != NONE or parameters.order == BEST:
                _undo_merge(tree, undo_log)
        red = next_link
    return partner, best_score


@jit_internal
def _choose_next_merge(
    tree: PrefixTree, parameters: MergeParameters, undo_log: UndoLog, search: MergeSearchState
) -> tuple[int, int]:
    """Return the next blue state, or NONE; and its red partner, or NONE to colour it red."""
    visited_count, unmergeable, selected, partner, best_score = 0, NONE, NONE, NONE, VETO
    while search.sizes[0] > 0 and undo_log.sizes[3] <= parameters.max_comparisons:
        blue = _dequeue_blue(search)
        if tree.colour[blue] != BLUE:
            continue
        tree.colour[blue] = WHITE  # This skips its duplicate entries in the heap.
        search.visited[visited_count], visited_count = blue, visited_count + 1
        red, score = _find_best_partner(tree, blue, parameters, undo_log, search)
        if red == NONE and parameters.extend:
            selected, partner = blue, NONE
            break
        if red == NONE:
            unmergeable = blue if unmergeable == NONE else unmergeable
        elif score > best_score:
            selected, partner, best_score = blue, red, score
            if parameters.order != BEST:
                break
    selected = unmergeable if selected == NONE else selected
    for other_index in range(visited_count):
        if search.visited[other_index] != selected:
            _enqueue_blue(tree, to_int64(search.visited[other_index]), parameters, search)
    return selected, partner


@jit_entry_point
def merge_states(
    tree: PrefixTree, parameters: MergeParameters, undo_log: UndoLog, search: MergeSearchState
) -> bool:
    """Merge until only sinks are blue; return False if the budget is exhausted first.

    The result depends only on the structure of `tree`, not on the numbering of its nodes.
    """
    blue, red = to_int64(0), to_int64(NONE)
    while blue != NONE:
        if red == NONE:
            _promote_to_red(tree, blue, parameters, search)
        else:
            if tree.links[blue, TARGET] != red:
                _merge_subtree(tree, red, blue, parameters, undo_log)
            _update_blue_states(tree, parameters, undo_log, search)
        blue, red = _choose_next_merge(tree, parameters, undo_log, search)
    return undo_log.sizes[3] <= parameters.max_comparisons


@jit_entry_point
def list_reachable(
    links: Int32s, counts: Int64s, state_indices: Int32s, nodes: Int32s, edges: Int32s
) -> tuple[int, int]:
    """List, breadth first, the `nodes` and the (source, edge) pairs that reference traces use.

    `state_indices` is zero on entry, and receives each node's index in `nodes`. Returns the lengths
    of `nodes` and `edges`.
    """
    nodes[0] = 0
    head, state_count, transition_count = 0, 1, 0
    while head < state_count:
        edge = links[nodes[head], FIRST]
        while edge != NONE:
            if counts[edge, TAKEN] > 0:
                target = links[edge, TARGET]
                if target != 0 and state_indices[target] == 0:
                    state_indices[target], nodes[state_count] = state_count, target
                    state_count += 1
                edges[transition_count, 0], edges[transition_count, 1] = head, edge
                transition_count += 1
            edge = links[edge, NEXT]
        head += 1
    return state_count, transition_count
