"""The cases of tests/cases/inputs, each run with the command in its EXPECTED.md."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import logdiff

CORPUS = Path(__file__).parents[1] / "cases" / "inputs"
SHIPPED = ["Order", "Stock reserved", "Parcel shipped"]
REFUNDED = ["Order", "Stock lookup failed", "Refund issued"]


@pytest.fixture
def run_case(cli, tmp_path):
    def run_command(name):
        shutil.copytree(CORPUS / name, tmp_path, dirs_exist_ok=True)
        command = re.search("Run `logdiff (.+?)`", (tmp_path / "EXPECTED.md").read_text())[1]
        return cli(*shlex.split(command), "--json")

    return run_command


@pytest.fixture(scope="module")
def cached_results():
    return {}


@pytest.fixture
def read_case(run_case, cached_results):
    def read_traces(name):
        result = cached_results[name] = cached_results.get(name) or run_case(name)
        assert result.returncode == 0, result.stderr
        return {trace["trace_id"]: trace for trace in map(json.loads, result.stdout.splitlines())}

    return read_traces


@pytest.mark.parametrize("name", sorted(path.parent.name for path in CORPUS.glob("*/check.json")))
def test_case_has_expected_event_counts(read_case, name):
    expected = json.loads((CORPUS / name / "check.json").read_text())
    traces = read_case(name)
    assert {key: len(trace["events"]) for key, trace in traces.items()} == expected["traces"]
    names = {event for trace in traces.values() for event in trace["events"]}
    assert len(names) == expected["distinct_events"], names


@pytest.mark.parametrize(
    "name",
    [
        "cri-json-payload",
        "cri-partial-lines",
        "journald-json",
        "kibana-csv",
        "logfmt",
        "mixed-time-formats",
        "newest-first-equal-times",
        "postgres-zone-abbreviation",
        "rotated-without-extension",
        "time-only-midnight",
    ],
)
def test_case_has_events_in_order(read_case, name):
    traces = read_case(name)
    assert set(traces) == {"a1", "b2", "c3"}
    for trace_id, expected in {"a1": SHIPPED, "b2": REFUNDED, "c3": SHIPPED}.items():
        events = traces[trace_id]["events"]
        assert all(text in event for text, event in zip(expected, events, strict=True)), events


@pytest.mark.parametrize(
    "name", ["journald-json", "json-after-banner", "kibana-csv", "logfmt", "serilog-clef"]
)
def test_case_has_start_time(read_case, name):
    assert re.match(r"2026-03-14.09:00:00\.120", read_case(name)["a1"]["started_at"])


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [
        ("ecs-version-as-release", "release", {"4.10"}),
        ("epoch-before-yearless-time", "day", {"2019-03-14"}),
        ("logfmt-fields", "city", {"Utrecht", "Lyon", "Porto"}),
        ("syslog-rfc5424", "host", {"alpha", "beta"}),
        ("xes-placeholder-times", "started_at", {None}),
    ],
)
def test_case_has_attribute(read_case, name, key, expected):
    assert {trace[key] for trace in read_case(name).values()} == expected


def test_escaped_color_codes_are_dropped(read_case):
    assert read_case("json-escaped-colour-codes")["a1"]["events"] == ["Order received", "Shipped"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("excel-minutes-seconds", "minutes and seconds only"), ("ocel-xml", "no XES traces")],
)
def test_case_is_refused(run_case, name, message):
    result = run_case(name)
    assert result.returncode == 2
    assert message in " ".join(result.stderr.split())


def test_postgres_csvlog_with_columns_option_raises_one_skip(cases, tmp_path):
    directory = cases / "services" / "postgres-csvlog"
    result = logdiff.diff(
        directory / "old.csv.gz",
        directory / "new.csv.gz",
        store=tmp_path,
        columns="timestamp,_,database,_,_,session_id,_,_,_,_,_,level,_,message",
    )
    assert result.raised["kind"].to_list().count("skipped") == 1
