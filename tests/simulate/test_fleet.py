import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from logdiff.errors import ConfigError
from logdiff.parsing import read_traces
from logdiff.settings import Settings
from logdiff.simulate import CHANGES, RULES, Change, simulate


def add_events_column(traces):
    return traces.table.with_columns(events=traces.variants.to_lists().gather(traces.variant))


def compute_outcome_rates(traces):
    return dict(traces.table["outcome"].value_counts(normalize=True).rows())


def find_traces_with_event(table, event):
    return set(table.filter(pl.col("events").list.contains(event))["trace_id"])


@pytest.fixture(scope="module")
def live_traces():
    return simulate(17_300, seed=1).traces


@pytest.fixture(scope="module")
def automated_traces():
    return simulate(17_300, environment="test").traces


def test_simulate_default_mixes_match_thesis(live_traces, automated_traces):
    assert 0.045 < compute_outcome_rates(live_traces)["Declined"] < 0.055
    assert 0.0005 < compute_outcome_rates(live_traces)["Error"] < 0.003
    assert (
        max(
            compute_outcome_rates(automated_traces), key=compute_outcome_rates(automated_traces).get
        )
        == "Declined"
    )
    assert len(compute_outcome_rates(automated_traces)) == 4
    lengths = np.diff(automated_traces.variants.offsets)
    assert 10 <= lengths.min() < 20
    assert 70 < lengths.max() <= 106
    assert len(automated_traces.variants.names) > 190
    assert len(automated_traces.variants) > 5_000


def test_simulate_test_environment_covers_live_events(live_traces, automated_traces):
    assert set(live_traces.variants.names) <= set(automated_traces.variants.names)


def test_simulate_equal_seed_gives_equal_traces():
    first, repeated, other = (simulate(300, seed=seed).traces for seed in (1, 1, 2))
    assert add_events_column(first).equals(add_events_column(repeated))
    assert not set(first.table["trace_id"]) & set(other.table["trace_id"])


def test_simulate_other_seed_keeps_merchant_mix():
    def compute_tap_rates(seed):
        table = simulate(20_000, seed=seed, merchants=list("abcdefgh")).payments
        taps = table.group_by("merchant").agg(tap=pl.col("payment_type").eq("contactless").mean())
        return taps.sort("merchant")["tap"].to_numpy()

    assert np.ptp(compute_tap_rates(1)) > 0.2
    assert compute_tap_rates(1) == pytest.approx(compute_tap_rates(2), abs=0.05)


@pytest.mark.parametrize("kind", CHANGES)
def test_change_affects_requested_fraction(kind):
    (truth,) = simulate(10_000, changes=[Change(kind, 0.02)]).truth
    assert len(truth.trace_ids) == pytest.approx(200, abs=40 if kind == "vanished_path" else 1)
    assert truth.events


@pytest.mark.parametrize(
    ("kind", "event"),
    [
        ("fallback_path", "CTLS kernel gave up"),
        ("rename", "Payment session ready"),
        ("new_line", "Secure element ready"),
    ],
)
def test_truth_lists_exactly_traces_with_new_event(kind, event):
    simulation = simulate(2_000, changes=[Change(kind, 0.1)])
    assert event in simulation.truth[0].events
    assert find_traces_with_event(add_events_column(simulation.traces), event) == set(
        simulation.truth[0].trace_ids
    )


def test_planted_changes_have_documented_effects(live_traces):
    kinds = ("skipped_pin", "vanished_path", "more_declines", "slow_host")
    simulation = simulate(20_000, seed=2, changes=[Change(kind) for kind in kinds])
    table = add_events_column(simulation.traces)
    assert not find_traces_with_event(table, "Keypad opened") & set(simulation.truth[0].trace_ids)
    assert find_traces_with_event(add_events_column(live_traces), "Journal rotated")
    assert not find_traces_with_event(table, "Journal rotated")
    assert compute_outcome_rates(simulation.traces)["Declined"] == pytest.approx(0.1, abs=0.008)

    def compute_host_latency_ms(table):
        steps = table.select("events", "gaps_ms").explode("events", "gaps_ms")
        return steps.filter(pl.col("events").str.starts_with("Host replied"))["gaps_ms"].median()

    assert compute_host_latency_ms(table) / compute_host_latency_ms(
        add_events_column(live_traces)
    ) == pytest.approx(2, abs=0.1)


def test_change_with_scope_affects_only_scope():
    scope = {"release": "2.0", "merchant": "shop-0001", "first_day": date(2026, 3, 3)}
    simulation = simulate(
        3_000, releases=["1.0", "2.0"], days=3, changes=[Change("new_line", **scope)]
    )
    in_scope = simulation.payments.filter(
        pl.col("day") >= scope["first_day"], release="2.0", merchant="shop-0001"
    )
    assert set(simulation.truth[0].trace_ids) == set(in_scope["trace_id"]) != set()


def test_simulate_with_line_loss_drops_requested_fraction():
    lossless, lossy = simulate(2_000), simulate(2_000, dropped_lines=0.05)
    assert len(lossy.codes) / len(lossless.codes) == pytest.approx(0.954, abs=0.005)
    assert lossy.payments["duration_ms"].equals(lossless.payments["duration_ms"])
    truncated = simulate(2_000, changes=[Change("lost_endings", 0.1)])
    table = add_events_column(truncated.traces)
    incomplete = table.filter(~pl.col("events").list.last().str.starts_with("Final status"))
    assert set(incomplete["trace_id"]) == set(truncated.truth[0].trace_ids)
    assert len(truncated.traces.complete()) == 1_800


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.events[0])
def test_true_rules_hold_in_test_environment(rule, automated_traces):
    first, second = rule.events
    steps = (
        add_events_column(automated_traces)
        .select("trace_id", "events", "gaps_ms")
        .explode("events", "gaps_ms")
        .with_columns(at=pl.col("gaps_ms").cast(pl.Int64).cum_sum())
        .filter(pl.col("events").is_in(rule.events))
    )
    response_time = pl.when(events=second).then("at").backward_fill().over("trace_id")
    latencies = steps.with_columns(wait=response_time - pl.col("at")).filter(events=first)["wait"]
    assert len(latencies) > 50
    assert not latencies.has_nulls()
    assert latencies.max() <= rule.within_ms
    if rule.template == "alternating":
        assert steps["events"].to_list() == [first, second] * len(latencies)


def test_write_logs_terminal_payments_sequentially(tmp_path):
    simulation = simulate(3_200, merchants=["a/b"], environment="live")
    paths = simulation.write(tmp_path, milliseconds=True)
    assert [path.parent.name for path in paths] == ["merchant=a%2Fb"] * 3
    records = [line for line in paths[0].read_text().splitlines() if line.startswith("2026")]
    times = [record.split("\t")[0] for record in records]
    assert times == sorted(times)
    assert records[0].endswith("\tTerminal version : 4.9.0")
    assert sum("Final status : " in record for record in records) == 1_500


def test_ingest_of_written_files_equals_traces(tmp_path):
    changes = [Change(kind, 0.02) for kind in CHANGES if kind != "lost_endings"]
    simulation = simulate(1_500, merchants=2, releases=["1.0", "1.1"], days=2, changes=changes)
    simulation.write(tmp_path, milliseconds=True)
    (reading,) = read_traces([tmp_path], Settings())
    read, direct = (
        add_events_column(traces)
        .drop("environment", "attributes", "file", "line", "lines")
        .sort("trace_id")
        for traces in (reading.traces, simulation.traces)
    )
    assert_frame_equal(read, direct)


@pytest.mark.parametrize(
    "arguments", [{"environment": "prod"}, {"days": 0}, {"merchants": []}, {"dropped_lines": 1}]
)
def test_simulate_invalid_argument_raises(arguments):
    with pytest.raises(ConfigError):
        simulate(10, **arguments)


def test_simulate_command_writes_logs_and_prints_truth(cli, tmp_path):
    process = cli("simulate", "logs", "--traces", 200, "--change", "rename,share=0.5", "--json")
    assert len(json.loads(process.stdout)["trace_ids"]) == 100
    text = "".join(path.read_text() for path in tmp_path.glob("logs/*/*.pos"))
    assert text.count("Payment session ready") == 100
    for change in ("renamed", "rename,share=2", "rename,when=now", "rename,first_day=soon"):
        failed_process = cli("simulate", "logs", "--change", change)
        assert (failed_process.returncode, failed_process.stderr.count("\n")) == (2, 1)
