"""`make airflow`: Airflow on loopback, with SQLite, a local store and the demo's logs."""

import argparse
from pathlib import Path

from infra.deployment import Deployment
from infra.services import stop_on_signals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, default=Path(".airflow"))
    parser.add_argument("--port", type=int, default=8080)
    options = parser.parse_args()
    stop_on_signals()
    with Deployment(options.home.resolve(), options.port) as deployment:
        print("Starting Airflow ...", flush=True)
        deployment.add_demo_logs()
        deployment.start_airflow()
        deployment.serve_demo(str(deployment.home / "store"))


if __name__ == "__main__":
    main()
