"""The cookbook, and the cost of publishing, on a store of 90 days and 10 million traces.

One day is simulated and evaluated; its rows are then copied to the other days.
"""

import argparse
import re
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import logdiff
from benchmarks.measure import measure_call, report_result
from logdiff.simulate import Change, simulate
from logdiff.stages.publish import publish_frames
from logdiff.store import Store, Table
from logdiff.store.catalog import connect_catalog, refresh_catalog
from logdiff.store.tables import TABLES
from logdiff.store.tables.ingested import TRACES, VARIANTS, get_day_partition
from logdiff.store.tables.quality_checks import QUALITY_CHECKS
from logdiff.store.tables.runs import FINDINGS, RUNS
from logdiff.store.traces import save_traces

DAYS, TRACES_PER_DAY, MERCHANTS = 90, 111_112, 50
SUNDAY = date(2026, 3, 15)


def read_cookbook_queries() -> dict[str, str]:
    page = (Path(__file__).parents[1] / "docs" / "sql.md").read_text(encoding="utf-8")
    return dict(re.findall(r"^### (.+)\n\n```sql\n((?s:.*?))```", page, re.MULTILINE))


def evaluate_one_day(store: Store) -> None:
    changes = [Change("skipped_pin", 0.04), Change("fallback_path", 0.02)]
    earlier = SUNDAY - timedelta(7)
    simulations = {
        ("live", earlier): (20_000, {"releases": "1.0"}),
        ("test", earlier): (6_000, {"releases": "2.0"}),
        ("live", SUNDAY): (TRACES_PER_DAY, {"releases": "2.0", "changes": changes}),
    }
    for (environment, day), (count, options) in simulations.items():
        simulation = simulate(
            count, merchants=MERCHANTS, environment=environment, first_day=day, **options
        )
        save_traces(store, {get_day_partition(environment, day): simulation.traces})
    for workflow in ("releases", "coverage", "merchants"):
        logdiff.run(workflow, SUNDAY, store=store.root)


def generate_copies(table: Table, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield `rows` shifted to each later day, and the merchants' rows to each later week."""
    keys = [key for key in ("partition", "run_id", "batch_id", "publication") if key in rows]
    date_columns = [key for key in ("day", "first_day", "started_at") if key in table.schema]
    for offset in range(1, DAYS):
        day_rows = (
            rows.filter(~pl.col("partition").str.starts_with("merchants")) if offset % 7 else rows
        )
        yield day_rows.with_columns(
            pl.col(keys).str.replace(str(SUNDAY), str(SUNDAY + timedelta(offset))),
            pl.col(date_columns) + timedelta(offset),
        )


def add_later_days(store: Store) -> None:
    for table in TABLES:
        if table.published or table in (TRACES, VARIANTS, RUNS, QUALITY_CHECKS):
            partitions = [
                partition
                for partition in store.list_partition_files(table)
                if str(SUNDAY) in partition
            ]
            if partitions:
                store.append(table, generate_copies(table, store.scan(table, partitions).collect()))
    refresh_catalog(store)


def time_publishing(store: Store, label: str) -> None:
    batch_id, publication = store.list_table_files(RUNS).select("partition", "publication").row(-1)
    frames = {
        RUNS: store.scan(RUNS, [batch_id]).collect(),
        FINDINGS: store.scan(FINDINGS, [publication]).collect(),
    }
    report_result(f"connect, {label}", measure_call(lambda: connect_catalog(store).close()))
    report_result(f"refresh the catalog, {label}", measure_call(lambda: refresh_catalog(store)))
    report_result(
        f"publish, {label}",
        measure_call(lambda: publish_frames(store, "releases-2030-01-01", frames)),
    )
    publish_frames(store, "releases-2030-01-01", {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", help="Keep the store here, and use it again if it exists.")
    with TemporaryDirectory() as directory:
        store = Store(parser.parse_known_args()[0].store or directory)
        if not store.exists:
            evaluate_one_day(store)
            time_publishing(store, "one day")
            add_later_days(store)
        time_publishing(store, f"{DAYS} days")
        counts = "SELECT count(*), count(DISTINCT day) FROM traces"
        report_result("traces, and days", logdiff.sql(counts, store=store.root).row(0))
        for title, query in read_cookbook_queries().items():
            cost = measure_call(lambda query=query: logdiff.sql(query, store=store.root))
            report_result(title, cost, "under 1 s, on a new connection")


if __name__ == "__main__":
    main()
