"""Real Airflow processes. These take minutes, and run only by `make test-cluster`."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import logdiff
from logdiff.simulate import Change, simulate
from logdiff.store import Store
from tests.stages.runs.store_builders import get_day
from tests.store.contents import find_differing_views, read_all_views

if not os.environ.get("LOGDIFF_TEST_CLUSTER"):
    pytest.skip("`make test-cluster` runs these", allow_module_level=True)

import psutil

from infra import cluster
from infra.services import LOOPBACK, find_free_port

WORKFLOWS = ("releases", "coverage", "merchants")


def get_listening_addresses(processes):
    pids = {process.pid for process in processes}
    return {c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in pids}


def iter_command_lines(processes):
    for process in processes:
        with suppress(psutil.Error):
            yield " ".join(process.cmdline())


def list_live_processes(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def kill_aligning_worker(deployment, run):
    def list_aligning_tasks():
        return [
            t
            for t in deployment.list_tasks(run)
            if (t["task_id"], t["state"]) == ("align", "running")
        ]

    tasks = deployment.wait_until("an align task", list_aligning_tasks)
    # Both workers have one host name, so the victim is found by the title of its task's process.
    for name in cluster.WORKERS:
        if any(
            task["id"] in title
            for task in tasks
            for title in iter_command_lines(deployment.list_processes(name))
        ):
            deployment.stop(name, signal.SIGKILL)
            cluster.start_worker(deployment, name)
            return True
    return False


def test_cluster_with_killed_worker_gives_same_views_as_logdiff_run(tmp_path, monkeypatch):
    new = {"releases": "2.0", "first_day": get_day(7), "changes": [Change("skipped_pin", 0.2)]}
    simulate(1000, merchants=2, releases="1.0").write(tmp_path / "live")
    simulate(600, merchants=2, **new).write(tmp_path / "live")
    simulate(500, environment="test", **new).write(tmp_path / "test")
    with cluster.start_cluster(tmp_path / "home", find_free_port()) as deployment:
        deployment.configure(tmp_path, "partition_traces = 400\nmax_partitions = 2\n")
        cluster.start_airflow_and_workers(deployment)
        deployment.wait_for_runs(
            *(deployment.start_run(f"logdiff_ingest_{e}") for e in ("live", "test"))
        )
        releases, coverage = (
            deployment.start_run(f"logdiff_{w}", day=str(get_day(7))) for w in WORKFLOWS[:2]
        )
        deployment.wait_until("a kill", lambda: kill_aligning_worker(deployment, releases), 60)
        deployment.wait_for_runs(releases)
        deployment.wait_for_runs(
            coverage, deployment.start_run("logdiff_merchants", day=str(get_day(7)))
        )
        deployment.wait_for_runs(deployment.start_run("logdiff_upkeep", forget_merchant="nobody"))

        assert (
            max(t["try_number"] for t in deployment.list_tasks(releases) if t["task_id"] == "align")
            > 1
        )
        for worker in cluster.WORKERS:
            assert "succeeded" in (deployment.home / f"{worker}.log").read_text()
        assert get_listening_addresses(processes := deployment.list_processes()) == {LOOPBACK}
        for name, value in deployment.environment.items():
            if name.startswith("AWS_"):
                monkeypatch.setenv(name, value)
        on_s3 = read_all_views(cluster.STORE)
        assert Store(cluster.STORE).read_file(f"reports/releases-{get_day(7)}.html")
    assert list_live_processes(processes) == []

    local = {"store": tmp_path / "local", "config": logdiff.Settings()}
    for environment in ("live", "test"):
        logdiff.ingest(tmp_path / environment, environment=environment, **local)
    verdicts = [logdiff.run(workflow, get_day(7), **local).verdict for workflow in WORKFLOWS]
    assert verdicts[0] == "fail"
    assert find_differing_views(tmp_path / "local", on_s3) == []


def test_make_airflow_runs_the_demo_on_loopback_and_stops_cleanly(tmp_path):
    command = [
        sys.executable,
        "-m",
        "infra.local",
        "--home",
        tmp_path,
        "--port",
        str(find_free_port()),
    ]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as airflow:
        try:
            assert any(line.startswith("Report:") for line in airflow.stdout)
            processes = psutil.Process(airflow.pid).children(recursive=True)
            assert get_listening_addresses(processes) == {LOOPBACK}
        finally:
            airflow.send_signal(signal.SIGINT)
    assert airflow.returncode == 0
    assert list_live_processes(processes) == []
    failed = logdiff.sql(
        "SELECT workflow FROM runs WHERE verdict = 'fail'", store=tmp_path / "store"
    )
    assert set(failed["workflow"]) == set(WORKFLOWS)
