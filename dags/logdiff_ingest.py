"""Airflow DAGs that read new log files into the store."""

from typing import Any

from airflow.sdk import Asset, dag, task

from logdiff.scheduling.context import open_store
from logdiff.scheduling.declarations import DAG_DEFAULTS, LIVE_TRACES, TEST_TRACES, build_timetable

DOC = """
Reads what is new in the files of the setting `workflows.{0}_logs` into the store. Each trace
goes to the day on which it began, so late and repeated deliveries are safe, and there is
nothing to backfill. With that setting empty, logs are taken to come in by `logdiff ingest`,
and this DAG only lets the others start.
"""


def define_ingest_dag(environment: str, schedule: str, outlet: Asset) -> None:
    @dag(
        dag_id=f"logdiff_ingest_{environment}",
        description=f"Ingest {environment} logs.",
        doc_md=DOC.format(environment),
        schedule=build_timetable(schedule),
        **DAG_DEFAULTS,
    )
    def define_tasks() -> None:
        @task(task_id="plan", multiple_outputs=False)
        def build_plan() -> dict[str, Any]:
            from logdiff.stages.ingest.input_directories import plan_input_directories

            store, settings = open_store()
            work_directory, part_count = plan_input_directories(store, environment, settings)
            return {"work_directory": work_directory, "part_count": part_count}

        @task
        def list_parts(plan: dict[str, Any]) -> list[int]:
            return list(range(plan["part_count"]))

        @task(task_id="read")
        def read_files(plan: dict[str, Any], part: int) -> None:
            from logdiff.stages.ingest.input_directories import read_input_part

            store, settings = open_store()
            read_input_part(store, plan["work_directory"], part, settings)

        # With nothing new, `read` is skipped; the other DAGs must still start, to say so.
        @task(task_id="assemble", outlets=[outlet], trigger_rule="none_failed")
        def assemble_traces(plan: dict[str, Any]) -> list[str]:
            from logdiff.stages.ingest.input_directories import commit_input_parts

            store, settings = open_store()
            return [str(day) for day in commit_input_parts(store, plan["work_directory"], settings)]

        @task
        def clean_up(plan: dict[str, Any]) -> None:
            open_store()[0].remove_directory(plan["work_directory"])

        plan = build_plan()
        (
            read_files.partial(plan=plan).expand(part=list_parts(plan))
            >> assemble_traces(plan)
            >> clean_up(plan)
        )

    define_tasks()


define_ingest_dag("live", "0 2 * * *", LIVE_TRACES)
define_ingest_dag("test", "0 1 * * 1", TEST_TRACES)
