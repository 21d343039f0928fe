"""Runs a workflow's tasks on one machine, without Airflow."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

from logdiff.alignment.aligner import count_processors
from logdiff.progress import SILENT, Advance, Progress
from logdiff.settings import Settings
from logdiff.stages.runs import late_data, tasks
from logdiff.stages.runs.partition_worker import run_worker
from logdiff.stages.runs.plan import Plan
from logdiff.store import Store
from logdiff.workflows.periods import Workflow, list_days

logger = logging.getLogger(__name__)

# Large comparisons use all cores through threads. Many small ones are limited by the GIL.
_MIN_COMPARISONS_FOR_WORKERS = 100


def run_workflow(
    store: Store,
    workflow: Workflow,
    day: date,
    settings: Settings,
    *,
    alerts: bool,
    progress: Progress = SILENT,
) -> tuple[str, str]:
    """Run `workflow` for `day`; return the batch's id and the location of its page."""
    with progress.step(f"Planning {workflow} for {day}"):
        plan = tasks.make_plan(store, workflow, day, settings, alerts=alerts)
    try:
        with progress.step(f"Comparing {workflow}", sum(map(len, plan.partitions))) as advance:
            _align_partitions(store, plan, settings, advance)
            tasks.aggregate_partitions(store, plan, settings)
        with progress.step("Publishing"):
            tasks.publish_batch(store, plan, settings)
        with progress.step("Writing the report"):
            page = tasks.write_batch_report(store, plan, settings)
        tasks.send_batch_alerts(store, plan, settings)
        return plan.batch_id, page
    finally:
        store.remove_directory(plan.work_directory)


def rerun_stale_periods(
    store: Store, workflow: Workflow, day: date, settings: Settings, progress: Progress = SILENT
) -> list[date]:
    """Evaluate again, oldest first, the periods before `day` that late data has changed."""
    day_count = settings.workflows.late_days
    first_day = workflow.get_period(day)[0] - timedelta(day_count)
    stale_periods = late_data.find_stale_days(store, workflow, list_days(first_day, day_count))
    for stale_day in stale_periods:
        logger.info("Evaluating %s again, because of late data.", workflow.get_batch_id(stale_day))
        run_workflow(store, workflow, stale_day, settings, alerts=False, progress=progress)
    return stale_periods


def _align_partitions(store: Store, plan: Plan, settings: Settings, advance: Advance) -> None:
    def align_in_worker(partition: int) -> bool:
        if succeeded := run_worker(store, plan, settings, partition):
            advance(len(plan.partitions[partition]))
        return succeeded

    partitions = tasks.learn_shared_models(store, plan, settings)
    worker_count = min(settings.align.threads or count_processors(), len(partitions))
    if worker_count > 1 and len(plan.comparisons) >= _MIN_COMPARISONS_FOR_WORKERS:
        with ThreadPoolExecutor(worker_count) as pool:
            results = zip(partitions, pool.map(align_in_worker, partitions), strict=True)
            # A partition that failed in its worker is repeated below, to raise its own error.
            partitions = [partition for partition, succeeded in results if not succeeded]
    for partition in partitions:
        tasks.align_partition(store, plan, settings, partition, advance)
