"""Retention, compaction, and deletion of the files that killed or repeated runs have left."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from logdiff.settings import Settings
from logdiff.stages.maintenance.cleanup import (
    delete_rows,
    delete_unused_files,
    drop_orphans,
    lock_store,
    remove_pages,
)
from logdiff.stages.report import write_index
from logdiff.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables import TABLES, ingested
from logdiff.store.tables.models import MODELS
from logdiff.store.tables.quality_checks import QUALITY_CHECKS
from logdiff.store.tables.runs import RUNS


@dataclass(frozen=True)
class MaintenanceResult:
    expired_partitions: int  # Days of traces, and inputs of diffs.
    expired_batches: int
    compacted_files: int  # The decrease in the tables' file count.
    deleted_files: int


def maintain_store(
    store: Store, settings: Settings, today: date | None = None
) -> MaintenanceResult:
    options, today = settings.upkeep, today or datetime.now(UTC).date()
    partitions = batches = 0
    with lock_store(store):
        if options.keep_trace_days:
            partitions = _expire_traces(store, today - timedelta(options.keep_trace_days))
        if options.keep_run_days:
            batches = _expire_runs(store, today - timedelta(options.keep_run_days))
        drop_orphans(store)
        compacted = sum(store.compact(table) for table in TABLES)
        deleted = delete_unused_files(store, options.grace_hours)
        if batches:
            write_index(store)
    return MaintenanceResult(partitions, batches, compacted, deleted)


def _expire_traces(store: Store, cutoff_day: date) -> int:
    """Delete the traces before `cutoff_day`. Their files stay listed, so none is read again."""
    last_day = pl.col("days").list.max().fill_null(pl.col("ingested_at").dt.date())
    is_diff_input = pl.col(PARTITION) != ingested.INGESTED
    effective_day = pl.when(is_diff_input).then(pl.col("ingested_at").dt.date()).otherwise(last_day)
    old_files = store.scan(ingested.FILES).filter(effective_day < cutoff_day).collect()
    expired = set(old_files.filter(is_diff_input)[PARTITION])
    daily_tables = (ingested.VARIANTS, ingested.FRAGMENTS, ingested.UNTRACED_EVENTS)
    for partition in {
        partition for table in daily_tables for partition in store.list_partition_files(table)
    }:
        if partition.startswith(("live-", "test-")):
            day = ingested.partition_day(partition)[1]
            expired.update([partition] if day and day < cutoff_day else [])
    file_ids = old_files.filter(~is_diff_input)["file_id"].implode()
    delete_rows(store, ingested.REJECTED_LINES, pl.col("file_id").is_in(file_ids))
    # The tables from which `expired` was computed are dropped last, so that a retry finishes.
    for table in (ingested.TRACES, ingested.REJECTED_LINES, ingested.EXAMPLES, ingested.FRAGMENTS):
        store.drop(table, expired)
    store.drop(ingested.UNTRACED_EVENTS, expired)
    store.drop(ingested.VARIANTS, expired)
    store.drop(ingested.FILES, expired)
    return len(expired)


def _expire_runs(store: Store, cutoff_day: date) -> int:
    finished_day = pl.col("finished_at").dt.date()
    effective_day = (
        pl.when(pl.col("workflow") == "diff")
        .then(finished_day)
        .otherwise(pl.col("day").fill_null(finished_day))
    )
    runs = store.scan(RUNS).select("batch_id", "model", old=effective_day < cutoff_day).collect()
    expired, in_use = set(runs.filter("old")["batch_id"]), runs.filter(~pl.col("old"))["model"]
    unused = (pl.col("days").list.last() < cutoff_day) & ~pl.col("file").is_in(in_use.implode())
    models = store.scan(MODELS).filter(unused).collect()["file"]
    diff_models = runs.filter("old", pl.col("batch_id").str.starts_with("diff-"))["model"]
    for file in {*models, *diff_models.drop_nulls()}:
        store.remove_file(file)
    delete_rows(store, MODELS, unused)
    delete_rows(store, QUALITY_CHECKS, pl.col("day") < cutoff_day)
    remove_pages(store, expired)
    store.drop(RUNS, expired)
    return len(expired)
