"""Stores that earlier versions wrote keep working.

`python -m tests.store.test_format` writes the fixture of the current format. Once a format is
released its fixture never changes: a change to the tables needs a new format and a migration.
"""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import polars as pl
import pytest

import logdiff
from logdiff.errors import StoreError
from logdiff.store import Store, Table, catalog
from logdiff.store.migration import DATA_MIGRATIONS
from logdiff.store.store import FORMAT_VERSION
from logdiff.store.tables import TABLES
from logdiff.store.tables.ingested import TRACES
from logdiff.store.tables.runs import RUNS
from tests.stages.runs.store_builders import get_day
from tests.store.contents import read_all_views
from tests.store.logs import write_day

FIXTURES = Path(__file__).parent / "formats"


@pytest.fixture
def old_store(tmp_path):
    shutil.unpack_archive(FIXTURES / "1.tar.xz", root := tmp_path / "store")
    return root


@pytest.fixture
def added_column(monkeypatch):
    """Declare one more column in the middle of two tables, as a new format does."""
    for table in (RUNS, TRACES):
        first, *others = table.schema.items()
        schema = pl.Schema([first, ("added", pl.List(pl.String)), *others])
        monkeypatch.setitem(vars(table), "schema", schema)
    catalog._build_definitions.cache_clear()
    yield
    catalog._build_definitions.cache_clear()


def read_files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def assert_added_column_is_null(root):
    query = "SELECT count(*), count(added) FROM stored.traces"
    with catalog.connect_catalog(Store(root)) as connection:
        assert connection.sql(query).fetchall() == [(64, 0)]
    assert Store(root).scan(TRACES).collect()["added"].to_list() == [None] * 64


def test_old_store_is_read_without_writing(old_store, added_column, cli):
    files = read_files(old_store)
    assert_added_column_is_null(old_store)
    assert cli("report", "--store", old_store, "--out", "page.html").returncode == 0
    assert read_files(old_store) == files


def test_migration_after_interruption_resumes_and_keeps_rows(old_store, added_column, monkeypatch):
    expected = read_all_views(old_store)
    replace = Store.replace

    def replace_and_interrupt(*arguments):
        replace(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "replace", replace_and_interrupt)
        Store(old_store).write_file("first", b"")
    assert json.loads((old_store / "store.json").read_text())["format"] == FORMAT_VERSION
    assert Store(old_store).needs_migration
    assert_added_column_is_null(old_store)

    migrated_stores = []
    steps = (*DATA_MIGRATIONS[2], migrated_stores.append)
    monkeypatch.setitem(DATA_MIGRATIONS, 2, steps)
    for store in [Store(old_store), Store(old_store)]:
        store.write_file("first", b"")
    assert len(migrated_stores) == 1 and not Store(old_store).needs_migration
    assert read_all_views(old_store) == expected
    assert_added_column_is_null(old_store)
    with duckdb.connect(old_store / "catalog.duckdb", read_only=True) as client:
        assert client.sql("SELECT added FROM stored.runs").fetchall() == [(None,)]
    traces = Store(old_store).scan(TRACES).collect()
    Store(old_store).append(TRACES, traces.with_columns(added=pl.lit(["value"])))
    assert Store(old_store).scan(TRACES).collect()["added"].count() == 64


def test_migration_with_corrupt_file_names_the_file(old_store):
    next(old_store.glob("tables/traces/partition=*/*.parquet")).write_bytes(b"PAR1")
    with pytest.raises(StoreError, match=r"tables/traces/.*parquet is damaged"):
        Store(old_store).write_file("first", b"")


@pytest.mark.parametrize("fixture", sorted(FIXTURES.iterdir()), ids=lambda path: path.name)
def test_store_of_each_format_is_readable_and_writable(fixture, tmp_path):
    shutil.unpack_archive(fixture, root := tmp_path / "store")
    views = read_all_views(root)
    assert (len(views["traces"]), len(views["runs"]), len(views["rejected_lines"])) == (64, 1, 2)
    for table in TABLES:
        Store(root).scan(table).collect()
    logdiff.ingest(write_day(tmp_path / "logs", 2, "2.0", ["north"]), store=root)
    assert logdiff.run("releases", get_day(2), store=root).raised["status"].to_list() == ["ongoing"]


def test_table_with_missing_column_raises_store_error(tmp_path):
    other = Table(RUNS.name, pl.Schema({"run_id": pl.String()}))
    Store(tmp_path).replace_partition(other, pl.DataFrame({"run_id": ["a"]}), "a")
    with pytest.raises(StoreError, match="runs has no column"):
        logdiff.sql("FROM runs", store=tmp_path)


def write_fixture():
    with TemporaryDirectory() as directory:
        os.chdir(directory)
        for offset, release in enumerate(["1.0", "2.0"]):
            write_day(Path("logs"), offset, release, ["north"])
        logdiff.ingest("logs", store="store")
        logdiff.run("releases", get_day(1), store="store")
        # These are made again from the tables, and name absolute paths.
        for name in ("reports", "locks"):
            shutil.rmtree(f"store/{name}")
        for name in ("catalog.duckdb", "index.html"):
            Path("store", name).unlink()
        shutil.make_archive(str(FIXTURES / str(FORMAT_VERSION)), "xztar", "store")


if __name__ == "__main__":
    write_fixture()
