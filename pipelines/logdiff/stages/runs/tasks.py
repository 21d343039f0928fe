"""The tasks of a workflow: plan, learn, align each partition, aggregate, publish, report.

Tasks share nothing but the store. Each is idempotent, and `align_partition` may run for all
partitions at once, on any machines. `local_executor` runs them in order, as the DAGs do.
"""

from collections.abc import Sequence
from datetime import date

from logdiff.errors import StoreError
from logdiff.formatting import format_count
from logdiff.progress import Advance
from logdiff.settings import Settings
from logdiff.stages.alerts import send_alerts
from logdiff.stages.publish import concatenate_frames, publish_frames
from logdiff.stages.quality import check_inputs, check_published, mark_runs_unknown
from logdiff.stages.report import write_report
from logdiff.stages.rules import validate_rules
from logdiff.stages.runs import late_data
from logdiff.stages.runs.evaluate_plan import evaluate_comparisons, open_buckets
from logdiff.stages.runs.intermediate_tables import (
    read_intermediate_tables,
    write_intermediate_tables,
)
from logdiff.stages.runs.model_registry import register_models
from logdiff.stages.runs.partition_statistics import PartitionStatistics
from logdiff.stages.runs.plan import Plan, assign_partitions
from logdiff.stages.runs.stratum_attributes import check_stored_attributes
from logdiff.store import Store
from logdiff.store.tables.models import MODELS
from logdiff.store.tables.runs import RUNS
from logdiff.workflows.baselines import RunSpec, choose_comparisons
from logdiff.workflows.periods import Workflow

# A quarantined rerun is published under this suffix, so that it replaces no existing results.
_QUARANTINE_SUFFIX = "-held"


def _discard_progress(amount: float) -> None:
    """Do nothing: the default `Advance`."""


def make_plan(
    store: Store, workflow: Workflow, day: date, settings: Settings, *, alerts: bool
) -> Plan:
    store.require()
    validate_rules(settings)
    day, batch_id = workflow.get_period(day)[-1], workflow.get_batch_id(day)
    statistics = PartitionStatistics.from_store(store)
    comparisons = choose_comparisons(store, statistics, workflow, day, settings.workflows)
    failed_gate = check_inputs(store, "live", workflow.get_period(day), settings).reason
    check_stored_attributes(store, settings)
    is_rerun = late_data.has_results(store, batch_id)
    is_empty = not any(c.reference and c.observed.traces for c in comparisons)
    plan = Plan(
        workflow=workflow,
        day=day,
        batch_id=batch_id + _QUARANTINE_SUFFIX
        if is_rerun and (failed_gate or is_empty)
        else batch_id,
        comparisons=comparisons,
        partitions=assign_partitions(comparisons, settings.workflows),
        inputs=late_data.select_input_fingerprints(
            workflow, day, statistics.compute_fingerprints()
        ),
        failed_gate=failed_gate,
        notes=_list_coverage_notes(statistics, workflow, day, comparisons),
        alerts=alerts and not is_rerun and not late_data.is_superseded(store, workflow, day),
    )
    plan.save(store)
    return plan


def _list_coverage_notes(
    statistics: PartitionStatistics, workflow: Workflow, day: date, comparisons: Sequence[RunSpec]
) -> list[str]:
    total = statistics.count("live", workflow.get_period(day))
    if uncovered_count := total - sum(comparison.observed.traces for comparison in comparisons):
        column = comparisons[0].observed.column
        return [f"No run covers {format_count(uncovered_count, 'live trace')} without a {column}."]
    return []


def learn_shared_models(store: Store, plan: Plan, settings: Settings) -> list[int]:
    """Prepare the comparisons that several partitions share, and return the partition indices.

    This learns their models and counts their events. Any other model is learned where it is used.
    """
    for index in plan.bucket_counts:
        if buckets := open_buckets(store, plan, index, settings):
            buckets.count_events()
    return list(range(len(plan.partitions)))


def align_partition(
    store: Store,
    plan: Plan,
    settings: Settings,
    partition: int,
    advance: Advance = _discard_progress,
) -> None:
    """Align and count the partition's buckets, and evaluate its undivided comparisons."""
    tasks = plan.partitions[partition]
    for task in (task for task in tasks if task.bucket_count > 1):
        if buckets := open_buckets(store, plan, task.comparison, settings):
            buckets.count_bucket(task.bucket, buckets.reference.build_space(buckets.count_events()))
        advance(1)
    indices = sorted(task.comparison for task in tasks if task.bucket_count == 1)
    frames = evaluate_comparisons(store, plan, indices, settings, advance)
    write_intermediate_tables(store, plan, f"partition-{partition}", frames)


def aggregate_partitions(store: Store, plan: Plan, settings: Settings) -> None:
    """Sum and evaluate the comparisons that were counted in buckets, and join the batch's rows."""
    names = [f"partition-{index}" for index in range(len(plan.partitions))]
    for index in plan.bucket_counts:
        # These are large, so the rows of one are written before the next is loaded.
        names.append(f"comparison-{index}")
        frames = evaluate_comparisons(store, plan, [index], settings, _discard_progress)
        write_intermediate_tables(store, plan, names[-1], frames)
    frames = concatenate_frames([read_intermediate_tables(store, plan, name) for name in names])
    write_intermediate_tables(store, plan, "batch", frames | {RUNS: frames[RUNS].sort("run_id")})


def publish_batch(store: Store, plan: Plan, settings: Settings) -> None:
    frames = read_intermediate_tables(store, plan, "batch")
    register_models(store, frames.pop(MODELS))
    if reason := check_published(store, plan.batch_id, frames).reason:
        frames = mark_runs_unknown(frames, reason)
        if late_data.has_results(store, plan.batch_id):
            raise StoreError(f"{plan.batch_id} keeps its earlier results; the new ones {reason}.")
    publish_frames(store, plan.batch_id, frames, settings)
    if plan.batch_id + _QUARANTINE_SUFFIX in store.list_partition_files(RUNS):
        publish_frames(store, plan.batch_id + _QUARANTINE_SUFFIX, {}, settings)
    late_data.record_inputs(store, plan)


def write_batch_report(store: Store, plan: Plan, settings: Settings) -> str:
    return write_report(store, plan.batch_id)


def send_batch_alerts(store: Store, plan: Plan, settings: Settings) -> None:
    if plan.alerts:
        send_alerts(store, plan.batch_id, settings)
