"""The parts of a model that a page draws: frequent transitions, or a finding's context."""

import heapq
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from logdiff.automata import Automaton, Specification
from logdiff.report.batch import JsonObject
from logdiff.traces import Variants
from logdiff.traces.variants import find_codes

EventEncoder = Callable[[str], int]

_CONTEXT_STEPS = 2
_MAX_STEPS = 12
_MAX_BRANCHES = 4


def build_model_graph(
    automaton: Automaton, encode_event: EventEncoder, max_transitions: int
) -> JsonObject:
    """List `max_transitions` as (source, target, event, count); each prefix is connected."""
    transitions = _order_by_frequency(automaton, max_transitions)
    return {
        "states": automaton.states,
        "total": automaton.transitions,
        "transitions": [_encode_transition(automaton, t, encode_event) for t in transitions],
        **_get_initial_and_final_states(automaton, transitions),
    }


def _order_by_frequency(automaton: Automaton, max_transitions: int) -> list[int]:
    offsets, counts = automaton.offsets.tolist(), automaton.counts.tolist()
    order: list[int] = []
    reached: set[int] = set()
    frontier: list[tuple[int, int, int]] = []
    state = automaton.initial
    while len(order) < max_transitions:
        if state not in reached:
            reached.add(state)
            for transition in range(offsets[state], offsets[state + 1]):
                heapq.heappush(frontier, (-counts[transition], len(reached), transition))
        if not frontier:
            break
        order.append(heapq.heappop(frontier)[2])
        state = int(automaton.target[order[-1]])
    return order


@dataclass(frozen=True)
class _AlignedStep:
    """A move of an alignment. An added event takes no transition."""

    kind: str
    event: str
    source: int
    target: int
    transition: int | None = None


def build_context_graph(
    specification: Specification,
    kinds: Sequence[str],
    events: Sequence[str],
    focus: Collection[str],
    encode_event: EventEncoder,
) -> JsonObject | None:
    """Return the alignment's path through the automaton near `focus`, with side branches.

    Transitions are (source, target, event, count, kind). Returns None if the path does not reach an
    event of `focus`.
    """
    automaton = specification.automaton
    steps = _replay_alignment(specification, kinds, events)
    focus_indices = [
        i for i, step in enumerate(steps) if step.event in focus and step.kind != "match"
    ]
    conforming = not focus_indices
    focus_indices = focus_indices or [i for i, step in enumerate(steps) if step.event in focus]
    if not focus_indices:
        return None
    last = max(i for i in focus_indices if i < focus_indices[0] + _MAX_STEPS)
    window = steps[max(focus_indices[0] - _CONTEXT_STEPS, 0) : last + _CONTEXT_STEPS + 1]

    transition_kinds = {
        t: "plain"
        for step in steps[focus_indices[0] : last + 1]
        for t in _list_frequent_transitions(automaton, step)
    }
    for step in window:
        if step.transition is not None and transition_kinds.get(step.transition) != "skipped":
            transition_kinds[step.transition] = (
                "changed" if conforming and step.event in focus else step.kind
            )
    transitions = [
        (*_encode_transition(automaton, t, encode_event), kind)
        for t, kind in transition_kinds.items()
    ]
    added_edges = [
        (a, b, encode_event(event), 0, "added") for a, b, event in _list_added_edges(window, focus)
    ]
    return {
        "transitions": transitions + added_edges,
        **_get_initial_and_final_states(automaton, list(transition_kinds)),
    }


def _replay_alignment(
    specification: Specification, kinds: Sequence[str], events: Sequence[str]
) -> list[_AlignedStep]:
    automaton = specification.automaton
    codes = {name: code for code, name in enumerate(automaton.names)}
    steps, state = [], automaton.initial
    for move in _order_moves(specification, kinds, events):
        if kinds[move] == "added":
            steps.append(_AlignedStep("added", events[move], state, state))
            continue
        first, end = automaton.offsets[state : state + 2].tolist()
        choices = automaton.event[first:end].tolist()
        if (code := codes.get(events[move])) not in choices:
            break
        transition = first + choices.index(code)
        source, state = state, int(automaton.target[transition])
        steps.append(_AlignedStep(kinds[move], events[move], source, state, transition))
    return steps


def _order_moves(
    specification: Specification, kinds: Sequence[str], events: Sequence[str]
) -> list[int]:
    """Return the move indices in the automaton's canonical order; added moves keep their index."""
    moves = np.arange(len(kinds))
    if specification.concurrency.pairs:
        expected = moves[np.array(kinds, str) != "added"]
        names = tuple(sorted(set(events)))
        codes = find_codes(names, events)[expected]
        word = Variants(names, codes, np.array([0, len(codes)]), np.ones(1, np.int64))
        moves[expected] = expected[specification.concurrency.compute_canonical_order(word)]
    return list(moves.tolist())


def _list_frequent_transitions(automaton: Automaton, step: _AlignedStep) -> list[int]:
    first, end = automaton.offsets[step.source : step.source + 2].tolist()
    ranked = sorted(range(first, end), key=lambda transition: -automaton.counts[transition])
    return ranked[:_MAX_BRANCHES]


def _list_added_edges(
    steps: Sequence[_AlignedStep], focus: Collection[str]
) -> list[tuple[int, int, str]]:
    """Return an edge for each added event, from the start of its run of differences to the end."""
    added_edges = []
    for _, group in groupby(steps, lambda step: step.kind == "match"):
        segment = list(group)
        ends = segment[0].source, segment[-1].target
        if any(step.event in focus for step in segment):
            added_edges += [(*ends, step.event) for step in segment if step.kind == "added"]
    return list(dict.fromkeys(added_edges))


def _encode_transition(
    automaton: Automaton, transition: int, encode_event: EventEncoder
) -> tuple[int, ...]:
    return (
        int(automaton.source[transition]),
        int(automaton.target[transition]),
        encode_event(automaton.names[automaton.event[transition]]),
        int(automaton.counts[transition]),
    )


def _get_initial_and_final_states(automaton: Automaton, transitions: list[int]) -> JsonObject:
    states = sorted({automaton.initial, *automaton.target[transitions].tolist()})
    return {"initial": automaton.initial, "final": [s for s in states if automaton.final[s]]}
