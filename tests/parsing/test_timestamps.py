from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logdiff.errors import InputError
from logdiff.parsing.timestamps import TimestampParser
from logdiff.settings.input import InputOptions


def parse_times(*texts, **options):
    timestamp_parser = TimestampParser(
        InputOptions(**options), "a.csv", datetime(2026, 6, 1, tzinfo=UTC)
    )
    parsed = timestamp_parser.parse_timestamps(
        pl.Series(texts, dtype=pl.String), pl.Series(range(1, len(texts) + 1))
    )
    return [time and time.isoformat(" ") for time in parsed.cast(pl.Datetime("us"))]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T13:05:09Z",
        "2026-03-14 13:05:09",
        "2026-03-14 13:05:09,000",
        "2026-03-14T14:05:09+01:00",
        "2026-03-14 08:05:09 -0500",
        "2026-03-14 18:35:09.000000000+05:30",
        "2026-03-14 13:05:09 UTC",
        "2026-03-14 14:05:09 CET",
        "2026-03-14 23:05:09 AEST",
        "2026-03-14 14:05:09 +0100 CET m=+0.01",
        "Mar 14, 2026 @ 13:05:09.000",
        "2026/3/14 13:05:09",
        "14/03/2026 13:05:09",
        "3/14/2026 1:05:09 PM",
        "14.03.26 13:05:09",
        "14-Mar-2026 13:05:09",
        "14/Mar/2026:14:05:09 +0100",
        "March 14th, 2026 at 1:05:09 pm",
        "Sat, 14 Mar 2026 13:05:09 GMT",
        "Sat Mar 14 13:05:09 2026",
        "Mar 14 13:05:09",
        "20260314130509",
        "20260314T130509Z",
        "20260314-13:5:9:000",
        "260314 130509",
        "1773493509",
        "1773493509000",
        "1773493509000000000",
        "46095.545243056",
    ],
)
def test_common_format_is_parsed(text):
    assert parse_times(text) == ["2026-03-14 13:05:09"]


@pytest.mark.parametrize("text", ["2026-02-30T10:00:00Z", "2026-03-14 25:00:00", "soon", "12", ""])
def test_invalid_time_is_null(text):
    assert parse_times("2026-03-14T13:05:09Z", text)[1] is None


def test_mixed_formats_are_parsed():
    assert parse_times("2026-03-14T13:05:09Z", "2026-03-14", "3/14/2026 12:05 AM")[1:] == [
        "2026-03-14 00:00:00",
        "2026-03-14 00:05:00",
    ]


def test_day_order_is_inferred_or_refused():
    assert parse_times("01/02/2026 10:00", "13/02/2026 10:00")[0] == "2026-02-01 10:00:00"
    assert parse_times("01/02/2026 10:00", "01/13/2026 10:00")[0] == "2026-01-02 10:00:00"
    with pytest.raises(InputError, match=r"a.csv line 1: '01/02/2026 10:00'.*--time-format"):
        parse_times("01/02/2026 10:00")


@pytest.mark.parametrize(
    ("text", "time_format", "expected"),
    [
        ("01/02/2026 10:00", "%d/%m/%Y %H:%M", "2026-02-01 10:00:00"),
        ("1/2/26 10:00", "dmy", "2026-02-01 10:00:00"),
        ("2026-02-01 10:00:00.5", "%Y-%m-%d %H:%M:%S.%f", "2026-02-01 10:00:00.500000"),
        ("2026-02-01 10:00:00,25", "%Y-%m-%d %H:%M:%S,%f", "2026-02-01 10:00:00.250000"),
        ("2026-02-01T11:00:00+01:00", "%Y-%m-%dT%H:%M:%S%z", "2026-02-01 10:00:00"),
        ("2026-02-01T10:00:00Z", "%Y-%m-%dT%H:%M:%S%z", "2026-02-01 10:00:00"),
        ("Feb  1 10:00:00", "%b %d %H:%M:%S", "2026-02-01 10:00:00"),
        ("10:00:00", "%H:%M:%S", "1970-01-01 10:00:00"),
        ("1500", "epoch_ms", "1970-01-01 00:00:01.500000"),
        ("1769940000.25", "%s", "2026-02-01 10:00:00.250000"),
    ],
)
def test_time_format_option_is_applied(text, time_format, expected):
    assert parse_times(text, time_format=time_format) == [expected]


def test_year_increases_from_december_to_january():
    parsed = parse_times("Dec 31 23:59:59", "Jan  1 00:00:01")
    assert parsed == ["2025-12-31 23:59:59", "2026-01-01 00:00:01"]
    assert parse_times("Dec 31 23:59:59", year=2003) == ["2003-12-31 23:59:59"]


def test_repeated_hour_follows_line_order():
    local = [f"2026-10-25 {time}:00" for time in ("01:59", "02:59", "02:01", "02:59", "03:01")]
    parsed = parse_times(*local, "2026-03-29 02:30:00", timezone="Europe/Amsterdam")
    assert [time[11:16] for time in parsed] == [
        "23:59",
        "00:59",
        "01:01",
        "01:59",
        "02:01",
        "01:30",
    ]
    assert parse_times("2026-07-01T10:00:00Z", timezone="Asia/Tokyo") == ["2026-07-01 10:00:00"]


@given(st.lists(st.text("0123456789-/:. TZ+,Marp", max_size=26), min_size=1, max_size=30))
def test_any_text_is_read_or_refused(texts):
    try:
        assert len(parse_times(*texts)) == len(texts)
    except InputError as error:
        assert "--time-format" in str(error)


def test_time_of_day_advances_at_midnight_only_in_sorted_rows():
    parsed = parse_times("23:59:58", "00:00:01", "23:59:59", "00:00:02", "00:00:03", "00:00:04")
    assert [time[8:10] for time in parsed] == ["01", "02", "01", "02", "02", "02"]
    assert [time[8:10] for time in parse_times("18:00:00", "09:00:00")] == ["01", "02"]
    shuffled = parse_times("23:00:00", "03:00:00", "19:00:00", "01:00:00", "22:00:00", "05:00:00")
    assert {time[8:10] for time in shuffled} == {"01"}
