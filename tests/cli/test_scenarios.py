import json
from pathlib import Path

import pytest

import logdiff
from logdiff.simulate import simulate
from logdiff.store import Store
from tests.stages.runs.scenario_round_trip import assert_scenarios_reach_predicted_coverage
from tests.stages.runs.store_builders import add_traces, build_uniform_traces, get_day

ODD = '=pay "now"\n  Scenario: | <b>'


def test_scenarios_for_sparse_tests_give_predicted_coverage(cli):
    store = Store("logdiff-store")
    for environment, count, offset in (("test", 150, 0), ("live", 1000, 1)):
        simulate(count, environment=environment, first_day=get_day(offset)).write(Path(environment))
        cli("ingest", environment, "--environment", environment)
    cli("run", "coverage", "--date", get_day(1))
    assert 5 <= len(logdiff.scenarios()) <= 10
    assert_scenarios_reach_predicted_coverage(cli, store)


def test_scenario_exports_escape_log_text_and_keep_null_release(cli):
    store = Store("logdiff-store")
    tests = build_uniform_traces(0, environment="test", release=None)
    add_traces(
        store,
        tests,
        build_uniform_traces(1),
        build_uniform_traces(1, 10, events=("start", ODD, "end")),
    )
    cli("run", "coverage", "--date", get_day(1))
    done = cli("scenarios", "coverage-2026-03-03-1.0", "--out", "s.json", "--out", "s.feature")
    assert "Covers 10 more live traces (25%), which brings coverage to 100%." in done.stdout
    (scenario,) = json.loads(Path("s.json").read_text())
    assert (scenario["events"], scenario["untested_step"]) == (["start", ODD, "end"], 2)
    lines = [line.strip() for line in Path("s.feature").read_text().splitlines()]
    assert sum(line.startswith("Scenario:") for line in lines) == 1
    assert [json.loads(line.split(" logs ")[1]) for line in lines[-3:]] == scenario["events"]
    assert logdiff.scenarios().to_logs()["release"].null_count() == 3
    assert "must end in .json" in cli("scenarios", "--out", "s.xml").stderr


def test_scenarios_without_evaluated_coverage_run_fails(cli):
    add_traces(Store("logdiff-store"), build_uniform_traces(1))
    with pytest.raises(logdiff.LogdiffError, match="no coverage run"):
        logdiff.scenarios()
    cli("run", "coverage", "--date", get_day(1))
    done = cli("scenarios")
    assert (done.returncode, "no robot tests" in done.stderr) == (2, True)
