"""The workflows: 2,000 merchants, a night's work against the store's age, and the demo."""

from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import logdiff
from benchmarks.measure import LOGDIFF, measure_call, measure_command, report_result
from logdiff.simulate import Change, generate_merchant_names, simulate
from logdiff.store import Store
from logdiff.store.catalog import connect_catalog
from logdiff.store.tables.ingested import get_day_partition
from logdiff.store.traces import save_traces
from logdiff.traces import Traces

MONDAY = date(2026, 3, 2)
MERCHANTS, PAYMENTS_PER_WEEK = 2_000, 200
CHANGED = {
    "shop-0100": Change("skipped_pin", 0.2, merchant="shop-0100"),
    "shop-0700": Change("slow_host", merchant="shop-0700"),
    "shop-1500": Change("new_line", merchant="shop-1500"),
}
AGES, PAYMENTS_PER_DAY = (63, 364), 2_000


def save_live_traces(store: Store, traces: Traces) -> None:
    days = traces.table["day"].unique()
    save_traces(
        store, {get_day_partition("live", d): traces.filter(pl.col("day") == d) for d in days}
    )


def measure_merchants(directory: Path) -> None:
    store, second_week = Store(directory), MONDAY + timedelta(7)
    for first_day, changes in ((MONDAY, []), (second_week, list(CHANGED.values()))):
        week = simulate(
            MERCHANTS * PAYMENTS_PER_WEEK,
            merchants=generate_merchant_names(MERCHANTS),
            first_day=first_day,
            days=7,
            changes=changes,
        )
        save_live_traces(store, week.traces)
    cost = measure_command(
        [*LOGDIFF, "run", "merchants", "--date", second_week, "--store", directory], statuses=[1]
    )
    with connect_catalog(store) as connection:
        verdicts = dict(connection.sql("SELECT subject, verdict FROM runs").fetchall())
    failed = {merchant for merchant, verdict in verdicts.items() if verdict == "fail"}
    report_result(
        f"{MERCHANTS:,} merchants, {PAYMENTS_PER_WEEK} payments a week each", cost, "under 120 s"
    )
    report_result("  changed merchants raised", f"{len(failed & CHANGED.keys())} of {len(CHANGED)}")
    report_result("  unchanged merchants raised", len(failed - CHANGED.keys()), "0")
    report_result("  merchants not judged", list(verdicts.values()).count("unknown"))


def measure_nightly_run(directory: Path) -> None:
    """Time a run on stores of each of `AGES`. Old days are small: only file counts could matter."""
    last, costs = MONDAY + timedelta(max(AGES)), []
    recent = simulate(PAYMENTS_PER_DAY * 15, first_day=last - timedelta(14), days=15).traces
    for age in AGES:
        store = Store(directory / str(age))
        old = simulate(50 * age, first_day=last - timedelta(age), days=age - 14).traces
        for day in old.table["day"].unique().sort():
            save_live_traces(store, old.filter(pl.col("day") == day))
        save_live_traces(store, recent)
        costs.append(
            measure_call(lambda root=store.root: logdiff.run("releases", last, store=root))
        )
        report_result(f"nightly releases on a store of {age} days", costs[-1])
    report_result(
        "  old store over young store", f"{costs[-1].wall_s / costs[0].wall_s:.2f}x", "about 1"
    )


def main() -> None:
    with TemporaryDirectory() as name:
        directory = Path(name)
        measure_nightly_run(directory)
        report_result(
            "logdiff demo", measure_command([*LOGDIFF, "demo"], cwd=directory), "under 120 s"
        )
        measure_merchants(directory / "merchants")


if __name__ == "__main__":
    main()
