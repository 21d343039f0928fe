"""A day at scale: 2,000 merchants, from raw lines through the nightly and weekly workflows."""

import argparse
import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path

from benchmarks.measure import LOGDIFF, ResourceUsage, measure_command, report_result
from logdiff.simulate import Change, generate_merchant_names, simulate
from logdiff.store import Store
from logdiff.store.catalog import connect_catalog

MERCHANTS, MERCHANTS_PER_BATCH = 2_000, 100
BASELINE_DAY, DAY = date(2026, 3, 2), date(2026, 3, 9)
CHANGES = [
    Change("skipped_pin", 0.01, release="4.10.0"),
    Change("more_declines", 0.2, merchant="shop-0700"),
]


def write_day(
    directory: Path, day: date, payments: int, releases: list[str], changes: list[Change]
) -> int:
    """Write the logs of `day` in batches of merchants, to bound memory; return the line count."""
    names, lines = generate_merchant_names(MERCHANTS), 0
    for first in range(0, MERCHANTS, MERCHANTS_PER_BATCH):
        batch_merchants = names[first : first + MERCHANTS_PER_BATCH]
        simulation = simulate(
            payments * MERCHANTS_PER_BATCH // MERCHANTS,
            seed=day.toordinal() * MERCHANTS + first,
            merchants=batch_merchants,
            releases=releases,
            first_day=day,
            changes=[change for change in changes if change.merchant in (None, *batch_merchants)],
        )
        simulation.write(directory, milliseconds=True)
        lines += len(simulation.codes)
    return lines


def measure_size_gb(directory: Path) -> float:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file()) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=100_000_000)
    payments = int(parser.parse_args().lines * 1000 / len(simulate(1000).codes))
    with tempfile.TemporaryDirectory() as name:
        logs, store = Path(name, "logs"), Path(name, "store")

        def run_command(*arguments: object) -> ResourceUsage:
            return measure_command([*LOGDIFF, *arguments, "--store", store], statuses=(0, 1, 3))

        # The baseline: a day of the same size a week earlier, and the automated tests.
        write_day(logs, BASELINE_DAY, payments, ["4.9.0"], [])
        run_command("ingest", logs, "--environment", "live")
        shutil.rmtree(logs)
        tests = simulate(
            17_300, environment="test", releases=["4.9.0", "4.10.0"], first_day=DAY - timedelta(1)
        )
        tests.write(logs, milliseconds=True)
        run_command("ingest", logs, "--environment", "test")
        shutil.rmtree(logs)

        lines, store_gb = (
            write_day(logs, DAY, payments, ["4.9.0", "4.10.0"], CHANGES),
            measure_size_gb(store),
        )
        report_result(
            "the day", f"{lines:,} lines, {payments:,} payments, {measure_size_gb(logs):.1f} GB"
        )
        costs = {}
        for stage in ("ingest", "releases", "coverage", "merchants"):
            arguments = (
                ["ingest", logs, "--environment", "live"]
                if stage == "ingest"
                else ["run", stage, "--date", DAY]
            )
            costs[stage], added_gb = run_command(*arguments), measure_size_gb(store) - store_gb
            report_result(f"  {stage}", f"{costs[stage]}; stores {added_gb:.2f} GB")
            store_gb += added_gb
        wall, peak = sum(c.wall_s for c in costs.values()), max(c.peak_mb for c in costs.values())
        report_result("in all", f"{wall / 60:.1f} minutes, {peak:,.0f} MB", "15 minutes, 4,000 MB")
        with connect_catalog(Store(store)) as connection:
            raised = connection.sql(
                "SELECT workflow, subject, kind FROM findings JOIN runs USING (run_id) "
                "WHERE raised AND workflow <> 'coverage' ORDER BY ALL"
            ).fetchall()
        report_result("raised, for a bad release and a changed merchant", raised[:10])


if __name__ == "__main__":
    main()
