from pathlib import Path

import pytest

import logdiff
from logdiff.store import Store
from logdiff.store.tables.ingested import TRACES
from tests.report.stores import build_event_table


def test_run_with_corrupt_baseline_file_names_it(tmp_path):
    days = [(30, ["start", "approved"], {"timestamp": f"2026-03-0{day}"}) for day in (2, 3)]
    logdiff.ingest(build_event_table(*days), store=tmp_path)
    (path,) = Store(tmp_path).list_partition_files(TRACES)["live-2026-03-02"]
    Path(path).write_bytes(Path(path).read_bytes()[:100])
    with pytest.raises(logdiff.LogdiffError, match=r"live-2026-03-02/.* is damaged"):
        logdiff.run("releases", "2026-03-03", store=tmp_path)
