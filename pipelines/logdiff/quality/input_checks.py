"""The checks between ingest and comparison.

A check that compares with earlier days is skipped until those have `_MIN_TRACE_COUNT` traces.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from statistics import median_low

import polars as pl

from logdiff.formatting import format_count, format_percent
from logdiff.quality.checks import QualityCheck
from logdiff.settings.quality import QualityOptions
from logdiff.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables.ingested import FILES, INGESTED, TRACES, VARIANTS, get_day_partition
from logdiff.traces import Completeness


@dataclass(frozen=True)
class _DayStatistics:
    day: date
    trace_count: int
    complete_count: int
    outcome_count: int  # Complete traces that have an outcome.
    last_started_at: datetime


StatisticsByDay = dict[date, _DayStatistics]

_HISTORY_WEEKS = 4
_MIN_TRACE_COUNT = 200
# A few rejected lines in a small file are no evidence of a broken feed.
_TOLERATED_REJECTED_LINES = 20


def build_input_checks(
    store: Store, environment: str, days: Sequence[date], options: QualityOptions
) -> list[QualityCheck]:
    partitions = [get_day_partition(environment, day) for day in days]
    schema = _check_schema(store, partitions)
    if schema.observed:
        return [schema]
    checks = [
        schema,
        _check_keys(store, partitions),
        _check_rejected_rate(store, environment, days, options),
    ]
    # Automated tests run in bursts, so earlier days do not predict their volume.
    if environment == "live":
        statistics = _compute_day_statistics(store, days)
        checks += _check_outcomes(statistics, days, options)
        checks += _check_volume(statistics, days, options)
        checks += _check_freshness(statistics, days, options)
    return checks


def _check_schema(store: Store, partitions: list[str]) -> QualityCheck:
    try:
        schema = store.scan(TRACES, partitions).collect_schema()
        mistyped_columns = [name for name, dtype in TRACES.schema.items() if schema[name] != dtype]
    except pl.exceptions.PolarsError, OSError:
        return QualityCheck(
            "schema", 1, "a file of traces is damaged or lacks a column", max_value=0
        )
    detail = (
        f"wrong type of {', '.join(mistyped_columns)}"
        if mistyped_columns
        else "all columns have their types"
    )
    return QualityCheck("schema", len(mistyped_columns), detail, max_value=0)


def _check_keys(store: Store, partitions: list[str]) -> QualityCheck:
    """Count duplicate or dangling traces. An id may recur at another location or time."""
    variants = store.scan(VARIANTS, partitions).select("variant_id", PARTITION).unique()
    key = pl.struct("trace_id", "merchant", "started_at", "file", "line", "attributes").hash()
    is_invalid = (
        pl.col("trace_id").is_null() | pl.col("has_variant").is_null() | ~key.is_first_distinct()
    )
    traces = store.scan(TRACES, partitions).join(
        variants.with_columns(has_variant=True), on=["variant_id", PARTITION], how="left"
    )
    count = traces.select(is_invalid.sum()).collect().item()
    return QualityCheck(
        "keys", count, f"{format_count(count, 'trace')} stored twice or in part", max_value=0
    )


def _check_rejected_rate(
    store: Store, environment: str, days: Sequence[date], options: QualityOptions
) -> QualityCheck:
    overlaps_period = pl.col("days").list.eval(pl.element().is_in(days)).list.any()
    files = store.scan(FILES, [INGESTED]).filter(overlaps_period, environment=environment)
    # A file that has grown is listed again, with all its lines.
    latest = files.sort("ingested_at").unique("file", keep="last")
    rejected_count, line_count = latest.select(pl.col("rejected", "read").sum()).collect().row(0)
    rate, tolerated_rate = (
        rejected_count / max(line_count, 1),
        _TOLERATED_REJECTED_LINES / max(line_count, 1),
    )
    detail = f"{rejected_count:,} of {format_count(line_count, 'line')} rejected"
    return QualityCheck(
        "rejected share",
        rate,
        detail,
        max_value=min(max(options.max_rejected_share, tolerated_rate), 1),
    )


def _compute_day_statistics(store: Store, days: Sequence[date]) -> StatisticsByDay:
    """Aggregate `days`, the week before them, and the same weekdays of earlier weeks."""
    requested_days = {
        day - timedelta(weeks=weeks) for day in days for weeks in range(_HISTORY_WEEKS + 1)
    }
    requested_days.update(_list_previous_week(days))
    complete = pl.col("completeness") == Completeness.COMPLETE.value
    summary = (
        store.scan(TRACES, [get_day_partition("live", day) for day in requested_days])
        .group_by("day")
        .agg(
            trace_count=pl.len(),
            complete_count=complete.sum(),
            outcome_count=(complete & pl.col("outcome").is_not_null()).sum(),
            last_started_at=pl.col("started_at").max(),
        )
    )
    return {row["day"]: _DayStatistics(**row) for row in summary.collect().iter_rows(named=True)}


def _check_outcomes(
    statistics: StatisticsByDay, days: Sequence[date], options: QualityOptions
) -> Iterator[QualityCheck]:
    previous_week, complete_count = (
        _list_previous_week(days),
        _sum_field(statistics, days, "complete_count"),
    )
    had_outcomes = all(
        2 * statistics[d].outcome_count > statistics[d].complete_count
        for d in previous_week
        if d in statistics
    )
    if (
        had_outcomes
        and min(complete_count, _sum_field(statistics, previous_week, "complete_count"))
        >= _MIN_TRACE_COUNT
    ):
        rate = _sum_field(statistics, days, "outcome_count") / complete_count
        detail = f"{format_percent(rate)} of complete traces have an outcome; before, most had"
        yield QualityCheck("outcomes", rate, detail, min_value=options.min_outcome_share)


def _check_volume(
    statistics: StatisticsByDay, days: Sequence[date], options: QualityOptions
) -> Iterator[QualityCheck]:
    """Compare the trace count of `days`, up to the last with traces, with the same weekdays'."""
    newest = max((day for day in days if day in statistics), default=days[-1])
    elapsed_days = [day for day in days if day <= newest]
    earlier_counts = [
        _sum_field(
            statistics, [day - timedelta(weeks=weeks) for day in elapsed_days], "trace_count"
        )
        for weeks in range(1, _HISTORY_WEEKS + 1)
    ]
    if (
        any(earlier_counts)
        and (median_count := median_low(filter(None, earlier_counts))) >= _MIN_TRACE_COUNT
    ):
        count = _sum_field(statistics, elapsed_days, "trace_count")
        detail = f"{format_count(count, 'trace')}, where earlier weeks had about {median_count:,}"
        yield QualityCheck(
            "volume", count, detail, min_value=options.min_volume_share * median_count
        )


def _check_freshness(
    statistics: StatisticsByDay, days: Sequence[date], options: QualityOptions
) -> Iterator[QualityCheck]:
    if (newest := max((day for day in days if day in statistics), default=None)) is None:
        yield QualityCheck("freshness", 0, "no trace has arrived", min_value=1)
        return
    earlier = (
        statistics.get(newest - timedelta(weeks=weeks)) for weeks in range(1, _HISTORY_WEEKS + 1)
    )
    earlier_idle_hours = [
        _compute_idle_hours(day) for day in earlier if day and day.trace_count >= _MIN_TRACE_COUNT
    ]
    max_idle_hours = (
        min(max(earlier_idle_hours) + options.max_silence_hours, 24) if earlier_idle_hours else 24
    )
    detail = f"the last trace began at {statistics[newest].last_started_at:%Y-%m-%d %H:%M} UTC"
    yield QualityCheck(
        "freshness", _compute_idle_hours(statistics[newest]), detail, max_value=max_idle_hours
    )


def _compute_idle_hours(statistics: _DayStatistics) -> float:
    """Return the hours from the last trace of the day of `statistics` to its end."""
    end = datetime.combine(statistics.day + timedelta(1), time(), UTC)
    return float((end - statistics.last_started_at) / timedelta(hours=1))


def _list_previous_week(days: Sequence[date]) -> list[date]:
    return [days[0] - timedelta(back) for back in range(1, 8)]


def _sum_field(statistics: StatisticsByDay, days: Sequence[date], column: str) -> int:
    return sum(getattr(statistics[day], column) for day in days if day in statistics)
