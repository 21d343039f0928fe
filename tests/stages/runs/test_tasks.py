import shutil
from pathlib import Path

import pytest

import logdiff
from logdiff.errors import StoreError
from logdiff.simulate import Change
from logdiff.stages.runs import local_executor, pretrain_models, tasks
from logdiff.stages.runs.plan import Plan
from logdiff.store import Store
from logdiff.store.tables.ingested import TRACES
from logdiff.workflows.periods import Workflow
from tests.stages.runs.store_builders import (
    add_traces,
    build_uniform_traces,
    build_workflow_settings,
    get_day,
    query_rows,
    read_published_views,
    simulate_payments,
)


def run_workflow(store, workflow, offset, **options):
    return logdiff.run(
        workflow, get_day(offset), store=store.root, config=build_workflow_settings(**options)
    )


def get_verdicts(result):
    return dict(result.runs.select("subject", "verdict").iter_rows())


@pytest.fixture(scope="module")
def original_store(tmp_path_factory):
    """Release 2.0 skips the PIN, and shop-0003, which gets it a day later, has a slow host."""
    store = Store(tmp_path_factory.mktemp("fleet"))
    changes = [Change("skipped_pin", 0.2), Change("slow_host", merchant="shop-0003")]
    add_traces(
        store,
        simulate_payments(1500, 0, releases="1.0"),
        simulate_payments(900, 7, releases="2.0", merchants=2, changes=changes),
        simulate_payments(300, 8, releases="2.0", merchants=["shop-0003"], changes=changes),
    )
    return store


@pytest.fixture
def copy_store(original_store, tmp_path):
    return lambda name="copy": Store(shutil.copytree(original_store.root, tmp_path / name))


def test_each_change_is_raised_by_one_workflow(copy_store):
    store = copy_store()
    releases, merchants = run_workflow(store, "releases", 7), run_workflow(store, "merchants", 7)
    assert releases.raised.select("subject", "kind").rows() == [("2.0", "skipped")]
    assert merchants.raised.select("subject", "kind").rows() == [("shop-0003", "slower")]
    assert get_verdicts(merchants) == {
        "shop-0003": "fail",
        "shop-0001": "pass",
        "shop-0002": "pass",
    }
    assert "came with release 2.0" in merchants["shop-0001"].run["notes"][-1]
    assert Path(merchants.report).is_file()


def test_change_from_earlier_release_is_not_raised_for_merchants(store):
    changed = ("start", "retry", "end")
    add_traces(
        store, build_uniform_traces(0, 300), build_uniform_traces(7, 300, changed, release="2.0")
    )
    add_traces(store, build_uniform_traces(14, 300, changed, release="3.0"))
    assert run_workflow(store, "releases", 7).verdict == "fail"
    assert run_workflow(store, "merchants", 14).verdict == "pass"


def test_shards_and_reruns_change_no_table(copy_store):
    single_partition, partitioned = copy_store("whole"), copy_store("split")
    run_workflow(single_partition, "releases", 7)
    expected = read_published_views(single_partition)
    run_workflow(partitioned, "releases", 7, partition_traces=320)
    assert read_published_views(partitioned) == expected
    run_workflow(single_partition, "releases", 7)
    assert read_published_views(single_partition) == expected
    assert not list(Path(partitioned.root).glob("work/*"))


def test_worker_processes_give_same_tables(copy_store, monkeypatch):
    single_partition, partitioned = copy_store("whole"), copy_store("split")
    assert set(get_verdicts(run_workflow(single_partition, "merchants", 7)).values()) == {"fail"}
    monkeypatch.setattr(local_executor, "_MIN_COMPARISONS_FOR_WORKERS", 2)
    monkeypatch.setattr(local_executor, "count_processors", lambda: 2)
    monkeypatch.delattr(tasks, "align_partition")
    run_workflow(partitioned, "merchants", 7, partition_traces=1000, max_partitions=2)
    assert read_published_views(partitioned) == read_published_views(single_partition)


def test_traces_that_arrive_between_steps_are_not_misaligned(copy_store):
    store, clean, options = (
        copy_store(),
        copy_store("clean"),
        build_workflow_settings(partition_traces=320),
    )
    plan = tasks.make_plan(store, Workflow.RELEASES, get_day(7), options, alerts=False)
    assert plan.bucket_counts == {0: 3}
    for partition in tasks.learn_shared_models(store, plan, options):
        tasks.align_partition(store, Plan.load(store, plan.work_directory), options, partition)
    for target in (store, clean):
        add_traces(target, simulate_payments(50, 7, releases="2.0", seed=1))
    tasks.aggregate_partitions(store, plan, options)
    tasks.publish_batch(store, plan, options)
    run_workflow(clean, "releases", 7)
    assert read_published_views(store) == read_published_views(clean)


def test_plan_load_after_finished_run_raises_store_error(store):
    with pytest.raises(StoreError, match="from its first task"):
        Plan.load(store, "work/gone")


def test_coverage_raises_untested_paths_but_not_rate_changes(store):
    tested = [
        build_uniform_traces(0, 50, ("start", step, "end"), "test") for step in ("ok", "declined")
    ]
    live = {"ok": 500, "declined": 5, "swipe": 40, "manual": 90}
    add_traces(
        store,
        *tested,
        *(build_uniform_traces(1, n, ("start", step, "end")) for step, n in live.items()),
    )
    raised = run_workflow(store, "coverage", 1).raised
    assert raised["traces"].to_list() == [90, 40]


def test_the_registry_versions_models_and_learns_each_once(store):
    add_traces(store, *(build_uniform_traces(n) for n in (0, 1, 7, 8, 14)))
    assert pretrain_models.learn_partition(store, get_day(0), 0, 1, build_workflow_settings()) == 2
    files = {path: path.stat().st_mtime_ns for path in Path(store.root).glob("models/*")}
    for workflow, offset in (("releases", 7), ("releases", 8), ("merchants", 8), ("releases", 14)):
        run_workflow(store, workflow, offset)
    assert all(path.stat().st_mtime_ns == time for path, time in files.items())
    columns = "scope, subject, version, first_day, last_day, traces, false_alarm_rate"
    assert query_rows(store, f"SELECT {columns} FROM models ORDER BY ALL") == [
        ("merchant", "shop", 1, get_day(0), get_day(1), 60, 0),
        ("release", "1.0", 1, get_day(0), get_day(1), 60, 0),
        ("release", "1.0", 2, get_day(0), get_day(8), 120, 0),
    ]
    assert query_rows(store, "SELECT count(*) FROM runs JOIN models ON model = file") == [(4,)]


def test_late_data_reruns_affected_days(store):
    add_traces(store, *(build_uniform_traces(n) for n in range(5)))
    assert [run_workflow(store, "releases", n).verdict for n in (1, 2, 3)] == ["pass"] * 3
    add_traces(store, build_uniform_traces(2, events=("start", "crash", "end")))
    assert run_workflow(store, "releases", 4).redone == (get_day(2),)
    assert query_rows(store, "SELECT day FROM runs WHERE verdict = 'fail'") == [(get_day(2),)]
    assert run_workflow(store, "releases", 4).redone == ()


def test_rewritten_or_expired_files_are_not_late_data(store):
    add_traces(store, *(build_uniform_traces(n) for n in range(4)))
    for offset in (1, 2):
        run_workflow(store, "releases", offset)
    store.replace(
        TRACES, store.scan(TRACES).collect().reverse(), list(store.list_partition_files(TRACES))
    )
    store.drop(TRACES, [f"live-{get_day(1)}"])
    assert run_workflow(store, "releases", 3).redone == ()


def test_rerun_without_data_keeps_previous_results(store):
    add_traces(store, build_uniform_traces(0), build_uniform_traces(1))
    run_workflow(store, "releases", 1)
    store.drop(TRACES, [f"live-{get_day(1)}"])
    assert run_workflow(store, "releases", 1).verdict == "unknown"
    assert query_rows(store, "SELECT verdict FROM runs ORDER BY 1") == [("pass",), ("unknown",)]
    add_traces(store, build_uniform_traces(1))
    run_workflow(store, "releases", 1)
    assert query_rows(store, "SELECT verdict FROM runs") == [("pass",)]


def test_only_the_first_run_of_the_newest_day_may_alert(store):
    def should_alert(offset):
        return tasks.make_plan(
            store, Workflow.RELEASES, get_day(offset), build_workflow_settings(), alerts=True
        ).alerts

    add_traces(store, *(build_uniform_traces(n) for n in range(4)))
    assert should_alert(2)
    run_workflow(store, "releases", 2)
    assert [should_alert(n) for n in (1, 2, 3)] == [False, False, True]


def test_any_text_can_be_a_merchant(store):
    names = ["../x", "a'b\"", "<b>é</b>", "x" * 500, "42", "A", "a"]
    add_traces(
        store, *(build_uniform_traces(n, merchant=name) for n in (0, 7) for name in [*names, None])
    )
    result = run_workflow(store, "merchants", 7)
    assert get_verdicts(result) == dict.fromkeys(names, "pass")
    assert result.runs["run_id"].n_unique() == len(names)
    assert result.runs["run_id"].str.contains(r"^[\w.-]{1,70}$").all()
    assert result["42"].run["notes"] == ["No run covers 30 live traces without a merchant."]
