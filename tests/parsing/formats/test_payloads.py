"""Envelopes, declared layouts, and files that mix them."""

import json
import re
from datetime import UTC, datetime

import polars as pl
import pytest

from logdiff.errors import InputError, LimitError
from logdiff.parsing import line_reader
from logdiff.parsing.containers import unpack_file
from logdiff.parsing.envelopes import ENVELOPES
from logdiff.parsing.formats import read_records
from logdiff.parsing.formats.line_prefixes import split_prefixes
from logdiff.parsing.formats.text_layout import LAYOUTS, match_layouts
from logdiff.parsing.records import FileParseContext
from logdiff.parsing.sources import LogFile
from logdiff.settings.input import InputOptions
from tests.parsing.logs import get_column, get_events, get_rejections, read_source, write_file

NINE_O_CLOCK_US = int(datetime(2026, 3, 14, 9, tzinfo=UTC).timestamp()) * 1_000_000
ID_PATTERN = r"req-(\w+)"


def parse_records(directory, content, **options):
    files = unpack_file(LogFile(str(write_file(directory, "a.log", content))), lambda _: None)
    context = FileParseContext(next(files), InputOptions(year=2026, **options))
    return pl.concat(read_records(context), how="diagonal").to_dicts()


def wrap_in_cri(lines):
    return "".join(f"2026-03-14T09:00:00Z stdout F {line}\n" for line in lines)


def wrap_in_docker(lines):
    entries = ({"log": f"{x}\n", "stream": "stdout", "time": "2026-03-14T09:00:00Z"} for x in lines)
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def join_lines(lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.fixture(params=[150, 1 << 20])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(line_reader, "BLOCK_BYTES", request.param)


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_layout_parses_its_sample(tmp_path, layout):
    ((matched_layout, _),) = match_layouts(pl.Series(layout.sample.splitlines()[:1]), LAYOUTS)
    assert matched_layout is layout
    (record,) = parse_records(tmp_path, layout.sample + "\n", trace_pattern="absent")
    if "access log" in layout.name:
        assert record["message"] == "GET /cart 503"
        assert (record["method"], record["route"], record["status"]) == ("GET", "/cart", "503")
    else:
        assert record["message"].endswith("Stock low")
        assert record["level"][0] in "wW"
    assert record["time"] == (None if "Uvicorn" in layout.name else NINE_O_CLOCK_US)
    assert "812" not in record["message"]


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_prefix_offsets_equal_python_groups(layout):
    names = list(re.compile(layout.pattern).groupindex)
    samples = (layout.sample, layout.sample.replace("812", "7").replace("shop", "caféshop"), "x")
    texts = pl.Series(samples * 30)
    matches = [re.match(layout.pattern, text, re.ASCII) for text in samples]
    expected = [
        (text[match.end() :], *map(match.group, names)) if match else (text, *[None] * len(names))
        for text, match in zip(samples, matches, strict=True)
    ]
    assert split_prefixes(texts, layout.pattern, names).rows() == expected * 30
    assert split_prefixes(texts[:3], layout.pattern, names).rows() == expected


@pytest.mark.parametrize(
    "layout", [x for x in LAYOUTS if "a1" in x.sample], ids=lambda layout: layout.name
)
def test_layout_with_trace_id_needs_no_option(tmp_path, layout):
    (record,) = parse_records(tmp_path, layout.sample + "\n")
    assert "a1" in record["trace_id"]


@pytest.mark.parametrize("envelope", ENVELOPES, ids=lambda envelope: envelope.name)
def test_envelope_parses_its_sample(tmp_path, envelope):
    (record,) = parse_records(tmp_path, envelope.sample + "\n", trace_pattern="low")
    assert (record["message"], record["trace_id"]) == ("Stock low", "low")
    assert record["time"] == (NINE_O_CLOCK_US if "service" not in envelope.pattern else None)


@pytest.mark.parametrize("wrap", [join_lines, wrap_in_cri, wrap_in_docker])
def test_all_layouts_in_one_file_give_the_same_messages(tmp_path, wrap):
    lines = join_lines(layout.sample for layout in LAYOUTS).splitlines()
    records = parse_records(tmp_path, wrap(lines), trace_pattern="absent")
    assert len(records) == len(LAYOUTS)
    assert all(record["message"].endswith(("Stock low", "GET /cart 503")) for record in records)
    assert all(len(record["message"]) < 100 for record in records)


MIXED_LOG = [
    "2026-03-14 09:00:00,000 INFO req-a SELECT id",
    "FROM orders",
    "WHERE tenant = ?",
    "2026-03-14 09:00:01,000 ERROR req-a Lookup failed",
    "Traceback (most recent call last):",
    '  File "shop.py", line 3',
    "KeyError: 'x'",
    "",
    "During handling of the above exception, another exception occurred:",
    "shop.StockError: none left",
    '{"time":"2026-03-14T09:00:02Z","msg":"Retrying","request":"req-a"}',
    "2026-03-14 09:00:03,000 INFO req-a Request body",
    '{"amount": 12}',
    "INFO:shop:req-a Done",
]


@pytest.mark.parametrize("wrap", [join_lines, wrap_in_cri, wrap_in_docker])
def test_continuation_lines_add_sql_and_exception_type(tmp_path, monkeypatch, wrap):
    path = write_file(tmp_path, "a.log", wrap(MIXED_LOG))
    reading = read_source(path, trace_pattern=ID_PATTERN)
    query, failure, retry, body, done = get_events(reading)["a"]
    assert query.endswith("FROM orders WHERE tenant = ?")
    assert failure.endswith("Lookup failed [shop.StockError]")
    assert (retry, body[-12:], done[-4:]) == ("Retrying", "Request body", "Done")
    assert (reading.accounting.used, reading.accounting.continuation) == (5, 9)
    monkeypatch.setattr(line_reader, "BLOCK_BYTES", len(wrap(MIXED_LOG[:2])) * 3)
    assert get_events(read_source(path, trace_pattern=ID_PATTERN)) == get_events(reading)


def test_partial_lines_are_joined_per_stream(tmp_path, any_block_size):
    parts = ("stdout P req-a Sto", "stderr F req-b Warned", "stdout P ck re", "stdout F served")
    content = join_lines(f"2026-03-14T09:00:00.000000000Z {part}" for part in parts)
    reading = read_source(write_file(tmp_path, "a.log", content), trace_pattern=ID_PATTERN)
    assert [trace[0].split(" ", 1)[1] for trace in get_events(reading).values()] == [
        "Stock reserved",
        "Warned",
    ]
    assert reading.accounting.continuation == 2


def test_docker_partial_json_payload_is_joined(tmp_path):
    content = wrap_in_docker(['{"trace_id":"a","msg":"Sto', 'ck low"}']).replace(r"Sto\n", "Sto")
    assert get_events(read_source(write_file(tmp_path, "a-json.log", content))) == {
        "a": ["Stock low"]
    }


def test_journald_byte_array_and_priority(tmp_path):
    entry = {"__REALTIME_TIMESTAMP": "1773478800000000", "PRIORITY": "3", "REQUEST_ID": "a"}
    entry["MESSAGE"] = list("\x1b[31mCafé closed\x1b[0m".encode())
    assert get_events(read_source(write_file(tmp_path, "a.json", json.dumps(entry)))) == {
        "a": ["ERROR Café closed"]
    }


def test_json_writers_with_different_keys_share_a_file(tmp_path):
    lines = [
        '{"time":"2026-03-14T09:00:00Z","message":"First","trace_id":"a"}',
        '{"time":"2026-03-14T09:00:02Z","message":"Third","trace_id":"a"}',
        '{"ts":1773478801.5,"msg":"Second","traceId":"a"}',
    ]
    reading = read_source(write_file(tmp_path, "a.jsonl", join_lines(lines)))
    assert get_events(reading) == {"a": ["First", "Second", "Third"]}


def test_logfmt_unescapes_values_and_rejects_open_quote(tmp_path):
    lines = [
        'ts=1 msg="said \\"x=y\\"" trace_id=a',
        'ts=2 trace_id=b msg="cut',
        "ts=3 msg=x trace_id=c",
    ]
    reading = read_source(write_file(tmp_path, "a.log", join_lines(lines)))
    assert get_events(reading)["a"][0] == 'said "x=y"'
    assert get_rejections(reading) == {2: "a quote that is never closed"}


def test_message_column_with_docker_entry_is_unwrapped():
    entry = wrap_in_docker(["16:48:42.424 INFO  shop.Stock Reserved"]).strip()
    reading = read_source(pl.DataFrame({"trace_id": ["a", "a"], "message": [entry, "Done"]}))
    assert get_events(reading) == {"a": ["INFO shop.Stock Reserved", "Done"]}


@pytest.mark.parametrize(
    "header", ["Mar 14 09:00:00 web shop: ", "<134>1 2026-03-14T09:00:00Z web shop 8 - - "]
)
@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        ('level=info msg="Stock low" city=Lyon', "Stock low"),
        ('{"message":"Stock low"}', "Stock low"),
        ("2026-03-14 09:00:00.000 +00:00 [INF] Stock low", "Stock low"),
        ('192.0.2.1 - - [14/Mar/2026:09:00:00 +0000] "GET /cart HTTP/1.1" 200 1', "GET /cart 200"),
    ],
)
def test_record_inside_syslog_is_unwrapped(tmp_path, header, payload, expected):
    (record,) = parse_records(tmp_path, f"{header}{payload}\n", trace_pattern="web")
    assert (record["message"], record["@host"]) == (expected, "web")


def test_trace_pattern_matches_unescaped_csv_message(tmp_path):
    content = '@message\n"{""msg"":""Started"",""job"":""a""}"\n'
    reading = read_source(write_file(tmp_path, "a.csv", content), trace_pattern=r'"job":"(\w+)"')
    assert get_events(reading) == {"a": ["Started"]}


def test_missing_message_is_not_replaced_by_a_category(tmp_path):
    row = {"trace_id": "a", "event": {"action": "request"}}
    lines = map(json.dumps, [row | {"message": "Done\0"}] * 2 + [row])
    reading = read_source(write_file(tmp_path, "a.jsonl", join_lines(lines)))
    assert (get_events(reading), get_rejections(reading)) == (
        {"a": ["Done"] * 2},
        {3: "no message"},
    )


def test_continuation_with_trace_id_is_noted(tmp_path):
    path = write_file(tmp_path, "a.log", "2026-03-14 09:00:00 req-a Started\nnoon req-a Done\n")
    assert "a trace id but no known time" in read_source(path, trace_pattern=ID_PATTERN).notes[0]


RECORDS = [{"trace_id": "a", "message": text} for text in ('Opened "}]" \\', "Café closed")]


@pytest.mark.parametrize(
    "document",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=1, ensure_ascii=False),
        "".join(map(json.dumps, RECORDS)),
        json.dumps({"took": 1, "hits": {"total": {"value": 2}, "hits": RECORDS, "x": [{"a": 1}]}}),
        join_lines(json.dumps({"owner": "1", "logEvents": [record]}) for record in RECORDS),
        json.dumps(
            {"results": [[{"field": k, "value": v} for k, v in x.items()] for x in RECORDS]}
        ),
    ],
    ids=["array", "indented", "concatenated", "response", "batches", "field arrays"],
)
def test_json_document_is_streamed(tmp_path, any_block_size, document):
    reading = read_source(write_file(tmp_path, "a.json", document))
    assert get_events(reading) == {"a": [record["message"] for record in RECORDS]}


def test_json_line_with_array_of_messages_stays_one_record(tmp_path):
    line = json.dumps({"errors": [{"message": "inner"}], "trace_id": "a", "msg": "Outer"})
    assert get_events(read_source(write_file(tmp_path, "a.jsonl", line))) == {"a": ["Outer"]}


def test_truncated_json_document_names_its_line(tmp_path):
    with pytest.raises(InputError, match="line 6: the JSON is broken or cut off"):
        read_source(write_file(tmp_path, "a.json", json.dumps(RECORDS, indent=1)[:-9]))


def test_trace_option_names_a_layout_group(tmp_path):
    line = '192.0.2.1 - - [14/Mar/2026:09:00:00 +0000] "GET /cart HTTP/1.1" 200 1\n'
    assert list(get_events(read_source(write_file(tmp_path, "a.log", line), trace="client"))) == [
        "192.0.2.1"
    ]


def test_log_without_ids_asks_for_an_option(tmp_path):
    with pytest.raises(InputError, match="say what a trace is"):
        read_source(write_file(tmp_path, "a.log", "2026-03-14 09:00:00 Started\n"))


def test_syslog_repeats_previous_message_up_to_a_limit(tmp_path):
    content = (
        "Mar 14 09:00:00 web shop[8]: Retry\nMar 14 09:00:01 web last message repeated 2 times\n"
    )
    options = {"trace_pattern": r"\[(\d+)\]"}
    path = write_file(tmp_path, "a.log", content)
    assert get_events(read_source(path, **options)) == {"8": ["shop: Retry"] * 3}
    with pytest.raises(LimitError, match="line 2: messages are repeated"):
        read_source(write_file(tmp_path, "a.log", content.replace(" 2 ", " 999999999 ")), **options)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["a", "-", "null", "0" * 16], ["a"]),
        (["0", "1"], ["0", "1"]),
        (["0", "a1" * 16], ["a1" * 16]),
    ],
)
def test_placeholder_id_is_no_trace(ids, expected):
    assert (
        list(get_events(read_source(pl.DataFrame({"trace_id": ids, "message": "Done"}))))
        == expected
    )


def test_newest_first_export_is_reversed_across_blocks(tmp_path, any_block_size):
    names = [f"step_{letter}" for letter in "abcdefghijkl"]
    rows = [f"t,2026-03-14 09:00:0{index // 2},{name}" for index, name in enumerate(names[:-3])]
    rows += [f"t,2026-03-14 09:00:1{index},{name}" for index, name in enumerate(names[-3:])]
    path = write_file(tmp_path, "a.csv", join_lines(["trace_id,timestamp,event", *reversed(rows)]))
    assert (
        get_events(read_source(path))
        == get_events(read_source(path, start="step_a"))
        == {"t": names}
    )


def test_traces_listed_newest_first_keep_their_event_order():
    days = [f"2026-03-{day}" for day in (14, 14, 13, 13, 12, 12)]
    table = pl.DataFrame({"trace_id": list("aabbcc"), "date": days, "event": ["open", "close"] * 3})
    assert list(get_events(read_source(table)).values()) == [["open", "close"]] * 3


def test_ambiguous_zone_uses_timezone_option_or_warns(tmp_path):
    path = write_file(tmp_path, "a.log", "2026-03-14 17:00:00 CST req-a Started\n")
    assert "CST is ambiguous" in read_source(path, trace_pattern=ID_PATTERN).notes[0]
    reading = read_source(path, trace_pattern=ID_PATTERN, timezone="Asia/Shanghai")
    assert (get_column(reading, "started_at")["a"].hour, reading.notes) == (9, [])
