"""The Airflow DAG that maintains the store."""

from dataclasses import asdict
from typing import Any

from airflow.sdk import Param, dag, task

from logdiff.scheduling.context import open_store
from logdiff.scheduling.declarations import DAG_DEFAULTS, build_timetable

MERCHANT_PARAM = Param(
    None, type=["null", "string"], description="Delete all of this merchant's data."
)


@dag(
    dag_id="logdiff_upkeep",
    description="Apply retention, compact the store and delete unused files.",
    schedule=build_timetable("0 12 * * *"),
    params={"forget_merchant": MERCHANT_PARAM},
    **DAG_DEFAULTS,
)
def define_maintenance_dag() -> None:
    """Applies the section `[upkeep]` of the settings. Triggered with `forget_merchant`, it
    first deletes that merchant's traces, lines, runs and models permanently.
    """

    @task(task_id="forget", multiple_outputs=False)
    def delete_requested_merchant(params: dict[str, Any] | None = None) -> dict[str, int] | None:
        from logdiff.stages.maintenance import delete_merchant

        store, settings = open_store()
        merchant = params and params["forget_merchant"]
        return asdict(delete_merchant(store, merchant, settings)) if merchant else None

    @task(task_id="upkeep", multiple_outputs=False)
    def run_maintenance() -> dict[str, int] | None:
        from logdiff.stages.maintenance import maintain_store

        store, settings = open_store()
        return asdict(maintain_store(store, settings)) if store.exists else None

    delete_requested_merchant() >> run_maintenance()


define_maintenance_dag()
