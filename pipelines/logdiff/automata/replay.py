"""Replays traces on a deterministic automaton, without reordering their events."""

import numpy as np

from logdiff.arrays import Bools, Int32s, Int64s
from logdiff.automata.automaton import Automaton
from logdiff.jit import jit_entry_point, jit_inline
from logdiff.traces import Variants
from logdiff.traces.variants import find_codes


def walk_variants(automaton: Automaton, variants: Variants) -> tuple[Int32s, Int32s]:
    """Return the transition that each event of `variants` takes, and each variant's end state.

    Both are -1 from the first event that has no transition. The alphabets may differ.
    """
    events = variants.events
    if variants.names != automaton.names:
        events = find_codes(automaton.names, variants.names)[events]
    return _walk_events(
        automaton.offsets,
        automaton.event,
        automaton.target,
        automaton.initial,
        events,
        variants.offsets,
    )


def compute_accepted_mask(automaton: Automaton, variants: Variants) -> Bools:
    """Return whether each of `variants` leads to a final state of `automaton`."""
    _, end_states = walk_variants(automaton, variants)
    return (end_states >= 0) & automaton.final[end_states]


@jit_entry_point
def _walk_events(
    state_offsets: Int64s,
    labels: Int32s,
    target: Int32s,
    initial: int,
    events: Int32s,
    offsets: Int64s,
) -> tuple[Int32s, Int32s]:
    transitions = np.empty(len(events), np.int32)
    end_states = np.empty(len(offsets) - 1, np.int32)
    for variant in range(len(end_states)):
        state = initial
        for item in range(offsets[variant], offsets[variant + 1]):
            transitions[item] = -1
            if state < 0:
                continue
            transitions[item] = transition = find_transition(
                state_offsets, labels, state, events[item]
            )
            state = target[transition] if transition >= 0 else -1
        end_states[variant] = state
    return transitions, end_states


@jit_inline
def find_transition(offsets: Int64s, labels: Int32s, state: int, event: int) -> int:
    """Return the transition from `state` on `event`, or -1, by binary search in `labels`.

    The aligners inline this function, and numba's cache does not track other files: after a change
    here, delete the cached kernels in alignment/__pycache__.
    """
    low, high = offsets[state], offsets[state + 1]
    while high - low > 1:
        middle = (low + high) >> 1
        if labels[middle] <= event:
            low = middle
        else:
            high = middle
    return low if low < high and labels[low] == event else -1
