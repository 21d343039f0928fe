"""A naive aligner, and the models and checks that the aligners' tests have in common."""

import heapq
import math

import numpy as np

from logdiff.alignment import Move, align_variants
from logdiff.automata.automaton import Automaton
from logdiff.automata.specification import Specification
from logdiff.settings.align import AlignOptions
from logdiff.traces import Variants

SIGNS = {Move.MATCH: "", Move.ADDED: "+", Move.SKIPPED: "-"}

# Figures 6.7 and 7.1 of the thesis. Its text does not name the events d and k.
THESIS_STEPS = [
    (0, "a", 1), (0, "b", 2), (1, "c", 3), (2, "b", 5), (3, "e", 4), (3, "d", 5),
    (4, "w", 6), (6, "z", 7), (6, "l", 8), (8, "e", 9), (9, "k", 10),
]  # fmt: skip
THESIS = Specification(automaton=Automaton.of(THESIS_STEPS, 0, [5, 7, 9, 10]))


def build_tree(counts):
    """Build the prefix tree of `counts`, such as `{"a b c": 3}`."""
    states, steps, ends = {(): 0}, [], {}
    for text, count in counts.items():
        word = tuple(text.split())
        for length in range(1, len(word) + 1):
            target = states.setdefault(word[:length], len(states))
            steps.append((states[word[: length - 1]], word[length - 1], target, count))
        ends[states[word]] = count
    source, names, target, transition_counts = zip(*steps, strict=True)
    final_counts = np.array([ends.get(state, 0) for state in range(len(states))])
    return Specification(
        automaton=Automaton.build(
            names,
            source,
            range(len(names)),
            target,
            final_counts > 0,
            counts=transition_counts,
            final_counts=final_counts,
        )
    )


def generate_model(rng, states=8, names="abcde"):
    """Generate a model with loops, dead ends and unreachable states that accepts something."""
    while True:
        source, event = np.nonzero(rng.random((states, len(names))) < rng.uniform(0.15, 0.6))
        final = rng.random(states) < 0.25
        automaton = Automaton.build(
            list(names),
            source,
            event,
            rng.integers(states, size=len(source)),
            final,
            counts=rng.integers(1, 50, len(source)),
            final_counts=rng.integers(1, 50, states) * final,
        )
        if find_min_cost(automaton, ()):
            return Specification(automaton=automaton)


def generate_variants(rng, count, max_length, names="abcdex"):
    lengths = rng.integers(0, max_length, count)
    return Variants.from_sequences(rng.choice(list(names), length).tolist() for length in lengths)


def compute_added_penalty(automaton):
    return math.log(len(automaton.names) + 1)


def find_min_cost(automaton, trace, added=None, skipped=None):
    """Return the minimal (cost, negative log-likelihood) by Dijkstra's algorithm, or None."""
    visits = np.bincount(automaton.source, automaton.counts, automaton.states)
    visits = visits + automaton.final_counts
    heap, visited = [(0, 0.0, 0, automaton.initial)], set()
    while heap:
        cost, penalty, position, state = heapq.heappop(heap)
        if state == -1:
            return cost, penalty
        if (position, state) in visited:
            continue
        visited.add((position, state))
        if position < len(trace):
            added_cost = (added or {}).get(trace[position], 1)
            heapq.heappush(
                heap,
                (
                    cost + added_cost,
                    penalty + compute_added_penalty(automaton),
                    position + 1,
                    state,
                ),
            )
        elif automaton.final[state]:
            end = math.log(visits[state] / automaton.final_counts[state])
            heapq.heappush(heap, (cost, penalty + end, position, -1))
        for step in range(automaton.offsets[state], automaton.offsets[state + 1]):
            name, target = automaton.names[automaton.event[step]], automaton.target[step]
            next_penalty = penalty + math.log(visits[state] / automaton.counts[step])
            heapq.heappush(
                heap, (cost + (skipped or {}).get(name, 1), next_penalty, position, target)
            )
            if trace[position : position + 1] == (name,):
                heapq.heappush(heap, (cost, next_penalty, position + 1, target))
    return None


def format_moves(alignments, variant=0):
    """Format the moves of `variant` as a diff: `a -b +x c`."""
    return " ".join(
        SIGNS[alignments.kind[move]] + alignments.names[alignments.event[move]]
        for move in range(*alignments.offsets[variant : variant + 2])
    )


def align_text(model, trace, **options):
    return format_moves(
        align_variants(model, Variants.from_sequences([trace.split()]), AlignOptions(**options))
    )


def assert_valid(automaton, trace, alignments, variant):
    """Assert that the moves give `trace`, and a path from the initial to a final state."""
    steps = zip(automaton.source, automaton.event, automaton.target, strict=True)
    targets = {(source, automaton.names[event]): target for source, event, target in steps}
    state, logged = automaton.initial, []
    for move in range(*alignments.offsets[variant : variant + 2]):
        name = alignments.names[alignments.event[move]]
        assert alignments.state[move] == state
        if alignments.kind[move] != Move.ADDED:
            state = targets[state, name]
        if alignments.kind[move] != Move.SKIPPED:
            logged.append(name)
    assert automaton.final[state]
    assert tuple(logged) == tuple(trace)
