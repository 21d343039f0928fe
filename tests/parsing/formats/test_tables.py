import csv
import gzip
import io
import json
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.errors import InputError
from logdiff.parsing import line_reader
from tests.parsing.logs import (
    build_csv,
    get_column,
    get_events,
    get_rejections,
    read_source,
    write_file,
)

CLEAN = build_csv(
    "007,2026-03-14 10:00:00,NA,Café,4.10",
    "007,2026-03-14 10:00:01,null,Café,4.10",
    header="trace_id,timestamp,event,merchant,release",
)
TRACE = ("007", ["NA", "null"], datetime(2026, 3, 14, 10, tzinfo=UTC), "Café", "4.10", "complete")
ROWS = list(csv.DictReader(io.StringIO(CLEAN)))


def get_only_trace(reading):
    names = ("trace_id", "events", "started_at", "merchant", "release", "completeness")
    (trace,) = reading.to_polars().select(names).rows()
    assert reading.rejected.is_empty()
    return trace


CSV_VARIANTS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Export, March,,,\n,,,,\n" + CLEAN + ",,,,\n\n",
    "headings": CLEAN.replace("trace_id,timestamp,event", "Case ID, Time Stamp ,ACTIVITY"),
    "date and time": CLEAN.replace("timestamp", "Date,Time").replace("2026-03-14 ", "14/3/2026,"),
    "quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "spare columns": CLEAN.replace("\n", ",,\n"),
    "joined": CLEAN.replace("4.10\n", "4.10\n" + CLEAN.splitlines()[0] + "\n", 1),
    "decomposed": CLEAN.replace("é", "e\u0301", 1),
    "no last break": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN[:60].encode()) + gzip.compress(CLEAN[60:].encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variant_gives_same_trace(tmp_path, variant):
    assert (
        get_only_trace(read_source(write_file(tmp_path, "a.CSV", CSV_VARIANTS[variant]))) == TRACE
    )


def test_legacy_encoding_requires_option(tmp_path):
    path = write_file(tmp_path, "a.csv", CLEAN.encode("cp1252"))
    assert get_only_trace(read_source(path, encoding="cp1252")) == TRACE
    with pytest.raises(InputError, match="--encoding"):
        read_source(path)


def test_broken_rows_are_rejected_one_by_one(tmp_path):
    rows = ("1,a", '1,"two', 'lines"', "2,b,surplus", '3,"open', '4,5" disk', "2,a", "5,a", "5,b")
    reading = read_source(write_file(tmp_path, "a.csv", build_csv(*rows, header="trace_id,event")))
    assert list(get_rejections(reading)) == [5, 6]
    assert get_events(reading) == {
        "1": ["a", "two\nlines"],
        "2": ["a"],
        "4": ['5" disk'],
        "5": ["a", "b"],
    }
    assert get_column(reading, "completeness")["2"] == "damaged"
    assert reading.accounting.continuation == 1


def test_column_options_override_aliases(tmp_path):
    path = write_file(tmp_path, "a.csv", build_csv("x,1,go,far", header="shop,order,what,where"))
    with pytest.raises(InputError, match=r"--event.*shop, order, what, where"):
        read_source(path)
    reading = read_source(path, trace=["shop", "order"], event="What")
    assert get_events(reading) == {"x/1": ["go"]}
    assert get_column(reading, "attributes") == {"x/1": '{"where":"far"}'}


@settings(max_examples=25)
@given(
    st.lists(st.text('ab,;" \n', min_size=1, max_size=6).filter(str.strip), min_size=1, max_size=12)
)
def test_csv_round_trips_python_writer(tmp_path_factory, cells):
    csv.writer(text := io.StringIO()).writerows([("trace_id", "event"), *(("t", c) for c in cells)])
    path = write_file(tmp_path_factory.getbasetemp(), "written.csv", text.getvalue())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_reader, "BLOCK_BYTES", 32)
        assert get_events(read_source(path)) == {"t": [cell.strip() for cell in cells]}


def build_nested_json(row):
    inner = {"trace": {"id": row["trace_id"]}, "service": {"version": "RELEASE"}, "tags": [1]}
    line = json.dumps(
        {"@timestamp": row["timestamp"], "event": row["event"], "merchant": "Café"} | inner
    )
    return line.replace('"RELEASE"', "4.10")


@pytest.mark.parametrize(
    "content",
    [
        "\n\n".join(map(json.dumps, ROWS)),
        "\r\n".join(map(build_nested_json, ROWS)),
        json.dumps(ROWS, indent=2),
        json.dumps(ROWS[0]) + "\n" + json.dumps(ROWS[1]).replace("trace_id", "traceId"),
    ],
)
def test_json_variant_gives_same_trace(tmp_path, content):
    assert get_only_trace(read_source(write_file(tmp_path, "a.log", content))) == TRACE


def test_json_keeps_long_ids_and_marks_truncated_trace(tmp_path):
    good = '{"trace_id": 123456789012345678901234, "event": 1.50}\n'
    reading = read_source(write_file(tmp_path, "a.jsonl", good + good[:44] + "\n[1]\n" + good * 2))
    assert get_events(reading) == {"123456789012345678901234": ["1.50"] * 3}
    assert (list(get_rejections(reading)), len(reading.traces.complete())) == ([2, 3], 0)


@pytest.mark.parametrize("source_type", ["frame", "lazy", "arrow", "parquet"])
def test_typed_table_gives_same_trace(tmp_path, source_type):
    frame = pl.DataFrame(ROWS).with_columns(
        pl.col("timestamp").str.to_datetime(time_zone="UTC").dt.convert_time_zone("Asia/Tokyo"),
        pl.col("event").cast(pl.Categorical),
        extra=pl.struct(n=1, items=pl.lit([1])),
    )
    frame.write_parquet(path := tmp_path / "a.parquet")
    sources = {"frame": frame, "lazy": frame.lazy(), "arrow": frame.to_arrow(), "parquet": path}
    reading = read_source(sources[source_type])
    assert get_only_trace(reading) == TRACE
    assert get_column(reading, "attributes") == {"007": '{"extra.n":"1"}'}


@pytest.mark.parametrize(
    ("last", "cause"),
    [("007,2026-03-14 10:00:02,appr", "cut off"), ("8.8E+15,2026-03-14,a,,\n", "spreadsheet")],
)
def test_truncated_or_rounded_row_is_rejected(tmp_path, last, cause):
    assert cause in get_rejections(read_source(write_file(tmp_path, "a.csv", CLEAN + last)))[4]


def test_float_ids_become_integers():
    assert list(get_events(read_source(pl.DataFrame({"trace_id": [1.0, 2.0], "event": "a"})))) == [
        "1",
        "2",
    ]


def test_columns_option_names_a_table_without_header(tmp_path):
    row = '2026-03-14 10:00:0{} CET,"bench",812,6b3d.7d5c,LOG,"statement: {}",,"pgbench",0\n'
    content = row.format(0, "BEGIN;") + row.format(1, "SELECT a, b\nFROM c")
    path = write_file(tmp_path, "postgresql.log", content)
    reading = read_source(path, columns="log_time,_,_,session_id,level,message")
    (trace,) = reading.to_polars().select("events", "started_at", "attributes").rows()
    assert trace[0] == ["statement: BEGIN;", "statement: SELECT a, b FROM c"]
    assert (trace[1].hour, trace[2]) == (9, '{"level":"LOG"}')
    with pytest.raises(InputError, match="--columns"):
        read_source(path, format="csv")
