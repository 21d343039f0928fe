"""Learns a specification from logs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from logdiff.automata import Specification
from logdiff.errors import InputError
from logdiff.learning import Baseline, compute_duration_sums, count_outcomes, learn_baseline
from logdiff.parsing import Source, read_traces
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.settings.learn import Score
from logdiff.traces import Traces, Variants

# Abbadingo files label a trace 0 if the language rejects it.
_IS_REJECTED = pl.col("attributes").str.json_path_match("$.label").eq_missing("0")


def learn_trace_baseline(
    traces: Traces,
    settings: Settings,
    naming: Mapping[str, Any],
    progress: Progress = SILENT,
    negative: Variants | None = None,
) -> Baseline:
    """Learn a baseline from the complete `traces`, and record `naming` in its specification."""
    complete, score = traces.complete(), settings.learn.score
    with progress.step("Learning the specification"):
        baseline = learn_baseline(
            complete.variants,
            settings.learn,
            negative=negative,
            durations=compute_duration_sums(complete) if score == Score.MSE else None,
            outcomes=count_outcomes(complete) if score == Score.OVERLAP4LOGS else None,
        )
    return replace(baseline, specification=replace(baseline.specification, naming=naming))


def learn_from_source(
    source: Source, settings: Settings, progress: Progress = SILENT, negative: Source | None = None
) -> Specification:
    """Learn a model of `source` that rejects `negative` (for `edsm`, by default, label 0)."""
    sources = [source] if negative is None else [source, negative]
    parsed, *others = read_traces(sources, settings, progress=progress)
    traces = parsed.traces
    rejected = others[0].traces.complete().variants if others else None
    if rejected is None and settings.learn.score == Score.EDSM:
        traces, rejected = (
            traces.filter(~_IS_REJECTED),
            traces.complete().filter(_IS_REJECTED).variants,
        )
    if not len(traces.complete()):
        raise InputError(
            f"{parsed.label}: no complete trace to learn from; "
            "`logdiff traces` shows what was read."
        )
    learned = learn_trace_baseline(
        traces, settings, parsed.naming, progress, rejected
    ).specification
    merchants = traces.complete().table.select("variant", "merchant").sort(pl.all())["merchant"]
    return replace(learned, merchants=merchants if merchants.is_not_null().any() else None)
