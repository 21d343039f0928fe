"""The Airflow DAG that learns the week's models."""

from datetime import date

from airflow.sdk import dag, task

from logdiff.scheduling.context import get_run_day, open_store
from logdiff.scheduling.declarations import (
    DAG_DEFAULTS,
    LIVE_TRACES,
    MODELS,
    TEST_TRACES,
    build_asset_schedule,
    build_day_param,
)


@dag(
    dag_id="logdiff_learn",
    description="Learn a model for each release, merchant and test suite.",
    schedule=build_asset_schedule("0 4 * * 1", [LIVE_TRACES, TEST_TRACES]),
    params={"day": build_day_param()},
    **DAG_DEFAULTS,
)
def define_learn_dag() -> None:
    """Learns, from the traces up to the end of the week of `day`, the models that the week after
    will need, and lists them in the view `models`. Models that exist are not learned again. The
    other DAGs learn whatever they still lack.
    """

    @task(task_id="plan")
    def build_plan() -> list[dict[str, str | int]]:
        from logdiff.stages.runs.pretrain_models import count_partitions

        (store, settings), day = open_store(), get_run_day(weekly=True)
        count = count_partitions(store, day, settings)
        return [{"day": str(day), "partition": n, "partitions": count} for n in range(count)]

    @task(task_id="learn")
    def learn_models(day: str, partition: int, partitions: int) -> int:
        from logdiff.stages.runs.pretrain_models import learn_partition

        store, settings = open_store()
        return learn_partition(store, date.fromisoformat(day), partition, partitions, settings)

    @task(task_id="announce", outlets=[MODELS])
    def count_models(counts: list[int]) -> int:
        return sum(counts)

    count_models(learn_models.expand_kwargs(build_plan()))


define_learn_dag()
