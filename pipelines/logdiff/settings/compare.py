"""The `[compare]` section."""

from pydantic import Field

from logdiff.settings.section import Section


class CompareOptions(Section):
    """How two models are compared."""

    extra_states: int | None = Field(
        default=None,
        ge=0,
        description="How many more states than the reference the W-method allows for. "
        "By default, as many as the subject has.",
    )
    attenuation: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="LTSDiff's k: the weight of a state's neighbours in its score.",
    )
    threshold: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="LTSDiff's t: the top fraction of state pairs that may be landmarks.",
    )
    ratio: float = Field(
        default=1.4,
        ge=1,
        description="LTSDiff's r: the minimum ratio of a landmark's score to that of any "
        "competing pair.",
    )
