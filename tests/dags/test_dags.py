import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import logdiff
from logdiff.settings import load_settings
from logdiff.simulate import Change, simulate
from logdiff.stages.ingest import ingest_sources
from logdiff.stages.runs.pretrain_models import learn_partition
from logdiff.store import Store
from tests.stages.runs.store_builders import get_day, query_rows, read_published_views

RUNS = [
    ("logdiff_ingest_live", {}),
    ("logdiff_ingest_test", {}),
    ("logdiff_learn", {"conf": {"day": "2026-03-08"}}),
    ("logdiff_releases", {"logical_date": "2026-03-09T00:00:00Z"}),
    ("logdiff_merchants", {"conf": {"day": "2026-03-10"}}),
    ("logdiff_coverage", {"conf": {"day": "2026-03-09"}, "logical_date": "2026-01-01T00:00:00Z"}),
    ("logdiff_releases", {"conf": {"day": "2026-03-09", "baseline": "0.9"}}),
    ("logdiff_ingest_live", {}),  # With nothing new.
]


@pytest.fixture(scope="module")
def deployed(airflow, tmp_path_factory):
    directory = tmp_path_factory.mktemp("deployment")
    new = {"releases": "2.0", "first_day": get_day(7), "changes": [Change("skipped_pin", 0.2)]}
    simulate(1000, merchants=2, releases="1.0").write(directory / "live")
    simulate(600, merchants=2, **new).write(directory / "live")
    simulate(500, environment="test", **new).write(directory / "test")
    config = directory / "logdiff.toml"
    config.write_text(
        f"[workflows]\nlive_logs = ['{directory}/live']\ntest_logs = ['{directory}/test']\n"
        "partition_traces = 400\nmax_partitions = 2\n"
    )
    variables = {"LOGDIFF_CONFIG": str(config), "LOGDIFF_STORE": str(directory / "store")}
    (directory / "invalid.toml").write_text("[upkeep]\ngrace_hours = -1\n")
    (directory / "unreadable" / "store.json").mkdir(parents=True)
    failing_runs = [
        ("logdiff_upkeep", {"retries": 1, "environment": {name: str(directory / path)}})
        for name, path in (("LOGDIFF_CONFIG", "invalid.toml"), ("LOGDIFF_STORE", "unreadable"))
    ]
    runner = Path(__file__).with_name("dag_runner.py")
    log = airflow(runner, json.dumps(RUNS + failing_runs), directory / "out", **variables)
    result = json.loads((directory / "out").read_text())
    result |= {"log": log, "runs": result["runs"][:-2], "failed_runs": result["runs"][-2:]}
    return SimpleNamespace(
        **result, store=Store(directory / "store"), settings=load_settings(config)
    )


def test_dags_load_without_heavy_imports_and_have_docs_retries_and_timeouts(deployed):
    assert deployed.errors == {}
    assert deployed.loaded == []
    assert deployed.dags.keys() >= dict(RUNS).keys()
    assert all(
        dag["documented"] and dag["has_retries_and_timeouts"] for dag in deployed.dags.values()
    )


def test_assets_link_every_dag_to_ingest(deployed):
    producers = {asset: name for name, dag in deployed.dags.items() for asset in dag["updates"]}
    upstream = {
        name: [producers[asset] for asset in dag["needs"]] for name, dag in deployed.dags.items()
    }
    assert upstream["logdiff_releases"] == upstream["logdiff_coverage"] == ["logdiff_ingest_live"]
    assert upstream["logdiff_learn"] == ["logdiff_ingest_live", "logdiff_ingest_test"]
    assert upstream["logdiff_merchants"] == ["logdiff_learn", "logdiff_releases"]


def test_scheduled_run_evaluates_period_that_just_ended(deployed):
    days = {name: (dag["starts"], dag["evaluates"]) for name, dag in deployed.dags.items()}
    assert days["logdiff_releases"] == days["logdiff_coverage"] == ("2026-03-10", "2026-03-09")
    assert days["logdiff_merchants"] == days["logdiff_learn"] == ("2026-03-16", "2026-03-09")


def test_dag_runs_map_alignment_and_find_change(deployed):
    assert [run["state"] for run in deployed.runs] == ["success"] * len(RUNS)
    assert deployed.runs[-1]["skipped"] == ["read"]
    assert not list(Path(deployed.store.root).glob("work/*"))
    assert deployed.runs[3]["tasks"].count("align") == 2
    query = "SELECT kind FROM findings WHERE raised AND run_id = 'releases-2026-03-09-2.0'"
    assert query_rows(deployed.store, query) == [("skipped",)]
    assert deployed.store.read_file("reports/releases-2026-03-09.html")


def test_retry_policy_retries_storage_error_but_not_settings_error(deployed):
    outcomes = [(run["state"], run["tries"]) for run in deployed.failed_runs]
    assert outcomes == [("failed", 1), ("failed", 2)]


def test_task_log_has_row_counts_durations_and_checks(deployed):
    assert "Wrote 1600 rows to the table traces in" in deployed.log
    assert "align_partition of releases-2026-03-09 took" in deployed.log
    assert "The check 'keys' of live-2026-03-09-2026-03-09 passed" in deployed.log


def test_dag_runs_give_same_tables_as_logdiff_run(deployed, tmp_path):
    store, settings = Store(tmp_path), deployed.settings
    ingest_sources(store, settings.workflows.live_logs, settings, "live")
    ingest_sources(store, settings.workflows.test_logs, settings, "test")
    learn_partition(store, get_day(6), 0, 1, settings)
    for workflow in ("releases", "merchants", "coverage"):
        logdiff.run(workflow, get_day(7), store=tmp_path, config=settings)
    assert logdiff.run("releases", get_day(7), store=tmp_path, baseline="0.9").verdict == "unknown"
    assert read_published_views(store) == read_published_views(deployed.store)
