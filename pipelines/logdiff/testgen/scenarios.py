"""Selects the few live flows that, added to the tests, cover the most live traffic.

A flow's gain depends on how the learner generalizes from it, and has no closed form. So coverage
gaps only propose flows, and every gain is measured by relearning with the flow added.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from logdiff.arrays import Bools, Int64s, compute_offsets, compute_row_indices, take_rows
from logdiff.automata import Specification
from logdiff.automata.replay import compute_accepted_mask, walk_variants
from logdiff.traces import Variants

type Learner = Callable[[Variants], Specification]

# The number of gap signatures that are ranked in each round, and of candidates that are measured.
_RANKED_COUNT, _MEASURED_COUNT = 64, 3
_REORDERINGS = 2


@dataclass(frozen=True)
class Scenario:
    variant: int  # An index into the live variants.
    gain: int  # The live traces that it adds to those covered with the scenarios before it.
    untested_step: int  # The first event that the tests' model lacks; past the last: the end.


def choose_scenarios(
    specification: Specification,
    tests: Variants,
    live: Variants,
    max_count: int,
    *,
    learn: Learner,
    learn_quickly: Learner,
) -> list[Scenario]:
    """Return up to `max_count` scenarios, largest gain first; gains add up under `learn`.

    `specification` is the result of `learn` on `tests`. The search uses `learn_quickly`, which may
    reuse its options; if the two disagree on the total, each gain is measured with `learn`.
    """
    initial_coverage = _count_covered_traces(specification, live)
    quick = _CoverageEvaluator(tests, live, learn_quickly, initial_coverage)
    gains = quick.rank_by_gain(_select_greedily(quick, specification, max_count))
    full = _CoverageEvaluator(tests, live, learn, initial_coverage)
    if gains and full.count_covered(list(gains)) != initial_coverage + sum(gains.values()):
        gains = full.rank_by_gain(list(gains))
    steps = _find_untested_steps(specification, live.take(np.array(list(gains), np.int64)))
    return [Scenario(v, gain, step) for (v, gain), step in zip(gains.items(), steps, strict=True)]


class _CoverageEvaluator:
    """Learns and caches models of the tests with sets of live variants added."""

    def __init__(
        self, tests: Variants, live: Variants, learn: Learner, initial_coverage: int
    ) -> None:
        self._tests, self.live, self._learn = tests, live, learn
        self._models: dict[frozenset[int], Specification] = {}
        self._covered: dict[frozenset[int], int] = {frozenset(): initial_coverage}

    def get_model(self, added: Sequence[int]) -> Specification:
        if (key := frozenset(added)) not in self._models:
            extra = self.live.take(np.array(added), np.ones(len(added), np.int64))
            self._models[key] = self._learn(_merge_variants(self._tests, extra))
        return self._models[key]

    def count_covered(self, added: Sequence[int]) -> int:
        if (key := frozenset(added)) not in self._covered:
            self._covered[key] = _count_covered_traces(self.get_model(added), self.live)
        return self._covered[key]

    def rank_by_gain(self, variants: Sequence[int]) -> dict[int, int]:
        """Return the `variants` with a positive gain, and their order-dependent gains."""
        gains = self._compute_gains(variants)
        for _ in range(_REORDERINGS):
            gains = self._compute_gains(sorted(gains, key=lambda variant: -gains[variant]))
        return gains

    def _compute_gains(self, variants: Sequence[int]) -> dict[int, int]:
        gains: dict[int, int] = {}
        for variant in variants:
            if (
                gain := self.count_covered([*gains, variant]) - self.count_covered(list(gains))
            ) > 0:
                gains[variant] = gain
        return gains


def _select_greedily(
    evaluator: _CoverageEvaluator, model: Specification, max_count: int
) -> list[int]:
    selected: list[int] = []
    useless: set[int] = set()
    for _ in range(2 * max_count):
        candidates = (v for v in _iter_candidates(model, evaluator.live) if v not in useless)
        covered = {
            v: evaluator.count_covered([*selected, v]) for v in islice(candidates, _MEASURED_COUNT)
        }
        if not covered:
            break
        useless |= {
            v for v, traces in covered.items() if traces <= evaluator.count_covered(selected)
        }
        if (best := max(covered, key=covered.__getitem__)) not in useless:
            selected.append(best)
            model = evaluator.get_model(selected)
        if len(selected) == max_count:
            break
    return selected


def _iter_candidates(model: Specification, live: Variants) -> Iterator[int]:
    """Yield an uncovered variant per gap signature, by the traces that it would fully cover."""
    uncovered = np.flatnonzero(~_compute_covered_mask(model, live))
    if not len(uncovered):
        return
    flows = live.take(uncovered)
    flow_indices, gap = _find_gaps(model, model.concurrency.canonicalize(flows))
    keys = np.random.default_rng(0).integers(0, 2**40, gap.max() + 1)
    _, signature = np.unique(np.bincount(flow_indices, keys[gap]), return_inverse=True)
    # The most frequent flow represents a signature; the shortest breaks a tie.
    order = np.lexsort((np.diff(flows.offsets), -flows.counts, signature))
    examples = order[np.flatnonzero(np.diff(signature[order], prepend=-1))]
    examples = examples[
        np.argsort(-np.bincount(signature, flows.counts), kind="stable")[:_RANKED_COUNT]
    ]
    covered_counts = [
        flows.counts[
            np.bincount(flow_indices, ~np.isin(gap, gap[flow_indices == example])) == 0
        ].sum()
        for example in examples
    ]
    yield from uncovered[examples[np.argsort(np.negative(covered_counts), kind="stable")]].tolist()


def _find_gaps(model: Specification, flows: Variants) -> tuple[Int64s, Int64s]:
    """Return (flow, gap) pairs. A gap is two consecutive events that no path of `model` has.

    A flow without such a pair gets the one at which the model first rejects it.
    """
    automaton = model.automaton
    names = tuple(sorted({*automaton.names, *flows.names}))
    flows, boundary_event = (
        flows.with_names(names),
        len(names),
    )  # The code of the start and of the end.
    predecessors = np.insert(flows.events, flows.offsets[:-1], boundary_event).astype(np.int64)
    pairs = predecessors * (boundary_event + 1) + np.insert(
        flows.events, flows.offsets[1:], boundary_event
    )
    offsets = flows.offsets + np.arange(len(flows.offsets))
    flow_indices = compute_row_indices(offsets)

    code = np.searchsorted(names, automaton.names)[automaton.event]
    incoming = np.unique([[automaton.initial, *automaton.target], [boundary_event, *code]], axis=1)
    finals = np.flatnonzero(automaton.final)
    states = np.concatenate([automaton.source, finals])
    outgoing_events = np.append(code, np.full(len(finals), boundary_event))[
        np.argsort(states, kind="stable")
    ]
    items, rows = take_rows(
        compute_offsets(np.bincount(states, minlength=automaton.states)), incoming[0]
    )
    gap_mask = ~np.isin(
        pairs,
        incoming[1][compute_row_indices(rows)] * (boundary_event + 1) + outgoing_events[items],
    )

    gapless_mask = np.bincount(flow_indices, gap_mask) == 0
    gap_mask[(offsets[:-1] + _compute_accepted_lengths(model, flows))[gapless_mask]] = True
    flow_indices, pairs = np.unique([flow_indices[gap_mask], pairs[gap_mask]], axis=1)
    return flow_indices, np.unique(pairs, return_inverse=True)[1]


def _compute_accepted_lengths(model: Specification, canonical: Variants) -> Int64s:
    transitions, _ = walk_variants(model.automaton, canonical)
    return np.bincount(
        compute_row_indices(canonical.offsets), transitions >= 0, len(canonical)
    ).astype(np.int64)


def _find_untested_steps(model: Specification, flows: Variants) -> list[int]:
    """Return the index, in logged order, at which each of `flows` leaves `model`."""
    order = model.concurrency.compute_canonical_order(flows)
    accepted = _compute_accepted_lengths(model, model.concurrency.canonicalize(flows))
    return [
        int(order[start + length] - start if start + length < end else length)
        for start, end, length in zip(flows.offsets[:-1], flows.offsets[1:], accepted, strict=True)
    ]


def _compute_covered_mask(model: Specification, live: Variants) -> Bools:
    return compute_accepted_mask(model.automaton, model.concurrency.canonicalize(live))


def _count_covered_traces(model: Specification, live: Variants) -> int:
    return int(live.counts[_compute_covered_mask(model, live)].sum())


def _merge_variants(first: Variants, second: Variants) -> Variants:
    return Variants.group(
        [*first.names, *second.names],
        np.append(first.events, second.events + len(first.names)),
        np.append(first.offsets, second.offsets[1:] + len(first.events)),
        np.append(first.counts, second.counts),
    )[0]
