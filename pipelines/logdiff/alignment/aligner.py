"""Replay and alignment of variants in logged order, in partitions on a thread pool."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise
from threading import Lock

import numpy as np

from logdiff.alignment.alignments import Alignments, SearchStatus
from logdiff.alignment.concurrent_events import MAX_CANDIDATE_COUNT, align_concurrent
from logdiff.alignment.exact import ExactAligner
from logdiff.alignment.graph import AlignmentGraph, build_graph
from logdiff.alignment.paths import Paths, convert_paths_to_moves
from logdiff.arrays import Bools, Int64s
from logdiff.automata.replay import compute_accepted_mask, walk_variants
from logdiff.automata.specification import Specification
from logdiff.progress import SILENT, Progress
from logdiff.settings.align import Aligner, AlignOptions
from logdiff.traces import Variants
from logdiff.traces.variants import find_codes

# Finds the paths of the given rows, of which there is at least one. It must be thread-safe.
type PathFinder = Callable[[Variants, Int64s], Paths]

_DEFAULT_OPTIONS = AlignOptions()
_EVENTS_PER_PARTITION = 1 << 15


def replay_variants(specification: Specification, variants: Variants) -> Bools:
    """Return the mask of the `variants` that `specification` accepts."""
    return compute_accepted_mask(
        specification.automaton, specification.concurrency.canonicalize(variants)
    )


def align_variants(
    specification: Specification,
    variants: Variants,
    options: AlignOptions = _DEFAULT_OPTIONS,
    *,
    progress: Progress = SILENT,
) -> Alignments:
    """Align each of `variants`; a result depends neither on other variants nor on the threads.

    Raises ModelError if a variant deviates from a `specification` that accepts nothing.
    """
    job = _AlignmentJob(specification, variants, options)
    partitions = _partition_variants(variants)
    thread_count = min(options.threads or count_processors(), len(partitions))
    parts = []
    with (
        progress.step("Aligning", len(variants)) as advance,
        ThreadPoolExecutor(thread_count) as pool,
    ):
        for part in (pool.map if thread_count > 1 else map)(job.align, partitions):
            parts.append(part)
            advance(len(part))
    alignments = Alignments.concatenate(parts)
    if specification.hand_written:
        alignments.log_likelihood[:] = np.nan
    return alignments


class _AlignmentJob:
    """The state that the partitions of one call have in common."""

    def __init__(
        self, specification: Specification, variants: Variants, options: AlignOptions
    ) -> None:
        names = tuple(sorted({*variants.names, *specification.automaton.names}))
        self._graph = build_graph(specification.automaton, names, options)
        self._automaton = replace(specification.automaton, names=names, event=self._graph.event)
        self._codes = find_codes(names, variants.names)
        self._concurrency = specification.concurrency
        self._variants = variants
        self._options = options
        self._finders: dict[int, PathFinder] = {}
        self._lock = Lock()

    def align(self, partition: tuple[int, int]) -> Alignments:
        first, last = partition
        offsets = self._variants.offsets[first : last + 1]
        events = self._codes.take(self._variants.events[offsets[0] : offsets[-1]])
        counts = self._variants.counts[first:last]
        logged = Variants(self._automaton.names, events, offsets - offsets[0], counts)
        align_as_given = partial(self._align_as_given, self._options.max_tries)
        if not self._concurrency.pairs:
            return align_as_given(logged)
        # The right candidate leaves few differences, so the candidates can split one budget.
        realign = partial(self._align_as_given, self._options.max_tries // MAX_CANDIDATE_COUNT)
        return align_concurrent(self._concurrency, logged, align_as_given, realign)

    def _get_finder(self, max_tries: int) -> PathFinder:
        """Return the path finder with a budget of `max_tries`, building it on first use."""
        with self._lock:
            if max_tries not in self._finders:
                options = self._options.model_copy(update={"max_tries": max_tries})
                self._finders[max_tries] = _build_finder(self._graph, options)
            return self._finders[max_tries]

    def _align_as_given(self, max_tries: int, variants: Variants) -> Alignments:
        """Align `variants` without reordering concurrent events."""
        replayed, end_states = walk_variants(self._automaton, variants)
        rows = np.flatnonzero((end_states < 0) | ~self._graph.final[end_states])
        within_limit_mask = np.diff(variants.offsets)[rows] <= self._options.max_events
        steps = np.empty(0, np.int32)
        lengths, search = (
            np.zeros(len(rows), np.int64),
            np.full(len(rows), SearchStatus.GIVEN_UP, np.int8),
        )
        if within_limit_mask.any():
            steps, lengths[within_limit_mask], search[within_limit_mask] = self._get_finder(
                max_tries
            )(variants, rows[within_limit_mask])
        return convert_paths_to_moves(
            self._graph, variants, replayed, rows, Paths(steps, lengths, search)
        )


def _build_finder(graph: AlignmentGraph, options: AlignOptions) -> PathFinder:
    if options.aligner == Aligner.EXACT:
        return ExactAligner(graph, options)
    if options.aligner == Aligner.SCORED:
        from logdiff.alignment.needleman_wunsch import ScoredAligner

        return ScoredAligner(graph, options)
    from logdiff.alignment.greedy import GreedyAligner

    return GreedyAligner(graph, options)


def _partition_variants(variants: Variants) -> list[tuple[int, int]]:
    """Return row ranges of `variants` with about _EVENTS_PER_PARTITION events each."""
    event_boundaries = np.arange(_EVENTS_PER_PARTITION, variants.offsets[-1], _EVENTS_PER_PARTITION)
    row_boundaries = {*np.searchsorted(variants.offsets, event_boundaries).tolist()} - {
        len(variants)
    }
    return list(pairwise([0, *sorted(row_boundaries), len(variants)]))


def count_processors() -> int:
    """Return the number of processors that this process may use."""
    return os.process_cpu_count() or 1
