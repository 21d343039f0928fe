import random

import pytest

from logdiff.settings.triage import TriageOptions
from logdiff.store import Store
from logdiff.store.tables.finding_state import MEMORY
from logdiff.store.tables.runs import FINDINGS, RUNS
from logdiff.triage.acceptances import TriageFile
from logdiff.triage.status import assign_statuses
from tests.stages.runs.store_builders import get_day, query_rows
from tests.triage.batches import (
    build_finding,
    build_frames,
    get_statuses,
    get_verdicts,
    publish_batch,
)


@pytest.fixture
def track_statuses(tmp_path):
    """A function that returns the statuses of finding `a` in consecutive batches."""

    def run_batches(*batches, accepted=""):
        (tmp_path / "triage.toml").write_text(accepted)
        triage, statuses = TriageFile(Store(tmp_path), TriageOptions()), []
        states = MEMORY.schema.to_frame()
        for batch in batches:
            update = assign_statuses(
                batch[RUNS], batch[FINDINGS], states, batch[RUNS]["day"][0], triage
            )
            repeated = assign_statuses(
                update.runs, update.findings, states, batch[RUNS]["day"][0], triage
            )
            assert repeated.findings.equals(update.findings) and repeated.runs.equals(update.runs)
            states = update.states
            statuses.append(next(iter(update.findings.filter(finding_id="a")["status"]), None))
        return statuses

    return run_batches


def test_status_sequence_is_new_ongoing_resolved_regressed(track_statuses):
    days = [["a"], ["a"], [], [], ["a"], ["a"]]
    assert track_statuses(*(build_frames(n, *findings) for n, findings in enumerate(days))) == [
        *("new", "ongoing", "resolved", None, "regressed", "ongoing")
    ]


def test_unknown_run_or_other_subject_resolves_nothing(track_statuses):
    between = [build_frames(1, traces=0), build_frames(2, subject="3.0")]
    assert track_statuses(build_frames(0, "a"), *between, build_frames(3, "a")) == [
        "new",
        None,
        None,
        "ongoing",
    ]


def test_rare_finding_resolves_after_enough_unaffected_traces(track_statuses):
    small_batches = [build_frames(n, traces=200) for n in (1, 2)]
    assert track_statuses(build_frames(0, build_finding("a", 0.01)), *small_batches) == [
        "new",
        None,
        "resolved",
    ]


def test_unraised_finding_with_similar_rate_is_not_resolved(track_statuses):
    unraised = [
        build_frames(1, build_finding("a", 0.09, raised=False)),
        build_frames(2, build_finding("a", 0.01, False)),
    ]
    assert track_statuses(build_frames(0, "a"), *unraised) == ["new", "chance", "resolved"]


def test_coverage_gap_is_ongoing_in_next_release(track_statuses):
    gaps = [build_frames(n, "a", workflow="coverage", subject=f"{n}.0") for n in (1, 2)]
    assert track_statuses(*gaps) == ["new", "ongoing"]
    assert track_statuses(*(build_frames(n, "a", subject=f"{n}.0") for n in (1, 2))) == [
        "new",
        "new",
    ]


def test_finding_state_expires_after_180_days(track_statuses):
    assert track_statuses(build_frames(0, "a"), build_frames(1), build_frames(200, "a")) == [
        "new",
        "resolved",
        "new",
    ]


def build_acceptance_toml(extra_keys):
    return f'[[accepted]]\nfinding = "a"\nreason = "Meant."\n{extra_keys}'


def test_accepted_finding_regresses_while_rate_exceeds_acceptance(track_statuses):
    batches = [
        build_frames(n, build_finding("a", rate))
        for n, rate in enumerate([0.1, 0.2, 0.4, 0.4, 0.1])
    ]
    assert track_statuses(*batches, accepted=build_acceptance_toml("rate = 0.1")) == [
        *("accepted", "accepted", "regressed", "ongoing", "accepted")
    ]


def test_accepted_rate_decrease_regresses_on_further_decrease(track_statuses):
    batches = [
        build_frames(n, build_finding("a", r, reference_rate=0.8)) for n, r in enumerate([0.7, 0.1])
    ]
    assert track_statuses(*batches, accepted=build_acceptance_toml("rate = 0.5")) == [
        "accepted",
        "regressed",
    ]


def test_accepted_latency_regresses_when_exceeded(track_statuses):
    slow = [
        build_frames(n, build_finding("a", observed_ms=ms)) for n, ms in enumerate([150.0, 250.0])
    ]
    assert track_statuses(*slow, accepted=build_acceptance_toml("ms = 100")) == [
        "accepted",
        "regressed",
    ]


def test_acceptance_applies_in_scope_until_expiry(track_statuses):
    batches = [build_frames(n, "a") for n in range(3)]
    expiring = build_acceptance_toml(f"expires = {get_day(1)}")
    assert track_statuses(*batches, accepted=expiring) == ["accepted", "accepted", "regressed"]
    scopes = {"releases": "accepted", "releases:2.0": "accepted", "releases:2": "new"}
    for scope, status in (scopes | {"merchants": "new"}).items():
        assert track_statuses(batches[0], accepted=build_acceptance_toml(f'scope = "{scope}"')) == [
            status
        ]


def test_any_order_of_backfills_and_reruns_gives_the_same_tables(tmp_path):
    days = [["a"], ["a", "b"], None, ["b"], ["a"]]

    def publish_days(name, order):
        store = Store(tmp_path / name)
        for n in order:
            publish_batch(store, n, *(days[n] or ()), traces=0 if days[n] is None else 1000)
        return store

    in_order = publish_days("in order", range(5))
    assert get_statuses(in_order, "a") == ["new", "ongoing", "resolved", "regressed"]
    assert get_verdicts(in_order) == ["fail", "fail", "unknown", "fail", "fail"]
    shuffled = random.Random(1).sample([*range(5), 0, 3], 7)
    for name, order in {"backwards": range(4, -1, -1), "shuffled": shuffled}.items():
        store = publish_days(name, order)
        for query in ("FROM findings", 'SELECT * EXCLUDE ("partition") FROM stored.memory'):
            assert query_rows(store, f"{query} ORDER BY ALL") == query_rows(
                in_order, f"{query} ORDER BY ALL"
            )


def test_rerun_without_findings_updates_later_statuses(tmp_path):
    store = Store(tmp_path)
    for n, findings in [(0, ["a"]), (1, []), (2, ["a"]), (0, [])]:
        publish_batch(store, n, *findings)
    assert get_statuses(store, "a") == ["new"]


def test_publish_reads_only_previous_batch_state(tmp_path, monkeypatch):
    store, scans = Store(tmp_path), []
    for n in range(3):
        publish_batch(store, n, "a")
    scan = store.scan
    monkeypatch.setattr(
        store, "scan", lambda *arguments: scans.append(arguments) or scan(*arguments)
    )
    publish_batch(store, 3, "a")
    assert scans == [(MEMORY, [store.list_table_files(RUNS)["publication"][2]])]
