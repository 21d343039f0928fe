import shutil

import logdiff
from logdiff.store import Store
from logdiff.store.legacy_names import find_legacy_partitions
from logdiff.store.traces import load_traces
from tests.stages.upgrade.service_logs import write_day
from tests.stages.upgrade.test_upgrade import FIXTURE, SETTINGS


def test_file_renamed_over_upgrade_replaces_its_stored_traces(tmp_path):
    shutil.unpack_archive(FIXTURE, tmp_path)
    store, logs = Store(tmp_path / "store"), write_day(tmp_path / "rotated", 2, "1.0")
    logdiff.ingest([logs, write_day(tmp_path / "new", 3, "1.1")], store=store.root, config=SETTINGS)
    expected = logdiff.read_traces(logs, config=SETTINGS).traces.table
    actual = load_traces(store, ["live-2026-03-02"]).table
    assert (
        actual.select("trace_id", "lines")
        .sort("trace_id")
        .equals(expected.select("trace_id", "lines").sort("trace_id"))
    )
    assert "live-2026-03-03" not in find_legacy_partitions(store)
