"""From planned comparisons to the rows of their runs."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from logdiff.findings.untraced_errors import UntracedEvents
from logdiff.hashing import compute_digest
from logdiff.progress import Advance
from logdiff.settings import Settings
from logdiff.stages.ingest.untraced_events import load_untraced_events
from logdiff.stages.publish import Frames, concatenate_frames
from logdiff.stages.runs.coverage_scenarios import add_scenarios
from logdiff.stages.runs.evaluate import RunReference, build_unknown_run, evaluate_run
from logdiff.stages.runs.model_registry import RegisteredModel, build_model_rows, get_or_learn_model
from logdiff.stages.runs.model_similarity import add_model_similarity
from logdiff.stages.runs.plan import Plan
from logdiff.stages.runs.run_output import RunKey, RunOutput
from logdiff.stages.runs.stored_buckets import StoredBuckets
from logdiff.stages.runs.suppression import list_release_findings, suppress_release_findings
from logdiff.stages.runs.trace_selection import load_selections
from logdiff.store import Store
from logdiff.store.tables.ingested import get_day_partition
from logdiff.store.tables.models import MODELS
from logdiff.traces import Traces
from logdiff.workflows.baselines import RunSpec
from logdiff.workflows.periods import Workflow
from logdiff.workflows.selection import Selection

_SAFE_SUBJECT = re.compile(r"\w[\w.-]{0,39}", re.ASCII)


def evaluate_comparisons(
    store: Store, plan: Plan, indices: Sequence[int], settings: Settings, advance: Advance
) -> Frames:
    """Return the rows of the plan's comparisons `indices`, and those of their models."""
    comparisons = [plan.comparisons[index] for index in indices]
    selections = [comparison.reference for comparison in comparisons]
    selections += [plan.comparisons[i].observed for i in indices if i not in plan.bucket_counts]
    loaded = load_selections(store, filter(None, selections))
    release_findings, parts, models = list_release_findings(store, plan, settings), [], []
    for index, comparison in zip(indices, comparisons, strict=True):
        traces = loaded[comparison.reference] if comparison.reference else None
        observed = None if index in plan.bucket_counts else loaded[comparison.observed]
        # Observed traces that are all unfinished are evaluated: that is a finding.
        has_traces = observed is None or len(observed) > 0
        if not (
            has_traces and (prepared := _prepare_reference(store, plan, index, traces, settings))
        ):
            parts.append(_build_unknown_run(store, plan, comparison, traces, observed).frames)
            advance(1)
            continue
        model, reference = prepared
        output = evaluate_run(
            replace(_build_run_key(plan, comparison), model=model.file),
            reference,
            observed or StoredBuckets(store, plan, index, reference),
            model.build_baseline(),
            run_count=plan.tested_run_count,
            untraced=_load_untraced(store, plan, model.window, comparison.observed),
            notes=plan.notes,
        )
        observed = observed.complete() if observed else output.build_observed_traces()
        output = suppress_release_findings(output, reference.traces, observed, release_findings)
        if plan.workflow is Workflow.COVERAGE:
            output = add_scenarios(output, model, observed, settings)
        else:
            output = add_model_similarity(output, model.specification, observed, settings)
        models.append(model.build_row())
        parts.append(output.frames)
        advance(1)
    return concatenate_frames([*parts, {MODELS: build_model_rows(models)}])


def open_buckets(store: Store, plan: Plan, index: int, settings: Settings) -> StoredBuckets | None:
    """Return the buckets of a large comparison, or None if it cannot be evaluated."""
    window = plan.comparisons[index].reference
    traces = load_selections(store, [window])[window] if window else None
    prepared = _prepare_reference(store, plan, index, traces, settings)
    return prepared and StoredBuckets(store, plan, index, prepared[1])


def _prepare_reference(
    store: Store, plan: Plan, index: int, traces: Traces | None, settings: Settings
) -> tuple[RegisteredModel, RunReference] | None:
    window = plan.comparisons[index].reference
    if plan.failed_gate or window is None or traces is None or not len(traces.complete()):
        return None
    model = get_or_learn_model(store, window, traces, settings)
    rules, is_coverage = [rule.rule for rule in model.rules], plan.workflow is Workflow.COVERAGE
    return model, RunReference.build(
        traces, model.specification, settings, rules, is_coverage=is_coverage
    )


def _load_untraced(
    store: Store, plan: Plan, reference: Selection, observed: Selection
) -> UntracedEvents | None:
    """Return the untraced events of a release. Those that name no release count for each."""
    # Store format 1 kept no untraced events, so against it they would all look new.
    if plan.workflow is not Workflow.RELEASES or reference.has_legacy_names:
        return None
    sides = []
    for side in (reference, observed):
        partitions = [get_day_partition(side.environment, day) for day in side.days]
        is_own = pl.col("release").is_null() | pl.col("release").eq_missing(side.value)
        rows = load_untraced_events(store, partitions, is_own).sort("day")
        # The traces of a sampled side stand for only a part of its lines.
        count = (pl.col("count").sum() * side.share).ceil().cast(pl.Int64)
        sides.append(rows.group_by("name").agg(count, pl.col("file", "line").first()))
    return UntracedEvents(*sides)


def _build_unknown_run(
    store: Store,
    plan: Plan,
    comparison: RunSpec,
    reference: Traces | None,
    observed: Traces | None,
) -> RunOutput:
    if observed is None:
        observed = load_selections(store, [comparison.observed])[comparison.observed]
    reason = plan.failed_gate
    if not len(observed):
        reason = f"no data: there are no {comparison.observed}"
    elif reason is None and comparison.missing_baseline_reason:
        reason = f"no baseline: {comparison.missing_baseline_reason}"
    key = _build_run_key(plan, comparison)
    return build_unknown_run(key, reference, observed, reason=reason, notes=plan.notes)


def _build_run_key(plan: Plan, comparison: RunSpec) -> RunKey:
    """Ids end up in links and file names, so a subject with other characters is hashed."""
    subject = comparison.subject
    if subject is None:
        run_id = plan.batch_id
    elif _SAFE_SUBJECT.fullmatch(subject):
        run_id = f"{plan.batch_id}-{subject}"
    else:
        run_id = f"{plan.batch_id}--{compute_digest(subject, 8)}"
    return RunKey(
        run_id=run_id,
        workflow=plan.workflow.value,
        reference=str(comparison.reference or "nothing"),
        observed=str(comparison.observed),
        day=plan.day,
        subject=subject,
    )
