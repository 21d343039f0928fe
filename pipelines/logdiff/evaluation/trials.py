"""The mutation evaluation of Tsoni's thesis: the rates of detected and of identified edits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from logdiff.alignment.aligner import align_variants
from logdiff.automata.specification import Specification
from logdiff.evaluation.metrics import MutantScores, MutationCounts, score_mutants
from logdiff.progress import SILENT, Progress
from logdiff.settings.align import AlignOptions
from logdiff.settings.evaluate import EvaluateOptions, Mutation
from logdiff.traces import Variants
from logdiff.traces.mutants import Mutants, filter_mutable, mutate_traces, sample_traces

# The ranges of positions, counted from 1, and the first position of each.
POSITIONS = {"1-5": 1, "6-10": 6, "11-20": 11, "21-40": 21, "41+": 41}


@dataclass(frozen=True, kw_only=True)
class MutationTrial:
    """One aligner on one kind of mutation. A mutant counts under the first event it changes."""

    aligner: str
    mutation: Mutation
    total: MutationCounts
    by_position: dict[str, MutationCounts]
    by_event: dict[str, MutationCounts]


def run_trials(
    specification: Specification,
    accepted: Variants,
    options: EvaluateOptions,
    aligners: Sequence[AlignOptions],
    progress: Progress = SILENT,
) -> Iterator[MutationTrial]:
    """Mutate the `accepted` traces, and yield a trial of each of `aligners` on the same mutants.

    A kind of mutation for which all traces are too short is omitted.
    """
    with progress.step("Aligning mutants", len(Mutation) * len(aligners)) as advance:
        for mutation_index, mutation in enumerate(Mutation):
            mutable = filter_mutable(accepted, mutation, options.span)
            if not len(mutable):
                continue
            rng = np.random.default_rng([options.seed, mutation_index])
            originals = sample_traces(mutable, options.mutants, rng)
            mutants = mutate_traces(originals, mutation, options.span, rng)
            for aligner in aligners:
                scores = score_mutants(
                    mutants, align_variants(specification, mutants.variants, aligner)
                )
                yield _build_trial(aligner.aligner, mutation, mutants, scores)
                advance(1)


def _build_trial(
    aligner: str, mutation: Mutation, mutants: Mutants, scores: MutantScores
) -> MutationTrial:
    range_indices = np.digitize(mutants.position + 1, list(POSITIONS.values())) - 1
    event = np.hstack([mutants.skipped, mutants.added])[:, 0]
    positions, names = list(POSITIONS), mutants.variants.names
    return MutationTrial(
        aligner=aligner,
        mutation=mutation,
        total=scores.summarize(),
        by_position={
            positions[index]: scores.summarize(range_indices == index)
            for index in np.unique(range_indices)
        },
        by_event={names[code]: scores.summarize(event == code) for code in np.unique(event)},
    )
