"""The `[upkeep]` section."""

from pydantic import Field

from logdiff.settings.section import Section


class UpkeepOptions(Section):
    """What upkeep deletes. By default that is only what no view shows."""

    keep_trace_days: int | None = Field(
        default=None,
        ge=1,
        le=36_500,
        description="Delete traces that are older than this many days.",
    )
    keep_run_days: int | None = Field(
        default=None,
        ge=1,
        le=36_500,
        description="Delete runs that are older than this many days, with their findings, pages "
        "and models.",
    )
    grace_hours: int = Field(
        default=24,
        ge=0,
        le=168,
        description="Hours for which replaced files and work files are kept, for open readers "
        "and running workflows.",
    )
