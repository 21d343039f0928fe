import json
import random

import pytest

from logdiff.traces.event_names import Severity, classify_severity
from tests.parsing.logs import read_source, write_file
from tests.parsing.spans.span_tables import build_log, build_span, build_table, write_table


def read_trace(*rows):
    return read_source(build_table(*rows)).to_polars().row(0, named=True)


def read_events(*rows):
    """Return the event names without the default service, and their nonzero gaps."""
    trace = read_trace(*rows)
    names = [name.removeprefix("shop › ") for name in trace["events"]]
    return names, {name: gap for name, gap in zip(names, trace["gaps_ms"], strict=True) if gap}


def linearize_recursively(span, children):
    """Return the (name, self time) of each event; `span` is (id, parent, name, start, end)."""
    span_id, _, name, start, end = span
    remaining, events = list(children[span_id]), [(f"shop › {name}", 0)]
    busy = {time for child in remaining for time in range(child[3], child[4])}
    while remaining:
        ready = [a for a in remaining if not any(b[4] <= a[3] for b in remaining)]
        first = min(ready, key=lambda child: child[2])
        remaining.remove(first)
        events += linearize_recursively(first, children)
    return [*events, (f"shop › end of {name}", len(set(range(start, end)) - busy))]


def test_linearization_matches_recursive_implementation():
    rng, rows, expected = random.Random(0), [], {}
    for trace_id in map(str, range(1, 200)):
        spans, children = [], {}
        for name in rng.sample("abcdefghijklmnop", rng.randint(1, 16)):
            start, parent_id = rng.randrange(30), rng.choice(spans[:4])[0] if spans else None
            spans.append((name, parent_id, name, start, start + rng.randint(1, 15)))
            children[name] = []
            children.setdefault(parent_id, []).append(spans[-1])
        expected[trace_id] = linearize_recursively(spans[0], children)
        rows += [build_span(*span, trace_id=trace_id) for span in spans]
    rng.shuffle(rows)
    traces = read_source(build_table(*rows)).to_polars().select("trace_id", "events", "gaps_ms")
    assert {key: list(zip(*lists, strict=True)) for key, *lists in traces.rows()} == expected


def test_arbitrary_parent_links_lose_no_event():
    rng, rows = random.Random(1), []
    for trace_id in map(str, range(1, 200)):
        for span_id in "abcdef":
            start, fields = rng.randrange(9), (rng.choice("xy"), trace_id)
            parent_id, end = rng.choice([*"abcdefg", None]), start + rng.randint(-1, 9)
            rows.append(build_span(span_id, parent_id, span_id, start, end, *fields))
            rows.append(build_log(rng.choice([*"ag", None]), "log", rng.randrange(12), *fields))
    traces = read_source(build_table(*rows)).to_polars()
    assert set(traces["events"].list.len()) == {18}
    assert traces["gaps_ms"].list.min().min() == 0


def test_overlapping_siblings_of_one_name_are_ordered_by_subtree():
    def build_rows(tax_start_ms, stock_start_ms):
        return (
            build_span("r", None, "root", 0, 50),
            build_span("a", "r", "call", tax_start_ms, 40),
            build_span("b", "r", "call", stock_start_ms, 40),
            build_span("c", "a", "tax", 10, 20),
            build_span("d", "b", "stock", 10, 20),
        )

    assert read_events(*build_rows(1, 2))[0] == read_events(*build_rows(2, 1))[0]


def test_logs_stand_inside_their_span_despite_imprecise_times():
    names, _ = read_events(
        build_span("r", None, "root", 0, 50),
        build_span("a", "r", "query", 10, 30),
        build_log("r", "Querying", 11),
        build_log("r", "Queried", 29),
        build_log("a", "Rows fetched", 60),
    )
    expected = ["root", "Querying", "query", "Rows fetched", "end of query", "Queried"]
    assert names == [*expected, "end of root"]


@pytest.mark.parametrize("skew_ms", [0, -500, 500])
def test_client_self_time_goes_to_server_despite_clock_skew(skew_ms):
    _, gaps = read_events(
        build_span("r", None, "root", 0, 50),
        build_span("a", "r", "GET", 10, 40),
        build_span("b", "a", "GET /tax", 15 + skew_ms, 35 + skew_ms, "tax"),
        build_span("c", "b", "compute", 20 + skew_ms, 25 + skew_ms, "tax"),
    )
    assert gaps == {"tax › end of compute": 5, "tax › end of GET /tax": 25, "end of root": 20}


def test_server_and_producer_spans_keep_their_self_time():
    _, gaps = read_events(
        build_span("r", None, "root", 0, 50), build_span("a", "r", "compute", 10, 20, "tax")
    )
    assert gaps == {"tax › end of compute": 10, "end of root": 40}
    _, gaps = read_events(
        build_span("r", None, "root", 0, 50, kind="server"),
        build_span("a", "r", "publish", 10, 20, kind="producer"),
        build_span("b", "a", "process", 90, 95, "mail", kind="consumer"),
    )
    assert gaps == {"mail › end of process": 5, "end of publish": 10, "end of root": 40}


def test_orphans_are_attached_to_enclosing_span():
    names, gaps = read_events(
        build_span("r", None, "root", 0, 50),
        build_span("a", "missing", "query", 10, 20),
        build_log("missing", "Slow query", 15),
        build_span("b", "missing", "cleanup", 60, 70),
    )
    expected = ["root", "query", "Slow query", "end of query", "end of root"]
    assert names == [*expected, "cleanup", "end of cleanup"]
    assert gaps["end of root"] == 40


@pytest.mark.parametrize(("root_id", "root_parent_id"), [(0, None), (1, 0.0)])
def test_numeric_ids_link_spans(root_id, root_parent_id):
    root = build_span(root_id, root_parent_id, "out", 0, 3, kind="internal")
    trace = read_trace(root, build_span(7, float(root_id), "in", 5, 6))
    assert (trace["events"][1], trace["completeness"]) == ("shop › in", "complete")


def test_log_file_without_times_joins_its_spans(tmp_path):
    write_table(tmp_path / "spans.parquet", build_span("a", None, "root", 0, 5))
    write_file(tmp_path, "logs.csv", "trace_id,span_id,message\nt1,a,Started\n")
    trace = read_source(tmp_path).to_polars().row(0, named=True)
    assert (trace["events"][1], trace["gaps_ms"]) == ("Started", [0, 0, 5])


def test_cycle_is_broken_at_earliest_span():
    names, _ = read_events(build_span("b", "a", "in", 1, 2), build_span("a", "b", "out", 0, 3))
    assert names == ["out", "in", "end of in", "end of out"]


def test_resent_span_counts_once_with_its_logs():
    rows = [build_span("r", None, "root", 0, 5), *2 * [build_log("r", "Digit", 1)]]
    assert read_events(*rows, *rows)[0] == ["root", "Digit", "Digit", "end of root"]


def test_client_and_server_span_may_share_id():
    names, _ = read_events(
        build_span("a", None, "call", 0, 9),
        build_span("a", None, "serve", 1, 8, "tax"),
        build_span("b", "a", "query", 2, 3, "tax"),
    )
    assert names[:3] == ["call", "tax › serve", "tax › query"]
    assert names[-1] == "end of call"


@pytest.mark.parametrize(("kind", "expected"), [("client", "open"), ("server", "complete")])
def test_trace_without_root_is_open_unless_its_caller_is_remote(kind, expected):
    assert read_trace(build_span("a", "r", "call", 0, 9, kind=kind))["completeness"] == expected


@pytest.mark.parametrize(
    ("status", "suffix", "severity", "outcome"),
    [
        ("STATUS_CODE_OK", "", Severity.INFO, "info"),
        ("201", "", Severity.INFO, "201"),
        ("404", " (status 404)", Severity.WARNING, "404"),
        ("503", " (ERROR, status 503)", Severity.ERROR, "503"),
        ("Error", " (ERROR)", Severity.ERROR, "error"),
        ("UNAVAILABLE", " (ERROR, status UNAVAILABLE)", Severity.ERROR, "error"),
    ],
)
def test_end_event_and_outcome_carry_span_status(status, suffix, severity, outcome):
    trace = read_trace(build_span("r", None, "root", 0, 5, status=status))
    assert (trace["events"][1], trace["outcome"]) == (f"shop › end of root{suffix}", outcome)
    assert classify_severity(trace["events"]).tolist() == [Severity.INFO, severity]


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("GET /orders/1041", "GET /orders/<*>"),
        ("GET /v2/orders/{id}", "GET /v2/orders/{id}"),
        ("S3.GetObject", "S3.GetObject"),
        ("import batch 1041", "import batch <*>"),
        ("SELECT a FROM b WHERE c = 'text'", "SELECT a FROM b WHERE c = <*>"),
    ],
)
def test_operation_keeps_behaviour_and_masks_data(operation, expected):
    assert read_events(build_span("r", None, operation, 0, 5))[0] == [
        expected,
        f"end of {expected}",
    ]


@pytest.mark.parametrize(("root", "route"), [("job", "job"), ("/*", "GET /tax")])
def test_route_is_root_operation_unless_that_is_catch_all(root, route):
    trace = read_trace(
        build_span("a", "r", "GET /tax", -9, -5, "tax"), build_span("r", None, root, 0, 5)
    )
    assert json.loads(trace["attributes"]) == {"route": route, "service": "shop"}


def test_public_microservice_logs_and_spans_read_without_options(data):
    reading = read_source(data / "microservices" / "reference")
    assert len(reading.traces.complete()) == 133
    assert reading.events["count"].sum() == 4_974 + 2 * 9_485
