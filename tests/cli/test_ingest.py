import json

import pytest


def test_ingest_prints_days_and_line_counts(cli, cases):
    done = cli("ingest", cases / "late-file", "--environment", "test", "--json")
    summary = json.loads(done.stdout)
    assert (summary["days"], summary["used"]) == (["2026-03-02", "2026-03-05"], 16)
    assert "Nothing is new" in cli("ingest", cases / "late-file", "--environment", "test").stdout


@pytest.mark.parametrize("mistake", [["missing.log"], ["--environment", "prod"], ["--start", "("]])
def test_ingest_with_invalid_argument_prints_one_line_and_creates_no_store(
    cli, cases, tmp_path, mistake
):
    done = cli("ingest", cases / "late-file", *mistake)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert list(tmp_path.iterdir()) == []
