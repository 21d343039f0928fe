from hypothesis import given
from hypothesis import strategies as st

from logdiff.automata import Automaton
from logdiff.automata.replay import compute_accepted_mask
from logdiff.traces import Variants

states = st.integers(0, 3)


@given(
    st.dictionaries(st.tuples(states, st.sampled_from("bcde")), states),
    st.sets(states),
    st.lists(st.text("abcd", max_size=4), max_size=10),
)
def test_accepted_mask_matches_dictionary_replay(steps, final, words):
    def is_accepted(word):
        state = 0
        for event in word:
            state = steps.get((state, event))
        return state in final

    automaton = Automaton.of([(*step, target) for step, target in steps.items()], 0, final)
    variants = Variants.from_sequences(words)
    expected = [is_accepted(variants[row]) for row in range(len(variants))]
    assert compute_accepted_mask(automaton, variants).tolist() == expected
