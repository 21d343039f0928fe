"""Typed rows of the views `runs` and `findings`, whose SQL files describe each field."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Record:
    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """Build the record from `row`, ignoring other columns. A null takes the field's default."""
        names = (field.name for field in fields(cls))
        return cls(**{name: row[name] for name in names if row.get(name) is not None})


@dataclass(frozen=True, kw_only=True)
class RunRecord(Record):
    run_id: str
    batch_id: str
    workflow: str
    verdict: str
    publication: str | None = None  # In the table, but not in the view.
    day: date | None = None
    subject: str | None = None
    reference: str | None = None
    observed: str = ""
    reason: str = ""
    raised_findings: int = 0
    reference_traces: int | None = None
    observed_traces: int = 0
    deviating_traces: int | None = None
    unaligned_traces: int | None = None
    unfinished_traces: int | None = None
    excluded_traces: int | None = None
    false_alarm_rate: float | None = None
    min_detectable_rate: float | None = None
    model_states: int | None = None
    model: str | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        return super().from_row({**row, "notes": tuple(row["notes"] or ())})


@dataclass(frozen=True, kw_only=True)
class ExampleRecord(Record):
    trace_id: str = "a line"  # For an event that belongs to no trace.
    file: str | None = None
    line: int | None = None
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class ConcentrationRecord(Record):
    attribute: str
    value: str | None = None
    share: float = 0
    overall_share: float = 0


@dataclass(frozen=True, kw_only=True)
class FindingRecord(Record):
    run_id: str
    finding_id: str
    kind: str
    summary: str
    status: str = ""  # Empty until publication assigns it.
    raised: bool = False
    rank: int | None = None
    severity: str | None = None
    service: str | None = None
    entry_point: str | None = None
    first_seen_at: datetime | None = None
    traces: int = 0
    rate: float = 0
    rate_low: float | None = None
    rate_high: float | None = None
    reference_rate: float = 0
    observed_ms: float | None = None
    after_event: str | None = None
    events: tuple[str, ...] = ()
    new_events: tuple[str, ...] = ()
    reference_path: tuple[str, ...] = ()
    concentration: tuple[ConcentrationRecord, ...] = ()
    examples: tuple[ExampleRecord, ...] = ()

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        lists = {
            **{name: row[name] or () for name in ("events", "new_events", "reference_path")},
            "concentration": map(ConcentrationRecord.from_row, row["concentration"] or ()),
            "examples": map(ExampleRecord.from_row, row["examples"] or ()),
        }
        return super().from_row({**row, **{name: tuple(items) for name, items in lists.items()}})
