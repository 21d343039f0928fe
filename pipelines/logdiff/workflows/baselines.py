"""The baseline policies: which traces each workflow evaluates, and against which reference.

Every choice follows from the day, the settings and the ingested traces, never from which models
exist. No live baseline overlaps the evaluated period.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Protocol

import polars as pl

from logdiff.settings.workflows import WorkflowOptions
from logdiff.store import Store
from logdiff.store.legacy_names import find_legacy_partitions, load_legacy_names
from logdiff.store.tables.ingested import TRACES, get_day_partition
from logdiff.traces import Completeness
from logdiff.workflows.periods import Workflow, get_week_start, list_days
from logdiff.workflows.selection import Selection
from logdiff.workflows.version_order import compute_version_key, list_predecessors

logger = logging.getLogger(__name__)

DailyCounts = Mapping[date, int]

# The last days of a release that is being phased out have too few traces to learn from, so the
# window grows by up to `_MAX_WINDOW_FACTOR`.
_MIN_BASELINE_TRACES = 20_000
_MAX_WINDOW_FACTOR = 4


class TraceCounts(Protocol):
    def get_trace_counts(self, environment: str, column: str) -> dict[str | None, dict[date, int]]:
        """Return the number of stored traces by release and day."""


@dataclass(frozen=True)
class RunSpec:
    """The two sides of one run. Without a `reference`, the last field gives the reason."""

    observed: Selection
    reference: Selection | None
    missing_baseline_reason: str = ""

    @property
    def subject(self) -> str | None:
        return self.observed.value


def choose_comparisons(
    store: Store, statistics: TraceCounts, workflow: Workflow, day: date, options: WorkflowOptions
) -> list[RunSpec]:
    """Return the runs of `workflow` on `day`: at least one, so an empty period gets a verdict."""
    legacy_partitions = _find_aliased_partitions(store)
    runs = []
    for run in _pair_selections(store, statistics, workflow, day, options):
        sides = [side for side in (run.observed, run.reference) if side]
        if any(_has_day_in(side, legacy_partitions) for side in sides):
            run = replace(
                run,
                observed=replace(run.observed, has_legacy_names=True),
                reference=run.reference and replace(run.reference, has_legacy_names=True),
            )
        runs.append(run)
    return runs


def _pair_selections(
    store: Store, statistics: TraceCounts, workflow: Workflow, day: date, options: WorkflowOptions
) -> list[RunSpec]:
    if workflow is Workflow.MERCHANTS:
        return _pair_merchants(store, day, options)
    observed_counts = {
        release: counts[day]
        for release, counts in statistics.get_trace_counts("live", "traces").items()
        if day in counts
    }
    compare = _pair_with_previous_release if workflow is Workflow.RELEASES else _pair_with_tests
    reference_counts = statistics.get_trace_counts(
        "live" if workflow is Workflow.RELEASES else "test", "complete"
    )
    return [
        compare(
            Selection("live", (day,), "release", release, observed_counts.get(release, 0)),
            reference_counts,
            options,
        )
        for release in _list_subjects(observed_counts)
    ]


def select_weekly_references(
    store: Store, statistics: TraceCounts, day: date, options: WorkflowOptions
) -> list[Selection]:
    """Return the baselines that the workflows will need in the week after that of `day`."""
    monday = get_week_start(day) + timedelta(7)
    live_counts, test_counts = (
        statistics.get_trace_counts("live", "complete"),
        statistics.get_trace_counts("test", "complete"),
    )
    first_day = monday - timedelta(options.baseline_days)
    in_use = [
        release
        for release in sorted(
            filter(None, live_counts.keys() | test_counts.keys()), key=compute_version_key
        )
        if any(
            first_day <= active_day < monday
            for active_day in {*live_counts.get(release, ()), *test_counts.get(release, ())}
        )
    ]
    references = [
        _select_release_window(release, live_counts, monday, options) for release in in_use
    ]
    references += [_select_test_window(release, test_counts, monday, options) for release in in_use]
    references += [comparison.reference for comparison in _pair_merchants(store, monday, options)]
    legacy_partitions = _find_aliased_partitions(store)
    return [
        replace(reference, has_legacy_names=_has_day_in(reference, legacy_partitions))
        for reference in references
        if reference is not None
    ]


def _find_aliased_partitions(store: Store) -> set[str]:
    """Return the partitions of `store` with legacy event names, if any name has an alias."""
    return find_legacy_partitions(store) if load_legacy_names(store).aliases else set()


def _has_day_in(selection: Selection, partitions: set[str]) -> bool:
    return any(
        get_day_partition(selection.environment, day) in partitions for day in selection.days
    )


def _list_subjects(names: Iterable[str | None]) -> Sequence[str | None]:
    """Return the sorted `names` that are not None, or [None] if there are none."""
    named: Sequence[str | None] = sorted(filter(None, names))
    return named or [None]


def _pair_with_previous_release(
    observed: Selection, live_counts: Mapping[str | None, DailyCounts], options: WorkflowOptions
) -> RunSpec:
    day, release = observed.days[0], observed.value
    if release is None:
        return RunSpec(observed, None, "the traces name no release")
    first_days = {release: day} | {name: min(days) for name, days in live_counts.items() if name}
    if (pinned := options.pinned_release) is not None:
        candidates, missing_reason = (
            [pinned],
            f"the pinned release {pinned} has no traces before {day}",
        )
    else:
        candidates = list_predecessors(release, first_days)
        missing_reason = f"no release before {release} has traces before {day}"
    for candidate in candidates:
        if reference := _select_release_window(candidate, live_counts, day, options):
            return RunSpec(observed, reference)
    # The oldest release would otherwise make every night `unknown` for as long as it is in use.
    if not candidates and (reference := _select_release_window(release, live_counts, day, options)):
        logger.info("Release %s has no predecessor; its baseline is its own earlier days.", release)
        return RunSpec(observed, reference)
    return RunSpec(observed, None, missing_reason)


def _select_release_window(
    release: str, live_counts: Mapping[str | None, DailyCounts], day: date, options: WorkflowOptions
) -> Selection | None:
    """Return the window that ends on Monday, unless more than half the traces arrived since."""
    usable = {
        d: n for d, n in live_counts.get(release, {}).items() if d not in options.incident_days
    }
    weekly_window, daily_window = (
        _select_last_days(usable, end, options) for end in (get_week_start(day), day)
    )
    window = (
        weekly_window
        if 2 * sum(weekly_window.values()) >= sum(daily_window.values())
        else daily_window
    )
    return _build_release_selection("live", release, window, options)


def _pair_with_tests(
    observed: Selection, test_counts: Mapping[str | None, DailyCounts], options: WorkflowOptions
) -> RunSpec:
    # Tests that have no release apply to every release.
    release = observed.value if any(test_counts) else None
    reference = _select_test_window(release, test_counts, observed.days[0], options)
    missing_reason = "no robot tests" + (f" of release {observed.value}" if observed.value else "")
    return RunSpec(observed, reference, "" if reference else f"{missing_reason} have been ingested")


def _select_test_window(
    release: str | None,
    test_counts: Mapping[str | None, DailyCounts],
    day: date,
    options: WorkflowOptions,
) -> Selection | None:
    """Return the tests of `release` that ran up to `day`, or else the first that ran after it."""
    counts = test_counts.get(release, {})
    end = max(day, min(counts, default=day)) + timedelta(1)
    return _build_release_selection(
        "test", release, _select_last_days(counts, end, options), options
    )


def _select_last_days(counts: DailyCounts, end: date, options: WorkflowOptions) -> dict[date, int]:
    window: dict[date, int] = {}
    earlier = sorted((day for day in counts if day < end), reverse=True)
    for day in earlier[: _MAX_WINDOW_FACTOR * options.baseline_days]:
        if len(window) >= options.baseline_days and sum(window.values()) >= _MIN_BASELINE_TRACES:
            break
        window[day] = counts[day]
    return window


def _build_release_selection(
    environment: str, release: str | None, window: DailyCounts, options: WorkflowOptions
) -> Selection | None:
    if not window:
        return None
    days = tuple(sorted(window))
    return _limit_selection(
        Selection(environment, days, "release", release, sum(window.values())), options
    )


def _limit_selection(selection: Selection, options: WorkflowOptions) -> Selection:
    if selection.traces <= (max_traces := options.baseline_traces):
        return selection
    logger.info("Sampling %d of the %d %s.", max_traces, selection.traces, selection)
    return replace(selection, traces=max_traces, share=max_traces / selection.traces)


def _pair_merchants(store: Store, day: date, options: WorkflowOptions) -> list[RunSpec]:
    """Return a run for every merchant with traces in the week of `day` or in its baseline weeks."""
    week = Workflow.MERCHANTS.get_period(day)
    observed_counts = _count_merchant_traces(store, week, pl.lit(True))
    references = _select_merchant_references(store, week[0], options)
    for end in set(options.pinned_merchants.values()):
        pinned = _select_merchant_references(store, min(end + timedelta(1), week[0]), options)
        for merchant in (m for m, pin in options.pinned_merchants.items() if pin == end):
            references.pop(merchant, None)
            if merchant in pinned:
                references[merchant] = pinned[merchant]
    return [
        RunSpec(
            Selection("live", week, "merchant", merchant, observed_counts.get(merchant, 0)),
            references.get(merchant),
            "" if merchant in references else "it has no traces in the weeks before",
        )
        for merchant in _list_subjects(observed_counts.keys() | references.keys())
    ]


def _select_merchant_references(
    store: Store, end: date, options: WorkflowOptions
) -> dict[str | None, Selection]:
    length = 7 * options.baseline_weeks
    window = list_days(end - timedelta(length), length)
    stored = store.list_partition_files(TRACES)
    days = tuple(
        day
        for day in window
        if day not in options.incident_days and get_day_partition("live", day) in stored
    )
    counts = _count_merchant_traces(
        store, days, pl.col("completeness") == Completeness.COMPLETE.value
    )
    return {
        merchant: _limit_selection(Selection("live", days, "merchant", merchant, count), options)
        for merchant, count in counts.items()
    }


def _count_merchant_traces(
    store: Store, days: tuple[date, ...], where: pl.Expr
) -> dict[str | None, int]:
    traces = store.scan(TRACES, [get_day_partition("live", day) for day in days]).filter(where)
    return dict(traces.group_by("merchant").len().collect().iter_rows())
