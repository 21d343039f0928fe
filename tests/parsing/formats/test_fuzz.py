"""A corrupted file is read with every line counted, or refused with a message."""

from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from logdiff.errors import LogdiffError
from tests.parsing.formats.test_text_logs import LOG
from tests.parsing.formats.test_trace_formats import XES
from tests.parsing.logs import build_csv, build_pos_log, read_source, write_file

ROW = '{"trace_id": "t", "timestamp": "2026-03-02T10:00:00Z", "a": {"message": "go 1"}}\n'
SAMPLES = {
    "csv": (build_csv('t,2026-03-02 10:00:00,"a,b"', "t,2026-03-02 10:00:01,approved"), {}),
    "jsonl": (ROW * 3, {}),
    "pos": (build_pos_log("Terminal version : 1", ">A", "a", "<Approved", ">B", "<Error"), {}),
    "text": (LOG, {"trace_pattern": r"id=(\w+)", "end": "closed"}),
    "pattern": (LOG, {"pattern": r"^(?P<time>\S+ \S+) (?P<message>.*)", "start": "opened"}),
    "xes": (XES, {}),
    "dat": ("2 2\n1 2 a b\n0 0\n", {}),
    "lines": ("a\nb\n--\nc\n", {}),
}
INSERTIONS = [b"", b"\n", b"\r", b'"', b",", b"\t", b"\xff", b"\0", b"9", b"{}", b"<", b" ", b"^#$"]
edits = st.tuples(
    st.floats(0, 1), st.sampled_from([0, 1, 5, 40, 9999]), st.sampled_from(INSERTIONS)
)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=20)
@given(changes=st.lists(edits, min_size=1, max_size=3))
@example(changes=[(1.0, 0, b"{}")])
@example(changes=[(0.5, 40, b""), (0.0, 5, b"\x00"), (0.5, 1, b"")])
def test_corrupted_file_is_counted_or_refused(tmp_path_factory, name, changes):
    text, options = SAMPLES[name]
    content = text.encode()
    for position, length, insertion in changes:
        offset = int(position * len(content))
        content = content[:offset] + insertion + content[offset + length :]
    path = write_file(tmp_path_factory.getbasetemp(), f"corrupted.{name}", content)
    with suppress(LogdiffError):
        reading = read_source(path, max_rejected=1, **options)
        assert reading.rejected.height == reading.accounting.rejected
