"""The Airflow DAGs that evaluate releases, merchants and test coverage."""

from airflow.sdk import Asset, AssetAndTimeSchedule, Param, dag, task

from logdiff.scheduling.context import (
    apply_baseline_param,
    get_run_day,
    is_backfill,
    open_store,
    run_plan_step,
)
from logdiff.scheduling.declarations import (
    COVERAGE_FINDINGS,
    DAG_DEFAULTS,
    LIVE_TRACES,
    MERCHANT_FINDINGS,
    MODELS,
    RELEASE_FINDINGS,
    build_asset_schedule,
    build_day_param,
)
from logdiff.workflows.periods import Workflow

DOC = """
{0}

It first reruns earlier days that late data has changed. The run succeeds whatever the verdict,
which is in the view `runs` and on the page that the task `report` returns. A rerun replaces
the day's results. To repeat a finished run, clear it from its first task.
"""


def define_workflow_dag(
    workflow: Workflow,
    description: str,
    schedule: AssetAndTimeSchedule,
    outlet: Asset,
    **params: Param,
) -> None:
    weekly = workflow is Workflow.MERCHANTS

    @dag(
        dag_id=f"logdiff_{workflow}",
        description=description,
        doc_md=DOC.format(description),
        schedule=schedule,
        params={"day": build_day_param(), **params},
        **DAG_DEFAULTS,
    )
    def define_tasks() -> None:
        @task(task_id="catch_up")
        def rerun_stale_days() -> list[str]:
            from logdiff.stages.runs.local_executor import rerun_stale_periods

            store, settings = open_store()
            return [
                str(day)
                for day in rerun_stale_periods(
                    store, workflow, get_run_day(weekly=weekly), settings
                )
            ]

        @task(task_id="plan")
        def build_plan() -> str:
            from logdiff.stages.runs.tasks import make_plan

            (store, settings), day = open_store(), get_run_day(weekly=weekly)
            settings = apply_baseline_param(settings)
            return make_plan(
                store, workflow, day, settings, alerts=not is_backfill()
            ).work_directory

        @task(task_id="learn")
        def learn_models(work_directory: str) -> list[int]:
            from logdiff.stages.runs.tasks import learn_shared_models

            return run_plan_step(learn_shared_models, work_directory)

        @task(task_id="align")
        def align_traces(work_directory: str, partition: int) -> None:
            from logdiff.stages.runs.tasks import align_partition

            run_plan_step(align_partition, work_directory, partition)

        @task(task_id="aggregate")
        def aggregate_results(work_directory: str) -> None:
            from logdiff.stages.runs.tasks import aggregate_partitions

            run_plan_step(aggregate_partitions, work_directory)

        @task(task_id="publish", outlets=[outlet])
        def publish_results(work_directory: str) -> None:
            from logdiff.stages.runs.tasks import publish_batch

            run_plan_step(publish_batch, work_directory)

        @task(task_id="report")
        def write_report(work_directory: str) -> str:
            from logdiff.stages.runs.tasks import write_batch_report

            return run_plan_step(write_batch_report, work_directory)

        @task(task_id="alert")
        def send_alerts(work_directory: str) -> None:
            from logdiff.stages.runs.tasks import send_batch_alerts

            run_plan_step(send_batch_alerts, work_directory)

        @task
        def clean_up(work_directory: str) -> None:
            open_store()[0].remove_directory(work_directory)

        work_directory = rerun_stale_days() >> build_plan()
        aligned = align_traces.partial(work_directory=work_directory).expand(
            partition=learn_models(work_directory)
        )
        published = aligned >> aggregate_results(work_directory) >> publish_results(work_directory)
        (
            published
            >> write_report(work_directory)
            >> send_alerts(work_directory)
            >> clean_up(work_directory)
        )

    define_tasks()


define_workflow_dag(
    Workflow.RELEASES,
    "Compare each release seen that day with the release before it.",
    build_asset_schedule("0 3 * * *", [LIVE_TRACES]),
    RELEASE_FINDINGS,
    baseline=Param(None, type=["null", "string"], description="Compare with this release instead."),
)
define_workflow_dag(
    Workflow.COVERAGE,
    "Find what live traces do that the automated tests of their release do not.",
    build_asset_schedule("0 3 * * *", [LIVE_TRACES]),
    COVERAGE_FINDINGS,
)
define_workflow_dag(
    Workflow.MERCHANTS,
    "Compare each merchant's week with its own earlier weeks.",
    build_asset_schedule("0 5 * * 1", [MODELS, RELEASE_FINDINGS]),
    MERCHANT_FINDINGS,
)
