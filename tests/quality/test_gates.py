from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import logdiff
from logdiff.errors import StoreError
from logdiff.settings import Settings
from logdiff.stages.quality import check_inputs, check_published
from logdiff.stages.runs import tasks
from logdiff.store import Store
from logdiff.store.tables.ingested import TRACES, VARIANTS
from logdiff.store.tables.runs import FINDINGS, RUNS
from tests.stages.runs.store_builders import add_traces, build_uniform_traces, get_day, query_rows
from tests.triage.batches import build_finding, build_frames


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def list_failed_checks(store, *offsets):
    result = check_inputs(store, "live", [get_day(offset) for offset in offsets], Settings())
    assert result.passed == (result.reason is None)
    return [check.name for check in result.checks if not check.passed]


def shift_start_times(traces, hours):
    moved = pl.col("started_at") + timedelta(hours=hours)
    return replace(traces, table=traces.table.with_columns(moved))


def test_input_checks_on_first_days_weekends_or_no_outcomes_pass(store):
    add_traces(store, *(build_uniform_traces(n, 20 if n % 7 > 4 else 1000) for n in range(13)))
    assert [list_failed_checks(store, n) for n in (0, 5, 7, 12)] == [[]] * 4
    assert list_failed_checks(store, *range(7, 14)) == []


def test_input_checks_on_partial_week_or_tiny_input_pass(store):
    add_traces(store, *(build_uniform_traces(n, 300) for n in range(8)))
    assert list_failed_checks(store, *range(7, 14)) == []
    add_traces(store, build_uniform_traces(50, 40), build_uniform_traces(57, 1))
    assert list_failed_checks(store, 57) == []


@pytest.mark.parametrize(
    ("today", "checks"),
    [
        (build_uniform_traces(7, 300, outcome="ok"), []),
        (build_uniform_traces(7, 30, outcome="ok"), ["volume"]),
        (build_uniform_traces(7, 300), ["outcomes"]),
        (shift_start_times(build_uniform_traces(7, 300, outcome="ok"), -9), ["freshness"]),
        (build_uniform_traces(8, 300, outcome="ok"), ["volume", "freshness"]),
    ],
)
def test_input_checks_on_day_unlike_its_weekday_fail(store, today, checks):
    add_traces(store, shift_start_times(build_uniform_traces(0, 300, outcome="ok"), 10), today)
    assert list_failed_checks(store, 7) == checks


def test_input_checks_on_duplicate_dangling_or_corrupt_rows_fail(store):
    add_traces(store, build_uniform_traces(0), build_uniform_traces(1), build_uniform_traces(2))
    store.append(TRACES, store.scan(TRACES, [f"live-{get_day(0)}"]).head(1).collect())
    store.drop(VARIANTS, [f"live-{get_day(1)}"])
    Path(store.list_partition_files(TRACES)[f"live-{get_day(2)}"][0]).write_bytes(b"bad!")
    assert [list_failed_checks(store, n) for n in range(3)] == [["keys"], ["keys"], ["schema"]]


def test_run_with_failed_input_check_is_unknown_and_keeps_earlier_results(store, tmp_path):
    def ingest_file(name, offset, bad):
        good = (f"{name}{n},{get_day(offset)}T12:00:00Z,{e},1.0\n" for n in range(50) for e in "ab")
        lines = [*good, *(f"x{n},{get_day(offset)}T12:00:00Z,,1.0\n" for n in range(bad))]
        (tmp_path / f"{name}.csv").write_text(
            "".join(["trace_id,timestamp,event,release\n", *lines])
        )
        logdiff.ingest(tmp_path / f"{name}.csv", store=store.root, max_rejected=1)

    ingest_file("first", 0, 0)
    ingest_file("second", 1, 15)
    assert logdiff.run("releases", get_day(1), store=store.root).verdict == "pass"
    ingest_file("late", 1, 60)
    quarantined = logdiff.run("releases", get_day(1), store=store.root)
    assert quarantined.verdict == "unknown"
    assert "rejected share (75 of 27" in quarantined.runs["reason"][0]
    assert query_rows(store, "SELECT verdict FROM runs ORDER BY 1") == [("pass",), ("unknown",)]
    assert query_rows(store, "SELECT name FROM quality_checks WHERE NOT passed") == [
        ("rejected share",)
    ]


def test_output_checks_on_inconsistent_tables_fail(store):
    def list_failed_output_checks(tables):
        return [c.name for c in check_published(store, "b", tables).checks if not c.passed]

    good = build_frames(0, "a")
    assert list_failed_output_checks(good) == []
    assert list_failed_output_checks(build_frames(0, "a", "a")) == ["unique rows"]
    assert list_failed_output_checks(build_frames(0, build_finding("a", 1.5))) == ["rates"]
    assert list_failed_output_checks(good | {FINDINGS: build_frames(1, "a")[FINDINGS]}) == [
        "references",
        "counts",
    ]
    assert list_failed_output_checks(
        good | {RUNS: good[RUNS].with_columns(verdict=pl.lit("pass"))}
    ) == ["verdicts"]


def test_run_with_failed_output_check_keeps_earlier_results(store, monkeypatch):
    add_traces(store, build_uniform_traces(0), build_uniform_traces(1), build_uniform_traces(2))
    logdiff.run("releases", get_day(1), store=store.root)
    gather = tasks.concatenate_frames
    monkeypatch.setattr(tasks, "concatenate_frames", lambda parts: gather([*parts, *parts]))
    assert logdiff.run("releases", get_day(2), store=store.root).verdict == "unknown"
    with pytest.raises(StoreError, match="keeps its earlier results"):
        logdiff.run("releases", get_day(1), store=store.root)
    assert query_rows(store, "SELECT verdict FROM runs ORDER BY day") == [("pass",), ("unknown",)]
