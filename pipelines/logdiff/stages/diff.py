"""Compares two inputs and publishes the result as a batch of one run."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import blake2b
from os import PathLike, fspath

import polars as pl

from logdiff.automata import Specification
from logdiff.automata.formats.native import to_json
from logdiff.findings.untraced_errors import UntracedEvents
from logdiff.hashing import hash_strings
from logdiff.learning import Baseline, learn_folds
from logdiff.model_files import is_model_file, read_specification
from logdiff.parsing import ParseResult, Source, read_traces
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.stages.ingest import save_parse_result
from logdiff.stages.learn import learn_trace_baseline
from logdiff.stages.model_reading import read_traces_for_model
from logdiff.stages.publish import publish_runs
from logdiff.stages.report import write_report
from logdiff.stages.rules import mine_watched_rules, validate_rules
from logdiff.stages.runs.evaluate import RunReference, build_unknown_run, evaluate_run
from logdiff.stages.runs.run_output import RunKey, RunOutput
from logdiff.stages.runs.stratum_attributes import check_attributes
from logdiff.store import Store
from logdiff.store.redaction_key import load_redaction_key


def run_diff(
    store: Store,
    reference: Source | Specification,
    observed: Source,
    settings: Settings,
    progress: Progress = SILENT,
) -> tuple[str, str]:
    """Return the run's id and its page. Nothing is written unless both inputs can be read."""
    validate_rules(settings)
    if isinstance(reference, str | PathLike) and is_model_file(reference):
        label, reference = fspath(reference), read_specification(reference)
    else:
        label = "a model"
    baseline: Baseline | None
    load_key = partial(load_redaction_key, store)
    if isinstance(reference, Specification):
        parsed_observed, reference = read_traces_for_model(
            observed, reference, settings, progress, load_key
        )
        sides, reference_traces = {"observed": parsed_observed}, None
        with progress.step("Preparing the specification"):
            baseline = Baseline(reference, learn_folds(reference))
    else:
        parsed_reference, parsed_observed = read_traces(
            [reference, observed], settings, load_key=load_key, progress=progress
        )
        sides, reference_traces, label = (
            {"reference": parsed_reference, "observed": parsed_observed},
            parsed_reference.traces,
            parsed_reference.label,
        )
        baseline = (
            learn_trace_baseline(reference_traces, settings, parsed_reference.naming, progress)
            if reference_traces.complete()
            else None
        )
    check_attributes([parsed.traces.table.lazy() for parsed in sides.values()], settings)
    model = b"" if baseline is None else to_json(baseline.specification).encode()
    run = _build_run_key(label, model, sides, settings)
    # Evaluation keeps one core busy, so the other stores the inputs meanwhile.
    with ThreadPoolExecutor(1) as pool:
        save_futures = [
            pool.submit(save_parse_result, store, parsed, side) for side, parsed in sides.items()
        ]
        output = _evaluate_diff(run, sides, baseline, settings, progress)
    with progress.step("Storing the run"):
        for future in save_futures:
            future.result()
        if run.model:
            store.write_file(run.model, model)
        publish_runs(store, run.run_id, [output], settings)
    with progress.step("Writing the report"):
        return run.run_id, write_report(store, run.run_id)


def _evaluate_diff(
    key: RunKey,
    sides: dict[str, ParseResult],
    baseline: Baseline | None,
    settings: Settings,
    progress: Progress,
) -> RunOutput:
    reference, observed = sides.get("reference"), sides["observed"]
    traces = None if reference is None else reference.traces
    notes = list(dict.fromkeys(note for parsed in sides.values() for note in parsed.notes))
    if baseline is None:
        return build_unknown_run(key, traces, observed.traces, notes=notes)
    is_watched = traces is not None and "diff" in settings.rules.watch_in
    rules = mine_watched_rules(traces, settings) if traces and is_watched else []
    return evaluate_run(
        key,
        RunReference.build(traces, baseline.specification, settings, [rule.rule for rule in rules]),
        observed.traces,
        baseline,
        untraced=UntracedEvents(reference.untraced_events, observed.untraced_events)
        if reference
        else None,
        notes=notes,
        progress=progress,
    )


def _build_run_key(
    label: str, model: bytes, sides: dict[str, ParseResult], settings: Settings
) -> RunKey:
    """Derive the run id from `model`, `sides` and `settings`, so that a rerun replaces its run."""
    digest = blake2b(model, digest_size=5)
    digest.update(settings.model_dump_json(exclude={"store": True, "align": {"threads"}}).encode())
    for parsed in sides.values():
        traces = parsed.traces
        rows = traces.table.select("trace_id", "started_at", "merchant", "release", "gaps_ms")
        rows = rows.with_columns(
            rows["gaps_ms"].list.sum(), variant=traces.variants.ids[traces.variant]
        )
        texts = rows.select(
            pl.concat_str(pl.all().cast(pl.String), separator="\t", ignore_nulls=True)
        )
        digest.update(hash_strings(texts.to_series()).to_numpy().sum().tobytes())
        digest.update(repr(parsed.untraced_events.select("name", "count").rows()).encode())
    parsed_observed = sides["observed"]
    run_id = f"diff-{digest.hexdigest()}"
    return RunKey(
        run_id=run_id,
        model=f"models/{run_id}.json" if model else None,
        workflow="diff",
        reference=label,
        observed=parsed_observed.label,
        day=parsed_observed.traces.table.select("day").max().item(),
    )
