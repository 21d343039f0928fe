"""The paths that every aligner returns, and their conversion to moves."""

from typing import NamedTuple

import numpy as np

from logdiff.alignment.alignments import Alignments, Move, SearchStatus
from logdiff.alignment.graph import AlignmentGraph
from logdiff.arrays import Floats, Int8s, Int32s, Int64s, compute_offsets
from logdiff.jit import jit_entry_point
from logdiff.traces import Variants

# A step is ADD, or SKIP + t or MATCH + t for transition t.
ADD = 0
SKIP = 1
MATCH = 1 << 30


class Paths(NamedTuple):
    """The concatenated steps of several variants."""

    steps: Int32s
    lengths: Int64s  # Per variant; 0 if it was given up.
    search: Int8s


def convert_paths_to_moves(
    graph: AlignmentGraph, variants: Variants, replayed: Int32s, rows: Int64s, paths: Paths
) -> Alignments:
    """Build alignments: the `rows` follow `paths`, and the others the transitions `replayed`."""
    lengths = np.diff(variants.offsets)
    lengths[rows] = paths.lengths
    offsets = compute_offsets(lengths)
    first_step = np.full(len(variants), -1, np.int64)
    first_step[rows] = compute_offsets(paths.lengths)[:-1]
    search = np.full(len(variants), SearchStatus.FINISHED, np.int8)
    search[rows] = paths.search
    kind = np.empty(offsets[-1], np.int8)
    event, state = np.empty((2, offsets[-1]), np.int32)
    cost, log_likelihood = np.empty(len(variants), np.int32), np.empty(len(variants))
    _fill_moves(
        graph, variants.events, variants.offsets, replayed, paths.steps, first_step,
        offsets, kind, event, state, cost, log_likelihood,
    )  # fmt: skip
    given_up_mask = search == SearchStatus.GIVEN_UP
    cost[given_up_mask], log_likelihood[given_up_mask] = -1, np.nan
    return Alignments(
        names=variants.names,
        offsets=offsets,
        kind=kind,
        event=event,
        state=state,
        cost=cost,
        log_likelihood=log_likelihood,
        search=search,
    )


@jit_entry_point
def _fill_moves(
    graph: AlignmentGraph,
    events: Int32s,
    offsets: Int64s,
    replayed: Int32s,
    steps: Int32s,
    first_step: Int64s,
    move_offsets: Int64s,
    kind: Int8s,
    event: Int32s,
    state: Int32s,
    cost: Int32s,
    log_likelihood: Floats,
) -> None:
    for variant in range(len(cost)):
        current_state, item, step_offset = graph.initial, offsets[variant], first_step[variant]
        total_cost, log_probability = 0, 0.0
        for move in range(move_offsets[variant], move_offsets[variant + 1]):
            step = (
                MATCH + replayed[item]
                if step_offset < 0
                else steps[step_offset + move - move_offsets[variant]]
            )
            state[move] = current_state
            if step == ADD:
                kind[move], event[move] = Move.ADDED.value, events[item]
                total_cost += graph.added_cost[events[item]]
                item += 1
                continue
            if step >= MATCH:
                kind[move], transition = Move.MATCH.value, step - MATCH
                item += 1
            else:
                kind[move], transition = Move.SKIPPED.value, step - SKIP
                total_cost += graph.skipped_cost[graph.event[transition]]
            event[move], current_state = graph.event[transition], graph.target[transition]
            log_probability += graph.log_probability[transition]
        cost[variant], log_likelihood[variant] = (
            total_cost,
            log_probability + graph.end_log_probability[current_state],
        )
