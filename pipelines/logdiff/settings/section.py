"""The base class of all sections of `logdiff.toml`."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Immutable, and strict about keys: a typo must not turn into a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
