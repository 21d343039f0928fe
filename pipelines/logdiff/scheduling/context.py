"""The settings, store and day of a running task."""

import os
from collections.abc import Callable
from datetime import date
from typing import TYPE_CHECKING, Any

from airflow.sdk import get_current_context

from logdiff.progress import SILENT
from logdiff.settings import Settings, load_settings
from logdiff.workflows.periods import resolve_run_day

if TYPE_CHECKING:
    from logdiff.store import Store


def open_store() -> tuple[Store, Settings]:
    """Return the store and the settings of LOGDIFF_CONFIG; LOGDIFF_STORE overrides the store."""
    from logdiff.store import Store

    overrides = {"store": os.environ.get("LOGDIFF_STORE") or None}
    settings = load_settings(os.environ.get("LOGDIFF_CONFIG") or None, overrides)
    return Store(settings.store), settings


def apply_baseline_param(settings: Settings) -> Settings:
    """Return `settings` with the release of the run's param `baseline` pinned."""
    return load_settings(settings, {"workflows.pinned_release": _get_param("baseline")})


def run_plan_step[T](step: Callable[..., T], work_directory: str, *arguments: object) -> T:
    """Call `step` with the store, the plan in `work_directory`, the settings and `arguments`."""
    from logdiff.stages.runs.plan import Plan

    store, settings = open_store()
    plan = Plan.load(store, work_directory)
    with SILENT.step(f"{step.__name__} of {plan.batch_id}"):
        return step(store, plan, settings, *arguments)


def get_run_day(*, weekly: bool) -> date:
    run, requested = get_current_context()["dag_run"], _get_param("day")
    day = date.fromisoformat(requested) if requested else None
    return resolve_run_day(day, run.run_after, run.logical_date, weekly=weekly)


def is_backfill() -> bool:
    return get_current_context()["dag_run"].run_type == "backfill"


def _get_param(name: str) -> Any:
    return get_current_context()["params"].get(name) or None
