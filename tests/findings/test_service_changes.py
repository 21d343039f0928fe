"""Changes that web services and batch jobs really have, each as one true finding."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tests.findings.order_process import evaluate_tables, generate_orders, list_raised

START = datetime(2026, 3, 2, tzinfo=UTC)


def build_table(*groups, **columns):
    """Each group is a trace count and its events, separated by commas."""
    events = [text.split(",") for count, text in groups for _ in range(count)]
    return pl.DataFrame({"events": events}).with_row_index("trace_id").with_columns(**columns)


def build_jobs(text, gaps_ms, interval_ms, day):
    started_at = START + timedelta(day) + pl.duration(milliseconds=pl.col("trace_id") * interval_ms)
    return build_table((600, text), gaps_ms=pl.lit(gaps_ms), started_at=started_at)


def test_traces_that_start_with_an_error_are_no_traffic_mix():
    sides = (
        build_table((600 - n, "start,query,end"), (n, "ERROR no database,end")) for n in (18, 360)
    )
    (finding,) = list_raised(*sides)
    assert (finding["traces"], finding["severity"]) == (360, "error")


def test_new_value_of_the_outcome_attribute_is_raised():
    outcome = pl.when(pl.col("trace_id") < 180).then(pl.lit("refused")).otherwise(pl.lit("ok"))
    sides = (build_table((600, "a,b"), outcome=value) for value in (pl.lit("ok"), outcome))
    (finding,) = list_raised(*sides)
    assert finding["summary"] == "“refused” is the outcome in 30% of traces, up from 0%."


@pytest.mark.parametrize("change", [{"refused": 0.9}, {"slow": {"answer": 100}}])
def test_large_change_at_a_merchant_that_the_reference_lacks_is_raised(change):
    assert (
        len(list_raised(generate_orders(600, 0), generate_orders(600, 1, merchant="new", **change)))
        == 1
    )


def test_long_step_that_is_ten_times_slower_is_raised():
    sides = (build_jobs("a,b", [0.0, ms], 1000, day) for day, ms in enumerate((120e3, 1200e3)))
    assert [finding["kind"] for finding in list_raised(*sides)] == ["slower"]


def test_batch_that_stops_at_the_end_of_the_input_is_unknown():
    reference, observed = (
        build_jobs("a,b,c", [0.0, 5, 20e3], 10, 0),
        build_jobs("a,b", [0.0, 5], 10, 1),
    )
    assert evaluate_tables(reference, observed).verdict == "unknown"


def test_new_error_takes_the_place_of_the_path_that_lost_traces():
    def build_side(error_count):
        approved = (550 - error_count, "pay,approved,stored,mailed,end")
        return build_table(
            approved, (50, "pay,declined,end"), (error_count, "pay,ERROR timeout,end")
        )

    (finding,) = list_raised(build_side(0), build_side(200))
    assert finding["summary"].startswith("“ERROR timeout” takes the place of “approved” after")


def test_refusal_in_place_of_an_approval_is_no_rename():
    sides = (build_table((100, f"pay,Payment {word},end")) for word in ("approved", "declined"))
    assert [finding["kind"] for finding in list_raised(*sides)] == ["replaced"]


def test_slow_step_on_several_routes_has_all_their_traces():
    groups = [(200, f"GET /{route},call,done /{route}") for route in "abc"]
    sides = (build_table(*groups, gaps_ms=pl.lit([0.0, 5, ms])) for ms in (20.0, 200.0))
    (finding,) = list_raised(*sides)
    assert (finding["traces"], finding["entry_point"]) == (600, None)


def test_more_retries_with_longer_loops_are_one_finding():
    sides = (
        build_table(*((round(2000 * (1 - p) * p**n), f"call,{'retry,' * n}done") for n in range(8)))
        for p in (0.05, 0.35)
    )
    assert [finding["kind"] for finding in list_raised(*sides)] == ["shifted"]


def test_known_error_on_several_routes_is_one_finding():
    def build_side(counts):
        groups = [(300 - n, f"GET /{r},query,ok /{r}") for r, n in zip("abc", counts, strict=True)]
        groups += [
            (n, f"GET /{r},query,ERROR timeout,failed /{r}")
            for r, n in zip("abc", counts, strict=True)
        ]
        return build_table(*groups)

    (finding,) = list_raised(build_side([2, 8, 8]), build_side([90, 90, 90]))
    assert (finding["kind"], finding["traces"]) == ("shifted", 270)


def test_renamed_logger_is_one_finding():
    sides = (
        build_table(
            (
                100,
                ",".join(f"{logger} {step} the order" for step in ("opened", "priced", "shipped")),
            )
        )
        for logger in ("shop.views", "store.handlers")
    )
    (finding,) = list_raised(*sides)
    assert finding["kind"] == "renamed"
    assert "the same edit is made to 2 more events" in finding["summary"]
