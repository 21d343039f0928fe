"""`logdiff.scenarios`: the tests that a coverage run proposes, in the forms that teams use."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from logdiff.api.config import Config, resolve_settings
from logdiff.errors import ConfigError, StoreError
from logdiff.formatting import format_count, format_percent
from logdiff.model_files import write_text_file
from logdiff.report.gherkin import GherkinScenario, iter_gherkin_lines
from logdiff.resources import load_query
from logdiff.store import Store
from logdiff.store.catalog import connect_catalog


@dataclass(frozen=True, eq=False, repr=False)
class Scenarios:
    """The live flows that would close most of a coverage batch's gaps, in order of gain."""

    batch_id: str
    rows: pl.DataFrame  # Of the view `scenarios`, each with the `release` of its run.

    def __len__(self) -> int:
        return self.rows.height

    def to_json(self) -> str:
        return json.dumps(self.rows.to_dicts(), default=str, indent=2) + "\n"

    def to_gherkin(self) -> str:
        gherkin_scenarios = [
            GherkinScenario(
                f"{row['summary']} ({_format_name(row)})",
                row["events"],
                remarks=[_format_gain(row), f"As in the live trace {row['trace_id']}."],
            )
            for row in self.rows.iter_rows(named=True)
        ]
        feature = f"Live flows that the tests lack ({self.batch_id})"
        return "".join(f"{line}\n" for line in iter_gherkin_lines(feature, gherkin_scenarios))

    def to_logs(self) -> pl.DataFrame:
        """Return a row per event, as if each scenario had run with the tests of its release."""
        tests = self.rows.unique(["scenario_id", "test_release"], keep="first", maintain_order=True)
        events = tests.select(
            trace_id=pl.concat_str(
                pl.lit("scenario"), "test_release", "scenario_id", separator="-", ignore_nulls=True
            ),
            timestamp=pl.col("test_day").cast(pl.Datetime("ms", "UTC")),
            event="events",
            release="test_release",
            outcome="outcome",
        ).explode("event")
        step = pl.duration(milliseconds=pl.int_range(pl.len()).over("trace_id"), time_unit="ms")
        return events.with_columns(pl.col("timestamp") + step)

    def __repr__(self) -> str:
        lines = [f"{self.batch_id}: {format_count(len(self), 'scenario')}"]
        for row in self.rows.iter_rows(named=True):
            lines += [
                "",
                f"{row['rank']}. {row['summary']} ({_format_name(row)})",
                f"   {_format_gain(row)}",
            ]
        return "\n".join(lines)


def scenarios(
    run: str | None = None, *, store: str | PathLike[str] | None = None, config: Config = None
) -> Scenarios:
    """Return the scenarios of the coverage run or batch `run`, by default of the latest day."""
    run_store = Store(resolve_settings(config, store).store)
    with connect_catalog(run_store) as connection:
        batches = connection.sql(load_query("scenario_batch"), params={"name": run}).fetchall()
        if not batches:
            raise StoreError(
                f"{run_store.root}: no coverage run{f' {run!r}' if run else ''}. "
                "`logdiff run coverage` makes one."
            )
        batch_id, is_evaluated, reason = batches[0]
        if not is_evaluated:
            raise StoreError(
                f"{run or batch_id} has no scenarios, as it was not evaluated: {reason}."
            )
        values = {"batch_id": batch_id, "name": run}
        return Scenarios(batch_id, connection.sql(load_query("scenarios"), params=values).pl())


def write_scenarios(scenarios: Scenarios, paths: Iterable[Path]) -> None:
    """Write `scenarios` to each of `paths`, or to none if one has an unknown extension."""
    for path, text in [(path, _render_for_path(scenarios, path)) for path in paths]:
        write_text_file(text, path)


def _render_for_path(scenarios: Scenarios, path: Path) -> str:
    match path.suffix.lower():
        case ".json":
            return scenarios.to_json()
        case ".feature":
            return scenarios.to_gherkin()
        case ".jsonl":
            return scenarios.to_logs().write_ndjson()
    raise ConfigError(f"{path}: the name must end in .json, .feature or .jsonl.")


def _format_name(row: dict[str, Any]) -> str:
    return ", ".join(filter(None, [row["release"], row["scenario_id"]]))


def _format_gain(row: dict[str, Any]) -> str:
    return (
        f"Covers {format_count(row['gain_traces'], 'more live trace')} "
        f"({format_percent(row['gain'])}), "
        f"which brings coverage to {format_percent(row['coverage'])}."
    )
