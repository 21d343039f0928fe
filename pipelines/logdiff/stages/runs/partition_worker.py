"""Aligns one partition of a saved plan in a child process, as a mapped Airflow task does.

`multiprocessing` works neither in an Airflow task nor in a script without a main guard.
"""

import json
import logging
import subprocess
import sys

from logdiff.errors import LogdiffError
from logdiff.settings import Settings
from logdiff.stages.runs import tasks
from logdiff.stages.runs.plan import Plan
from logdiff.store import Store

logger = logging.getLogger(__name__)


def run_worker(store: Store, plan: Plan, settings: Settings, partition: int) -> bool:
    """Align `partition` in a child process, log its stderr, and return whether it succeeded."""
    values = settings.model_dump(mode="json", exclude_unset=True, exclude={"alerts"})
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, store.root, plan.work_directory, str(partition)],
        input=json.dumps(values).encode(),
        stderr=subprocess.PIPE,
    )
    if output := child.stderr.decode(errors="replace").strip():
        logger.warning("The worker of partition %d wrote: %s", partition, output)
    if child.returncode:
        logger.warning(
            "The worker of partition %d exited with status %d; retrying in this process.",
            partition,
            child.returncode,
        )
    return child.returncode == 0


def main() -> None:
    """Read STORE, WORK_DIRECTORY and PARTITION from the arguments, and settings from stdin."""
    root, work_directory, partition = sys.argv[1:]
    settings = Settings.model_validate(json.load(sys.stdin.buffer))
    try:
        store = Store(root)
        tasks.align_partition(store, Plan.load(store, work_directory), settings, int(partition))
    except LogdiffError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
