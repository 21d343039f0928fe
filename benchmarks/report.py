"""Pages: size, time to render and time until usable in Chromium, small and at three large sizes."""

import shutil
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from playwright.sync_api import sync_playwright

import logdiff
from benchmarks.measure import measure_call, report_result
from benchmarks.workflows import MONDAY, save_live_traces
from logdiff.automata.formats.native import to_json
from logdiff.settings import Settings
from logdiff.simulate import Change, generate_merchant_names, simulate
from logdiff.stages.learn import learn_trace_baseline
from logdiff.stages.publish import publish_frames, publish_runs
from logdiff.stages.report import write_report
from logdiff.stages.runs.evaluate import RunReference, evaluate_run
from logdiff.stages.runs.run_output import RunKey
from logdiff.store import Store
from logdiff.store.catalog import connect_catalog
from logdiff.store.tables import TABLES
from logdiff.store.tables.runs import RUNS
from logdiff.traces import Traces

CHANGES = [Change("skipped_pin", 0.02), Change("slow_host"), Change("fallback_path", 0.01)]
RUN_VIEWS = {
    "a finding": ("li.finding .sentence", ".diff"),
    "back": (".steps a", ".tabs"),
    "groups": (".tabs :text('Groups')", ".group"),
    "the tree": (".tabs :text('Prefix tree')", ".node"),
    "the model": (".tabs :text('Model')", ".transition"),
}
MERCHANT_VIEWS = {
    "sorting": ("th :text-is('Traces')", "[aria-sort]"),
    "a merchant": (".subject", ".tabs"),
}


def publish_diff(store: Store, observed: Traces) -> str:
    settings, reference = Settings(), simulate(min(len(observed), 20_000), seed=1).traces
    baseline = learn_trace_baseline(reference, settings, {})
    run = RunKey(run_id="diff", workflow="diff", reference="a", observed="b", model="model.json")
    store.write_file("model.json", to_json(baseline.specification).encode())
    prepared = RunReference.build(reference, baseline.specification, settings)
    publish_runs(store, "diff", [evaluate_run(run, prepared, observed, baseline)])
    return "diff"


def publish_merchant_batch(store: Store, merchant_count: int = 100, copies: int = 20) -> str:
    """Publish a batch of `merchant_count` merchants, with `copies` renamed copies of its rows."""
    names, second_week = generate_merchant_names(merchant_count), MONDAY + timedelta(7)
    changes = [Change("skipped_pin", 0.2, merchant=name) for name in names[::10]]
    weeks = [
        simulate(
            200 * merchant_count, merchants=names, first_day=day, days=7, changes=planted
        ).traces
        for day, planted in ((MONDAY, []), (second_week, changes))
    ]
    for week in weeks:
        save_live_traces(store, week)
    batch_id = logdiff.run("merchants", second_week, store=store.root).batch_id
    for week in weeks:
        save_live_traces(store, Traces.build(week.variants, copy_rows(week.table, copies)))
    tables = [table for table in TABLES if table.published or table is RUNS]
    frames = {table: copy_rows(store.scan(table).collect(), copies) for table in tables}
    publish_frames(store, batch_id, frames)
    return batch_id


def copy_rows(rows: pl.DataFrame, copies: int) -> pl.DataFrame:
    names = [name for name in ("run_id", "subject", "merchant", "trace_id") if name in rows]
    parts = [rows.with_columns(pl.col(names) + f"-{copy}") for copy in range(copies)]
    return pl.concat(parts) if names else rows


def time_views(chromium: str, path: str, views: dict[str, tuple[str, str]]) -> dict[str, float]:
    """Return the seconds until the page `path` is drawn, and until each of `views` opens."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()

        def time_action(action: Callable[[], object], selector: str) -> float:
            start = time.perf_counter()
            action()
            page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            return time.perf_counter() - start

        seconds = {"loading": time_action(lambda: page.goto(Path(path).as_uri()), "#app h1")}
        for name, (control, selector) in views.items():
            seconds[name] = time_action(page.locator(control).first.click, selector)
    return seconds


def measure_page(name: str, store: Store, batch_id: str, views: dict[str, tuple[str, str]]) -> None:
    with connect_catalog(store) as connection:
        size = connection.sql(
            "SELECT count(*), sum(observed_traces), (SELECT count(*) FROM difference_groups) "
            "FROM runs"
        ).fetchall()[0]
    report_result(name, "{:,} runs, {:,} traces, {:,} groups".format(*size))
    page = write_report(store, batch_id)
    report_result("  rendering", measure_call(lambda: write_report(store, batch_id), repeats=2))
    report_result("  size", f"{Path(page).stat().st_size / 1e6:.2f} MB", "under 5 MB")
    if not (chromium := shutil.which("chromium")):
        report_result("  skipped: no chromium on PATH", "")
        return
    seconds = time_views(chromium, page, views)
    report_result("  usable after", f"{seconds.pop('loading'):.2f} s", "under 1 s")
    slowest = max(seconds, key=seconds.__getitem__)
    report_result(f"  slowest click: {slowest}", f"{seconds[slowest]:.2f} s", "under 1 s")


def main() -> None:
    diffs = {
        "a small diff": lambda: simulate(1_000, changes=CHANGES),
        "a million traces": lambda: simulate(1_000_000, merchants=2_000, changes=CHANGES),
        "50,000 groups": lambda: simulate(78_000, changes=CHANGES, dropped_lines=0.1),
    }
    for name, simulation in diffs.items():
        with TemporaryDirectory() as directory:
            store = Store(directory)
            measure_page(name, store, publish_diff(store, simulation().traces), RUN_VIEWS)
    with TemporaryDirectory() as directory:
        store = Store(directory)
        measure_page("2,000 merchants", store, publish_merchant_batch(store), MERCHANT_VIEWS)


if __name__ == "__main__":
    main()
