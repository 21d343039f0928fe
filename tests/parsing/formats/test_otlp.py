import json

import pytest

from logdiff.errors import LimitError
from logdiff.parsing.formats import otlp
from tests.parsing.logs import get_column, get_events, get_rejections, read_source, write_file

START_NS = 1_772_445_600_000_000_000
TRACE_ID = "a1" * 16


def encode_attributes(attributes):
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": value}}
        for key, value in attributes.items()
    ]


def build_span(span_id, parent_id, name, start_ms, end_ms, attributes=None, **fields):
    return {
        "traceId": TRACE_ID,
        "spanId": span_id,
        "parentSpanId": parent_id,
        "name": name,
        "startTimeUnixNano": str(START_NS + start_ms * 1_000_000),
        "endTimeUnixNano": START_NS + end_ms * 1_000_000,
        "attributes": encode_attributes(attributes or {}),
    } | fields


def build_request(signal, service, *records, **resource):
    items = "spans" if signal == "Spans" else "logRecords"
    attributes = encode_attributes({"service.name": service, **resource})
    batch = {"resource": {"attributes": attributes}, f"scope{signal}": [{items: records}]}
    return {f"resource{signal}": [batch]}


def build_requests():
    http = {"http.request.method": "GET", "http.route": "/cart/{id}", "tenant": "acme"}
    exception = {
        "name": "exception",
        "timeUnixNano": str(START_NS + 45_000_000),
        "attributes": encode_attributes({"exception.type": "KeyError"}),
    }
    server = build_span(
        "01",
        "",
        "GET",
        0,
        50,
        http | {"http.response.status_code": 500},
        kind="SPAN_KIND_SERVER",
        status={"code": 2},
        events=[exception],
    )
    statement = {"db.statement": "SELECT total FROM carts WHERE id = 17"}
    query = build_span("02", "01", "SELECT shop", 10, 30, statement, kind=3)
    log = {
        "traceId": TRACE_ID,
        "spanId": "01",
        "observedTimeUnixNano": str(START_NS + 5_000_000),
        "body": {"kvlistValue": {"values": encode_attributes({"message": "Loading cart 17"})}},
    }
    untraced_log = {"timeUnixNano": str(START_NS), "body": {"stringValue": "Pool resized"}}
    resource = {"service.version": "4.10", "k8s.namespace.name": "eu", "host.name": "a"}
    return [
        build_request("Spans", "shop2", query, server, **resource),
        build_request("Logs", "shop2", log, untraced_log),
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_read_otlp_joins_spans_span_events_and_logs(tmp_path, indent):
    text = "".join(json.dumps(request, indent=indent) + "\n" for request in build_requests())
    dimensions = {"merchant": "tenant", "region": "k8s.namespace.name"}
    reading = read_source(write_file(tmp_path, "export.json", text), dimensions=dimensions)
    names = get_events(reading)[TRACE_ID]
    assert "exception" in names.pop(4)
    assert names == [
        "shop2 › GET /cart/{id}",
        "shop2 › Loading cart <*>",
        "shop2 › SELECT total FROM carts WHERE id = <*>",
        "shop2 › end of SELECT total FROM carts WHERE id = <*>",
        "shop2 › end of GET /cart/{id} (ERROR, status 500)",
    ]
    trace = reading.traces.table.row(0, named=True)
    assert trace["gaps_ms"] == [0, 0, 0, 20, 0, 30]
    assert (trace["merchant"], trace["release"]) == ("acme", "4.10")
    attributes = json.loads(trace["attributes"])
    assert attributes.items() >= {"route": "GET /cart/{id}", "region": "eu"}.items()
    assert "host.name" not in attributes
    assert reading.untraced_events["name"].to_list() == ["shop2 › Pool resized"]
    assert (reading.accounting.read, reading.accounting.used) == (5, 4)


def test_read_otlp_rejects_broken_request_and_ignores_metrics(tmp_path):
    spans, logs = map(json.dumps, build_requests())
    text = "\n".join([spans, logs[:100], '{"resourceMetrics": []}', logs]) + "\n"
    reading = read_source(write_file(tmp_path, "export.log", text), format="otlp")
    assert get_rejections(reading) == {2: "JSON that is broken or cut off"}
    assert get_column(reading, "lines")[TRACE_ID] == [1, 4, 1, 1, 1, 1]
    assert reading.accounting.ignored == 2


def test_read_otlp_reads_request_longer_than_max_line_bytes(tmp_path):
    spans = [build_span(f"{i + 1:x}", "", "step", i, i + 1, {"x": "y" * 999}) for i in range(1500)]
    path = write_file(
        tmp_path, "export.json", json.dumps(build_request("Spans", "shop", *spans)) + "\n"
    )
    assert read_source(path).accounting.used == 1500


def test_read_otlp_refuses_request_over_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(otlp, "MAX_REQUEST_BYTES", 200)
    path = write_file(tmp_path, "export.json", json.dumps(build_requests()[0], indent=1))
    with pytest.raises(LimitError, match="line 1: an OTLP request has more than 200 bytes"):
        read_source(path)


@pytest.mark.parametrize("attributes", [{}, {"attributes": encode_attributes({"zone": "eu"})}])
def test_read_otlp_reads_logs_with_and_without_attributes(tmp_path, attributes):
    log = {"traceId": TRACE_ID, "timeUnixNano": START_NS, "body": {"stringValue": "Ping"}}
    request = build_request("Logs", "shop", log, *300 * [log | attributes])
    reading = read_source(write_file(tmp_path, "export.json", json.dumps(request) + "\n"))
    assert get_events(reading) == {TRACE_ID: 301 * ["shop › Ping"]}
