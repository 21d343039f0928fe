"""The `[align]` section."""

from collections.abc import Collection
from difflib import get_close_matches
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from logdiff.settings.section import Section

Cost = Annotated[int, Field(ge=1, le=100)]


class Aligner(StrEnum):
    EXACT = "exact"
    GREEDY = "greedy"
    BEST_FIRST = "best-first"
    SCORED = "scored"


class AlignOptions(Section):
    """How traces are aligned."""

    aligner: Aligner = Field(
        default=Aligner.EXACT,
        description="`exact` finds an alignment of minimum cost, and among those the most "
        "probable. `greedy`, `best-first` and `scored` (the dynamic programme) are "
        "those of Tsoni's thesis.",
    )
    threads: int | None = Field(
        default=None,
        ge=1,
        le=256,
        description="Number of alignment threads; by default, one per processor.",
    )
    added_costs: dict[str, Cost] = Field(
        default_factory=dict,
        description="The cost of an added event, by event name, from 1 (the default) to 100.",
    )
    skipped_costs: dict[str, Cost] = Field(
        default_factory=dict,
        description="The cost of a skipped event, by event name, from 1 (the default) to 100.",
    )
    max_tries: int = Field(
        default=2_000_000,
        ge=100,
        le=100_000_000,
        description="Maximum number of moves that the exact search expands for one trace. "
        "Beyond it, the trace gets an alignment whose cost may not be minimal.",
    )
    max_events: int = Field(
        default=100_000,
        ge=1,
        le=1_000_000,
        description="A deviating trace with more events than this is listed as not aligned.",
    )
    depth: int = Field(
        default=5,
        ge=1,
        le=1000,
        description="How many transitions `greedy` and `best-first` look ahead.",
    )
    match: int = Field(
        default=4, ge=1, le=1000, description="The score of a matched event, for `scored`."
    )
    mismatch: int = Field(
        default=-4,
        ge=-1000,
        le=0,
        description="The score of a substituted event, for `scored`.",
    )
    gap: int = Field(
        default=-2,
        ge=-1000,
        le=-1,
        description="The score of an added or skipped event, for `scored`.",
    )
    dynamic_reward: bool = Field(
        default=False,
        description="Let `match` grow with the distance from the initial state, to double at the "
        "deepest transition.",
    )

    def describe_unused_costs(self, names: Collection[str]) -> list[str]:
        """Return a sentence for each configured cost whose event is not in `names`."""
        sentences = []
        for key in ("added_costs", "skipped_costs"):
            for name in sorted(set(getattr(self, key)).difference(names)):
                hint = "".join(f" Did you mean “{n}”?" for n in get_close_matches(name, names, 1))
                sentences.append(f"align.{key} names “{name}”, which is no event here.{hint}")
        return sentences
