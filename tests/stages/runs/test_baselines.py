import pytest

from logdiff.stages.runs.partition_statistics import PartitionStatistics
from logdiff.stages.runs.plan import assign_partitions
from logdiff.stages.runs.trace_selection import load_selections
from logdiff.store.legacy_names import LegacyNames, save_legacy_names
from logdiff.workflows.baselines import choose_comparisons, select_weekly_references
from logdiff.workflows.periods import Workflow
from tests.stages.runs.store_builders import (
    MONDAY,
    add_traces,
    build_uniform_traces,
    build_workflow_settings,
    get_day,
)


def choose_runs(store, workflow, offset, **options):
    options = build_workflow_settings(**options).workflows
    return choose_comparisons(
        store, PartitionStatistics.from_store(store), Workflow(workflow), get_day(offset), options
    )


def describe_baselines(store, workflow, offset, **options):
    """Return, for each subject, the subject and the days of its baseline."""
    return {
        c.subject: c.reference
        and (c.reference.value, [(d - MONDAY).days for d in c.reference.days])
        for c in choose_runs(store, workflow, offset, **options)
    }


def test_release_baseline_is_previous_release_or_own_history(store):
    add_traces(
        store, *(build_uniform_traces(n, release=r) for n in (0, 1, 2) for r in ("4.9", "4.10"))
    )
    add_traces(store, build_uniform_traces(1, release="4.11"))
    assert describe_baselines(store, "releases", 1) == {
        "4.9": ("4.9", [0]),
        "4.10": ("4.9", [0]),
        "4.11": ("4.10", [0]),
    }
    assert describe_baselines(store, "releases", 0) == {"4.9": None, "4.10": None}


def test_release_baseline_may_be_long_inactive_release(store):
    add_traces(
        store,
        build_uniform_traces(0),
        build_uniform_traces(400, release="2.0"),
        build_uniform_traces(401, release="2.0"),
    )
    assert describe_baselines(store, "releases", 401) == {"2.0": ("1.0", [0])}


def test_weekly_window_is_used_until_most_traces_are_newer(store):
    add_traces(
        store, *(build_uniform_traces(n, release=r) for n in range(5, 14) for r in ("1.0", "2.0"))
    )
    assert describe_baselines(store, "releases", 9)["2.0"] == ("1.0", [5, 6])
    assert describe_baselines(store, "releases", 10)["2.0"] == ("1.0", [5, 6, 7, 8, 9])


def test_baseline_window_in_old_store_is_bounded(store):
    add_traces(store, *(build_uniform_traces(n, count=1) for n in range(22)))
    assert describe_baselines(store, "releases", 21, baseline_days=2) == {
        "1.0": ("1.0", [*range(13, 21)])
    }
    assert describe_baselines(store, "merchants", 21, baseline_weeks=1) == {
        "shop": ("shop", [*range(14, 21)])
    }


@pytest.mark.parametrize("workflow", ["releases", "merchants"])
def test_baseline_excludes_incident_days(store, workflow):
    add_traces(store, *(build_uniform_traces(n) for n in (0, 1, 2, 7)))
    ((_, days),) = describe_baselines(store, workflow, 7, incident_days=[get_day(1)]).values()
    assert days == [0, 2]


def test_pinned_release_or_merchant_overrides_baseline(store):
    add_traces(
        store,
        *(build_uniform_traces(n, release=f"{n}.0", merchant=m) for n in (0, 7, 49) for m in "ab"),
    )
    assert describe_baselines(store, "releases", 49, pinned_release="0.0") == {"49.0": ("0.0", [0])}
    assert describe_baselines(store, "releases", 49, pinned_release="3.0") == {"49.0": None}
    pinned = describe_baselines(store, "merchants", 49, pinned_merchants={"a": get_day(3)})
    assert pinned == {"a": ("a", [0]), "b": None}
    # Not even a pin lets a baseline overlap the evaluated week.
    assert describe_baselines(store, "merchants", 7, pinned_merchants={"a": get_day(9)})["a"] == (
        "a",
        [0],
    )


def test_coverage_baseline_is_tests_of_same_release(store):
    add_traces(
        store, *(build_uniform_traces(3, release=release) for release in ("1.0", "2.0", "3.0"))
    )
    tests = [("1.0", 0), ("1.0", 3), ("1.0", 4), ("2.0", 5), ("2.0", 6)]
    add_traces(
        store,
        *(build_uniform_traces(n, environment="test", release=release) for release, n in tests),
    )
    assert describe_baselines(store, "coverage", 3) == {
        "1.0": ("1.0", [0, 3]),
        "2.0": ("2.0", [5]),
        "3.0": None,
    }


def test_tests_without_release_apply_to_every_release(store):
    add_traces(
        store, build_uniform_traces(1), build_uniform_traces(0, environment="test", release=None)
    )
    assert describe_baselines(store, "coverage", 1) == {"1.0": (None, [0])}


@pytest.mark.parametrize("merchant", ["shop", None])
def test_large_baseline_is_sampled(store, merchant):
    add_traces(
        store,
        build_uniform_traces(0, count=4000, merchant=merchant),
        build_uniform_traces(7, merchant=merchant),
    )
    (comparison,) = choose_runs(store, "merchants", 7, baseline_traces=400)
    (traces,) = load_selections(store, [comparison.reference]).values()
    assert 330 < len(traces) < 470


def test_weekly_references_cover_next_weeks_baselines(store):
    add_traces(
        store, *(build_uniform_traces(n, release=r) for n in range(9) for r in ("1.0", "2.0"))
    )
    add_traces(
        store, *(build_uniform_traces(2, environment="test", release=r) for r in ("1.0", "2.0"))
    )
    ahead = select_weekly_references(
        store,
        PartitionStatistics.from_store(store),
        get_day(3),
        build_workflow_settings().workflows,
    )
    assert {c.reference for w in Workflow for c in choose_runs(store, w, 8)} <= set(ahead)


def test_partitions_are_bounded_and_balanced(store):
    add_traces(
        store, *(build_uniform_traces(n, merchant=f"m{m}") for n in (0, 7) for m in range(40))
    )
    options = build_workflow_settings(partition_traces=100, max_partitions=4).workflows
    partitions = assign_partitions(choose_runs(store, "merchants", 7), options)
    assert list(map(len, partitions)) == [10] * 4
    assert {piece.comparison for pieces in partitions for piece in pieces} == set(range(40))


def test_run_with_legacy_day_on_one_side_flags_both_sides(store, monkeypatch):
    add_traces(store, build_uniform_traces(0), build_uniform_traces(1, release="2.0"))
    monkeypatch.setattr(
        "logdiff.workflows.baselines.find_legacy_partitions", lambda _: {f"live-{get_day(0)}"}
    )
    for aliases in ({}, {"new name": "old name"}):
        save_legacy_names(store, LegacyNames(aliases=aliases))
        (run,) = choose_runs(store, "releases", 1)
        assert [run.observed.has_legacy_names, run.reference.has_legacy_names] == [
            bool(aliases)
        ] * 2
