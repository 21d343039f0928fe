"""The `[evaluate]` section."""

from enum import StrEnum

from pydantic import Field

from logdiff.settings.section import Section


class Mutation(StrEnum):
    SKIPPED = "skipped"
    ADDED = "added"
    RENAMED = "renamed"
    MOVED = "moved"


class EvaluateOptions(Section):
    """How `logdiff evaluate` mutates traces."""

    mutants: int = Field(
        default=2000, ge=1, le=100_000, description="Number of mutants of each kind."
    )
    span: int = Field(
        default=1,
        ge=1,
        le=100,
        description="Number of consecutive events that each mutation changes.",
    )
    all_aligners: bool = Field(
        default=False, description="Score every aligner on the same mutants."
    )
    seed: int = Field(
        default=0, ge=0, description="Random seed for the choice of traces and positions."
    )
