"""Tracks the inputs of published batches, to find those that late data has made stale."""

import json
from collections.abc import Iterable, Mapping
from datetime import date, timedelta

import polars as pl

from logdiff.stages.runs.partition_statistics import PartitionStatistics
from logdiff.stages.runs.plan import Plan
from logdiff.store import Store
from logdiff.store.tables.ingested import get_day_partition
from logdiff.store.tables.runs import RUNS
from logdiff.workflows.periods import Workflow, list_days

# Test logs are delivered weekly, so they often arrive after the days that they cover.
_TEST_DAYS = 7


def select_input_fingerprints(
    workflow: Workflow, day: date, fingerprints: Mapping[str, str]
) -> dict[str, str]:
    """Return those `fingerprints` whose change makes the batch of `workflow` and `day` stale."""
    partitions = [get_day_partition("live", period_day) for period_day in workflow.get_period(day)]
    if workflow is Workflow.COVERAGE:
        test_days = list_days(day - timedelta(_TEST_DAYS - 1), _TEST_DAYS)
        partitions += [get_day_partition("test", test_day) for test_day in test_days]
    return {key: fingerprints[key] for key in partitions if key in fingerprints}


def record_inputs(store: Store, plan: Plan) -> None:
    store.write_file(_get_inputs_file(plan.workflow, plan.day), json.dumps(plan.inputs).encode())


def find_stale_days(store: Store, workflow: Workflow, days: Iterable[date]) -> list[date]:
    """Return the periods of `days` whose traces have changed since `workflow` evaluated them.

    Days that retention has deleted do not count: their results are kept.
    """
    recorded = {
        day: json.loads(content)
        for day in sorted({workflow.get_period(day)[-1] for day in days})
        if (content := store.read_file(_get_inputs_file(workflow, day))) is not None
    }
    current_fingerprints = (
        PartitionStatistics.from_store(store).compute_fingerprints() if recorded else {}
    )
    return [
        day
        for day, recorded_fingerprints in recorded.items()
        if select_input_fingerprints(workflow, day, current_fingerprints).items()
        - recorded_fingerprints.items()
    ]


def find_stale_batch_ids(store: Store, changed_days: Iterable[date]) -> list[str]:
    """Return the ids of the batches that an ingest of `changed_days` has made stale."""
    days = {affected_day for day in changed_days for affected_day in list_days(day, _TEST_DAYS)}
    return [
        workflow.get_batch_id(day)
        for workflow in Workflow
        for day in find_stale_days(store, workflow, days)
    ]


def has_results(store: Store, batch_id: str) -> bool:
    """Return whether `batch_id` is published, with a verdict other than `unknown`."""
    verdicts = store.scan(RUNS, [batch_id]).select(pl.col("verdict").ne("unknown").any())
    return bool(verdicts.collect().item())


def is_superseded(store: Store, workflow: Workflow, day: date) -> bool:
    """Return whether a period after `day` has results, which makes this run a backfill."""
    current_id = workflow.get_batch_id(day)
    later_ids = [
        key
        for key in store.list_partition_files(RUNS)
        if key.startswith(f"{workflow}-") and key > current_id
    ]
    return any(has_results(store, batch_id) for batch_id in later_ids)


def _get_inputs_file(workflow: Workflow, day: date) -> str:
    return f"workflows/inputs/{workflow.get_batch_id(day)}.json"
