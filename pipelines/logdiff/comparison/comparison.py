"""The comparison of two models, each part of which is computed on first access."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from logdiff.arrays import Int64s
from logdiff.automata import Automaton, Model, Specification
from logdiff.automata.model import as_automaton, as_specification
from logdiff.comparison.languages import Languages
from logdiff.comparison.metrics import ConfusionMatrix, PrecisionRecall
from logdiff.comparison.patch import Patch, find_common_transitions
from logdiff.comparison.product import Divergence, ProductAutomaton, Trace
from logdiff.comparison.random_walks import score_random_walks
from logdiff.comparison.state_matching import match_states
from logdiff.comparison.weighted_metrics import compute_conformance_mask, compute_traffic_scores
from logdiff.comparison.wmethod import WMethodResult, run_w_method
from logdiff.errors import LimitError
from logdiff.settings.compare import CompareOptions
from logdiff.traces import Variants

MAX_STATES = 100_000

# The number of the automata's counterexamples that are checked under concurrency.
_MAX_CANDIDATE_COUNT = 2000


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison:
    reference: Model
    subject: Model
    options: CompareOptions = field(default_factory=CompareOptions)
    # Traces to weight by, instead of the models' training traces.
    traces: Variants | None = None

    def __post_init__(self) -> None:
        if (state_count := max(automaton.states for automaton in self.automata)) > MAX_STATES:
            raise LimitError(f"a model has {state_count:,} states; the limit is {MAX_STATES:,}.")

    @cached_property
    def automata(self) -> tuple[Automaton, Automaton]:
        """The reference and the subject, with their states as they were given."""
        return as_automaton(self.reference), as_automaton(self.subject)

    @cached_property
    def resolvable(self) -> bool:
        """Whether both can be determinized. If not, all but `structure` raises LimitError."""
        try:
            return bool(self._specifications)
        except LimitError:
            return False

    @cached_property
    def equivalent(self) -> bool | None:
        """Whether both accept the same traces; None if that could not be decided."""
        if not self.resolvable:
            return self.patch.empty or None
        if self.same_language and self._has_same_concurrency:
            return True
        return False if not self._has_concurrency or self.counterexample is not None else None

    @property
    def same_language(self) -> bool:
        """Whether the automata alone, without any concurrency, are equivalent."""
        return self._languages.equal

    @property
    def verdict(self) -> str:
        return {True: "pass", False: "fail", None: "unknown"}[self.equivalent]

    @property
    def counterexample(self) -> Trace | None:
        """A shortest trace that exactly one model accepts."""
        witnesses = [
            trace for trace in (self.only_reference, self.only_subject) if trace is not None
        ]
        return min(witnesses, key=len, default=None)

    @cached_property
    def only_reference(self) -> Trace | None:
        """A shortest trace that the reference accepts and the subject does not."""
        return self._find_witness(self._product.iter_only_reference(), *self._specifications)

    @cached_property
    def only_subject(self) -> Trace | None:
        return self._find_witness(self._product.iter_only_subject(), *self._specifications[::-1])

    @property
    def reference_in_subject(self) -> bool | None:
        """Whether the subject accepts all that the reference does. None if undecided."""
        return self._check_inclusion(self.only_reference, self._product.iter_only_reference())

    @property
    def subject_in_reference(self) -> bool | None:
        return self._check_inclusion(self.only_subject, self._product.iter_only_subject())

    def divergences(self) -> Iterator[Divergence]:
        """Yield each first point at which the two automata diverge, nearest first."""
        return self._product.iter_divergences()

    @property
    def divergence_count(self) -> int:
        return len(self._product.diverging)

    @cached_property
    def language(self) -> WMethodResult:
        return run_w_method(self._languages, self.options.extra_states)

    @cached_property
    def random_walks(self) -> ConfusionMatrix:
        return score_random_walks(self._languages)

    @cached_property
    def traffic(self) -> PrecisionRecall | None:
        return compute_traffic_scores(*self._specifications, self.traces)

    @cached_property
    def structure(self) -> ConfusionMatrix:
        """Transitions that are shared, added and removed."""
        reference, subject = self.automata
        common_count = int(find_common_transitions(reference, subject, self._matching)[0].sum())
        return ConfusionMatrix.from_counts(
            common_count,
            subject.transitions - common_count,
            reference.transitions - common_count,
            0,
        )

    @cached_property
    def patch(self) -> Patch:
        return Patch.from_matching(*self.automata, self._matching)

    @property
    def notes(self) -> list[str]:
        """The caveats of the results, one sentence each."""
        if not self.resolvable:
            return ["A model is so non-deterministic that only the structures were compared."]
        reference, subject = self._specifications
        languages, counted_extra_states = self._languages, self.language.extra_states
        requested = self.options.extra_states
        required_extra_states = (
            languages.right.dead - languages.left.dead if requested is None else requested
        )
        is_prefix_closed = [automaton.final.all() for automaton in self.automata]
        notes = {
            "The models differ in which events may swap places; scores and divergences are "
            "those of their automata, each in its own order.": not self._has_same_concurrency,
            f"Every state of the {'reference' if is_prefix_closed[0] else 'subject'} is final, "
            "so it accepts traces that stop early.": is_prefix_closed[0] != is_prefix_closed[1],
            "The models share no event name.": all(side.names for side in self.automata)
            and not set(reference.automaton.names) & set(subject.automaton.names),
            f"The W-method allows for {counted_extra_states:,} extra states; "
            f"{required_extra_states:,} would pass its limit.": counted_extra_states
            < required_extra_states,
            f"Only the nearest {len(self._product.left):,} pairs of states were searched for "
            "divergences.": not self._product.complete,
        }
        return [note for note, applies in notes.items() if applies]

    @cached_property
    def _specifications(self) -> tuple[Specification, Specification]:
        return as_specification(self.reference), as_specification(self.subject)

    @cached_property
    def _languages(self) -> Languages:
        return Languages.from_automata(*(side.automaton for side in self._specifications))

    @cached_property
    def _product(self) -> ProductAutomaton:
        return ProductAutomaton.from_languages(self._languages)

    @cached_property
    def _matching(self) -> Int64s:
        return match_states(*self.automata, self.options)

    @property
    def _has_concurrency(self) -> bool:
        return any(side.concurrency.pairs for side in self._specifications)

    @property
    def _has_same_concurrency(self) -> bool:
        reference, subject = self._specifications
        return set(reference.concurrency.pairs) == set(subject.concurrency.pairs)

    def _find_witness(
        self, candidates: Iterator[Trace], accepting: Specification, rejecting: Specification
    ) -> Trace | None:
        """Return a shortest trace that `accepting` accepts and `rejecting` does not, or None."""
        if not self._has_concurrency:
            return next(candidates, None)
        # A word of only one automaton may be accepted by the other once its events have swapped.
        pools = [
            Variants.from_sequences(islice(candidates, _MAX_CANDIDATE_COUNT)),
            accepting.reference,
            self.traces,
        ]
        witnesses = []
        for pool in filter(None, pools):
            rows = np.flatnonzero(
                compute_conformance_mask(accepting, pool)
                & ~compute_conformance_mask(rejecting, pool)
            )
            if len(rows):
                witnesses.append(pool[rows[np.diff(pool.offsets)[rows].argmin()]])
        return min(witnesses, key=len, default=None)

    def _check_inclusion(self, witness: Trace | None, candidates: Iterator[Trace]) -> bool | None:
        """Return False for a `witness`, True if inclusion is proven, and otherwise None."""
        if witness is not None:
            return False
        is_proven = self._product.complete and self._has_same_concurrency
        return True if is_proven and next(candidates, None) is None else None
