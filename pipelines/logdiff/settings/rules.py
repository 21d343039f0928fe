"""The `[rules]` section."""

from typing import Literal

from pydantic import Field

from logdiff.settings.patterns import Names
from logdiff.settings.section import Section


class BayspecOptions(Section):
    """How `logdiff mine --template bayspec` learns its networks and merges their paths."""

    group_by: str | None = Field(
        default=None,
        description="An attribute whose values split the traces into functional groups.",
    )
    functions: dict[str, Names] = Field(
        default_factory=dict,
        description="For each function, its events, with `*` as a wildcard. Other events form "
        "functions by the traces in which they occur together.",
    )
    forbidden_edges: tuple[tuple[str, str], ...] = Field(
        default=(),
        description="Pairs of events, with `*` as a wildcard: the first never causes the second.",
    )
    merging: Literal["metric", "comparison"] = Field(
        default="comparison",
        description="Loosen a path until it is within the ranges below, or until a network of the "
        "other half of the traces confirms it.",
    )
    min_likelihood: float = Field(
        default=0.85,
        gt=0,
        le=1,
        description="Minimum mean probability of the steps of a path.",
    )
    literal_ratio: tuple[float, float] = Field(
        default=(0.5, 0.8),
        description="The range for the fraction of a rule's positions that hold a single event.",
    )
    noise: float = Field(
        default=0.05,
        ge=0,
        le=1,
        description="If more than this fraction of a step has events in between, it is XF and "
        "not X.",
    )
    max_parents: int = Field(
        default=3, ge=1, le=6, description="Maximum number of parents of a variable."
    )
    significance: float = Field(
        default=0.001,
        gt=0,
        lt=1,
        description="Significance level of the independence tests that select the edges.",
    )
    max_paths: int = Field(
        default=500,
        ge=1,
        le=5000,
        description="Maximum number of a network's most probable paths that are merged.",
    )


class RuleOptions(Section):
    """Temporal rules: those that you require, and those that are mined."""

    require: Names = Field(
        default=(),
        description="Rules that are raised on one violation: named templates, formulas of LTL or "
        "timed regular expressions.",
    )
    confidence: float = Field(
        default=0.9, ge=0, le=1, description="Minimum confidence of a mined rule."
    )
    support: int = Field(default=1, ge=1, description="Minimum support of a mined rule.")
    max_bindings: int = Field(
        default=5_000_000,
        ge=1,
        le=100_000_000,
        description="A template with more bindings is refused.",
    )
    watch_in: tuple[Literal["releases", "coverage", "merchants", "diff"], ...] = Field(
        default=("releases", "coverage"),
        description="Where rules are mined from the reference and checked.",
    )
    watch_templates: Names = Field(
        default=("response", "precedence"),
        description="The templates that are mined in the workflows of `watch_in`.",
    )
    watch_rules: int = Field(
        default=400, ge=1, le=2000, description="Maximum number of checked rules of each template."
    )
    min_rise: float = Field(
        default=0.005,
        ge=0,
        lt=1,
        description="A mined rule is raised if its violation rate has risen by this much, and "
        "its odds have tripled.",
    )
    bayspec: BayspecOptions = Field(default_factory=BayspecOptions.model_construct)
