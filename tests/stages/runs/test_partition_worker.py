from types import SimpleNamespace

from logdiff.settings import Settings
from logdiff.stages.runs.partition_worker import run_worker
from logdiff.store import Store


def test_run_worker_without_saved_plan_logs_the_child_error(tmp_path, caplog):
    plan = SimpleNamespace(work_directory="work/missing")
    assert not run_worker(Store(tmp_path), plan, Settings(), 0)
    assert "work/missing/plan.json" in caplog.text and "status 1" in caplog.text
