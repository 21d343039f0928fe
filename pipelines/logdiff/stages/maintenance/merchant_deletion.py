"""Deletes one merchant's data from every file of the store.

Rows that identify the merchant's other data are deleted last, so a retry completes the deletion.
"""

import json
from dataclasses import astuple, dataclass
from functools import partial

import polars as pl

from logdiff.errors import ConfigError
from logdiff.parsing.redaction import Pseudonymizer
from logdiff.settings import Settings
from logdiff.stages.maintenance.cleanup import (
    delete_rows,
    delete_unused_files,
    drop_orphans,
    lock_store,
)
from logdiff.stages.maintenance.run_redaction import redact_runs
from logdiff.stages.report import LATEST_DIFF_FILE, get_report_file, write_index, write_report
from logdiff.store import Store
from logdiff.store.legacy_names import delete_unused_legacy_names
from logdiff.store.redaction_key import load_redaction_key
from logdiff.store.table import PARTITION
from logdiff.store.tables import ingested
from logdiff.store.tables.models import MODELS
from logdiff.store.tables.rules import RULE_CHECKS
from logdiff.store.tables.runs import RUNS
from logdiff.triage.acceptances import TriageFile


@dataclass(frozen=True)
class DeletionResult:
    traces: int
    rejected_lines: int
    runs: int
    models: int


def delete_merchant(store: Store, merchant: str, settings: Settings) -> DeletionResult:
    """Delete all data of `merchant`. Open readers and running workflows fail and need a retry."""
    if not merchant.strip():
        raise ConfigError("name the merchant whose data is to be deleted.")
    # An id that is an e-mail address is stored as a pseudonym, or verbatim by format 1.
    pseudonymizer = Pseudonymizer(partial(load_redaction_key, store.require()))
    stored_names = dict.fromkeys([merchant, pseudonymizer.pseudonymize_text(merchant)])
    counts = [astuple(_delete_stored_name(store, name, settings)) for name in stored_names]
    return DeletionResult(*map(sum, zip(*counts, strict=True)))


def _delete_stored_name(store: Store, merchant: str, settings: Settings) -> DeletionResult:
    is_merchant = pl.col("merchant").eq_missing(merchant)
    with lock_store(store):
        triage = TriageFile(store, settings.triage)
        triage.update_acceptances(lambda acceptance: acceptance.scope == f"merchants:{merchant}")
        drop_orphans(store)
        exclusive_events = _find_exclusive_events(store, is_merchant)
        has_exclusive_event = (
            pl.col("events").list.eval(pl.element().is_in(exclusive_events)).list.any()
        )
        delete_rows(store, RULE_CHECKS, has_exclusive_event)
        models = _delete_models(store, merchant, exclusive_events)
        runs = redact_runs(store, merchant, triage)
        lines = _delete_lines(store, merchant, is_merchant)
        traces = _delete_traces(store, is_merchant)
        drop_orphans(store)
        delete_unused_files(store, 0)
        _write_missing_pages(store)
    return DeletionResult(traces, lines, runs, models)


def _find_exclusive_events(store: Store, is_merchant: pl.Expr) -> list[str]:
    """Return the event names that occur only in traces that match `is_merchant`."""
    usage = store.scan(ingested.TRACES).group_by("variant_id").agg(only=is_merchant.all())
    variants = store.scan(ingested.VARIANTS).unique("variant_id").join(usage, on="variant_id")
    names = variants.explode("events").group_by("events").agg(pl.col("only").all())
    return names.filter("only").collect()["events"].drop_nulls().to_list()


def _delete_models(store: Store, merchant: str, exclusive_events: list[str]) -> int:
    """Delete the models of `merchant`, and shared models that have any of `exclusive_events`."""
    registered = store.scan(MODELS).select("file", "scope", "subject").collect()
    other_merchants_files = set(
        registered.filter(pl.col("subject").ne_missing(merchant), scope="merchant")["file"]
    )
    encoded_names = [
        json.dumps(name, ensure_ascii=escaped).encode()
        for name in exclusive_events
        for escaped in (True, False)
    ]

    def should_delete(file: str) -> bool:
        if file.startswith("models/merchant-"):
            return file not in other_merchants_files
        content = (store.read_file(file) or b"") if encoded_names else b""
        return any(name in content for name in encoded_names)

    deleted_files = list(filter(should_delete, store.list_files("models")))
    for file in deleted_files:
        store.remove_file(file)
    remaining_files = pl.Series(list(store.list_files("models")), dtype=pl.String)
    delete_rows(store, MODELS, ~pl.col("file").is_in(remaining_files.implode()))
    return len(deleted_files)


def _delete_lines(store: Store, merchant: str, is_merchant: pl.Expr) -> int:
    """Delete the rejected lines of `merchant`, and those of no known merchant in its files."""
    usage = (
        store.scan(ingested.TRACES)
        .group_by("file")
        .agg(any=is_merchant.any(), only=is_merchant.all())
        .collect()
    )
    word = rf"(^|[^\w-]){pl.escape_regex(merchant)}($|[^\w-])"
    has_no_merchant = pl.col("merchant").is_null()
    is_shared_file = pl.col("file").is_in(usage.filter("any")["file"].implode())
    lines = delete_rows(
        store, ingested.REJECTED_LINES, is_merchant | (has_no_merchant & is_shared_file)
    )
    delete_rows(store, ingested.UNTRACED_EVENTS, is_merchant | (has_no_merchant & is_shared_file))
    delete_rows(
        store,
        ingested.EXAMPLES,
        is_merchant | (has_no_merchant & pl.col("example").str.contains(word)),
    )
    # Its files stay listed under their hashes, or the next ingest would read them again.
    is_merchant_file = is_merchant | pl.col("file").is_in(usage.filter("only")["file"].implode())
    files = store.scan(ingested.FILES).collect()
    changed_partitions = set(files.filter(is_merchant_file)[PARTITION])
    nulled_columns = (
        pl.when(~is_merchant_file).then(name).alias(name) for name in ("file", "merchant", "notes")
    )
    rows = files.filter(pl.col(PARTITION).is_in(list(changed_partitions))).with_columns(
        nulled_columns
    )
    store.replace(ingested.FILES, rows, changed_partitions)
    return lines


def _delete_traces(store: Store, is_merchant: pl.Expr) -> int:
    delete_rows(store, ingested.FRAGMENTS, is_merchant)
    traces = delete_rows(store, ingested.TRACES, is_merchant)
    used = store.scan(ingested.TRACES).select(pl.col("variant_id").unique()).collect().to_series()
    delete_rows(store, ingested.VARIANTS, ~pl.col("variant_id").is_in(used.implode()))
    delete_unused_legacy_names(store)
    unused = ~pl.col("shape_id").is_in(_find_used_shape_ids(store).implode())
    for table in (ingested.EXAMPLES, ingested.SHAPES):
        delete_rows(store, table, unused)
    return traces


def _find_used_shape_ids(store: Store) -> pl.Series:
    fragments = store.scan(ingested.FRAGMENTS)
    queries = (
        fragments.select(shape_id=pl.col("shapes").explode()),
        fragments.select(shape_id=pl.col("spans").explode().struct.field("end_shape_id")),
        store.scan(ingested.UNTRACED_EVENTS).select("shape_id"),
    )
    return pl.concat(query.unique() for query in queries).drop_nulls().collect().to_series()


def _write_missing_pages(store: Store) -> None:
    pages = store.list_files("reports")
    runs = store.scan(RUNS).select("batch_id", "workflow", "finished_at").sort("finished_at")
    batches = runs.collect().unique("batch_id", maintain_order=True)
    latest_diff = batches.filter(workflow="diff")["batch_id"].tail(1).to_list()
    store.remove_file(LATEST_DIFF_FILE)
    for batch_id in batches["batch_id"]:
        if get_report_file(batch_id) not in pages or batch_id in latest_diff:
            write_report(store, batch_id)
    write_index(store)
