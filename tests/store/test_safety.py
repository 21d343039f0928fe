"""Whatever interrupts a stage, readers see whole batches and a rerun gives a clean run's tables."""

import resource
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

import logdiff
from logdiff.errors import LogdiffError
from logdiff.store import Store
from logdiff.store.catalog import refresh_catalog
from tests.stages.runs.store_builders import get_day, query_rows
from tests.store.contents import find_differing_views, read_all_views
from tests.store.logs import write_day
from tests.triage.batches import get_statuses, publish_batch

PARTIAL_RUN_COUNT = """
    SELECT count(*) FROM runs FULL JOIN (
        SELECT run_id, count(*) FILTER (raised) AS raised FROM findings GROUP BY run_id
    ) USING (run_id)
    WHERE coalesce(raised, 0) IS DISTINCT FROM raised_findings
"""
NO_GRACE_PERIOD = logdiff.Settings(upkeep={"grace_hours": 0})
STAGES = {
    "ingest": lambda root: logdiff.ingest(root.parent / "late", store=root),
    "run": lambda root: logdiff.run("releases", get_day(1), store=root),
    "upkeep": lambda root: logdiff.upkeep(store=root, config=NO_GRACE_PERIOD),
}


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    """The store as each stage finds it. The run is a backfill, so it changes the day after too."""
    directory = tmp_path_factory.mktemp("safety")
    root = directory / "store"
    for offset, release in enumerate(["1.0", "2.0", "2.0"]):
        write_day(directory / "logs", offset, release, ["north"])
    write_day(directory / "late", 1, "2.0", ["south"], extra="crash")
    logdiff.ingest(directory / "logs", store=root)
    logdiff.run("releases", get_day(2), store=root)
    for name, stage in STAGES.items():
        shutil.copytree(root, directory / f"before-{name}")
        stage(root)
    return lambda name: restore_store(directory / f"before-{name}", root)


def restore_store(copy, root):
    shutil.rmtree(root)
    return Path(shutil.copytree(copy, root))


@contextmanager
def copy_after_each_write(root, directory):
    """Copy `root` into `directory` after each write, as a kill without cleanup would leave it."""
    copies, visited_states, copy_lock = [], [], threading.RLock()

    def wrap_write(write):
        def write_and_copy(store, *arguments):
            with copy_lock:
                result = write(store, *arguments)
                files = Store(root).list_files().items()
                persistent_files = {
                    f for f in files if not f[0].startswith(("locks", "work", "reports"))
                }
                if persistent_files not in visited_states:
                    visited_states.append(persistent_files)
                    copies.append(shutil.copytree(root, directory / str(len(copies))))
                return result

        return write_and_copy

    with pytest.MonkeyPatch.context() as patch:
        for name in ("write_file", "replace", "append", "drop", "compact"):
            patch.setattr(Store, name, wrap_write(getattr(Store, name)))
        yield copies


@pytest.mark.parametrize("name", STAGES)
def test_stage_killed_after_any_write_recovers_on_rerun(before, name, tmp_path):
    root = before(name)
    with copy_after_each_write(root, tmp_path) as copies:
        STAGES[name](root)
    expected = read_all_views(root)
    assert len(copies) > 2
    for copy in copies:
        # Another writer may well refresh the catalog before the rerun.
        refresh_catalog(store := Store(restore_store(copy, root)))
        assert query_rows(store, PARTIAL_RUN_COUNT) == [(0,)]
        STAGES[name](root)
        assert find_differing_views(root, expected) == [], copy


@pytest.mark.parametrize("name", ["ingest", "run"])
def test_stage_on_full_disk_raises_and_recovers_on_rerun(before, name):
    STAGES[name](root := before(name))
    expected, limits = read_all_views(root), resource.getrlimit(resource.RLIMIT_FSIZE)
    root = before(name)
    for max_bytes in (0, 3_000, 7_000, 30_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
        try:
            with pytest.raises((LogdiffError, OSError)):
                STAGES[name](root)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert query_rows(Store(root), PARTIAL_RUN_COUNT) == [(0,)]
    STAGES[name](root)
    assert find_differing_views(root, expected) == []


def test_lock_of_killed_holder_is_released(tmp_path):
    hold = "import sys; from logdiff.store import Store\nwith Store(sys.argv[1]).lock('a'):\n"
    command = [sys.executable, "-c", hold + " print(flush=True); input()", tmp_path]
    entered = threading.Event()

    def acquire_lock():
        with (store := Store(tmp_path)).lock("a"), store.lock("a"):
            entered.set()

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        threading.Thread(target=acquire_lock, daemon=True).start()
        assert not entered.wait(0.3)
        holder.kill()
    assert entered.wait(30)


READER = f"""
import duckdb, pathlib, sys, time
root, answers = pathlib.Path(sys.argv[1]), set()
print(flush=True)
while not (root / "done").exists():
    with duckdb.connect(str(root / "catalog.duckdb"), read_only=True) as connection:
        answers.add(connection.execute('''{PARTIAL_RUN_COUNT}''').fetchone()[0])
    time.sleep(0.1)
print(*answers)
"""
BACKFILL = """
import sys
from logdiff.store import Store
from tests.triage.batches import publish_batch
for offset in sys.argv[2:]:
    publish_batch(Store(sys.argv[1]), int(offset), "a", *"bc"[: int(offset) % 3])
"""


def test_concurrent_backfills_lose_nothing_and_reader_sees_only_complete_runs(tmp_path):
    def run_backfill(offsets):
        command = [sys.executable, "-c", BACKFILL, tmp_path, *offsets]
        subprocess.run(command, check=True, cwd=Path(__file__).parents[2])

    publish_batch(store := Store(tmp_path), 0, "a")
    open_connection = duckdb.connect(store.locate("catalog.duckdb"), read_only=True)
    command = [sys.executable, "-c", READER, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
        try:
            reader.stdout.readline()
            with ThreadPoolExecutor() as pool:
                list(pool.map(run_backfill, ["1350", "6423"]))
            logdiff.upkeep(store=tmp_path)
        finally:
            (tmp_path / "done").touch()
        assert reader.stdout.read().split() == ["0"]
    assert get_statuses(store, "a") == ["new"] + ["ongoing"] * 6
    assert open_connection.execute("SELECT count(*) FROM findings").fetchall() == [(1,)]
