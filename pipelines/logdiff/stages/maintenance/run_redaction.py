"""Removes a merchant from published runs.

Its own runs are deleted, as are diffs that read its traces. A release's run keeps its totals and
rates, and loses the merchant's rows, examples, and the findings that only the merchant had.
"""

import polars as pl

from logdiff.stages.maintenance.cleanup import remove_pages
from logdiff.store import Store, Table
from logdiff.store.table import PARTITION
from logdiff.store.tables import TABLES
from logdiff.store.tables.ingested import TRACES
from logdiff.store.tables.runs import (
    FINDING_TRACES,
    FINDINGS,
    RUN_TRACES,
    RUN_VARIANTS,
    RUNS,
    VARIANT_ALIGNMENTS,
)
from logdiff.triage.acceptances import TriageFile
from logdiff.triage.status import recompute_verdicts
from logdiff.triage.status_propagation import StatusPropagator, parse_batch_day

Frames = dict[Table, pl.DataFrame]

_TRACE_KEY, _FINDING_KEY = ["run_id", "trace_id"], ["run_id", "finding_id"]


def redact_runs(store: Store, merchant: str, triage: TriageFile) -> int:
    """Remove `merchant` from all runs of `store`; return the count of deleted runs."""
    runs = store.scan(RUNS).drop(PARTITION).collect()
    publications = (
        store.scan(RUN_TRACES).filter(merchant=merchant).select(PARTITION).unique().collect()
    )
    files = store.scan(TRACES).filter(merchant=merchant).select("file").unique().collect()
    has_merchant_traces = pl.col("publication").is_in(publications[PARTITION].implode())
    is_diff = pl.col("workflow") == "diff"
    has_read_traces = has_merchant_traces | pl.col("reference").is_in(
        files["file"].implode()
    ).fill_null(False)
    is_merchant_run = (pl.col("workflow") == "merchants") & pl.col("subject").eq_missing(merchant)
    should_delete = is_merchant_run | (is_diff & has_read_traces)
    affected_runs = runs.filter(should_delete | has_merchant_traces)
    # A workflow's page also shows the batches before it.
    is_same_workflow = pl.col("workflow").is_in(affected_runs["workflow"].implode()) & ~is_diff
    remove_pages(store, set(runs.filter(should_delete | is_same_workflow)["batch_id"]))
    for model in runs.filter(should_delete)["model"].drop_nulls():
        store.remove_file(model)
    for batch_id in set(affected_runs["batch_id"]):
        batch = runs.filter(batch_id=batch_id)
        _redact_batch(store, batch, batch.filter(~should_delete), merchant)
    history = StatusPropagator(store, triage)
    history.recompute_statuses(filter(parse_batch_day, history.publications))
    history.commit()
    return runs.filter(should_delete).height


def _redact_batch(
    store: Store, batch: pl.DataFrame, remaining_runs: pl.DataFrame, merchant: str
) -> None:
    publication = batch["publication"][0]
    original = {t: store.scan(t, [publication]).collect() for t in TABLES if t.published}
    redacted = _redact_frames(original, remaining_runs, merchant)
    store.replace_partition(
        RUNS, recompute_verdicts(remaining_runs, redacted[FINDINGS], set()), batch["batch_id"][0]
    )
    # A retry finds the remaining work from these two tables, so they are written last.
    for table in sorted(redacted, key=lambda table: (table is RUN_TRACES, table is FINDING_TRACES)):
        if not redacted[table].equals(original[table]):
            store.replace(table, redacted[table], [publication])


def _redact_frames(frames: Frames, remaining_runs: pl.DataFrame, merchant: str) -> Frames:
    frames = {
        table: rows.join(remaining_runs, on="run_id", how="semi")
        if "run_id" in table.schema
        else rows
        for table, rows in frames.items()
    }
    traces = frames[RUN_TRACES].filter(pl.col("merchant").ne_missing(merchant))
    # Another merchant may use the same id.
    deleted_traces = (
        frames[RUN_TRACES].filter(merchant=merchant).join(traces, on=_TRACE_KEY, how="anti")
    )
    merchant_members = frames[FINDING_TRACES].join(deleted_traces, on=_TRACE_KEY, how="semi")
    frames = {
        table: rows.join(deleted_traces, on=_TRACE_KEY, how="anti")
        if set(_TRACE_KEY) <= set(table.schema)
        else rows
        for table, rows in frames.items()
    }
    remaining_variants = traces.group_by("run_id", "variant_id").agg(
        traces=pl.len().cast(pl.Int64), example_trace_id=pl.col("trace_id").min()
    )
    aligned = frames[VARIANT_ALIGNMENTS]
    return frames | {
        RUN_TRACES: traces,
        RUN_VARIANTS: frames[RUN_VARIANTS].join(traces, on="variant_id", how="semi"),
        VARIANT_ALIGNMENTS: aligned.update(
            remaining_variants, on=["run_id", "variant_id"], how="inner"
        ),
        FINDINGS: _redact_findings(
            frames[FINDINGS], merchant_members, frames[FINDING_TRACES], deleted_traces
        ),
    }


def _redact_findings(
    findings: pl.DataFrame,
    merchant_members: pl.DataFrame,
    other_members: pl.DataFrame,
    deleted_traces: pl.DataFrame,
) -> pl.DataFrame:
    """Drop the `findings` that have only `merchant_members`, and examples of `deleted_traces`."""
    findings = findings.join(
        merchant_members.join(other_members, on=_FINDING_KEY, how="anti"),
        on=_FINDING_KEY,
        how="anti",
    )
    affected = merchant_members.select(_FINDING_KEY).unique().with_columns(involved=True)
    is_other_trace = ~pl.element().struct.field("trace_id").is_in(
        deleted_traces["trace_id"].implode()
    )
    # The concentration may name the merchant, or one of its terminals.
    concentration = pl.col("concentration")
    return (
        findings.join(affected, on=_FINDING_KEY, how="left")
        .with_columns(
            pl.col("examples").list.filter(is_other_trace),
            concentration=pl.when("involved")
            .then(concentration.list.head(0))
            .otherwise(concentration),
        )
        .drop("involved")
    )
