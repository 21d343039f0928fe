"""A labelled transition system with final states and counts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from logdiff.arrays import Bools, Int32s, Int64s, compute_offsets
from logdiff.automata.notebook_display import NotebookDisplayMixin
from logdiff.traces.variants import find_codes


@dataclass(frozen=True, eq=False, kw_only=True)
class Automaton(NotebookDisplayMixin):
    """Transition `t` leads from `source[t]` to `target[t]` on `names[event[t]]`.

    `names` is sorted, and transitions are sorted by source, event and target. The automaton
    may be non-deterministic or disconnected. Counts are all zero in a hand-written one.
    """

    names: tuple[str, ...]
    source: Int32s
    event: Int32s
    target: Int32s
    counts: Int64s  # The number of times that reference traces took each transition.
    final: Bools
    final_counts: Int64s  # How many reference traces ended in each state.
    initial: int = 0
    state_names: tuple[str, ...] | None = None

    @classmethod
    def build(
        cls,
        names: Sequence[str],
        source: ArrayLike,
        event: ArrayLike,
        target: ArrayLike,
        final: ArrayLike,
        *,
        initial: int = 0,
        counts: ArrayLike | None = None,
        final_counts: ArrayLike | None = None,
        state_names: Sequence[str] | None = None,
    ) -> Automaton:
        """Build from arrays: sort `names` and the transitions, and merge duplicates."""
        alphabet = tuple(sorted(set(names)))
        is_final = np.array(final, np.bool_)
        shape = (len(is_final), max(len(alphabet), 1), len(is_final))
        codes = find_codes(alphabet, names)[np.asarray(event, np.int64)]
        keys = np.ravel_multi_index(
            (np.asarray(source, np.int64), codes, np.asarray(target, np.int64)), shape
        )
        distinct, transition_indices = np.unique(keys, return_inverse=True)
        sources, events, targets = (a.astype(np.int32) for a in np.unravel_index(distinct, shape))
        weights = np.zeros(len(keys)) if counts is None else np.asarray(counts)
        end_counts = np.zeros(len(is_final)) if final_counts is None else final_counts
        return cls(
            names=alphabet,
            source=sources,
            event=events,
            target=targets,
            counts=np.bincount(transition_indices, weights, len(distinct)).astype(np.int64),
            final=is_final,
            final_counts=np.array(end_counts, np.int64),
            initial=initial,
            state_names=None if state_names is None else tuple(state_names),
        )

    @classmethod
    def of(
        cls,
        transitions: Iterable[tuple[object, str, object]],
        initial: object,
        final: Iterable[object] | None = None,
        *,
        states: Iterable[object] = (),
        counts: ArrayLike | None = None,
        final_counts: Mapping[Any, int] | None = None,
    ) -> Automaton:
        """Build an automaton from (source, event name, target) `transitions`.

        Without `final`, every state is final. `states` are numbered first, in their order, even if
        no transition uses them.
        """
        triples = list(transitions)
        finals = None if final is None else list(final)
        endpoints = [state for source, _, target in triples for state in (source, target)]
        all_states = dict.fromkeys([*states, initial, *endpoints, *(finals or ())])
        index = {state: i for i, state in enumerate(all_states)}
        accepting = set(index if finals is None else finals)
        return cls.build(
            [name for _, name, _ in triples],
            [index[source] for source, _, _ in triples],
            range(len(triples)),
            [index[target] for _, _, target in triples],
            [state in accepting for state in index],
            initial=index[initial],
            counts=counts,
            final_counts=[(final_counts or {}).get(state, 0) for state in index],
            state_names=[str(state) for state in index],
        )

    @property
    def states(self) -> int:
        return len(self.final)

    @property
    def transitions(self) -> int:
        return len(self.source)

    @cached_property
    def offsets(self) -> Int64s:
        """The transitions that leave state `s` are `offsets[s]` to `offsets[s + 1]`."""
        return compute_offsets(np.bincount(self.source, minlength=self.states))

    @cached_property
    def deterministic(self) -> bool:
        return not np.any((np.diff(self.source) == 0) & (np.diff(self.event) == 0))

    def get_state_name(self, state: int) -> str:
        return f"s{state}" if self.state_names is None else self.state_names[state]

    def iter_triples(self) -> Iterator[tuple[int, str, int]]:
        """Yield each transition as (source, event name, target)."""
        events = (self.names[event] for event in self.event.tolist())
        return zip(self.source.tolist(), events, self.target.tolist(), strict=True)
