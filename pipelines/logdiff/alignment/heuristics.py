"""Lower bounds on the events that must be skipped, which guide the exact search."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logdiff.alignment.graph import AlignmentGraph
from logdiff.arrays import Int32s, Int64s, compute_offsets
from logdiff.errors import ModelError
from logdiff.jit import jit_entry_point

UNREACHABLE = 255
# Beyond this amount of work, several events map to one goal: the bounds weaken but stay admissible.
_MAX_WORK = 1 << 24


class SkipDistances(NamedTuple):
    """The skips to reach a goal, capped at 254, or UNREACHABLE. Goal 0 is a final state."""

    goal: Int32s  # Per event: the goal of being in a state that it leaves; -1 if there is none.
    from_state: NDArray[np.uint8]  # By goal and state.
    from_event: NDArray[np.uint8]  # By goal, and the event that was just matched.
    min_skip_cost: int


def compute_distances(graph: AlignmentGraph) -> SkipDistances:
    """Compute the skip distances of `graph`. Raise ModelError if it accepts no trace."""
    state_count, event_count = len(graph.final), len(graph.added_cost)
    model_events = np.flatnonzero(np.bincount(graph.event, minlength=event_count))
    goal_count = max(
        1, min(len(model_events), _MAX_WORK // (state_count + len(graph.event) + event_count))
    )
    goal = np.full(event_count, -1, np.int32)
    goal[model_events] = 1 + np.arange(len(model_events)) % goal_count
    distances = SkipDistances(
        goal=goal,
        from_state=np.full((goal_count + 1, state_count), UNREACHABLE, np.uint8),
        from_event=np.full((goal_count + 1, event_count), UNREACHABLE, np.uint8),
        min_skip_cost=int(graph.skipped_cost[model_events].min(initial=100)),
    )
    distances.from_state[0, graph.final] = 0
    distances.from_state[goal[graph.event], graph.source] = 0
    incoming = np.argsort(graph.target)
    _search_backwards(
        compute_offsets(np.bincount(graph.target, minlength=state_count)),
        graph.source[incoming],
        graph.event[incoming],
        distances.from_state,
        distances.from_event,
        np.empty(state_count, np.int32),
    )
    if distances.from_state[0, graph.initial] == UNREACHABLE:
        raise ModelError(
            "The model accepts no trace: no final state can be reached from its initial state."
        )
    return distances


@jit_entry_point
def _search_backwards(
    incoming: Int64s,
    source: Int32s,
    event: Int32s,
    from_state: NDArray[np.uint8],
    from_event: NDArray[np.uint8],
    queue: Int32s,
) -> None:
    """Fill in the distances by breadth-first search from the states at distance 0 of each goal."""
    for goal in range(len(from_state)):
        head = tail = 0
        for state in range(len(queue)):
            if from_state[goal, state] == 0:
                queue[tail] = state
                tail += 1
        while head < tail:
            state = queue[head]
            head += 1
            distance = from_state[goal, state]
            for transition in range(incoming[state], incoming[state + 1]):
                from_event[goal, event[transition]] = min(
                    from_event[goal, event[transition]], distance
                )
                if from_state[goal, source[transition]] == UNREACHABLE:
                    from_state[goal, source[transition]] = min(distance + 1, UNREACHABLE - 1)
                    queue[tail] = source[transition]
                    tail += 1
