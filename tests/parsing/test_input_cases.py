"""The cases of tests/cases, as far as reading decides them."""

from datetime import date
from itertools import permutations

import pytest

from logdiff.errors import InputError
from tests.parsing.logs import get_column, get_events, get_rejections, read_source

START = "Starting TX/tender_reference=<*>/amt=<*>/currency=<*>"
PAYMENT = ["start", "card_read", "host_request", "approved"]


def test_bad_lines(cases):
    reading = read_source(cases / "bad-lines")
    assert reading.accounting.read == 9
    causes = get_rejections(reading)
    assert list(causes) == [5, 7, 8, 9]
    for line, word in {5: "impossible date", 7: "no trace_id", 8: "UTF-8", 9: "cut off"}.items():
        assert word in causes[line]
    assert get_events(reading) == {
        "t1": ["start", "card_read", "approved"],
        "t2": ["start", "approved"],
    }
    assert get_column(reading, "completeness") == {"t1": "complete", "t2": "damaged"}


def test_bad_lines_over_the_limit_give_counts_and_causes(cases):
    with pytest.raises(InputError, match=r"4 of 9 lines.*impossible date.*line 5.*no trace_id"):
        read_source(cases / "bad-lines", max_rejected=0.1)


def test_card_numbers(cases):
    reading = read_source(cases / "card-numbers")
    traces = get_events(reading)
    assert list(traces) == ["8800000000000005", "8800000000000013", "8800000000000021"]
    assert traces["8800000000000005"] == traces["8800000000000013"]
    assert [len(trace) for trace in traces.values()] == [3, 3, 3]
    assert "Card read pan=<card>" in reading.events["example"]


@pytest.mark.parametrize("order", list(permutations(("", "-grown", "-resent"))))
def test_duplicate_delivery(cases, order):
    reading = read_source([cases / "duplicate-delivery" / f"batch-1{name}.csv" for name in order])
    assert get_events(reading) == {
        "t1": ["start", *["pin_digit"] * 4, "approved"],
        "t2": ["start", "tap_detected", "approved"],
    }
    assert (reading.accounting.used, reading.accounting.duplicate) == (9, 12)


def test_event_templates(cases):
    reading = read_source(cases / "event-templates")
    traces = get_events(reading)
    assert len(reading.traces.variants) == 3
    assert (
        traces["A1"]
        == traces["A2"]
        == get_events(read_source(cases / "event-templates/day-1.log"))["A1"]
    )
    assert (traces["A1"][2], traces["A3"][2]) == (
        "PIN check step succeeded",
        "PIN check step failed",
    )
    assert list(get_column(reading, "outcome").values()) == [
        "Approved",
        "Approved",
        "Declined",
        "Error",
    ]
    assert set(get_column(reading, "release").values()) == {"4.9.0"}


def test_interleaved_transactions_with_ids(cases):
    reading = read_source(cases / "interleaved-transactions/with-ids.log")
    assert {k: [name.split("/")[0] for name in v] for k, v in get_events(reading).items()} == {
        "C1": ["Starting TX", "Chip session opened", "Asking host", "Final status : Approved"],
        "C2": ["Starting TX", "Tap detected", "Final status : Declined"],
    }
    assert len(reading.traces.complete()) == 2


def test_interleaved_transactions_without_ids(cases):
    reading = read_source(cases / "interleaved-transactions/without-ids.log")
    assert len(reading.traces.complete()) == 0
    (note,) = reading.notes
    assert all(word in note for word in ("without-ids.log", "overlap", "line 3", "line 7"))


def test_midnight_crossing(cases):
    reading = read_source(cases / "midnight-crossing")
    assert get_events(reading) == {"t0": PAYMENT[:2], "t1": PAYMENT, "t2": PAYMENT, "t3": PAYMENT}
    assert [day.day for day in get_column(reading, "day").values()] == [2, 2, 2, 3]
    assert reading.traces.complete().table["trace_id"].to_list() == ["t1", "t2", "t3"]
    first = read_source(cases / "midnight-crossing/2026-03-02.csv")
    assert get_column(first, "completeness") == {"t0": "incomplete", "t1": "complete", "t2": "open"}


def test_multiline_record(cases):
    reading = read_source(cases / "multiline-record")
    opened = [START, "Chip session opened"]
    assert get_events(reading) == {
        "B1": [*opened, "Result block code:<*> outcome:", "Final status : Approved"],
        "B2": [*opened, "Reader fault", "Final status : Error"],
    }
    assert (reading.accounting.used, reading.accounting.continuation) == (10, 6)


def test_a_header_without_rows_is_no_data(cases):
    assert len(read_source(cases / "no-data-verdict/observed-empty.csv").traces) == 0


def test_release_order_keeps_releases_as_text(cases):
    reading = read_source(cases / "release-order")
    assert list(get_column(reading, "release").values()) == ["4.9.0", "4.10.0", "4.9.1", "4.11.0"]
    assert get_column(reading, "day")["t3"] == date(2026, 3, 4)


def test_runaway_trace(cases):
    reading = read_source(cases / "runaway-trace/events.csv")
    assert [len(trace) for trace in get_events(reading).values()] == [3, 6, 1203]
    assert len(reading.traces.complete()) == 3
