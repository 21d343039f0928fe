from pathlib import Path

from logdiff.store import Store
from tests.stages.runs.scenario_round_trip import assert_scenarios_reach_predicted_coverage
from tests.stages.runs.store_builders import add_traces, build_uniform_traces, query_rows


def test_demo_finds_exactly_the_planted_changes(cli, cases):
    done = cli("demo")
    assert done.returncode == 0, done.stderr
    assert Path(done.stdout.splitlines()[-1].removeprefix("Report: ")).is_file()
    store = Store("logdiff-store")
    assert query_rows(store, "FROM runs WHERE verdict = 'unknown'") == []
    findings = query_rows(
        store,
        "SELECT workflow, list(DISTINCT subject ORDER BY subject), flatten(list(events)) "
        "FROM findings JOIN runs USING (run_id) WHERE raised GROUP BY workflow, kind "
        "ORDER BY workflow, kind DESC",
    )
    assert [row[:2] for row in findings] == [
        ("coverage", ["4.10.0", "4.9.0"]),
        ("merchants", ["shop-0017"]),
        ("releases", ["4.10.0"]),
        ("releases", ["4.9.0"]),
    ]
    planted = (
        "CTLS kernel gave up",
        "Issuer refused the payment",
        "CVM: offline PIN",
        "Issuer refused the payment",
    )
    assert all(event in row[2] for event, row in zip(planted, findings, strict=True))
    refused = cli("ingest", cases / "release-order/events.csv")
    assert refused.returncode == 2
    assert "simulated logs" in refused.stderr
    assert cli("ingest", cases / "bad-lines/events.jsonl").stderr == refused.stderr
    assert_scenarios_reach_predicted_coverage(cli, store)


def test_demo_on_store_with_real_logs_is_refused(cli):
    add_traces(Store("real"), build_uniform_traces(0))
    done = cli("demo", "--store", "real")
    assert done.returncode == 2
    assert "--store" in done.stderr
    assert query_rows(Store("real"), "SELECT count(*) FROM traces") == [(30,)]
