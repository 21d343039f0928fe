import gzip
import json
import subprocess
import sys

from tests.parsing.logs import build_csv, write_file


def test_traces_summary_shows_traces_events_and_rejections(cli, cases, tmp_path):
    done = cli("traces", cases / "bad-lines")
    assert done.returncode == 0
    for expected in ("9 lines read", "1 complete, 1 damaged", "line 7", "Trace t1", "2  approved"):
        assert expected in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_traces_json_prints_line_per_trace_with_attributes(cli, tmp_path):
    rows = build_csv("007,a,4.10,x,y", "007,b,,,", "t2,a,,,", header="id,event,release,lane,events")
    done = cli("traces", write_file(tmp_path, "a.csv", rows), "--json")
    first, second = map(json.loads, done.stdout.splitlines())
    expected = {"trace_id": "007", "events": ["a", "b"], "release": "4.10", "lane": "x"}
    assert first.items() >= expected.items()
    assert "lane" not in second


def test_traces_reads_standard_input(cases):
    log = gzip.compress((cases / "late-file/arrived-2026-03-03/store-1.jsonl").read_bytes())
    command = [sys.executable, "-m", "logdiff", "traces", "-", "--json"]
    done = subprocess.run(command, input=log, capture_output=True, check=True)
    assert [json.loads(line)["trace_id"] for line in done.stdout.splitlines()] == ["t1", "t2"]
