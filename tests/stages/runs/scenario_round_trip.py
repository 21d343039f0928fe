"""Exports the scenarios, ingests them as tests and checks the coverage of a rerun."""

import json
from collections import Counter

from tests.stages.runs.store_builders import query_rows

_COVERED = """
    SELECT run_id, observed_traces - deviating_traces, observed_traces, day
    FROM runs WHERE workflow = 'coverage'
"""


def assert_scenarios_reach_predicted_coverage(cli, store):
    before = query_rows(store, _COVERED)
    listed = cli("scenarios", "--out", "new-tests.jsonl", "--json")
    scenarios = [json.loads(line) for line in listed.stdout.splitlines()]
    assert scenarios, listed.stderr
    added = cli("ingest", "new-tests.jsonl", "--environment", "test")
    assert added.returncode == 0, added.stderr
    assert cli("run", "coverage", "--date", before[0][-1]).returncode != 2
    gains = Counter()
    for scenario in scenarios:
        gains[scenario["run_id"]] += scenario["gain_traces"]
    after = query_rows(store, _COVERED)
    assert {row[0]: row[1] for row in after} == {row[0]: row[1] + gains[row[0]] for row in before}
    predicted = {scenario["run_id"]: scenario["coverage"] for scenario in scenarios}
    for run_id, covered, live, _ in after:
        assert abs(predicted.get(run_id, covered / live) - covered / live) < 1e-12
