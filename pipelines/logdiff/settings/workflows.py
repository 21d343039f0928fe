"""The `[workflows]` section."""

from datetime import date

from pydantic import Field

from logdiff.settings.section import Section


class WorkflowOptions(Section):
    """What the scheduled workflows read, and what they compare it with."""

    live_logs: tuple[str, ...] = Field(
        default=(),
        description="The files, directories or globs from which the daily DAG ingests live logs.",
    )
    test_logs: tuple[str, ...] = Field(
        default=(),
        description="The files, directories or globs from which the weekly DAG ingests test logs.",
    )
    baseline_days: int = Field(
        default=14,
        ge=1,
        le=366,
        description="A release's model is learned from its last N days with traces, or from up "
        "to four times as many if those have few traces.",
    )
    baseline_weeks: int = Field(
        default=4,
        ge=1,
        le=52,
        description="Number of earlier weeks from which a merchant's model is learned.",
    )
    baseline_traces: int = Field(
        default=100_000,
        ge=100,
        description="A larger baseline is sampled down to about this many traces.",
    )
    incident_days: tuple[date, ...] = Field(
        default=(),
        description="Days whose live traces are excluded from all baselines. They are still "
        "evaluated.",
    )
    pinned_release: str | None = Field(
        default=None,
        description="Compare every release with this one, and not with the one before it.",
    )
    pinned_merchants: dict[str, date] = Field(
        default_factory=dict,
        description="A fixed last day of the baseline, by merchant.",
    )
    late_days: int = Field(
        default=60,
        ge=0,
        le=3660,
        description="Number of earlier days that a workflow checks for late data. It evaluates "
        "those whose traces have changed again.",
    )
    scenarios: int = Field(
        default=10,
        ge=0,
        le=200,
        description="Maximum number of test scenarios that a coverage run proposes.",
    )
    partition_traces: int = Field(
        default=250_000, ge=1, description="Target number of traces for one mapped task."
    )
    max_partitions: int = Field(
        default=16, ge=1, le=256, description="Maximum number of mapped tasks of a run."
    )
