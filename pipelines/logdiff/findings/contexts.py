"""The events around a feature or a finding, summed over its traces."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import polars as pl

from logdiff.features.parameters import MIN_COVERAGE


@dataclass(eq=False)
class Neighbours:
    """Trace counts by event code."""

    counts: Counter[int] = field(default_factory=Counter)

    @property
    def mode(self) -> int:
        return min(self.counts, key=lambda event: (-self.counts[event], event))

    @property
    def is_fixed(self) -> bool:
        """Whether nearly all traces have the same event here."""
        return self.counts[self.mode] >= MIN_COVERAGE * self.counts.total()

    @property
    def frequent(self) -> set[int]:
        """The events that more than a stray few of the traces have here."""
        total = self.counts.total()
        return {event for event, n in self.counts.items() if n >= (1 - MIN_COVERAGE) * total}


@dataclass(eq=False)
class Context:
    previous: Neighbours = field(default_factory=Neighbours)
    current: Neighbours = field(default_factory=Neighbours)
    next: Neighbours = field(default_factory=Neighbours)
    branch: Neighbours = field(default_factory=Neighbours)  # The last known event before it.
    trace_count: int = 0
    position_sum: int = 0

    @property
    def position(self) -> float:
        return self.position_sum / max(self.trace_count, 1)


# By feature id or finding, and by whether the side is the observed one.
type Contexts = dict[tuple[int, bool], Context]


def index_contexts(rows: pl.DataFrame, key: str) -> Contexts:
    """Index the result of sql/aggregates/contexts.sql by the column `key` and the side."""
    contexts: Contexts = defaultdict(Context)
    for name in ("previous", "current", "next", "branch"):
        sums = rows.group_by(key, "is_observed", name).agg(pl.col("traces", "position_sum").sum())
        for identity, is_observed, event, trace_count, position_sum in sums.iter_rows():
            context = contexts[identity, is_observed]
            getattr(context, name).counts[event] = trace_count
            if name == "current":
                context.trace_count += trace_count
                context.position_sum += position_sum
    return contexts
