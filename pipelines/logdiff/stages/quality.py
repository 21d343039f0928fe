"""The quality gates of a workflow. Their results go to the view `quality_checks`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date

import polars as pl

from logdiff.quality.checks import ValidationResult, validate_checks
from logdiff.quality.input_checks import build_input_checks
from logdiff.quality.output_checks import build_output_checks
from logdiff.settings import Settings
from logdiff.store import Store, Table
from logdiff.store.tables.quality_checks import QUALITY_CHECKS
from logdiff.store.tables.runs import RUNS

logger = logging.getLogger(__name__)


def check_inputs(
    store: Store, environment: str, days: Sequence[date], settings: Settings
) -> ValidationResult:
    """Validate the ingested traces of `environment` on `days`, and store the results."""
    days = sorted(days)
    result = validate_checks(
        "inputs", build_input_checks(store, environment, days, settings.quality)
    )
    metadata = {
        "stage": "inputs",
        "environment": environment,
        "first_day": days[0],
        "day": days[-1],
    }
    _save_results(store, result, f"{environment}-{days[0]}-{days[-1]}", metadata)
    return result


def check_published(
    store: Store, batch_id: str, frames: Mapping[Table, pl.DataFrame]
) -> ValidationResult:
    """Validate the consistency of `frames` before they are published as `batch_id`."""
    result = validate_checks("published", build_output_checks(frames))
    metadata = {"stage": "published", "batch_id": batch_id, "day": frames[RUNS]["day"].max()}
    _save_results(store, result, batch_id, metadata)
    return result


def mark_runs_unknown(
    frames: Mapping[Table, pl.DataFrame], reason: str
) -> dict[Table, pl.DataFrame]:
    """Return only the runs of `frames`, each with the verdict unknown and `reason`."""
    runs = frames[RUNS].unique("run_id", maintain_order=True)
    unknown = {"verdict": pl.lit("unknown"), "reason": pl.lit(reason), "raised_findings": pl.lit(0)}
    return {RUNS: runs.with_columns(**unknown, deviating_traces=None, model=None)}


def _save_results(
    store: Store, result: ValidationResult, partition: str, metadata: Mapping[str, object]
) -> None:
    for check in result.checks:
        outcome = "passed" if check.passed else "failed"
        logger.info("The check %r of %s %s: %s.", check.name, partition, outcome, check.detail)
    rows = [
        asdict(check) | {"least": check.min_value, "most": check.max_value, **metadata}
        for check in result.checks
    ]
    store.replace_partition(
        QUALITY_CHECKS, pl.DataFrame(rows, schema=QUALITY_CHECKS.schema), partition
    )
