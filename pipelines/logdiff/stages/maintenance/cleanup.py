"""The operations that retention and merchant deletion share."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import polars as pl

from logdiff.stages.report import ReportFormat, get_report_file
from logdiff.store import Store, Table
from logdiff.store.catalog import PUBLISH_LOCK, refresh_catalog
from logdiff.store.table import PARTITION
from logdiff.store.tables import TABLES
from logdiff.store.tables.runs import RUNS

# The temporary files that a killed write leaves: logdiff's, and those of the Delta library.
_TEMPORARY_FILE = re.compile(r"(\.[0-9a-f]{32}\.tmp|\.(parquet|json)#\d+)$")


@contextmanager
def lock_store(store: Store) -> Iterator[None]:
    """Acquire the ingest and publish locks of `store`. Readers are not blocked."""
    with store.require().lock("ingest"), store.lock("diff-inputs"), store.lock(PUBLISH_LOCK):
        yield


def delete_rows(store: Store, table: Table, predicate: pl.Expr) -> int:
    """Delete the rows of `table` that match `predicate`, by partition; return their count."""
    with store.lock_table(table):
        counts = store.scan(table).filter(predicate).group_by(PARTITION).len().collect()
        partitions = counts[PARTITION].to_list()
        scans = [store.scan(table, [partition]) for partition in partitions]
        store.replace(
            table, (s.filter(~predicate.fill_null(False)).collect() for s in scans), partitions
        )
    return int(counts["len"].sum())


def remove_pages(store: Store, batch_ids: Collection[str]) -> None:
    for batch_id in batch_ids:
        for format in ReportFormat:
            store.remove_file(get_report_file(batch_id, format))


def drop_orphans(store: Store) -> None:
    """Drop the publications that no run references. The caller must hold the publish lock."""
    referenced = set(store.list_table_files(RUNS)["publication"])
    for table in TABLES:
        if table.published:
            store.drop(table, store.list_partition_files(table).keys() - referenced)


def delete_unused_files(store: Store, hours: int) -> int:
    """Delete the files of `store` that have been unused for `hours`; return their count."""
    refresh_catalog(store)
    deleted_count = sum(store.vacuum(table, hours) for table in TABLES)
    cutoff = datetime.now(UTC) - timedelta(hours=hours)
    files = store.list_files()
    active_directories = {
        _get_work_directory(name) for name, modified_at in files.items() if modified_at > cutoff
    }
    for directory in set(map(_get_work_directory, files)) - active_directories - {None}:
        store.remove_directory(str(directory))
        deleted_count += sum(_get_work_directory(name) == directory for name in files)
    for name, modified_at in files.items():
        if _TEMPORARY_FILE.search(name) and modified_at <= cutoff:
            store.remove_file(name)
            deleted_count += 1
    return deleted_count


def _get_work_directory(name: str) -> str | None:
    match = re.match(r"work/\d{4}-\d\d-\d\d-[0-9a-f]+(?=/)", name)
    return match[0] if match else None
