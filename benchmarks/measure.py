"""Timing, peak memory and result lines, shared by all benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

LOGDIFF = [sys.executable, "-m", "logdiff"]
ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"), "1")


@dataclass(frozen=True)
class ResourceUsage:
    wall_s: float
    cpu_s: float
    peak_mb: float = float("nan")

    def __str__(self) -> str:
        memory = "" if self.peak_mb != self.peak_mb else f", {self.peak_mb:,.0f} MB"
        return f"{self.wall_s:.3g} s ({self.cpu_s:.3g} s CPU{memory})"


def measure_call(function: Callable[[], object], repeats: int = 3) -> ResourceUsage:
    """Return the minimum time of `repeats` calls of `function` in this process."""
    costs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        function()
        costs.append(ResourceUsage(time.perf_counter() - wall, time.process_time() - cpu))
    return ResourceUsage(min(cost.wall_s for cost in costs), min(cost.cpu_s for cost in costs))


def measure_command(
    arguments: Sequence[object],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    statuses: Sequence[int] = (0,),
) -> ResourceUsage:
    """Run `arguments` as a process, and return its time and peak memory."""
    # A child's peak memory starts at its parent's size, so a small intermediate process starts it.
    launcher_script = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "_, status, use = os.wait4(child.pid, 0);"
        "print(os.waitstatus_to_exitcode(status), time.perf_counter() - start,"
        " use.ru_utime + use.ru_stime, use.ru_maxrss / 1024)"
    )
    process = subprocess.run(
        [sys.executable, "-S", "-c", launcher_script, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        check=True,
    )
    status, *values = process.stdout.split()
    if int(status) not in statuses:
        raise RuntimeError(f"{arguments} ended with status {status}:\n{process.stderr[-2000:]}")
    return ResourceUsage(*map(float, values))


def report_result(label: str, value: object, target: str = "") -> None:
    print(f"{label:<64} {value}" + (f"   [target: {target}]" if target else ""), flush=True)


def get_path_from_environment(variable: str) -> Path | None:
    """Return the path in the environment `variable`; if it is unset, report that."""
    if value := os.environ.get(variable):
        return Path(value).resolve()
    report_result(f"skipped: {variable} is not set", "")
    return None
