"""The `[findings]` section."""

from enum import StrEnum

from pydantic import Field

from logdiff.settings.section import Section


class Kind(StrEnum):
    """The kind of a finding."""

    ADDED = "added"
    SKIPPED = "skipped"
    RENAMED = "renamed"
    MOVED = "moved"
    REPLACED = "replaced"
    VANISHED = "vanished"
    SHIFTED = "shifted"
    SLOWER = "slower"
    INCOMPLETE = "incomplete"
    RULE = "rule"


class FindingOptions(Section):
    """Which differences are raised."""

    alpha: float = Field(
        default=0.005,
        gt=0,
        lt=1,
        description="Maximum probability that a run raises anything when nothing has changed. "
        "A never-seen error, and a missing event that every reference run has, get ten times this.",
    )
    min_traces: int = Field(
        default=20,
        ge=1,
        description="With fewer traces on either side, a run that raises nothing is `unknown`.",
    )
    min_odds_ratio: float = Field(
        default=1.5,
        gt=1,
        description="Minimum change in the odds of a branch. At 1.5, a rate of 5% must reach 7.3%.",
    )
    min_shift: float = Field(
        default=0.002,
        ge=0,
        lt=1,
        description="Minimum fraction of all traces that a shift must move, unless it is fivefold.",
    )
    min_slowdown: float = Field(
        default=1.4, gt=1, description="Minimum factor by which a step must be slower."
    )
    min_slowdown_ms: float = Field(
        default=5, ge=0, description="Minimum time by which a step must be slower, in milliseconds."
    )
    stratify_by: tuple[str, ...] = Field(
        default=("merchant",),
        description="Traces are compared with those that have the same values of these attributes, "
        "and the same entry point.",
    )
    critical: tuple[str, ...] = Field(
        default=(),
        description="Event names, with `*` as a wildcard, for which one deviation is raised.",
    )
    ignore_kinds: tuple[Kind, ...] = Field(
        default=(), description="Kinds of finding that are stored but never raised."
    )
