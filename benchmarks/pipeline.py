"""Raw lines to the report: beside the peers' chain and the floor, small and large, and cold."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.learn import write_abbadingo
from benchmarks.measure import (
    LOGDIFF,
    ResourceUsage,
    get_path_from_environment,
    measure_command,
    report_result,
)
from benchmarks.peers import FLEXFRINGE
from logdiff.simulate import Change, simulate

CHANGES = [Change("skipped_pin"), Change("fallback_path"), Change("more_declines")]
VERDICTS = (0, 1, 3)
# Polars only reads the same files and splits each line into its time and its message.
FLOOR = """
import sys, polars as pl
lines = pl.scan_csv([f"{root}/**/*.pos" for root in sys.argv[1:]], has_header=False,
    separator="\\n", quote_char=None, schema={"line": pl.String}, encoding="utf8-lossy")
lines.select(pl.col("line").str.splitn("\\t", 2)).unnest("line").collect()
"""


def write_logs(directory: Path, reference: int, observed: int, seed: int) -> tuple[list[Path], int]:
    sides = [simulate(reference, seed=seed), simulate(observed, seed=seed + 1, changes=CHANGES)]
    paths = [directory / f"{name}-{reference}" for name in ("reference", "observed")]
    for side, path in zip(sides, paths, strict=True):
        side.write(path, milliseconds=True)
    return paths, sum(len(side.codes) for side in sides)


def measure_diff(paths: list[Path], directory: Path, repeats: int = 2, **env: str) -> ResourceUsage:
    """Return the lowest cost of `repeats` diffs of `paths`, each with a new store."""
    stores = (tempfile.mkdtemp(dir=directory) for _ in range(repeats))
    costs = [
        measure_command([*LOGDIFF, "diff", *paths, "--store", store], statuses=VERDICTS, env=env)
        for store in stores
    ]
    return min(costs, key=lambda cost: cost.wall_s)


def measure_startup(directory: Path, seed: int) -> None:
    paths, lines = write_logs(directory, 200, 200, seed)
    report_result(
        "logdiff --help",
        min(
            (measure_command([*LOGDIFF, "--help"]) for _ in range(3)), key=lambda cost: cost.wall_s
        ),
        "0.3 s",
    )
    warm = measure_diff(paths, directory, 3)
    report_result(f"diff, {lines:,} lines", warm, "2 s")
    cold = measure_diff(paths, directory, 1, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=directory))
    report_result("the one-time compile", f"{cold.wall_s - warm.wall_s:.1f} s", "20 s")


def compare_with_flexfringe(directory: Path, binary: Path | None, seed: int) -> None:
    paths, lines = write_logs(directory, 17_300, 20_000, seed)
    logdiff_cost = measure_diff(paths, directory)
    report_result(f"diff, 17,300 against 20,000 traces, {lines:,} lines", logdiff_cost)
    if binary:
        write_abbadingo(simulate(17_300, seed=seed).traces, directory / "reference.dat")
        peer_cost = measure_command(
            [binary, *FLEXFRINGE.split(), directory / "reference.dat"], cwd=directory
        )
        report_result("FlexFringe learning that one model", peer_cost)
        report_result(
            "  the whole diff takes",
            f"{logdiff_cost.wall_s / peer_cost.wall_s:.0%} of that",
            "under 100%",
        )


def measure_scaling(directory: Path, binary: Path | None, seed: int, lines: int) -> None:
    per_trace = len(simulate(1000).codes) / 1000
    traces = int(lines / per_trace / 2)
    paths, count = write_logs(directory, traces // 10, traces // 10, seed)
    tenth = measure_diff(paths, directory)
    report_result(f"diff, {count:,} lines", tenth)
    paths, count = write_logs(directory, traces, traces, seed)
    logdiff_cost = measure_diff(paths, directory)
    report_result(f"diff, {count:,} lines", logdiff_cost, "2,000 MB")
    report_result(
        "  ten times the input costs", f"{logdiff_cost.wall_s / tenth.wall_s:.1f}x the time", "12x"
    )
    floor = min(
        (measure_command([sys.executable, "-c", FLOOR, *paths]) for _ in range(2)),
        key=lambda cost: cost.wall_s,
    )
    report_result("Polars reading and splitting", floor)
    report_result("  diff takes", f"{logdiff_cost.wall_s / floor.wall_s:.1f}x the floor", "5x")
    if binary:
        peer_cost = measure_command([sys.executable, "-m", "benchmarks.peer_chain", binary, *paths])
        report_result("Drain3, FlexFringe and Ebi", peer_cost)
        report_result("  diff is", f"{peer_cost.wall_s / logdiff_cost.wall_s:.1f}x as fast", "10x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments, binary = parser.parse_args(), get_path_from_environment("FLEXFRINGE")
    with tempfile.TemporaryDirectory() as directory:
        measure_startup(Path(directory), arguments.seed)
        compare_with_flexfringe(Path(directory), binary, arguments.seed)
        measure_scaling(Path(directory), binary, arguments.seed, arguments.lines)


if __name__ == "__main__":
    main()
