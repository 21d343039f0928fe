"""Input beyond a size limit is rejected by the line, or refused before it is read to its end."""

import pytest

from logdiff import read_model
from logdiff.errors import LimitError, ModelError
from logdiff.parsing import line_reader
from tests.parsing.logs import get_events, get_rejections, read_source, write_file

LONG_TEXT = "x" * 20_000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(line_reader, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(line_reader, "MAX_RECORD_BYTES", 3000)


@pytest.mark.parametrize(
    ("name", "header", "template", "options"),
    [
        ("a.log", "", "2026-03-14 09:00:00 id={} {}", {"trace_pattern": r"id=(\w)"}),
        ("a.log", "", "2026-03-14T09:00:00Z stdout F id={} {}", {"trace_pattern": r"id=(\w)"}),
        ("a.jsonl", "", '{{"trace_id":"{}","event":"{}"}}', {}),
        ("a.csv", "trace_id,event\n", "{},{}", {}),
        ("a.lines", "", "{} {}", {}),
    ],
)
def test_long_line_is_rejected_alone(tmp_path, name, header, template, options):
    rows = [("a", "open"), ("b", LONG_TEXT), ("c", "open")]
    content = header + "".join(template.format(*row) + "\n" for row in rows)
    reading = read_source(write_file(tmp_path, name, content), **options)
    assert get_rejections(reading) == {2 + bool(header): "more than 3,000 bytes"}
    assert len(reading.traces.complete()) == 2


def test_unclosed_csv_quote_costs_one_row(tmp_path):
    content = 'trace_id,event\na,"open\n' + "b,step\n" * 1500
    reading = read_source(write_file(tmp_path, "a.csv", content))
    assert get_rejections(reading) == {2: "a quote that is never closed"}
    assert len(get_events(reading)["b"]) == 1500


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[{"trace_id": "a", "event": "' + LONG_TEXT, "no JSON object ends within"),
        ("a.xes", '<log><trace><string key="a" value="' + LONG_TEXT, "XES value has more than"),
    ],
    ids=["json", "xes"],
)
def test_huge_value_is_refused(tmp_path, name, content, message):
    with pytest.raises(LimitError, match=message):
        read_source(write_file(tmp_path, name, content))


def test_runaway_trace_is_refused_before_end_of_file(tmp_path, monkeypatch):
    monkeypatch.setattr(line_reader, "BLOCK_BYTES", 50_000)
    content = "[" + '{"trace_id":"a","event":"step"},' * 20_000 + "broken"
    with pytest.raises(LimitError, match="trace a has more events than"):
        read_source(write_file(tmp_path, "a.json", content), max_trace_events=2000)


def test_dot_arrow_between_huge_node_lists_is_refused(tmp_path):
    nodes = " ".join(f"s{index}" for index in range(8000))
    path = write_file(tmp_path, "a.dot", f"digraph {{\n{{{nodes}}} -> {{{nodes}}} [label=a]\n}}")
    with pytest.raises(ModelError, match="line 2: an arrow from 8,000 to 8,000 nodes"):
        read_model(path)
