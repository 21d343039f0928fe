"""Airflow's processes with logdiff's DAGs, and a client that triggers runs on them."""

import json
import os
import secrets
import sys
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from infra.services import LOOPBACK, Services, is_listening
from logdiff.demo.scenario import write_logs
from logdiff.resources import get_resource_directory

AIRFLOW = (sys.executable, "-m", "airflow")

_BUNDLE = {"name": "logdiff", "classpath": "logdiff.scheduling.bundle.LogdiffBundle", "kwargs": {}}
_DEMO_DAY = "2026-03-15"
_INGEST_DAG_IDS = ("logdiff_ingest_live", "logdiff_ingest_test")


class Deployment(Services):
    """An Airflow deployment with scheduling off, since the demo's logs have past dates."""

    def __init__(self, home: Path, port: int) -> None:
        self.port, self.url = port, f"http://{LOOPBACK}:{port}"
        self.password, self._token = secrets.token_urlsafe(12), ""
        excluded_prefixes = ("AIRFLOW", "LOGDIFF_STORE", "AWS_")
        inherited = {
            name: v for name, v in os.environ.items() if not name.startswith(excluded_prefixes)
        }
        super().__init__(home, inherited | self._build_environment(home))

    def configure(self, log_directory: Path, extra: str = "") -> None:
        logs = {name: json.dumps([str(log_directory / name)]) for name in ("live", "test")}
        (self.home / "logdiff.toml").write_text(
            f"store = {json.dumps(str(self.home / 'store'))}\n\n[workflows]\n"
            f"live_logs = {logs['live']}\ntest_logs = {logs['test']}\n{extra}"
        )

    def start_airflow(self) -> None:
        if is_listening(self.port):
            raise SystemExit(f"port {self.port} is taken; choose another with --port")
        (self.home / "passwords.json").write_text(json.dumps({"admin": self.password}))
        self.run("migration", *AIRFLOW, "db", "migrate")
        self.start("api-server", *AIRFLOW, "api-server")
        self.start("dag-processor", *AIRFLOW, "dag-processor")
        # The server for logs would listen on every interface.
        self.start("scheduler", *AIRFLOW, "scheduler", "--skip-serve-logs")
        self.wait_until("the API server", lambda: is_listening(self.port))
        login = {"username": "admin", "password": self.password}
        self._token = self._send_request("/auth/token", login)["access_token"]
        dag_file_count = len(list(get_resource_directory("dags").glob("*.py")))
        self.wait_until(
            "the DAGs", lambda: len({d["fileloc"] for d in self.list_dags()}) == dag_file_count
        )

    def list_dags(self) -> list[dict[str, Any]]:
        return list(self._send_request("/api/v2/dags")["dags"])

    def start_run(self, dag_id: str, **params: str) -> str:
        """Trigger `dag_id` with `params`, and return the API path of the run."""
        runs = f"/api/v2/dags/{dag_id}/dagRuns"
        run_id = f"manual-{secrets.token_hex(4)}"
        self._send_request(runs, {"dag_run_id": run_id, "logical_date": None, "conf": params})
        return f"{runs}/{run_id}"

    def list_tasks(self, run: str) -> list[dict[str, Any]]:
        return list(self._send_request(f"{run}/taskInstances")["task_instances"])

    def wait_for_runs(self, *runs: str) -> None:
        for run in runs:
            if self.wait_until(run, lambda run=run: self._get_final_state(run)) != "success":
                raise SystemExit(f"{run} failed; see the logs in {self.home}")

    def serve_demo(self, store: str) -> None:
        print(f"Airflow is at {self.url}; the user is admin, and the password {self.password}")
        print("Ctrl-C stops it. Ingesting two simulated weeks ...", flush=True)
        self.wait_for_runs(*map(self.start_run, _INGEST_DAG_IDS))
        for workflow in ("releases", "merchants", "coverage"):
            print(f"Running {workflow} for {_DEMO_DAY} ...", flush=True)
            self.wait_for_runs(self.start_run(f"logdiff_{workflow}", day=_DEMO_DAY))
        print(f"Report: {store}/index.html", flush=True)
        self.serve_until_stopped()

    def add_demo_logs(self) -> None:
        if not (log_directory := self.home / "drops").exists():
            write_logs(temporary_directory := self.home / "drops.tmp")
            temporary_directory.rename(log_directory)
        self.configure(log_directory)

    def _get_final_state(self, run: str) -> str | None:
        state = self._send_request(run)["state"]
        return state if state in ("success", "failed") else None

    def _send_request(self, path: str, body: object = None) -> Any:
        headers = {"Content-Type": "application/json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        data = None if body is None else json.dumps(body).encode()
        opener = build_opener(ProxyHandler({}))
        with opener.open(Request(self.url + path, data, headers), timeout=300) as response:
            return json.load(response)

    def _build_environment(self, home: Path) -> dict[str, str]:
        airflow = {
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__PARALLELISM": "2",
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
            "API__HOST": LOOPBACK,
            "API__PORT": str(self.port),
            "API__BASE_URL": self.url,
            "API__SECRET_KEY": secrets.token_hex(32),
            "API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "SCHEDULER__USE_JOB_SCHEDULE": "False",
            "DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps([_BUNDLE]),
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "600",
            # Otherwise a finished task may keep its slot for five more seconds.
            "WORKERS__MIN_HEARTBEAT_INTERVAL": "1",
        }
        return {f"AIRFLOW__{name}": value for name, value in airflow.items()} | {
            "AIRFLOW_HOME": str(home),
            "LOGDIFF_CONFIG": str(home / "logdiff.toml"),
            "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])),
            "no_proxy": LOOPBACK,
        }
