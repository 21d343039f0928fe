"""Findings on the logs and spans of a real service: how many, and in which service."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import logdiff
from benchmarks.measure import report_result
from benchmarks.service.recording import record_runs
from benchmarks.service.regressions import CODE_CHANGES, DELAYS, Regression

REFERENCE = "reference"
UNCHANGED_RUNS = ("unchanged-1", "unchanged-2", "unchanged-3")


def find_raised(directory: Path, name: str) -> pl.DataFrame:
    """Return the raised findings of the run `name` in `directory` against the reference."""
    with TemporaryDirectory() as store:
        return logdiff.diff(directory / REFERENCE, directory / name, store=store).raised


def report_regression(directory: Path, regression: Regression) -> bool:
    """Report the findings of `regression`, and return whether the first names its service."""
    findings = find_raised(directory, regression.name)
    first = findings.row(0, named=True) if findings.height else {}
    is_located = first.get("service") == regression.service
    summary = f"{findings.height} findings; first: {first.get('kind')} in {first.get('service')}"
    report_result(regression.name, summary + ("" if is_located else " (wrong)"), regression.service)
    return is_located


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=300, help="Requests in each run.")
    parser.add_argument("--directory", type=Path, help="Keeps the runs, and reuses those it has.")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        directory = arguments.directory or Path(temporary_directory)
        directory.mkdir(parents=True, exist_ok=True)
        names = (REFERENCE, *UNCHANGED_RUNS, *(each.name for each in (*CODE_CHANGES, *DELAYS)))
        if missing := [name for name in names if not (directory / name).exists()]:
            record_runs(missing, arguments.requests, directory)
        for name in UNCHANGED_RUNS:
            report_result(name, f"{find_raised(directory, name).height} findings", "0")
        for regression in CODE_CHANGES:
            report_regression(directory, regression)
        located_count = sum(report_regression(directory, regression) for regression in DELAYS)
        report_result(
            "delays located by the first finding", f"{located_count} of {len(DELAYS)}", "9"
        )


if __name__ == "__main__":
    main()
