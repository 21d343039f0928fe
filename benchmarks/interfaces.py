"""Each feature through the command, Python and a DAG, small and large.

The gap between the columns is what an interface costs. `sql` and `report` time queries and pages.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

import logdiff
from benchmarks.measure import (
    LOGDIFF,
    get_path_from_environment,
    measure_call,
    measure_command,
    report_result,
)
from logdiff.simulate import Change, simulate

SIZES = (500, 50_000)
DAY = date(2026, 3, 3)
BUNDLE = {"name": "logdiff", "classpath": "logdiff.scheduling.bundle.LogdiffBundle", "kwargs": {}}


def measure_cli_and_python(
    label: str, arguments: list[object], function: Callable[[], object]
) -> None:
    function()  # Fills the cache of compiled kernels.
    python = measure_call(function, 1)
    cli = measure_command([*LOGDIFF, *arguments], statuses=(0, 1, 3))
    report_result(label, f"command {cli}; Python {python.wall_s:.3g} s")


def measure_log_commands(directory: Path, trace_count: int) -> None:
    old, new, store = directory / "old", directory / "new", directory / "store"
    reference_model, subject_model = directory / "old.json", directory / "new.json"
    simulate(trace_count, seed=1, merchants=5).write(old)
    changed = simulate(
        trace_count,
        seed=2,
        merchants=5,
        releases="4.10.0",
        first_day=DAY,
        changes=[Change("reorder")],
    )
    changed.write(new)
    logdiff.learn(new, out=subject_model)
    store_option = ["--store", store]
    size = f"{trace_count:,} traces"
    measure_cli_and_python(f"traces, {size}", ["traces", old], lambda: logdiff.read_traces(old))
    measure_cli_and_python(
        f"learn, {size}",
        ["learn", old, "--out", reference_model],
        lambda: logdiff.learn(old, out=reference_model),
    )
    measure_cli_and_python(
        f"diff, {size} a side",
        ["diff", old, new, *store_option],
        lambda: logdiff.diff(old, new, store=store),
    )
    measure_cli_and_python(f"evaluate, {size}", ["evaluate", old], lambda: logdiff.evaluate(old))
    measure_cli_and_python(f"mine, {size}", ["mine", old], lambda: logdiff.mine(old))
    measure_cli_and_python(
        f"compare, models of {size}",
        ["compare", reference_model, subject_model],
        lambda: repr(logdiff.compare(reference_model, subject_model)),
    )
    ingest = measure_command([*LOGDIFF, "ingest", old, new, "--environment", "live", *store_option])
    python = measure_call(
        lambda: logdiff.ingest([old, new], environment="live", store=directory / "again"), 1
    )
    report_result(f"ingest, twice {size}", f"command {ingest}; Python {python.wall_s:.3g} s")
    measure_cli_and_python(
        f"run releases, {size} a side",
        ["run", "releases", "--date", DAY, *store_option],
        lambda: logdiff.run("releases", DAY, store=store),
    )
    report_result("  as a DAG, in `airflow dags test`", measure_dag(directory.parent, store))
    count = "SELECT count(*) FROM alignments WHERE NOT conforms"
    measure_cli_and_python(
        f"sql, {size}", ["sql", count, *store_option], lambda: logdiff.sql(count, store=store)
    )


def measure_dag(directory: Path, store: Path) -> object:
    home, airflow = directory / "airflow", [sys.executable, "-m", "airflow"]
    env = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps([BUNDLE]),
        "LOGDIFF_STORE": str(store),
    }
    if not home.exists():
        measure_command([*airflow, "db", "migrate"], env=env)
    conf = json.dumps({"day": str(DAY)})
    return measure_command([*airflow, "dags", "test", "logdiff_releases", "--conf", conf], env=env)


def measure_machine_commands(directory: Path, data: Path) -> None:
    for pattern in ("OpenSSL_1.0.1g_server_regular.dot", "TCP_Linux_Server.dot"):
        path = next((data / "mealy").rglob(pattern))
        measure_cli_and_python(
            f"suite, {path.stem}",
            ["suite", path, "--method", "wp"],
            lambda p=path: logdiff.suite(p, "wp"),
        )
        measure_cli_and_python(
            f"infer, {path.stem}",
            ["infer", path, "--out", directory / f"{path.stem}.dot"],
            lambda p=path: logdiff.infer(p),
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        for trace_count in SIZES:
            measure_log_commands(Path(directory, str(trace_count)), trace_count)
        if data := get_path_from_environment("LOGDIFF_DATA"):
            measure_machine_commands(Path(directory), data)


if __name__ == "__main__":
    main()
