"""Reading and writing the store's tables."""

import json
import logging
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
from deltalake import DeltaTable, Schema, WriterProperties, write_deltalake
from deltalake.exceptions import TableNotFoundError
from filelock import FileLock

from logdiff import s3
from logdiff.errors import StoreError
from logdiff.store.file_storage import FileStorage
from logdiff.store.lease import Lease
from logdiff.store.table import PARTITION, Table

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2
_MARKER_FILE = "store.json"
_MIGRATION_LOCK = "migration"
# A row may hold a whole trace, and readers and writers buffer one row group at a time. Times and
# line numbers are distinct, so a small page limit ends dictionary encoding early.
_ROWS_PER_BATCH = 8192
_WRITER_PROPERTIES = WriterProperties(
    max_row_group_size=20_000, dictionary_page_size_limit=32_768, compression="SNAPPY"
)

# Rows that do not fit in memory are passed as an iterable of frames.
Rows = pl.DataFrame | Iterable[pl.DataFrame]


class Store(FileStorage):
    """A store's tables and files. Opening one writes nothing; the first write creates it."""

    def __init__(self, location: str | PathLike[str]) -> None:
        super().__init__(location)
        if not set("[]|").isdisjoint(self.root):
            raise StoreError(
                f"{self.root}: Delta tables do not support a path with [, ] or |; "
                "name another directory with --store."
            )
        if self.is_local:
            _require_directory(Path(self.root))
        self._storage_options = None if self.is_local else s3.get_storage_options()
        self._held_locks: set[tuple[int, str]] = set()
        self._leases: list[Lease] = []
        self._read_marker()

    @property
    def needs_migration(self) -> bool:
        """Whether files may lack columns, because they were written in an older format."""
        return self._data_format < FORMAT_VERSION

    def require(self) -> Store:
        """Return the store, or raise StoreError if it does not exist."""
        if not self._has_marker():
            raise StoreError(
                f"{self.root}: no store here. `logdiff diff` or `logdiff ingest` makes one; "
                "--store names another."
            )
        return self

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Acquire the lock `name`, which excludes all other threads and processes.

        The lock is reentrant. If its holder is killed, a local lock is released at once, and a lock
        on S3 within a minute.
        """
        if name != _MIGRATION_LOCK:
            self._migrate()
        if (key := (threading.get_ident(), name)) in self._held_locks:
            yield
            return
        with self._acquire_file_lock(name) if self.is_local else self._acquire_lease(name):
            self._held_locks.add(key)
            try:
                yield
            finally:
                self._held_locks.remove(key)

    def lock_table(self, table: Table) -> AbstractContextManager[None]:
        """Acquire the lock that every write to `table` takes."""
        return self.lock(f"table-{table.name}")

    def write_file(self, name: str, content: bytes) -> None:
        self._prepare_write()
        super().write_file(name, content)

    def replace(self, table: Table, rows: Rows, partitions: Collection[str]) -> None:
        """Replace `partitions` of `table` with `rows`, which have a `partition` column."""
        if partitions:
            self._write_rows(table, rows, partitions)

    def replace_partition(self, table: Table, rows: pl.DataFrame, partition: str) -> None:
        self.replace(table, rows.with_columns(pl.lit(partition).alias(PARTITION)), [partition])

    def append(self, table: Table, rows: Rows) -> None:
        """Append `rows`, which have a `partition` column, to `table` in one commit."""
        if not isinstance(rows, pl.DataFrame) or rows.height:
            self._write_rows(table, rows, ())

    def drop(self, table: Table, partitions: Collection[str]) -> None:
        """Delete `partitions` of `table`. Their files remain for open readers until `vacuum`."""
        with self._open_for_write(table) as delta:
            if delta is not None and (present := _list_partitions(delta) & set(partitions)):
                delta.delete(_build_partition_predicate(present))

    def compact(self, table: Table) -> int:
        """Merge the small files of each partition of `table`; return the decrease in file count."""
        with self._open_for_write(table) as delta:
            if delta is None:
                return 0
            metrics = delta.optimize.compact(
                writer_properties=_WRITER_PROPERTIES, max_concurrent_tasks=2
            )
            return int(metrics["numFilesRemoved"] - metrics["numFilesAdded"])

    def add_missing_columns(self, table: Table) -> None:
        """Add the columns that `table` declares and its files lack, filled with nulls.

        Each partition is rewritten in its own commit, so a killed call loses little work.
        """
        with self._open_for_write(table) as delta:
            if delta is None:
                return
            if missing := _find_missing_columns(table, delta):
                columns = table.schema.to_frame().select(missing)
                delta.alter.add_columns(Schema.from_arrow(columns.to_arrow().schema).fields)
            for partition, paths in self.list_partition_files(table).items():
                if not all(self._has_all_columns(table, path) for path in paths):
                    rows = self._scan_partition(table, partition, paths)
                    self.replace(table, rows.collect_batches(), [partition])

    def vacuum(self, table: Table, hours: int) -> int:
        """Delete the files of `table` that were unused for `hours`; return their count."""
        with self._open_for_write(table) as delta:
            if delta is None:
                # Its first write may have been killed before the commit.
                self.remove_directory(f"tables/{table.name}")
                return 0
            return len(
                delta.vacuum(hours, dry_run=False, enforce_retention_duration=False, full=True)
            )

    def list_table_files(self, table: Table) -> pl.DataFrame:
        """Return a row per current file of `table`: `partition`, `path`, and `table.summary`."""
        delta = self._load_delta_table(table)
        summary = {table.summary: f"min.{table.summary}"} if table.summary else {}
        actions = pl.DataFrame() if delta is None else pl.DataFrame(delta.get_add_actions(True))
        if actions.is_empty():
            return pl.DataFrame(schema=dict.fromkeys((PARTITION, "path", *summary), pl.String))
        paths = [f"{self._locate_table(table)}/{unquote(path)}" for path in actions["path"]]
        return actions.select(
            pl.col(f"partition.{PARTITION}").alias(PARTITION), path=pl.Series(paths), **summary
        ).sort("path")

    def list_partition_files(self, table: Table) -> dict[str, list[str]]:
        """Return the paths of the current Parquet files of `table`, by partition."""
        files: dict[str, list[str]] = {}
        for partition, path in self.list_table_files(table).select(PARTITION, "path").iter_rows():
            files.setdefault(partition, []).append(path)
        return files

    def scan(self, table: Table, partitions: Collection[str] | None = None) -> pl.LazyFrame:
        """Return the rows of `partitions` of `table`, or of all, with a `partition` column."""
        scans = [
            self._scan_partition(table, partition, paths)
            for partition, paths in self.list_partition_files(table).items()
            if partitions is None or partition in partitions
        ]
        empty = pl.LazyFrame(schema={**table.schema, PARTITION: pl.String})
        return pl.concat(scans) if scans else empty

    def _scan_partition(self, table: Table, partition: str, paths: list[str]) -> pl.LazyFrame:
        return pl.scan_parquet(
            paths,
            schema=table.schema if self.needs_migration else None,
            missing_columns="insert" if self.needs_migration else "raise",
            glob=False,
            hive_partitioning=False,
            storage_options=self._storage_options,
            credential_provider=None,
        ).select(*table.schema, pl.lit(partition).alias(PARTITION))

    def _has_all_columns(self, table: Table, path: str) -> bool:
        from pyarrow import parquet

        try:
            schema = parquet.read_schema(path.removeprefix("s3://"), filesystem=self.filesystem)
        except pa.ArrowInvalid as error:
            raise StoreError(
                f"{path} is damaged, so the store cannot be migrated; restore it from a backup."
            ) from error
        return set(table.schema) <= set(schema.names)

    def _write_rows(self, table: Table, rows: Rows, replaced_partitions: Collection[str]) -> None:
        columns = [pl.col(name).cast(dtype) for name, dtype in table.schema.items()]
        input_frames = [rows] if isinstance(rows, pl.DataFrame) else rows
        # The writer queues a number of batches, whatever their size.
        frames = (part for frame in input_frames for part in frame.iter_slices(_ROWS_PER_BATCH))
        start_time, row_count = time.monotonic(), 0

        def generate_batches() -> Iterator[pa.RecordBatch]:
            nonlocal row_count
            for frame in frames:
                row_count += frame.height
                yield from frame.select(*columns, PARTITION).to_arrow().to_batches()

        data = pa.RecordBatchReader.from_batches(
            pl.DataFrame(schema={**table.schema, PARTITION: pl.String}).to_arrow().schema,
            generate_batches(),
        )
        with self._open_for_write(table) as delta:
            options: dict[str, Any] = {"mode": "append"}
            if delta is None:
                options |= {
                    "configuration": _build_table_configuration(table),
                    "storage_options": self._storage_options,
                }
            # Appending is far cheaper than overwriting what is not there.
            elif replaced_partitions and _list_partitions(delta) & set(replaced_partitions):
                options = {
                    "mode": "overwrite",
                    "predicate": _build_partition_predicate(replaced_partitions),
                }
            target = self._locate_table(table) if delta is None else delta
            write_deltalake(
                target,
                data,
                partition_by=[PARTITION],
                writer_properties=_WRITER_PROPERTIES,
                **options,
            )
        elapsed_s = time.monotonic() - start_time
        logger.info("Wrote %d rows to the table %s in %.2f s.", row_count, table.name, elapsed_s)

    @contextmanager
    def _open_for_write(self, table: Table) -> Iterator[DeltaTable | None]:
        """Lock `table` and yield its snapshot. With a single writer, commits never conflict."""
        with self.lock_table(table), self._translate_errors():
            self._prepare_write()
            yield self._load_delta_table(table)

    def _load_delta_table(self, table: Table) -> DeltaTable | None:
        """Return the current snapshot of `table`, or None before its first write."""
        location = self._locate_table(table)
        if not (Path(location).exists() if self.is_local else self._has_marker()):
            return None
        with self._translate_errors():
            try:
                delta = DeltaTable(location, storage_options=self._storage_options)
            except TableNotFoundError:
                return None
        if not self.needs_migration and (missing := _find_missing_columns(table, delta)):
            raise StoreError(
                f"{location} has no column {min(missing)}, so this logdiff did not write it; "
                "name another store with --store."
            )
        return delta

    def _has_marker(self) -> bool:
        """Return whether the store exists, also if another process created it after `__init__`."""
        return self.exists or self.read_file(_MARKER_FILE) is not None

    def _prepare_write(self) -> None:
        if any(lease.is_expired for lease in self._leases):
            raise StoreError(
                f"{self.root}: the lease on a lock expired, because it could not be renewed; "
                "retry the command.",
                retryable=True,
            )
        if not self.exists:
            self._read_marker()
        if not self.exists:
            self._write_marker(format=FORMAT_VERSION)
        self._migrate()

    def _migrate(self) -> None:
        """Migrate an older store. This runs before any other lock is taken, to avoid deadlock."""
        if not self.needs_migration or (threading.get_ident(), _MIGRATION_LOCK) in self._held_locks:
            return
        from logdiff.store.migration import migrate_store

        with self.lock(_MIGRATION_LOCK):
            self._read_marker()
            if self.needs_migration:
                # From here on, older versions of logdiff refuse the store.
                self._write_marker(format=FORMAT_VERSION, migrating_from=self._data_format)
                migrate_store(self, self._data_format)
                self._write_marker(format=FORMAT_VERSION)

    @contextmanager
    def _acquire_file_lock(self, name: str) -> Iterator[None]:
        lock = FileLock(self.locate(f"locks/{name}.lock"))
        with self._translate_errors():
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _acquire_lease(self, name: str) -> Iterator[None]:
        with Lease(self._claim_storage, name) as lease:
            self._leases.append(lease)
            try:
                yield
            finally:
                self._leases.remove(lease)

    @cached_property
    def _claim_storage(self) -> FileStorage:
        """The storage for lease claims, whose writes neither create the store nor check leases."""
        return FileStorage(self.root)

    def _read_marker(self) -> None:
        """Set `exists` and `_data_format`, the oldest format that a file may have."""
        content = self.read_file(_MARKER_FILE)
        self.exists = content is not None
        try:
            marker = {"format": FORMAT_VERSION} if content is None else json.loads(content)
            version = int(marker["format"])
            self._data_format = int(marker.get("migrating_from", version))
        except ValueError, KeyError, TypeError:
            raise StoreError(
                f"{self.locate(_MARKER_FILE)} does not describe a logdiff store."
            ) from None
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.root}: the store has format {version}, and this logdiff reads up to "
                f"{FORMAT_VERSION}; upgrade logdiff."
            )

    def _write_marker(self, **fields: int) -> None:
        super().write_file(_MARKER_FILE, json.dumps(fields).encode())
        self._read_marker()

    def _locate_table(self, table: Table) -> str:
        return self.locate(f"tables/{table.name}")


def _require_directory(root: Path) -> None:
    if file := next((path for path in (root, *root.parents) if path.is_file()), None):
        raise StoreError(f"{file} is a file, and a store is a directory; name one with --store.")


def _build_table_configuration(table: Table) -> dict[str, str]:
    return {
        # Statistics would copy merchants' names into the log, where deleting cannot reach them.
        "delta.dataSkippingStatsColumns": table.summary or "",
        # Opening a table replays the commits since the last checkpoint.
        "delta.checkpointInterval": "10",
    }


def _find_missing_columns(table: Table, delta: DeltaTable) -> list[str]:
    stored_columns = {field.name for field in delta.schema().fields}
    return [name for name in table.schema if name not in stored_columns]


def _list_partitions(delta: DeltaTable) -> set[str]:
    return {values[PARTITION] for values in delta.partitions()}


def _build_partition_predicate(partitions: Collection[str]) -> str:
    keys = ", ".join("'" + key.replace("'", "''") + "'" for key in sorted(partitions))
    return f'"{PARTITION}" IN ({keys})'
