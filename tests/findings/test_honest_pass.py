"""A run passes only if it could have failed."""

import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import logdiff
from logdiff.errors import ConfigError
from logdiff.store.tables.runs import FINDINGS
from logdiff.traces import Traces
from logdiff.triage.verdict import RunCounts, compute_verdict, find_inconclusive_reason
from tests.findings.order_process import (
    build_replacement,
    evaluate_tables,
    generate_orders,
    list_raised,
)

START = datetime(2026, 3, 2, tzinfo=UTC)


def write_log(path, ids, extra_lines=()):
    steps = [f"INFO {step} {{}}" for step in ("opened", "checked", "closed")]
    messages = [step.format(trace_id) for trace_id in ids for step in steps] + list(extra_lines)
    times = (START + timedelta(seconds=index) for index in range(len(messages)))
    path.write_text("".join(f"{t:%F %T} {m}\n" for t, m in zip(times, messages, strict=True)))
    return path


def diff_text(tmp_path, observed_ids, extra_lines=(), **options):
    reference = write_log(tmp_path / "old.log", [f"req-{n}" for n in range(1000)])
    observed = write_log(tmp_path / "new.log", observed_ids, extra_lines)
    options |= {"trace_pattern": r"req-\d+", "store": tmp_path / "store"}
    return logdiff.diff(reference, observed, **options)


def test_most_lines_losing_their_id_is_unknown(tmp_path):
    result = diff_text(tmp_path, [f"req{'-' if n % 20 == 0 else '_'}{n}" for n in range(1000)])
    assert result.verdict == "unknown"
    assert "95% of the observed lines have no trace id" in result.reason


def test_fatal_lines_without_an_id_are_raised(tmp_path):
    result = diff_text(tmp_path, [f"req-{n}" for n in range(1000)], ["FATAL out of memory"] * 500)
    (finding,) = result.raised.to_dicts()
    assert (finding["severity"], finding["examples"][0]["line"]) == ("fatal", 3001)
    assert "500 lines without a trace id" in finding["summary"]


def test_misspelled_stratify_by_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match="no trace has the attribute 'merchnt'"):
        diff_text(tmp_path, ["req-1"], stratify_by=["merchnt"])


def test_new_fatal_event_in_seven_traces_is_raised_first():
    crashed = generate_orders(7, 2, (1, build_replacement("mail", "mail,FATAL disk full")))
    skipping = generate_orders(4993, 1, (0.2, build_replacement("tax", "")))
    first, second = list_raised(generate_orders(5000, 0), pl.concat([skipping, crashed]))
    assert (first["severity"], first["traces"], second["kind"]) == ("fatal", 7, "skipped")


def test_many_different_deviations_are_not_chance():
    rng = random.Random(0)

    def duplicate_any_event(events):
        index = rng.randrange(len(events))
        return [*events[:index], rng.choice(events), *events[index:]]

    observed = pl.concat(
        [generate_orders(256, 1), generate_orders(44, 2, (1, duplicate_any_event))]
    )
    (finding,) = list_raised(generate_orders(300, 0), observed)
    assert finding["traces"] >= 40


def test_many_new_events_against_small_reference_are_unknown():
    observed = [["open", f"step {n % 60}", "close"] for n in range(90)] + [["open", "close"]] * 510
    sides = map(Traces.from_sequences, ([["open", "close"]] * 25, observed))
    assert evaluate_tables(*sides).verdict == "unknown"


def test_min_detectable_rate_is_the_threshold_for_a_new_step():
    reference, unchanged = generate_orders(2000, 0), generate_orders(2000, 1)
    rate = evaluate_tables(reference, unchanged).statistics.min_detectable_rate
    for count, expected in ((round(rate * 2000), "fail"), (round(rate * 2000) - 2, "pass")):
        skipping = generate_orders(count, 2, (1, build_replacement("tax", "")))
        assert (
            evaluate_tables(reference, pl.concat([unchanged[count:], skipping])).verdict == expected
        )


def test_ignored_kind_is_stored_and_not_raised():
    observed = generate_orders(500, 1, slow={"answer": 3})
    output = evaluate_tables(generate_orders(500, 0), observed, ignore_kinds=["slower"])
    assert output.verdict == "pass"
    assert output.rows[FINDINGS].filter(kind="slower")["status"].to_list() == ["ignored"]


@pytest.mark.parametrize(
    ("raised_count", "counts", "verdict", "reason"),
    [
        (1, (2, 1, 0, 0), "fail", "1 finding raised"),
        (0, (500, 0, 0, 0), "unknown", "no data"),
        (0, (0, 500, 0, 0), "unknown", "no baseline"),
        (0, (2, 1, 0, 0), "unknown", "too few traces"),
        (0, (500, 500, 400, 0), "unknown", "could not be aligned"),
        (0, (500, 30, 0, 500), "unknown", "unfinished"),
        (0, (20, 20, 0, 0), "pass", "nothing raised"),
    ],
)
def test_verdict_follows_from_the_counts(raised_count, counts, verdict, reason):
    names = ("reference_traces", "observed_traces", "unaligned_traces", "unfinished_traces")
    run_counts = RunCounts(**dict(zip(names, counts, strict=True)))
    actual = compute_verdict(raised_count, 0, find_inconclusive_reason(run_counts, 20))
    assert actual[0] == verdict
    assert reason in actual[1]


def test_kalaki_failures_against_fifty_traces_do_not_pass(data, tmp_path):
    train, *others = (data / "kalaki" / f"{n}.txt.gz" for n in ("train", "normal", "abnormal"))
    assert logdiff.diff(train, others, format="lines", store=tmp_path).verdict == "unknown"
