"""Pairs of service logs with one known change, or none. Each case's EXPECTED.md has the result."""

import pytest

import logdiff


@pytest.fixture
def diff_case(cases, tmp_path):
    def run_diff(name):
        paths = (cases / "services" / name / f"{side}.jsonl.gz" for side in ("old", "new"))
        return logdiff.diff(*paths, store=tmp_path)

    return run_diff


def test_status_500_is_one_error_finding(diff_case):
    (finding,) = diff_case("status-500").raised.to_dicts()
    assert "status=500" in finding["summary"]
    assert (finding["kind"], finding["severity"]) == ("replaced", "error")


def test_lost_where_clause_is_one_finding_and_no_rename(diff_case):
    (finding,) = diff_case("multiline-sql").raised.to_dicts()
    assert finding["kind"] == "replaced"
    assert "tenant_id" in finding["summary"]


def test_n_plus_one_names_the_route_and_the_repeat_count(diff_case):
    raised = diff_case("n-plus-one").raised.to_dicts()
    (finding,) = [finding for finding in raised if finding["kind"] != "slower"]
    assert finding["entry_point"] == "GET /orders"
    assert "at most once in a trace, and now up to 6 times" in finding["summary"]


def test_outage_ranks_above_a_new_debug_line(diff_case):
    raised = diff_case("outage").raised.select("kind", "severity").rows()
    assert raised == [("replaced", "error"), ("added", "debug")]


def test_reworded_statements_pair_one_to_one(diff_case):
    raised = diff_case("reworded-statements").raised
    assert raised["kind"].to_list() == ["renamed", "renamed"]
    for table, (old, new) in zip(("users", "products"), raised["events"], strict=True):
        assert table in old and table in new


def test_slow_host_is_one_finding(diff_case):
    (summary,) = diff_case("slow-host").raised["summary"]
    assert "steps are slower" in summary


def test_traffic_mix_passes_with_a_note_and_a_detection_limit(diff_case):
    result = diff_case("traffic-mix")
    assert result.verdict == "pass"
    assert "50% of traces start at “GET /checkout”, against 20%" in result.run["notes"][0]
    assert "would have been raised from 2.7% of the traces (8)" in repr(result)


def test_release_named_by_commit_hash_is_compared_with_its_predecessor(cases, tmp_path):
    directory = cases / "services" / "commit-hash-releases"
    logdiff.ingest([directory / "old.jsonl.gz", directory / "new.jsonl.gz"], store=tmp_path)
    (run,) = logdiff.run("releases", "2026-12-22", store=tmp_path).runs.to_dicts()
    assert (run["subject"], run["verdict"]) == ("c41d9e2", "fail")
    assert "7be03fa" in run["reference"]
