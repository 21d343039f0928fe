"""The assets, params and defaults of the DAGs."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import Asset, AssetAndTimeSchedule, CronDataIntervalTimetable, Param

from logdiff.scheduling.retry_policy import LogdiffRetryPolicy

LIVE_TRACES = Asset("logdiff_live_traces")
TEST_TRACES = Asset("logdiff_test_traces")
MODELS = Asset("logdiff_models")
RELEASE_FINDINGS = Asset("logdiff_release_findings")
MERCHANT_FINDINGS = Asset("logdiff_merchant_findings")
COVERAGE_FINDINGS = Asset("logdiff_coverage_findings")

DAG_DEFAULTS: dict[str, Any] = {
    "start_date": datetime(2020, 1, 1, tzinfo=UTC),
    "catchup": False,
    # A finding's status depends on the previous day's run.
    "max_active_runs": 1,
    "dagrun_timeout": timedelta(hours=12),
    "tags": ["logdiff"],
    # Every task is idempotent, and may be killed.
    "default_args": {
        "retries": 2,
        "retry_policy": LogdiffRetryPolicy(),
        "retry_delay": timedelta(minutes=1),
        "execution_timeout": timedelta(hours=2),
    },
}


def build_day_param() -> Param:
    return Param(
        None,
        type=["null", "string"],
        format="date",
        description="The UTC day. If empty, that of the logical date, or the last that is over.",
    )


def build_timetable(expression: str) -> CronDataIntervalTimetable:
    """Return a timetable for `expression` whose logical date is in the period that just ended."""
    return CronDataIntervalTimetable(expression, timezone="UTC")


def build_asset_schedule(expression: str, assets: Sequence[Asset]) -> AssetAndTimeSchedule:
    """Return a schedule that fires at `expression`, once all of `assets` have been updated."""
    return AssetAndTimeSchedule(timetable=build_timetable(expression), assets=assets)
