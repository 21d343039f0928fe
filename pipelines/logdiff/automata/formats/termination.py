"""Final states in formats that have none: as in mCRL2, a final state can take `Terminate`."""

from collections.abc import Iterable, Sequence

import numpy as np

from logdiff.automata import Automaton

TERMINATE = "Terminate"

type LabelledTransition = tuple[int, str | None, int]  # The event None is termination.


def encode_final_states(automaton: Automaton) -> tuple[list[LabelledTransition], int]:
    """Return the transitions and the state count. If every state is final, none is marked."""
    steps: list[LabelledTransition] = list(automaton.iter_triples())
    if automaton.final.all():
        return steps, automaton.states
    end = automaton.states
    # Without any final state, the unreachable end state is marked instead.
    steps += [(state, None, end) for state in np.flatnonzero(automaton.final).tolist() or [end]]
    return steps, end + 1


def decode_final_states(
    steps: Sequence[tuple[object, str | None, object]], initial: object, states: Iterable[object]
) -> Automaton:
    """Build an automaton whose final states are the sources of the termination `steps`."""
    triples = [(source, event, target) for source, event, target in steps if event is not None]
    terminations = [(source, target) for source, event, target in steps if event is None]
    used_states = {initial, *(s for source, _, target in triples for s in (source, target))}
    end_states = {target for _, target in terminations} - used_states
    final = (
        [source for source, _ in terminations if source not in end_states] if terminations else None
    )
    return Automaton.of(triples, initial, final, states=[s for s in states if s not in end_states])
