"""The workflows, and the days that each one evaluates."""

from datetime import UTC, date, datetime, timedelta
from enum import StrEnum


class Workflow(StrEnum):
    RELEASES = "releases"
    MERCHANTS = "merchants"
    COVERAGE = "coverage"

    def get_period(self, day: date) -> tuple[date, ...]:
        """Return the days that are evaluated with `day`: its week for merchants, else `day`."""
        return list_days(get_week_start(day), 7) if self is Workflow.MERCHANTS else (day,)

    def get_batch_id(self, day: date) -> str:
        return f"{self}-{self.get_period(day)[-1]}"


def get_week_start(day: date) -> date:
    return day - timedelta(day.weekday())


def list_days(first: date, count: int) -> tuple[date, ...]:
    return tuple(first + timedelta(offset) for offset in range(count))


def resolve_run_day(
    requested: date | None, now: datetime, logical_date: datetime | None = None, *, weekly: bool
) -> date:
    """Return the UTC day that a run evaluates.

    That is `requested`, else the day of Airflow's `logical_date`, else the last day (if `weekly`,
    Sunday) that has ended by `now`. A logical date in a period that has not ended is only the time
    of a manual trigger.
    """
    if requested is not None:
        return requested
    today = now.astimezone(UTC).date()
    last_finished = (get_week_start(today) if weekly else today) - timedelta(1)
    if logical_date is None:
        return last_finished
    return min(logical_date.astimezone(UTC).date(), last_finished)
