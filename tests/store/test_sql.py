import csv
import io
import json
import shutil
import sys
from pathlib import Path

import pytest

import logdiff
from benchmarks.sql import read_cookbook_queries
from logdiff.errors import StoreError
from logdiff.simulate import Change
from logdiff.store import Store
from logdiff.store.catalog import CATALOG_FILE, refresh_catalog
from logdiff.store.data_dictionary import describe_views, render_data_dictionary
from logdiff.store.views import load_views
from tests.stages.runs.store_builders import (
    add_traces,
    build_uniform_traces,
    get_day,
    simulate_payments,
)
from tests.triage.batches import publish_batch


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("fleet"))
    changes = [Change("skipped_pin", 0.2), Change("more_declines", 0.3, merchant="shop-0002")]
    add_traces(
        store,
        simulate_payments(600, 0, merchants=2, releases="1.0"),
        simulate_payments(400, 7, merchants=2, releases="2.0", changes=changes),
        simulate_payments(400, 0, environment="test", releases="2.0"),
    )
    for workflow in ("releases", "merchants", "coverage"):
        logdiff.run(workflow, get_day(7), store=store.root)
    return lambda query: logdiff.sql(query, store=store.root)


@pytest.fixture
def sql(cli):
    publish_batch(Store("logdiff-store"), 0, "a")
    return lambda *arguments: cli("sql", *arguments)


def test_every_view_and_column_has_comment():
    described = describe_views()
    assert {name for name, _, _ in described} == {view.name for view in load_views()}
    assert [name for name, comment, _ in described if not comment] == []
    assert [(v, name) for v, _, columns in described for name, _, text in columns if not text] == []


def test_data_dictionary_page_matches_generated_text():
    page = Path(__file__).parents[2] / "docs" / "data-dictionary.md"
    assert page.read_text(encoding="utf-8") == render_data_dictionary(), "run `make docs`"


def test_cookbook_queries_return_expected_results(fleet):
    answers = [fleet(query) for query in read_cookbook_queries().values()]
    assert [answer.is_empty() for answer in answers] == [False] * 10
    now, since, where, merchants, rollout, outcomes, declines, tests, single, trust = answers
    assert {"releases", "coverage"} <= set(now["workflow"])
    assert set(since["since"]) == {get_day(7), get_day(13)}
    assert where.columns[:3] == ["trace_id", "file", "line"]
    assert merchants["traces"].sum() == now.filter(workflow="releases")["traces"].sum()
    assert rollout.select("release", "traffic_share", "verdict").rows() == [("2.0", 1, "fail")]
    assert outcomes["total"].sum() == 1000 and outcomes["share"].sum() == pytest.approx(2)
    assert declines["merchant"][0] == "shop-0002" and declines["rise"][0] > 0.1
    assert 0 < tests["coverage"][0] < 1
    assert single["kind"][0] == "skipped"
    assert trust["passed"].all()


def test_differences_and_weeks_views_count_each_trace_once(tmp_path):
    store = Store(tmp_path)
    add_traces(
        store,
        build_uniform_traces(0, 40, "abcd", outcome="ok"),
        build_uniform_traces(7, 30, "abcd", outcome="ok"),
    )
    add_traces(
        store,
        build_uniform_traces(7, 6, "axxbd", outcome="bad"),
        build_uniform_traces(7, 4, "abd"),
        build_uniform_traces(21, 5),
    )
    logdiff.run("releases", get_day(7), store=tmp_path)
    single = "SELECT kind, event, after_event, traces FROM differences ORDER BY ALL"
    assert logdiff.sql(single, store=tmp_path).rows() == [
        *(("added", "x", "a", 6), ("skipped", "c", "b", 10))
    ]
    weeks = "SELECT week, traces, previous_traces, outcomes['ok'], previous_outcomes['ok']"
    assert logdiff.sql(f"{weeks} FROM merchant_weeks ORDER BY 1", store=tmp_path).rows() == [
        *(
            (get_day(0), 40, 0, 1, None),
            (get_day(7), 40, 40, 0.75, 1),
            (get_day(21), 5, 0, None, None),
        )
    ]


def test_sql_json_keeps_types_and_csv_escapes_formulas(sql):
    values = (
        "'=1+1' AS a, -2 AS a, ['é'] AS b, 'nan'::DOUBLE AS c, 1.5 AS d, DATE '2026-03-02' AS e"
    )
    assert json.loads(sql("--json", f"SELECT {values}").stdout) == {
        **{"a": "=1+1", "a_": -2, "b": ["é"], "c": None, "d": 1.5, "e": "2026-03-02"}
    }
    _, row = csv.reader(io.StringIO(sql("--csv", f"SELECT {values}").stdout))
    assert row == ["'=1+1", "-2", '["é"]', "", "1.5", "2026-03-02"]


def test_sql_table_escapes_control_codes_and_reports_truncation(sql):
    done = sql("SELECT '[red]' || chr(27) || '[2J' AS text FROM range(1001)")
    assert done.stdout.count("[red]\\x1b[2J") == 1000
    assert "first 1,000 rows" in done.stderr


def test_sql_table_wider_than_terminal_prints_vertically(sql, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert " verdict  fail\n" in sql("FROM runs").stdout


@pytest.mark.parametrize("query", ["SELEC 1", "SELECT nope FROM runs", "SELECT 'x'::INT FROM runs"])
def test_sql_with_invalid_query_prints_one_line(sql, query):
    done = sql(query)
    assert (done.returncode, len(done.stderr.splitlines()), done.stdout) == (2, 1, "")


def test_sql_with_writing_statement_fails_and_changes_nothing(sql):
    files = Store("logdiff-store").list_files()
    target = "'logdiff-store/store.json'"
    for query in (
        "DROP VIEW catalog.runs",
        "DELETE FROM runs",
        f"COPY runs TO {target}",
        f"SELECT 'é'; EXPLAIN ANALYZE /* é */ COPY runs TO {target}",
        f"COPY (PIVOT runs ON verdict) TO {target}",
        "EXPORT DATABASE 'logdiff-store'",
        "ATTACH 'logdiff-store/other.duckdb'",
        f"SET profiling_output = {target}",
    ):
        assert sql(query).returncode == 2, query
    assert Store("logdiff-store").list_files() == files


def test_sql_shell_keeps_tables_after_error(sql, monkeypatch):
    typed = "CREATE TABLE t AS\nSELECT verdict FROM runs;\noops;\n.views runs\nFROM t;\n.quit\n"
    monkeypatch.setattr(sys, "stdin", keyboard := io.StringIO(typed))
    monkeypatch.setattr(keyboard, "isatty", lambda: True)
    done = sql("--csv")
    assert done.returncode == 0 and "oops" in done.stderr
    assert "Why it has that verdict." in done.stdout and "verdict\nfail\n" in done.stdout


@pytest.mark.parametrize("name", ["it's old? *", "a b%20c#é", "merchant=1"])
def test_store_with_special_path_works_after_move(tmp_path, name):
    publish_batch(Store(tmp_path / "first"), 0, "a")
    moved = shutil.move(tmp_path / "first", tmp_path / name)
    assert logdiff.sql("SELECT finding_id FROM findings", store=moved).rows() == [("a",)]
    publish_batch(Store(moved), 1, "a")
    assert logdiff.sql("SELECT max(status) FROM findings", store=moved).item() == "ongoing"


def test_corrupt_catalog_is_ignored_and_replaced(tmp_path):
    publish_batch(store := Store(tmp_path), 0, "a")
    store.write_file(CATALOG_FILE, b"corrupt")
    assert logdiff.sql("SELECT verdict FROM runs", store=tmp_path).item() == "fail"
    refresh_catalog(store)
    assert b"DUCK" in store.read_file(CATALOG_FILE)


@pytest.mark.parametrize(("marker", "message"), [(b'{"format": 99}', "upgrade"), (b"", "describe")])
def test_store_with_newer_or_invalid_marker_raises(tmp_path, marker, message):
    (tmp_path / "store.json").write_bytes(marker)
    with pytest.raises(StoreError, match=message):
        Store(tmp_path)


def test_store_with_path_unsupported_by_delta_raises(tmp_path):
    with pytest.raises(StoreError, match="another directory"):
        Store(tmp_path / "[old]")
