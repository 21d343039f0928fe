import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

BUNDLE = {"name": "logdiff", "classpath": "logdiff.scheduling.bundle.LogdiffBundle", "kwargs": {}}


@pytest.fixture(scope="session")
def airflow(tmp_path_factory):
    """Run Python with an Airflow of its own, which finds the DAGs through their bundle.

    Importing Airflow permanently changes a process, so tests never do it themselves.
    """
    if find_spec("airflow") is None:
        pytest.skip("the extra `airflow` is not installed")
    home = tmp_path_factory.mktemp("airflow")
    environment = {name: value for name, value in os.environ.items() if "AIRFLOW" not in name} | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps([BUNDLE]),
    }

    def run_python(*arguments, **variables):
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.run(
            command, env=environment | variables, cwd=home, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stdout[-4000:] + process.stderr[-4000:]
        return process.stdout + process.stderr

    run_python("-m", "airflow", "db", "migrate")
    return run_python
