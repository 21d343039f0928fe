"""`make cluster`: the topology of compose.yaml as processes on loopback, with moto for S3.

It needs the servers of PostgreSQL and Redis, from Debian or conda-forge. It keeps no data.
"""

import argparse
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from infra.deployment import AIRFLOW, Deployment
from infra.s3 import start_s3
from infra.services import LOOPBACK, find_free_port, is_listening, stop_on_signals

STORE = "s3://logdiff/store"
WORKERS = ("worker-1", "worker-2")


@contextmanager
def start_cluster(home: Path, port: int) -> Iterator[Deployment]:
    """Start PostgreSQL, Redis and S3. The caller configures logdiff, then starts Airflow."""
    with TemporaryDirectory(prefix="logdiff-") as database, Deployment(home, port) as deployment:
        _start_postgresql(deployment, Path(database))
        _start_redis(deployment)
        start_s3(deployment, "logdiff")
        deployment.environment |= {
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            # Seconds until the tasks of a dead worker are reassigned.
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "40",
            "LOGDIFF_STORE": STORE,
        }
        yield deployment


def start_airflow_and_workers(deployment: Deployment) -> None:
    deployment.start_airflow()
    for name in WORKERS:
        start_worker(deployment, name)


def start_worker(deployment: Deployment, name: str) -> None:
    pid = deployment.home / f"{name}-{secrets.token_hex(4)}.pid"
    options = ("-H", name, "--pid", pid, "--concurrency", 1, "--skip-serve-logs")
    deployment.start(name, *AIRFLOW, "celery", "worker", *options)


def _start_postgresql(deployment: Deployment, directory: Path) -> None:
    port, password = find_free_port(), secrets.token_hex(16)
    (directory / "password").write_text(password)
    # PostgreSQL refuses to run as root.
    owner = {"cwd": directory} | ({"user": "nobody"} if os.geteuid() == 0 else {})
    if "user" in owner:
        shutil.chown(directory, "nobody")
    login = ("--username=airflow", "--auth=scram-sha-256", f"--pwfile={directory / 'password'}")
    deployment.run("initdb", _find_program("initdb"), *login, "-E", "UTF8", "-N", "data", **owner)
    address = ("-h", LOOPBACK, "-p", port, "-k", "")
    deployment.start("postgresql", _find_program("postgres"), "-D", "data", "-F", *address, **owner)
    log = deployment.home / "postgresql.log"
    deployment.wait_until("PostgreSQL", lambda: is_listening(port) and "accept" in log.read_text())
    url = f"postgresql+psycopg://airflow:{password}@{LOOPBACK}:{port}/postgres"
    deployment.environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = url


def _start_redis(deployment: Deployment) -> None:
    port, password = find_free_port(), secrets.token_hex(16)
    config = deployment.home / "redis.conf"
    config.write_text(f'bind {LOOPBACK}\nport {port}\nrequirepass {password}\nsave ""\n')
    deployment.start("redis", _find_program("redis-server"), config)
    deployment.wait_until("Redis", lambda: is_listening(port))
    url = f"redis://:{password}@{LOOPBACK}:{port}/0"
    deployment.environment["AIRFLOW__CELERY__BROKER_URL"] = url


def _find_program(name: str) -> str:
    debian_directories = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if path := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debian_directories])):
        return path
    raise SystemExit(f"{name} is missing; install the packages postgresql and redis-server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, default=Path(".airflow/cluster"))
    parser.add_argument("--port", type=int, default=8080)
    options = parser.parse_args()
    stop_on_signals()
    print("Starting PostgreSQL, Redis, S3, Airflow and two workers ...", flush=True)
    with start_cluster(options.home.resolve(), options.port) as deployment:
        deployment.add_demo_logs()
        start_airflow_and_workers(deployment)
        aws_variables = (
            f"{k}={v}" for k, v in deployment.environment.items() if k.startswith("AWS_")
        )
        print(f"To query it: {' '.join(aws_variables)} logdiff sql --store {STORE}")
        deployment.serve_demo(STORE)


if __name__ == "__main__":
    main()
