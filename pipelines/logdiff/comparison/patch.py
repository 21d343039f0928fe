"""The patch that turns one model into another (Walkinshaw and Bogdanov, 4.3.2 and appendix C)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Bools, Int64s
from logdiff.automata import Automaton
from logdiff.errors import ModelError
from logdiff.traces.variants import find_codes


class Transition(NamedTuple):
    source: int
    event: str
    target: int


@dataclass(frozen=True)
class PatchSide:
    """One model's part of a patch, in that model's state numbering."""

    state_names: tuple[str, ...]
    initial: int
    final: tuple[bool, ...]
    paired: tuple[int, ...]  # Parallel to the other side's `paired`.
    own: tuple[Transition, ...]  # The transitions that the other side lacks.

    @classmethod
    def from_automaton(cls, automaton: Automaton, paired: Int64s, common_mask: Bools) -> PatchSide:
        triples = zip(automaton.iter_triples(), common_mask.tolist(), strict=True)
        return cls(
            tuple(map(automaton.get_state_name, range(automaton.states))),
            automaton.initial,
            tuple(automaton.final.tolist()),
            tuple(paired.tolist()),
            tuple(Transition(*triple) for triple, is_common in triples if not is_common),
        )


@dataclass(frozen=True)
class Patch:
    before: PatchSide
    after: PatchSide
    shared: int  # The number of transitions that both have.

    @classmethod
    def from_matching(cls, reference: Automaton, subject: Automaton, matching: Int64s) -> Patch:
        """Build the patch for `matching`: each reference state's subject state, or -1."""
        reference_mask, subject_mask = find_common_transitions(reference, subject, matching)
        paired = np.flatnonzero(matching >= 0)
        before, after = (
            PatchSide.from_automaton(reference, paired, reference_mask),
            PatchSide.from_automaton(subject, matching[paired], subject_mask),
        )
        return cls(before, after, int(reference_mask.sum()))

    @property
    def removed(self) -> tuple[Transition, ...]:
        return self.before.own

    @property
    def added(self) -> tuple[Transition, ...]:
        return self.after.own

    @property
    def renamed(self) -> dict[int, int]:
        return dict(zip(self.before.paired, self.after.paired, strict=True))

    @property
    def empty(self) -> bool:
        """Whether the models differ only in state names and in unused states."""
        before, after, renamed = self.before, self.after, self.renamed
        return (
            not (self.removed or self.added)
            and renamed.get(before.initial) == after.initial
            and all(
                before.final[reference_state] == after.final[subject_state]
                for reference_state, subject_state in renamed.items()
            )
        )

    def inverse(self) -> Patch:
        return Patch(self.after, self.before, self.shared)

    def apply(self, automaton: Automaton) -> Automaton:
        """Return `automaton` patched. The result has no counts, because a patch is structural."""
        renamed, present = self.renamed, set(automaton.iter_triples())
        retained = present.difference(self.removed)
        if (
            automaton.states != len(self.before.final)
            or len(retained) + len(self.removed) != len(present)
            or any(source not in renamed or target not in renamed for source, _, target in retained)
        ):
            raise ModelError("the patch was not made for this model.")
        triples = [*((renamed[s], event, renamed[t]) for s, event, t in retained), *self.added]
        return Automaton.build(
            [event for _, event, _ in triples],
            [source for source, _, _ in triples],
            range(len(triples)),
            [target for _, _, target in triples],
            self.after.final,
            initial=self.after.initial,
            state_names=self.after.state_names,
        )


def find_common_transitions(
    reference: Automaton, subject: Automaton, matching: Int64s
) -> tuple[Bools, Bools]:
    """Return the mask of each model's transitions that the other has under `matching`."""
    shape = (subject.states, max(len(subject.names), 1), subject.states)
    event = find_codes(subject.names, reference.names)[reference.event]
    image = np.array([matching[reference.source], event, matching[reference.target]])
    reference_mask = image.min(axis=0) >= 0
    query_keys = np.ravel_multi_index(tuple(image[:, reference_mask]), shape)
    keys = np.ravel_multi_index((subject.source, subject.event, subject.target), shape)
    indices = np.searchsorted(keys, query_keys)
    found_mask = np.append(keys, -1)[indices] == query_keys
    reference_mask[reference_mask] = found_mask
    subject_mask = np.zeros(subject.transitions, np.bool_)
    subject_mask[indices[found_mask]] = True
    return reference_mask, subject_mask
