"""Metrics with bounds, and the Great Expectations suite that validates them.

Great Expectations reads neither Polars nor DuckDB, so it is given aggregates. That also keeps its
memory use independent of the number of traces.
"""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class QualityCheck:
    name: str
    observed: float
    detail: str  # What was observed, as a phrase.
    min_value: float | None = None
    max_value: float | None = None
    passed: bool | None = None  # None until it is validated.


@dataclass(frozen=True)
class ValidationResult:
    checks: tuple[QualityCheck, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def reason(self) -> str | None:
        """A description of the failed checks, or None if all passed."""
        failed = [f"{check.name} ({check.detail})" for check in self.checks if not check.passed]
        return f"failed quality checks: {'; '.join(failed)}" if failed else None


def validate_checks(suite: str, checks: Sequence[QualityCheck]) -> ValidationResult:
    """Run `checks` as the suite `suite`. An expectation that cannot be evaluated fails."""
    definition = _get_batch_definition()
    import great_expectations as gx
    import pandas as pd

    expectations = [
        gx.expectations.ExpectColumnMaxToBeBetween(
            column=check.name, min_value=check.min_value, max_value=check.max_value
        )
        for check in checks
    ]
    metrics = pd.DataFrame([{check.name: float(check.observed) for check in checks}])
    batch = definition.get_batch({"dataframe": metrics})
    results = batch.validate(gx.ExpectationSuite(suite, expectations=expectations)).results
    for result in results:
        # Great Expectations reports an internal error as a failed expectation.
        for cause in _find_exception_messages(result.exception_info):
            logger.warning("A check of the suite %s could not be evaluated: %s", suite, cause)
    passed_names = {
        result.expectation_config.kwargs["column"] for result in results if result.success
    }
    return ValidationResult(
        tuple(replace(check, passed=check.name in passed_names) for check in checks)
    )


def _find_exception_messages(exception_info: dict[str, Any]) -> list[str]:
    """Return the messages of `exception_info`, which is one entry or has an entry per metric."""
    entries = [exception_info] if "raised_exception" in exception_info else exception_info.values()
    return [entry["exception_message"] for entry in entries if entry["raised_exception"]]


@cache
def _get_batch_definition() -> Any:
    """Return the batch definition. Great Expectations is imported here, as that takes seconds."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("logdiff").add_dataframe_asset("measures")
    return asset.add_batch_definition_whole_dataframe("measures")
