import json

import polars as pl
import pytest

from logdiff.errors import InputError, LimitError
from logdiff.parsing import line_reader, read_traces
from logdiff.simulate import simulate
from tests.parsing.logs import (
    build_csv,
    build_pos_log,
    build_settings,
    get_column,
    get_events,
    get_rejections,
    read_source,
    write_file,
)

START = "Starting TX/tender_reference=<*>/amt=<*>"
APPROVED = "Final status : Approved"


def build_timed_table(*rows):
    """Rows of `id,minute,event`."""
    cells = (row.split(",") for row in rows)
    return build_csv(*(f"{i},2026-03-02T10:{int(minute):02}:00Z,{e}" for i, minute, e in cells))


def get_sequences(reading):
    return [" ".join(trace) for trace in reading.to_polars()["events"]]


def test_events_are_ordered_by_time_then_by_line(tmp_path):
    rows = ("t,2026-03-02T11:00:02+01:00,c", "t,2026-03-02T10:00:01Z,b", "t,2026-03-02T10:00:01Z,a")
    reading = read_source(write_file(tmp_path, "a.csv", build_csv(*rows)))
    assert get_sequences(reading) == ["b a c"]
    assert reading.traces.table.select("lines", "gaps_ms").row(0) == ([3, 4, 2], [0, 0, 1000])


def test_ids_are_unique_within_a_terminal():
    rows = pl.DataFrame({"trace_id": "1", "event": [*"abcd"], "Terminal ID": ["x", None, "y", "y"]})
    assert get_sequences(read_source(rows)) == ["a b", "c d"]
    assert get_sequences(read_source(rows, id_scope=[])) == ["a b c d"]


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize(
    ("last", "options", "count"),
    [("b", {}, 1), ("b", {"idle_gap": "20m"}, 2), ("b", {"start": "a"}, 2), ("approved", {}, 2)],
)
def test_reused_id_starts_new_trace(tmp_path, files, last, options, count):
    rows = ["t,0,a", f"t,1,{last}", "t,40,a", f"t,41,{last}"]
    for number, part in enumerate([rows] if files == 1 else [rows[:2], rows[2:]]):
        write_file(tmp_path, f"{number}.csv", build_timed_table(*part))
    assert len(read_source(tmp_path, **options).traces) == count


def test_trace_with_unknown_terminal_event_is_complete(tmp_path):
    complete_rows = (
        "1,0,start",
        "1,0,ask",
        "1,0,approved",
        "3,50,start",
        "3,50,ask",
        "3,50,approved",
    )
    reading = read_source(
        write_file(tmp_path, "a.csv", build_timed_table(*complete_rows, "2,1,start", "2,1,gave_up"))
    )
    assert len(reading.traces.complete()) == 3
    assert get_column(reading, "outcome") == {"1": "approved", "2": None, "3": "approved"}
    no_marker = build_timed_table(
        "1,0,open", "1,0,read", "1,0,close", "2,1,open", "3,59,open", "3,59,read"
    )
    assert len(read_source(write_file(tmp_path, "b.csv", no_marker)).traces.complete()) == 3


def test_reference_and_observed_share_terminal_events(tmp_path):
    reference = write_file(tmp_path, "a.csv", build_timed_table("1,0,start", "1,0,approved"))
    observed = write_file(tmp_path, "b.csv", build_timed_table("2,0,start", "3,50,start"))
    _, observed_reading = read_traces([reference, observed], build_settings())
    assert get_column(observed_reading, "completeness") == {"2": "incomplete", "3": "open"}


def test_payment_superseded_by_next_start_is_incomplete(tmp_path):
    log = build_pos_log("idle", "<Error", ">A", "a", ">B", "b", "<Approved", "chatter", ">C", "c")
    reading = read_source(write_file(tmp_path, "a.log", log))
    assert list(get_column(reading, "completeness").values()) == [
        "open",
        "incomplete",
        "complete",
        "open",
    ]
    assert get_events(reading)["B"] == [START, "b", APPROVED]
    assert reading.accounting.ignored == 1


@pytest.mark.parametrize("broken", ["20260230100001\tlost", "2026030210\tlost", "20260302100001"])
def test_payment_with_rejected_line_is_damaged(tmp_path, broken):
    later_lines = build_pos_log("<Approved", ">B", "<Approved", at=20260302100002)
    log = f"{build_pos_log('>A')}{broken}\n{later_lines}"
    reading = read_source(write_file(tmp_path, "a.log", log))
    assert get_column(reading, "completeness") == {"A": "damaged", "B": "complete"}
    assert list(get_rejections(reading)) == [2]


def test_trace_with_redacted_id_is_identified_by_line(tmp_path):
    payment = ("Acme version : 1.2", ">*****", "Run TX/tender_reference=*****", "<Approved")
    reading = read_source(write_file(tmp_path, "a.log", build_pos_log(*payment, *payment)))
    assert [name.rpartition("/")[2] for name in get_events(reading)] == ["a.log:2", "a.log:6"]
    assert reading.traces.complete().table["release"].to_list() == ["1.2", "1.2"]


def test_clock_reset_keeps_file_order(tmp_path):
    log = build_pos_log(">A", "a", at=20261025025958) + build_pos_log(
        "b", "<Approved", at=20261025020000
    )
    assert get_events(read_source(write_file(tmp_path, "a.log", log)))["A"] == [
        START,
        "a",
        "b",
        APPROVED,
    ]


def test_payment_continues_in_next_file_of_its_terminal(tmp_path):
    for terminal in "AB":
        write_file(
            tmp_path, f"{terminal}-02.log", build_pos_log(f">{terminal}", "x", at=20260302235958)
        )
        write_file(
            tmp_path,
            f"{terminal}-03.log",
            build_pos_log(terminal.lower(), "<Approved", at=20260303000000),
        )
    reading = read_source(tmp_path)
    assert get_events(reading) == {key: [START, "x", key.lower(), APPROVED] for key in "AB"}
    assert len(reading.traces.complete()) == 2


def test_traces_with_equal_id_and_start_time_stay_separate(tmp_path):
    write_file(tmp_path, "1.log", build_pos_log(">7", "a", "<Approved"))
    write_file(tmp_path, "2.log", build_pos_log(">7", "b", "<Approved"))
    assert [trace[1] for trace in read_source(tmp_path).to_polars()["events"]] == ["a", "b"]


def test_simultaneous_lines_of_two_hosts_are_not_duplicates(tmp_path):
    for host in (1, 2):
        write_file(tmp_path, f"{host}.log", f"2026-03-02 10:00:00 got blk_1 from 10.0.0.{host}\n")
    assert len(get_events(read_source(tmp_path, trace_pattern=r"blk_\d+"))["blk_1"]) == 2


def test_overlapping_files_count_shared_lines_once(tmp_path):
    write_file(tmp_path, "1.csv", build_timed_table("t,0,a", "t,1,pin", "t,1,pin"))
    write_file(tmp_path, "2.csv", build_timed_table("t,1,pin", "t,1,pin", "t,2,z"))
    reading = read_source(tmp_path)
    assert (get_sequences(reading), reading.accounting.duplicate) == (["a pin pin z"], 2)


def test_trace_without_times_continues_in_file_order(tmp_path):
    for name, rows in {"p2": "t,b", "p10": "t,c", "p1": "t,a"}.items():
        write_file(tmp_path, f"{name}.csv", build_csv(rows, header="trace_id,event"))
    assert get_sequences(read_source(tmp_path)) == ["a b c"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"start": "^begin"}, ["begin a bye", "begin bye x"]),
        ({"end": "^bye"}, ["begin a bye", "begin bye", "x"]),
        ({"start": "^begin", "end": "^bye"}, ["begin a bye", "begin bye"]),
    ],
)
def test_markers_group_records_without_ids(tmp_path, options, expected):
    log = write_file(tmp_path, "a.log", "begin\na\nbye\nbegin\nbye\nx\n")
    assert get_sequences(read_source(log, **options)) == expected


def test_attributes_come_from_path_header_and_settings(tmp_path):
    log = build_pos_log("Lane 4 of north", ">A", "<Approved")
    reading = read_source(
        write_file(tmp_path, "merchant=Caf%C3%A9/007-pos.log", log),
        path_pattern=r"(?P<terminal>\d+)-pos",
        headers=[r"^Lane (?P<lane>\d+)"],
        attributes={"release": "4.10"},
    )
    trace = reading.traces.table.row(0, named=True)
    assert (trace["merchant"], trace["release"]) == ("Café", "4.10")
    assert json.loads(trace["attributes"]) == {"lane": "4", "terminal": "007"}


def test_line_and_trace_limits_are_enforced(tmp_path):
    path = write_file(
        tmp_path, "a.csv", build_timed_table("t,0,a", "t,1,b", "t,2,c", "u,0," + "x" * 200)
    )
    assert get_rejections(read_source(path, max_line_bytes=100)) == {5: "more than 100 bytes"}
    with pytest.raises(LimitError, match=r"line 2: trace t has 3 events.*--idle-gap"):
        read_source(path, max_trace_events=2)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "no such file"),
        ("", {}, "is empty"),
        ("2026-03-02 10:00:00 a\n", {}, "say what a trace is"),
        ("2026-03-02 10:00:00 a\n", {"trace_pattern": "blk"}, "no line matches --trace-pattern"),
        ("a\n", {"pattern": r"(?P<trace_id>\d) (?P<event>.)"}, "no line matches --pattern"),
        ("a\n", {"format": "pos"}, "fourteen digits"),
        ("a\nb\n", {"start": "go"}, "no line matches --start"),
        (b"\x1f\x8b\x08\x00broken", {}, "cannot be unpacked"),
    ],
)
def test_unusable_input_raises_single_line_error(tmp_path, content, options, message):
    path = tmp_path / "a.log" if content is None else write_file(tmp_path, "a.log", content)
    with pytest.raises(InputError, match=f"a.log.*{message}") as error:
        read_source(path, **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("block", [3000, 1 << 20])
def test_simulated_logs_give_the_simulated_traces_in_blocks_of_any_size(
    tmp_path, monkeypatch, block
):
    monkeypatch.setattr(line_reader, "BLOCK_BYTES", block)
    simulation = simulate(120, seed=3, merchants=3)
    simulation.write(tmp_path, milliseconds=True)
    columns = (
        "trace_id",
        "merchant",
        "release",
        "outcome",
        "completeness",
        "started_at",
        "gaps_ms",
    )
    actual, expected = (
        traces.table.select(*columns, id=traces.variants.ids[traces.variant])
        .sort("trace_id")
        .rows()
        for traces in (read_source(tmp_path).traces, simulation.traces)
    )
    assert actual == expected
