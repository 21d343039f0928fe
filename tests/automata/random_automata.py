"""Small random automata, and their languages computed by brute force."""

from itertools import product

from hypothesis import strategies as st

from logdiff.automata import Automaton


@st.composite
def draw_automaton(draw, names=("a", "b"), max_state_count=4, deterministic=False):
    """Draw a possibly disconnected automaton; about half have only final states."""
    state = st.integers(0, draw(st.integers(0, max_state_count - 1)))
    triples = draw(
        st.lists(
            st.tuples(state, st.sampled_from(names), state),
            max_size=3 * max_state_count,
            unique_by=(lambda triple: triple[:2]) if deterministic else tuple,
        )
    )
    return Automaton.of(triples, draw(state), draw(st.none() | st.sets(state)))


def compute_reached_states(automaton, word):
    states, triples = {automaton.initial}, list(automaton.iter_triples())
    for event in word:
        states = {target for source, name, target in triples if source in states and name == event}
    return states


def is_accepted(automaton, word):
    return any(automaton.final[state] for state in compute_reached_states(automaton, word))


def list_words(names, max_length):
    return [word for length in range(max_length + 1) for word in product(names, repeat=length)]


def enumerate_language(automaton, max_length, names=("a", "b")):
    return {word for word in list_words(names, max_length) if is_accepted(automaton, word)}


def get_structure(automaton):
    return list(automaton.iter_triples()), automaton.initial, automaton.final.tolist()
