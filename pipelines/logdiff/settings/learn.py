"""The `[learn]` section."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from logdiff.settings.section import Section


class Score(StrEnum):
    """The criterion for merging two states."""

    AUTO = "auto"
    SUPPORT = "support"
    ALERGIA = "alergia"
    LIKELIHOOD = "likelihood"
    AIC = "aic"
    KL = "kl"
    EDSM = "edsm"
    OVERLAP = "overlap"
    OVERLAP4LOGS = "overlap4logs"
    MSE = "mse"
    KTAILS = "ktails"


class LearnOptions(Section):
    """How a specification is learned."""

    score: Score = Field(
        default=Score.AUTO,
        description="The criterion for merging two states. `auto` tries several settings on "
        "held-out reference traces, and keeps those that you set.",
    )
    significance: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="The level of the tests of `support`, `alergia`, `likelihood` and `mse`; for "
        "`kl`, the divergence allowed for each parameter saved. Smaller values merge more "
        "states, but fewer with `kl`. The default depends on the score.",
    )
    history: int | None = Field(
        default=None,
        ge=0,
        le=100,
        description="States merge only if this many events before them are the same. Unset, it "
        "is chosen by `auto`, and 0 with any other score.",
    )
    busy_share: float | None = Field(
        default=None,
        ge=0,
        allow_inf_nan=False,
        description="`support` keeps a state from gaining transitions if it is visited this "
        "often for each trace. Smaller values give larger, stricter models. Unset, it is chosen "
        "by `auto`, and otherwise 0.3.",
    )
    tail: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description="How many events ahead two states are compared. Unset, it is 2 for `ktails`, "
        "32 for `support`, and without limit for the other scores.",
    )
    concurrency: Literal["auto", "off", "strict", "loose"] = Field(
        default="auto",
        description="Which events may occur in either order: `strict` takes pairs that have "
        "both orders wherever they are adjacent, `loose` those that have both "
        "somewhere, and `auto` is `strict` unless held-out traces need `loose`.",
    )
    order: Literal["largest", "shallowest", "best"] = Field(
        default="largest",
        description="Which blue state is merged next: the one with most traces, the one nearest "
        "the start, or (slowly) the one with the best score.",
    )
    extend: bool = Field(
        default=True,
        description="Colour a blue state red as soon as it merges with nothing. If false, only "
        "when no other merge is left.",
    )
    final_red: bool = Field(
        default=False, description="Refuse merges that add a transition to a red state."
    )
    lower_bound: float = Field(
        default=0, ge=0, allow_inf_nan=False, description="Refuse merges that score less than this."
    )
    sink_count: int = Field(
        default=0, ge=0, description="States that fewer traces reach are sinks, and are not merged."
    )
    merge_sinks: bool = Field(
        default=False,
        description="Join all sinks into one state, which allows their events in any order.",
    )
    state_count: int | None = Field(
        default=None,
        ge=0,
        description="States visited less often than this are left out of the tests. The default "
        "depends on the score.",
    )
    symbol_count: int | None = Field(
        default=None,
        ge=0,
        description="Transitions taken less often than this are tested as one, or by the overlap "
        "scores and `ktails` not at all. The default depends on the score.",
    )
    folds: int = Field(
        default=5,
        ge=2,
        le=100,
        description="Number of cross-validation folds that measure the false-alarm rate.",
    )
