"""Learns one automaton from one sample, with fully resolved options."""

import math
from statistics import NormalDist

import numpy as np

from logdiff.arrays import Bools, Int64s
from logdiff.automata import Automaton
from logdiff.errors import LimitError
from logdiff.learning import merge_kernels
from logdiff.learning.training_sample import TrainingSample
from logdiff.settings.learn import LearnOptions, Score

# The search may compare this many pairs of nodes, plus this many for each node of the tree.
_MAX_COMPARISONS, _MAX_COMPARISONS_PER_NODE = 200_000_000, 100


def learn_automaton(sample: TrainingSample, weights: Int64s, options: LearnOptions) -> Automaton:
    """Learn an automaton that accepts the variants with positive `weights`, and no negative trace.

    Raises LimitError if `options` keep so many states distinct that the budget is exhausted.
    """
    tree = _build_prefix_tree(sample, weights)
    node_count, alphabet_size = len(tree.links), len(sample.variants.names)
    parameters = _build_parameters(options, int(weights.sum()), alphabet_size, node_count)
    if not merge_kernels.merge_states(
        tree, parameters, *_allocate_buffers(node_count, alphabet_size)
    ):
        raise LimitError(
            f"state merging with score={options.score} exceeded "
            f"{parameters.max_comparisons:,} comparisons at "
            f"{np.count_nonzero(tree.colour == merge_kernels.RED):,} states; "
            "raise learn.history or learn.state_count, or lower learn.tail"
        )
    automaton, red_mask = _extract_automaton(tree, sample.variants.names)
    return _join_sinks(automaton, red_mask) if options.merge_sinks else automaton


def _allocate_buffers(
    node_count: int, alphabet_size: int
) -> tuple[merge_kernels.UndoLog, merge_kernels.MergeSearchState]:
    """Allocate buffers for the worst case; pages that are never written use no memory."""
    undo_log = merge_kernels.UndoLog(
        pairs=np.empty((node_count, 2), np.int32),
        moved_edges=np.empty((node_count, 4), np.int32),
        sizes=np.zeros(4, np.int64),
        table=np.empty((alphabet_size + 3, 2)),
    )
    search = merge_kernels.MergeSearchState(
        tree_links=np.zeros((node_count, 3), np.int32),
        red_buckets=np.full(alphabet_size + 1 + node_count // 16, merge_kernels.NONE, np.int32),
        heap=np.empty((2 * node_count, 2), np.int64),
        sizes=np.zeros(1, np.int64),
        visited=np.empty(node_count, np.int32),
    )
    return undo_log, search


def _build_prefix_tree(sample: TrainingSample, weights: Int64s) -> merge_kernels.PrefixTree:
    """Build the prefix tree of the variants of `sample` that have positive `weights`."""
    events, offsets = sample.sequences
    links = np.empty((len(events) + 1, 4), np.int32)
    counts = np.zeros((len(events) + 1, 2), np.int64)
    path = np.zeros(len(events), np.int32)
    all_weights = np.zeros(len(offsets) - 1, np.int64)
    all_weights[: len(weights)] = np.where(weights > 0, weights, -1)
    node_count = merge_kernels.build_prefix_tree(events, offsets, all_weights, links, counts, path)
    marks = sample.compute_node_statistics(weights, path, node_count)
    return merge_kernels.PrefixTree(
        links[:node_count], counts[:node_count], marks, np.zeros(node_count, np.int8)
    )


def _build_parameters(
    options: LearnOptions, trace_count: int, alphabet_size: int, node_count: int
) -> merge_kernels.MergeParameters:
    return merge_kernels.MergeParameters(
        score=getattr(merge_kernels, options.score.name),
        threshold=_compute_threshold(options, trace_count),
        min_frequent_count=float(options.busy_share or 0) * trace_count,
        history=options.history or 0,
        tail=options.tail or node_count,
        order=getattr(merge_kernels, options.order.upper()),
        extend=options.extend,
        final_red=options.final_red,
        lower_bound=float(options.lower_bound),
        sink_count=options.sink_count,
        state_count=options.state_count or 0,
        symbol_count=options.symbol_count or 0,
        alphabet_size=alphabet_size,
        max_comparisons=_MAX_COMPARISONS + _MAX_COMPARISONS_PER_NODE * node_count,
    )


def _compute_threshold(options: LearnOptions, trace_count: int) -> float:
    """Convert `options.significance` to the scale of the score's test statistic."""
    significance = options.significance
    if significance is None:
        return 0.0
    match options.score:
        case Score.ALERGIA:
            return math.sqrt(math.log(2 / significance) / 2)
        case Score.LIKELIHOOD:
            return -NormalDist().inv_cdf(significance)
        case Score.KL:
            return significance * trace_count
        case Score.MSE:
            return NormalDist().inv_cdf(significance / 2) ** 2 / 2
        case _:
            return -math.log(significance)


def _extract_automaton(
    tree: merge_kernels.PrefixTree, names: tuple[str, ...]
) -> tuple[Automaton, Bools]:
    """Return the automaton in `tree`, numbered breadth first, and the mask of its red states."""
    links, counts = tree.links, tree.counts
    state_indices = np.zeros(len(links), np.int32)
    nodes_in_order, edges = np.empty(len(links), np.int32), np.empty((len(links), 2), np.int32)
    state_count, transition_count = merge_kernels.list_reachable(
        links, counts, state_indices, nodes_in_order, edges
    )
    nodes_in_order, edge = nodes_in_order[:state_count], edges[:transition_count, 1]
    final_counts = counts[nodes_in_order, merge_kernels.ENDED]
    automaton = Automaton(
        names=names,
        source=edges[:transition_count, 0].copy(),
        event=links[edge, merge_kernels.EVENT],
        target=state_indices[links[edge, merge_kernels.TARGET]],
        counts=counts[edge, merge_kernels.TAKEN],
        final=final_counts > 0,
        final_counts=final_counts,
    )
    return automaton, tree.colour[nodes_in_order] == merge_kernels.RED


def _join_sinks(automaton: Automaton, red_mask: Bools) -> Automaton:
    """Merge all states of `automaton` that are not in `red_mask` into one."""
    state = np.where(red_mask, np.cumsum(red_mask) - 1, red_mask.sum())
    final_counts = np.bincount(state, automaton.final_counts)
    return Automaton.build(
        automaton.names,
        state[automaton.source],
        automaton.event,
        state[automaton.target],
        final_counts > 0,
        counts=automaton.counts,
        final_counts=final_counts,
    )
