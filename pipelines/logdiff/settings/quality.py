"""The `[quality]` section."""

from pydantic import Field

from logdiff.settings.section import Section


class QualityOptions(Section):
    """The bounds within which a period's traces are evaluated."""

    max_rejected_share: float = Field(
        default=0.1,
        ge=0,
        le=1,
        description="Maximum fraction of a period's lines that are rejected.",
    )
    min_volume_share: float = Field(
        default=0.2,
        ge=0,
        le=1,
        description="Minimum trace count, as a fraction of the median on the same weekdays of "
        "earlier weeks.",
    )
    min_outcome_share: float = Field(
        default=0.1,
        ge=0,
        le=1,
        description="Minimum fraction of complete traces with an outcome. It applies if most "
        "traces had one on each day of the previous week.",
    )
    max_silence_hours: float = Field(
        default=12,
        gt=0,
        description="Maximum number of hours by which a day's traces end earlier than on the "
        "same weekdays.",
    )
