"""The mutation evaluation on a user's own logs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.alignment import replay_variants
from logdiff.automata import Specification
from logdiff.errors import InputError
from logdiff.evaluation.trials import MutationTrial, run_trials
from logdiff.parsing import Source, read_traces
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.settings.align import Aligner
from logdiff.stages.learn import learn_trace_baseline
from logdiff.stages.model_reading import read_traces_for_model
from logdiff.traces import Traces, Variants

_SUBSET_DIVISORS = (4, 2)  # Learned from a quarter of the traces, and from half.


@dataclass(frozen=True, eq=False)
class EvaluatedModel:
    specification: Specification
    traces: int  # Those that it accepts, from which the mutants were drawn.
    trials: tuple[MutationTrial, ...]


def evaluate_models(
    source: Source, model: Specification | None, settings: Settings, progress: Progress = SILENT
) -> list[EvaluatedModel]:
    """Evaluate `model`, or else models learned from a quarter, half and all of `source`."""
    if model is None:
        (reading,) = read_traces([source], settings, progress=progress)
    else:
        reading, model = read_traces_for_model(source, model, settings, progress)
    traces = reading.traces.complete()
    if not len(traces):
        raise InputError(
            f"{reading.label}: no complete trace to mutate; `logdiff traces` shows what was read."
        )
    if model is not None:
        accepted = traces.variants.take(np.flatnonzero(replay_variants(model, traces.variants)))
        if not len(accepted):
            raise InputError(
                f"{reading.label}: the model accepts none of these traces, so there is nothing to "
                "mutate; `logdiff diff` shows how they differ."
            )
        return [_evaluate_model(model, accepted, settings, progress)]
    return [
        _evaluate_model(
            learn_trace_baseline(subset, settings, reading.naming, progress).specification,
            subset.variants,
            settings,
            progress,
        )
        for subset in _sample_nested_subsets(traces, settings.evaluate.seed)
    ]


def _sample_nested_subsets(traces: Traces, seed: int) -> list[Traces]:
    # Drawn in order of variant, so that the order of the files makes no difference.
    rank = np.empty(len(traces), np.int64)
    rank[np.argsort(traces.variant)] = np.random.default_rng(seed).permutation(len(traces))
    sizes = sorted({len(traces) // divisor for divisor in _SUBSET_DIVISORS} - {0})
    return [*(traces.filter(pl.lit(pl.Series(rank < size))) for size in sizes), traces]


def _evaluate_model(
    specification: Specification, accepted: Variants, settings: Settings, progress: Progress
) -> EvaluatedModel:
    names = list(Aligner) if settings.evaluate.all_aligners else [settings.align.aligner]
    aligners = [settings.align.model_copy(update={"aligner": name}) for name in names]
    trials = run_trials(specification, accepted, settings.evaluate, aligners, progress)
    return EvaluatedModel(specification, accepted.total, tuple(trials))
