"""The changes that can be planted, and the record of the traces that each affected."""

from dataclasses import dataclass
from datetime import date

from logdiff.errors import ConfigError

# Each kind, with the default fraction of traces that it affects.
CHANGES = {
    "skipped_pin": 0.02,  # A chip payment's whole PIN block is left out.
    "fallback_path": 0.02,  # A tap fails and the card is swiped, which never happens otherwise.
    "rename": 1.0,  # One message is reworded.
    "reorder": 0.02,  # Two adjacent checks are swapped.
    "vanished_path": 0.02,  # Of three optional paths, the one nearest to this rate is removed.
    "more_declines": 0.05,  # The issuer declines more: from 5% of live payments to 10%.
    "slow_host": 1.0,  # The host takes twice as long to answer.
    "new_line": 1.0,  # One more message is logged.
    "lost_endings": 0.02,  # The last lines are never written.
}


@dataclass(frozen=True)
class Change:
    """A change to `share` of the traces in its scope, or to all that reach its branch if fewer."""

    kind: str
    share: float | None = None
    release: str | None = None
    merchant: str | None = None
    first_day: date | None = None
    last_day: date | None = None

    def __post_init__(self) -> None:
        if self.kind not in CHANGES:
            raise ConfigError(f"unknown change kind {self.kind!r}; choose {', '.join(CHANGES)}.")
        if not 0 < self.effective_share <= 1:
            raise ConfigError(f"the share of {self.kind} is {self.share}; it must be in (0, 1].")

    @property
    def effective_share(self) -> float:
        return CHANGES[self.kind] if self.share is None else self.share


@dataclass(frozen=True)
class Truth:
    """The ground truth of `change`: the `events` that a finding may name, and its traces."""

    change: Change
    events: tuple[str, ...]
    trace_ids: tuple[str, ...]
