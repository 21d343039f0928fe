"""`catalog.duckdb`: views over the store's current files, for any DuckDB client."""

import logging
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import polars as pl

from logdiff.errors import StoreError
from logdiff.hashing import compute_digest
from logdiff.store.store import Store
from logdiff.store.table import PARTITION, Table
from logdiff.store.tables import TABLES
from logdiff.store.tables.ingested import TRACES
from logdiff.store.tables.runs import RUNS
from logdiff.store.views import load_views

logger = logging.getLogger(__name__)

CATALOG_FILE = "catalog.duckdb"
# The lock for publishing or changing runs, and for building the catalog from them.
PUBLISH_LOCK = "publish"

Snapshot = dict[str, list[str]]

_SQL_TYPES = {
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Datetime: "TIMESTAMPTZ",
    pl.Float32: "FLOAT",
    pl.Float64: "DOUBLE",
    pl.Int8: "TINYINT",
    pl.Int16: "SMALLINT",
    pl.Int32: "INTEGER",
    pl.Int64: "BIGINT",
    pl.String: "VARCHAR",
}


def refresh_catalog(store: Store) -> None:
    """Replace the catalog of `store` with one over its current files."""
    with (
        store.lock(PUBLISH_LOCK),
        TemporaryDirectory() as directory,
        _open_connection(store) as connection,
    ):
        temporary_path = Path(directory) / CATALOG_FILE
        try:
            if not _attach_copy(connection, store, temporary_path):
                connection.execute(
                    f"ATTACH {quote_literal(str(temporary_path))} AS catalog "
                    "(STORAGE_VERSION 'v1.2.0', BLOCK_SIZE 16384); USE catalog"
                )
                _define_views(connection, store)
            _update_stored_views(connection, read_snapshot(store))
            connection.execute("CHECKPOINT catalog; USE memory; DETACH catalog")
        except duckdb.IOException as error:
            raise StoreError(
                f"{store.locate(CATALOG_FILE)} cannot be created: {error}", retryable=True
            ) from error
        store.write_file(CATALOG_FILE, temporary_path.read_bytes())


def connect_catalog(store: Store) -> duckdb.DuckDBPyConnection:
    """Return a new connection to the views of `store`, which later writes do not affect."""
    connection = _open_connection(store.require())
    if store.is_local:
        is_attached = _attach_catalog(
            connection, store, Path(store.locate(CATALOG_FILE)), "(READ_ONLY)"
        )
    else:
        with TemporaryDirectory() as directory:
            if is_attached := _attach_copy(connection, store, Path(directory) / CATALOG_FILE):
                connection.execute("COPY FROM DATABASE catalog TO memory (SCHEMA)")
                connection.execute("USE memory; DETACH catalog")
    if not is_attached:
        logger.info(
            "%s is missing or outdated; listing the files instead.", store.locate(CATALOG_FILE)
        )
        _define_views(connection, store)
        _update_stored_views(
            connection, read_snapshot(store), fill_missing_columns=store.needs_migration
        )
    return connection


def read_snapshot(store: Store) -> Snapshot:
    """Return the visible files of each table of `store`."""
    while True:
        # Variants are written before their traces and rows before their run, so read them after.
        entries = {table: store.list_table_files(table) for table in (RUNS, TRACES)}
        other_tables = [table for table in TABLES if table not in entries]
        with ThreadPoolExecutor(4) as pool:
            entries.update(
                zip(other_tables, pool.map(store.list_table_files, other_tables), strict=True)
            )
        is_visible = pl.col(PARTITION).is_in(entries[RUNS]["publication"].implode())
        # A rerun in between would have dropped a publication that `runs` still named.
        if store.list_table_files(RUNS).equals(entries[RUNS]):
            return {
                table.name: (files.filter(is_visible) if table.published else files)[
                    "path"
                ].to_list()
                for table, files in entries.items()
            }


def quote_literal(text: str) -> str:
    """Return `text` as a SQL string literal, for statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _open_connection(store: Store) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    # The store's files are immutable, so their metadata can be cached.
    connection.execute("SET TimeZone = 'UTC'; SET parquet_metadata_cache = true")
    if not store.is_local:
        from logdiff.store.duckdb_filesystem import S3Reader

        connection.register_filesystem(S3Reader(store.filesystem))
    return connection


def _attach_copy(connection: duckdb.DuckDBPyConnection, store: Store, copy_path: Path) -> bool:
    """Download the catalog of `store` to `copy_path` and attach it; return whether it is usable."""
    if (content := store.read_file(CATALOG_FILE)) is None:
        return False
    copy_path.write_bytes(content)
    if not (is_attached := _attach_catalog(connection, store, copy_path)):
        copy_path.unlink()
    return is_attached


def _attach_catalog(
    connection: duckdb.DuckDBPyConnection, store: Store, path: Path, options: str = ""
) -> bool:
    """Attach `path`; return False if it is corrupt, or built for other views or another root."""
    try:
        connection.execute(f"ATTACH {quote_literal(str(path))} AS catalog {options}; USE catalog")
        if connection.execute("SELECT stored.origin()").fetchall() == [
            (_compute_origin_digest(store),)
        ]:
            return True
    except duckdb.Error as error:
        logger.info("%s cannot be attached: %s", store.locate(CATALOG_FILE), error)
    connection.execute("USE memory; DETACH DATABASE IF EXISTS catalog")
    return False


def _compute_origin_digest(store: Store) -> str:
    return compute_digest(store.root + _build_definitions(), 12)


def _define_views(connection: duckdb.DuckDBPyConnection, store: Store) -> None:
    origin = f"CREATE MACRO stored.origin() AS {quote_literal(_compute_origin_digest(store))}"
    connection.execute(f"BEGIN; CREATE SCHEMA stored; {origin}; {_build_definitions()}; COMMIT")


@cache
def _build_definitions() -> str:
    """Return the SQL that defines all views over empty tables, so binding them opens no file."""
    return ";\n".join(
        [*(_build_stored_view(table, []) for table in TABLES), *_iter_public_view_statements()]
    )


def _iter_public_view_statements() -> Iterator[str]:
    for view in load_views():
        yield f"CREATE VIEW {view.name} AS {view.sql.rstrip().rstrip(';')}\n"
        yield f"COMMENT ON VIEW {view.name} IS {quote_literal(view.comment)}"
        for column, comment in view.columns.items():
            yield f'COMMENT ON COLUMN {view.name}."{column}" IS {quote_literal(comment)}'


def _update_stored_views(
    connection: duckdb.DuckDBPyConnection, files: Snapshot, *, fill_missing_columns: bool = False
) -> None:
    """Redefine the stored views whose `files` changed. A view's comment is its files' digest."""
    digest_query = "SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'stored'"
    stored_digests, statements = dict(connection.execute(digest_query).fetchall()), ["BEGIN"]
    for table in TABLES:
        paths = files[table.name]
        digest = compute_digest("\n".join(paths), 12) if paths else None
        if digest != stored_digests[table.name]:
            statements.append(_build_stored_view(table, paths, fill_missing_columns))
            if digest:
                statements.append(f"COMMENT ON VIEW stored.{table.name} IS '{digest}'")
    connection.execute(";\n".join([*statements, "COMMIT"]))


def _build_stored_view(table: Table, paths: list[str], fill_missing_columns: bool = False) -> str:
    schema = {**table.schema, PARTITION: pl.String()}
    nulls = (f'NULL::{_get_sql_type(dtype)} AS "{name}"' for name, dtype in schema.items())
    rows = f"SELECT {', '.join(nulls)} WHERE false"
    if paths:
        # DuckDB treats every path as a glob, so escape names such as `old?`.
        escaped_paths = (quote_literal(re.sub(r"[*?]", r"[\g<0>]", path)) for path in paths)
        columns = ", ".join(f'"{name}"' for name in schema)
        arguments = (
            f"[{', '.join(escaped_paths)}], hive_partitioning = true, hive_types_autocast = false"
        )
        source = f"read_parquet({arguments})"
        if fill_missing_columns:
            # This reads the footer of every file for each query, so migrated stores avoid it.
            source = (
                f"({rows} UNION ALL BY NAME FROM read_parquet({arguments}, union_by_name = true))"
            )
        rows = f"SELECT {columns} FROM {source}"
    return f"CREATE OR REPLACE VIEW stored.{table.name} AS {rows}"


def _get_sql_type(dtype: pl.DataType | type[pl.DataType]) -> str:
    if isinstance(dtype, pl.List):
        return f"{_get_sql_type(dtype.inner)}[]"  # type: ignore[arg-type]
    if isinstance(dtype, pl.Struct):
        fields = (f'"{f.name}" {_get_sql_type(f.dtype)}' for f in dtype.fields)  # type: ignore[arg-type]
        return f"STRUCT({', '.join(fields)})"
    return _SQL_TYPES[dtype.base_type()]
