import io
import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import logdiff
from logdiff.quality.output_checks import build_output_checks
from logdiff.stages.maintenance import maintain_store
from logdiff.store import Store
from logdiff.store.tables import TABLES
from logdiff.store.tables.runs import FINDINGS, RUNS
from tests.stages.runs.store_builders import get_day, query_rows
from tests.store.contents import find_differing_views, read_all_views
from tests.store.logs import write_day


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    directory = tmp_path_factory.mktemp("upkeep")
    write_day(directory / "logs", 0, "1.0", ["north", "zanzibar"])
    logdiff.ingest(directory / "logs", store=directory / "store")
    write_day(directory / "logs", 7, "2.0", ["north"])
    write_day(directory / "logs", 7, "2.0", ["zanzibar"], extra="welcome to zanzibar")
    logdiff.ingest(directory / "logs", store=directory / "store")
    for workflow in ("merchants", "releases", "releases"):
        logdiff.run(workflow, get_day(7), store=directory / "store")
    logdiff.diff(*sorted((directory / "logs").glob("zanzibar*")), store=directory / "store")
    return directory


@pytest.fixture
def store(original, tmp_path):
    return Store(shutil.copytree(original / "store", tmp_path / "store"))


def build_settings(**options):
    return logdiff.Settings(upkeep=options)


def find_mentions(store, word):
    """Return the files of `store` whose name or decoded content contains `word`."""

    def read_text(name):
        content = store.read_file(name)
        if name.endswith(".parquet"):
            return repr(pl.read_parquet(io.BytesIO(content)).rows())
        return content.decode("latin-1")

    return [name for name in store.list_files() if word in name + read_text(name)]


def test_upkeep_by_default_changes_no_view_and_keeps_replaced_files(store, cli):
    before, files = read_all_views(store), set(store.list_files("tables"))
    done = cli("upkeep", "--store", store.root, "--json")
    assert json.loads(done.stdout)["compacted_files"] > 0
    assert find_differing_views(store, before) == []
    assert files <= set(store.list_files("tables"))


def test_upkeep_after_grace_period_leaves_only_current_files(store):
    store.append(FINDINGS, store.scan(FINDINGS).collect().with_columns(partition=pl.lit("killed")))
    leftover_files = ["work/2026-03-09-0abc/plan.json", f"index.html.{'0' * 32}.tmp"]
    for name in [*leftover_files, "tables/runs/partition=x/part-0.parquet", "notes.tmp"]:
        store.write_file(name, b"")
    before = read_all_views(store)
    maintain_store(store, build_settings(grace_hours=0))
    assert find_differing_views(store, before) == []
    files = store.list_files()
    stored = {store.locate(n) for n in files if "/partition=" in n}
    assert stored == {path for table in TABLES for path in store.list_table_files(table)["path"]}
    assert "killed" not in store.list_partition_files(FINDINGS)
    assert "notes.tmp" in files and not set(leftover_files) & set(files)


def test_retention_deletes_old_traces_and_old_runs(store, original):
    maintain_store(store, build_settings(keep_trace_days=5), today=get_day(10))
    logdiff.ingest(original / "logs", store=store.root)
    assert query_rows(store, "SELECT DISTINCT day FROM traces WHERE environment = 'live'") == [
        (get_day(7),)
    ]
    assert query_rows(store, "SELECT count(*) FROM rejected_lines WHERE environment = 'live'") == [
        (2,)
    ]
    assert (
        maintain_store(store, build_settings(keep_run_days=5), today=get_day(14)).expired_batches
        == 1
    )
    assert query_rows(store, "SELECT DISTINCT workflow FROM runs ORDER BY 1") == [
        *(("diff",), ("merchants",))
    ]
    assert query_rows(store, "SELECT DISTINCT scope FROM models") == [("merchant",)]
    assert not find_mentions(store, f"reports/releases-{get_day(7)}")


def test_forget_merchant_leaves_no_mention_and_keeps_other_merchants(store, original, cli):
    north = "FROM traces WHERE merchant = 'north' ORDER BY ALL"
    expected_rows = query_rows(store, north)
    assert len(find_mentions(store, "zanzibar")) > 20
    assert cli("upkeep", "--store", store.root, "--forget-merchant", "zanzibar").returncode == 0
    assert find_mentions(store, "zanzibar") == []
    assert query_rows(store, north) == expected_rows
    raised = "SELECT subject, kind FROM findings JOIN runs USING (run_id) WHERE raised ORDER BY 1"
    assert query_rows(store, raised) == [("2.0", "skipped"), ("north", "skipped")]
    tables = {table: store.scan(table).collect() for table in TABLES if table.published}
    checks = build_output_checks(tables | {RUNS: store.scan(RUNS).collect()})
    assert [check.name for check in checks if check.observed] == ["counts"]  # Totals stay.
    assert Path(store.locate(f"reports/releases-{get_day(7)}.html")).exists()

    logdiff.ingest(original / "logs", store=store.root)
    assert logdiff.run("releases", get_day(7), store=store.root).verdict == "fail"
    assert find_mentions(store, "zanzibar") == []
    assert logdiff.forget_merchant("zanzibar", store=store.root).traces == 0


def test_forget_merchant_with_email_address_deletes_its_pseudonym(tmp_path):
    merchants = ["ann@example.com", "bob@example.com"]
    events = pl.DataFrame({"trace_id": ["a", "b"], "event": "pay", "merchant": merchants})
    logdiff.ingest(events, store=tmp_path)
    assert logdiff.forget_merchant(merchants[0], store=tmp_path).traces == 1
    ((trace_id, merchant),) = query_rows(Store(tmp_path), "SELECT trace_id, merchant FROM traces")
    assert trace_id == "b" and merchant not in merchants
