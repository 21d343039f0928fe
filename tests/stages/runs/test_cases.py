"""The cases of tests/cases, from their files to what `logdiff run` prints."""

import json
from datetime import date
from pathlib import Path

import pytest

from logdiff.store import Store
from tests.stages.runs.store_builders import query_rows


@pytest.fixture
def query(tmp_path):
    return lambda sql: query_rows(Store(tmp_path / "logdiff-store"), sql)


@pytest.fixture
def ingest(cli, cases):
    def ingest_case(name):
        process = cli("ingest", cases / name, "--environment", "live")
        assert process.returncode == 0, process.stderr
        return process

    return ingest_case


def parse_runs(process):
    return {row["subject"]: row for row in map(json.loads, process.stdout.splitlines())}


def test_late_file(cli, ingest, query):
    ingest("late-file/arrived-2026-03-03")
    cli("run", "releases", "--date", "2026-03-02")
    assert query("SELECT day, observed_traces FROM runs") == [(date(2026, 3, 2), 2)]
    assert "releases-2026-03-02" in ingest("late-file/arrived-2026-03-06").stderr
    assert "late data: 2026-03-02" in cli("run", "releases", "--date", "2026-03-05").stderr
    assert query("SELECT day, observed_traces FROM runs ORDER BY day") == [
        (date(2026, 3, 2), 3),
        (date(2026, 3, 5), 1),
    ]
    assert "stale" not in ingest("late-file/arrived-2026-03-03").stderr
    assert query("SELECT count(*), sum(len(events)) FROM traces") == [(4, 16)]


def test_no_data_verdict(cli, ingest, query):
    ingest("no-data-verdict/baseline.csv")
    ingest("no-data-verdict/observed.csv")
    process = cli("run", "merchants", "--date", "2026-03-09", "--json")
    assert process.returncode == 3
    assert {name: row["reason"].partition(":")[0] for name, row in parse_runs(process).items()} == {
        "shop_a": "no data",
        "shop_b": "no baseline",
        "shop_c": "too few traces",
    }
    counts = "SELECT verdict, reference_traces, observed_traces FROM runs ORDER BY subject"
    assert query(counts) == [("unknown", 2, 0), ("unknown", 0, 1), ("unknown", 2, 1)]
    assert query("FROM findings") == []


def test_no_data_at_all(cli, ingest, query):
    ingest("no-data-verdict/baseline.csv")
    ingest("no-data-verdict/observed-empty.csv")
    process = cli("run", "merchants", "--date", "2026-03-09", "--json")
    assert process.returncode == 3
    assert list(parse_runs(process)) == ["shop_a", "shop_c"]
    assert all(row["reason"].startswith("no data") for row in parse_runs(process).values())
    assert Path(parse_runs(process)["shop_a"]["report"]).is_file()
    assert query("FROM findings") == []


def test_release_order(cli, ingest, query):
    ingest("release-order/events.csv")
    for day in range(2, 6):
        cli("run", "releases", "--date", f"2026-03-0{day}")
    pairs = (
        "SELECT r.subject, m.subject, deviating_traces "
        "FROM runs AS r LEFT JOIN models AS m ON model = file ORDER BY day"
    )
    assert query(pairs) == [
        ("4.9.0", None, None),
        ("4.10.0", "4.9.0", 1),
        ("4.9.1", "4.9.0", 0),
        ("4.11.0", "4.10.0", 0),
    ]
    assert query("SELECT kind, events FROM findings") == [("skipped", ["receipt_reprint"])]
    cli("run", "releases", "--date", "2026-03-05", "--baseline", "4.9.1")
    assert query(pairs)[-1] == ("4.11.0", "4.9.1", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["release"], "choose releases, merchants, coverage"),
        (["releases", "--date", "2026-02-30"], "is not a day"),
        (["releases", "--date", "0001-01-01"], "is not a day"),
        (["merchants", "--baseline", "1.0"], "not for merchants"),
        (["releases"], "no store here"),
    ],
)
def test_invalid_argument_prints_one_line_and_writes_nothing(cli, tmp_path, arguments, message):
    process = cli("run", *arguments)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert message in process.stderr
    assert not list(tmp_path.iterdir())
