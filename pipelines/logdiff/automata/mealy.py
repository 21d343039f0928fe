"""A deterministic machine that returns an output for each input."""

from dataclasses import dataclass

import numpy as np

from logdiff.arrays import Int32s
from logdiff.automata.automaton import Automaton
from logdiff.automata.notebook_display import NotebookDisplayMixin


@dataclass(frozen=True, eq=False, kw_only=True)
class Mealy(NotebookDisplayMixin):
    """In state `s`, input `i` gives `outputs[output[s, i]]` and leads to `successor[s, i]`.

    Both tables hold -1 where a partial machine has no transition.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    successor: Int32s
    output: Int32s
    initial: int = 0
    state_names: tuple[str, ...] | None = None

    @property
    def states(self) -> int:
        return len(self.successor)

    def to_automaton(self) -> Automaton:
        """Convert to an automaton over events named `input / output`; every state is final."""
        source, symbol = np.nonzero(self.successor >= 0)
        pairs, event = np.unique(
            symbol * len(self.outputs) + self.output[source, symbol], return_inverse=True
        )
        input_codes, output_codes = np.divmod(pairs, max(len(self.outputs), 1))
        return Automaton.build(
            [
                f"{self.inputs[i]} / {self.outputs[o]}"
                for i, o in zip(input_codes, output_codes, strict=True)
            ],
            source,
            event,
            self.successor[source, symbol],
            np.ones(self.states, np.bool_),
            initial=self.initial,
            state_names=self.state_names,
        )

    def get_state_name(self, state: int) -> str:
        return f"s{state}" if self.state_names is None else self.state_names[state]
