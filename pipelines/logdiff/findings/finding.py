"""A finding as it is stored. sql/views/findings.sql describes the fields."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypedDict

from logdiff.hashing import compute_digest
from logdiff.settings.findings import Kind

CRITICAL = "critical"  # The severity of a finding about an event in `findings.critical`.

# What a finding is about, in names that do not depend on the model. Users keep the ids that are
# made from keys, so a key's form must not change.
type FindingKey = tuple[str | None, ...]


def compute_finding_id(key: FindingKey) -> str:
    return compute_digest(json.dumps(key), 5)


class ExpectedEvent(TypedDict):
    event: str | None
    share: float | None


class Concentration(TypedDict):
    attribute: str
    value: str
    share: float
    overall_share: float


class OutcomeRate(TypedDict):
    outcome: str
    share: float
    reference_share: float | None


class Example(TypedDict):
    trace_id: str | None
    file: str | None
    line: int | None
    text: str | None


@dataclass(eq=False, kw_only=True)
class Finding:
    finding_id: str
    kind: Kind
    summary: str
    events: list[str]
    raised: bool
    severity: str
    is_ignored: bool = False  # It would be raised, but its kind is in `findings.ignore_kinds`.
    rank: int = 0
    service: str | None = None
    entry_point: str | None = None
    first_seen_at: datetime | None = None
    new_events: list[str] = field(default_factory=list)
    traces: int = 0
    rate: float = 0.0
    rate_low: float | None = None
    rate_high: float | None = None
    reference_rate: float = 0.0
    reference_rate_low: float | None = None
    reference_rate_high: float | None = None
    p_value: float | None = None
    after_event: str | None = None
    expected: list[ExpectedEvent] = field(default_factory=list)
    concentration: list[Concentration] = field(default_factory=list)
    outcomes: list[OutcomeRate] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    observed_ms: float | None = None
    reference_ms: float | None = None
    reference_path: list[str] | None = None
    examples: list[Example] = field(default_factory=list)

    @property
    def initial_status(self) -> str:
        return "new" if self.raised else "ignored" if self.is_ignored else "chance"

    @property
    def is_harmful(self) -> bool:
        return self.severity in (CRITICAL, "fatal", "error")
