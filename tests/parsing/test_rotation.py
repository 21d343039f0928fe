"""Equal lines on both sides of a rotation are repeats; in a copied file they are duplicates."""

import pytest

from logdiff.stages.ingest import ingest_sources
from logdiff.store import Store
from logdiff.store.traces import load_traces
from tests.parsing.logs import build_settings, get_events, read_source, write_file

TRACE_PATTERN = r"req-\d"
OTHER_TRACE = "2026-03-02 09:00:00 req-9 Ping\n"
START = "2026-03-02 10:00:00 req-1 Start\n"
DIGIT = "2026-03-02 10:00:01 req-1 PIN digit\n"


@pytest.mark.parametrize("first_line", [START, OTHER_TRACE])
@pytest.mark.parametrize(
    ("older_name", "digit_count"), [("app.log.1", 4), ("app.1.log", 4), ("export.log", 2)]
)
def test_equal_lines_across_rotation_are_kept(tmp_path, first_line, older_name, digit_count):
    write_file(tmp_path, older_name, first_line + 2 * DIGIT)
    write_file(tmp_path, "app.log", 2 * DIGIT)
    names = get_events(read_source(tmp_path, trace_pattern=TRACE_PATTERN))["req-1"]
    assert sum("PIN digit" in name for name in names) == digit_count


def test_ingest_before_and_after_rotation_counts_each_line_once(tmp_path):
    store, options = Store(tmp_path / "store"), build_settings(trace_pattern=TRACE_PATTERN)
    write_file(tmp_path, "logs/app.log", START + DIGIT)
    ingest_sources(store, [tmp_path / "logs"], options)
    write_file(tmp_path, "logs/app.log.1", START + 2 * DIGIT)
    write_file(tmp_path, "logs/app.log", 2 * DIGIT)
    ingest_sources(store, [tmp_path / "logs"], options)
    assert len(load_traces(store, ["live-2026-03-02"]).variants[0]) == 5
