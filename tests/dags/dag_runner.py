"""Inside Airflow: describe the DAGs, run those listed in argv[1], and write all to argv[2]."""

import json
import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction

from logdiff.scheduling.bundle import LogdiffBundle
from logdiff.workflows.periods import resolve_run_day


def describe_dag(dag):
    timetable = coerce_to_core_timetable(dag.timetable)
    since = TimeRestriction(datetime(2026, 3, 9, tzinfo=UTC), None, catchup=True)
    first = timetable.next_dagrun_info(last_automated_data_interval=None, restriction=since)
    weekly = first.data_interval.end - first.data_interval.start > timedelta(1)
    condition = getattr(dag.timetable, "asset_condition", None)
    return {
        "documented": bool(dag.doc_md and dag.description),
        "has_retries_and_timeouts": all(
            task.retries and task.execution_timeout for task in dag.tasks
        ),
        "needs": sorted(asset.name for asset in getattr(condition, "objects", ())),
        "updates": [asset.name for task in dag.tasks for asset in task.outlets],
        "starts": str(first.run_after.date()),
        "evaluates": str(resolve_run_day(None, first.run_after, first.logical_date, weekly=weekly)),
    }


def run_dag(dag, conf=None, logical_date=None, retries=0, environment=()):
    for task in dag.tasks:
        task.retries, task.retry_delay = retries, timedelta(0)
    with patch.dict(os.environ, environment):
        dag_run = dag.test(
            run_conf=conf, logical_date=logical_date and datetime.fromisoformat(logical_date)
        )
    tasks = dag_run.get_task_instances()
    return {
        "state": str(dag_run.state),
        "tasks": [task.task_id for task in tasks],
        "tries": max(task.try_number for task in tasks),
        "skipped": [task.task_id for task in tasks if task.state == "skipped"],
    }


bag = DagBag(LogdiffBundle(name="logdiff").path)
result = {
    "errors": bag.import_errors,
    "loaded": sorted({"polars", "numba", "duckdb"} & sys.modules.keys()),
    "dags": {name: describe_dag(dag) for name, dag in bag.dags.items()},
    "runs": [run_dag(bag.dags[name], **arguments) for name, arguments in json.loads(sys.argv[1])],
}
Path(sys.argv[2]).write_text(json.dumps(result))
