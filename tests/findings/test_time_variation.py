"""Traces are not independent, and the input's edges cut some of them."""

from datetime import UTC, datetime, timedelta

import polars as pl

from tests.findings.order_process import (
    build_replacement,
    evaluate_tables,
    generate_orders,
    list_raised,
)

START = datetime(2026, 3, 2, tzinfo=UTC)


def add_start_times(table, day, interval_s=40):
    offsets = pl.duration(milliseconds=pl.int_range(pl.len()) * int(1000 * interval_s))
    return table.with_columns(started_at=START + timedelta(day) + offsets)


def generate_day(day, refusal_rates, *changes):
    parts = [
        generate_orders(2000 // len(refusal_rates), 100 * day + index, *changes, refused=rate)
        for index, rate in enumerate(refusal_rates)
    ]
    return add_start_times(pl.concat(parts), day)


def cut_window(table, first_s, last_s):
    """Keep only the events between `first_s` and `last_s` after START."""
    elapsed = (pl.col("gaps_ms").cum_sum().over("trace_id") * 1000).cast(pl.Int64)
    time = pl.col("started_at") + pl.duration(microseconds=elapsed)
    window = (START + timedelta(seconds=seconds) for seconds in (first_s, last_s))
    rows = (
        table.explode("events", "gaps_ms")
        .with_columns(time=time)
        .filter(pl.col("time").is_between(*window))
    )
    gaps = pl.col("time").diff().dt.total_microseconds().fill_null(0) / 1000
    return rows.group_by("trace_id").agg(
        "events", pl.col("merchant").first(), started_at=pl.col("time").min(), gaps_ms=gaps
    )


def generate_runs(count, first_seed, *, has_backup=True):
    runs = []
    for seed in range(first_seed, first_seed + count):
        run = generate_orders(100, seed, gift=0, refused=0.3).select("trace_id", "events")
        backup = pl.DataFrame({"trace_id": [f"backup-{seed}"], "events": [["snapshot", "upload"]]})
        runs.append(
            pl.concat([run, backup.head(has_backup)]).with_columns(file=pl.lit(f"{seed}/app.log"))
        )
    return pl.concat(runs)


def test_rate_within_the_variation_of_the_reference_passes():
    observed = generate_day(1, [0.16])
    assert list_raised(generate_day(0, [0.01, 0.19, 0.01, 0.03, 0.11]), observed) == []
    (finding,) = list_raised(generate_day(0, [0.07]), observed)
    assert finding["kind"] == "shifted"


def test_new_step_is_raised_however_much_the_rates_vary():
    observed = generate_day(1, [0.16], (0.02, build_replacement("tax", "")))
    (finding,) = list_raised(generate_day(0, [0.01, 0.19, 0.01, 0.03, 0.11]), observed)
    assert finding["kind"] == "skipped"


def test_change_that_lasts_one_hour_is_raised_with_its_start():
    skipping = generate_orders(90, 7, (1, build_replacement("tax", "")))
    parts = [generate_orders(1000, 5), skipping, generate_orders(910, 6)]
    (finding,) = list_raised(generate_day(0, [0.05]), add_start_times(pl.concat(parts), 1))
    assert finding["first_seen_at"] == START + timedelta(1, 40_000)


def test_traces_cut_by_the_edges_of_the_input_are_censored():
    reference = generate_day(0, [0.05])
    busy = add_start_times(generate_orders(3000, 1), 0, interval_s=0.005)
    assert evaluate_tables(reference, cut_window(busy, 4, 12)).verdict == "pass"
    skipping = add_start_times(
        generate_orders(3000, 1, (0.1, build_replacement("tax", ""))), 0, 0.005
    )
    (finding,) = list_raised(reference, cut_window(skipping, 4, 12))
    assert (finding["kind"], finding["events"][0]) == ("skipped", "tax")


def test_event_that_every_reference_run_logs_is_missed_in_one_trace():
    reference = generate_runs(20, 0)
    assert list_raised(reference, generate_runs(1, 50)) == []
    (finding,) = list_raised(reference, generate_runs(1, 50, has_backup=False))
    assert (finding["kind"], finding["events"]) == ("vanished", ["snapshot", "upload"])
