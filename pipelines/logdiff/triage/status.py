"""Assigns statuses to a batch's findings, from the finding state after the previous batch.

The result depends only on the raised findings, that state and the acceptances, and not on any
status that the rows already have. The assignment is therefore idempotent.
"""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from typing import Any

import polars as pl

from logdiff.store.records import FindingRecord, RunRecord
from logdiff.store.tables.finding_state import MEMORY
from logdiff.store.tables.runs import FINDINGS, RUNS
from logdiff.triage.acceptances import TriageFile
from logdiff.triage.verdict import Verdict, compute_verdict

type _StateKey = tuple[str | None, str]  # (subject, finding_id)

# This bounds the size of the state. A finding that returns after longer is new again.
_STATE_RETENTION = timedelta(180)
# The rule of three: at this expected count, no occurrence has a probability of 5%.
_MIN_EXPECTED_TRACES = 3

_STATUS_SCHEMA = pl.Schema(
    dict.fromkeys(("run_id", "finding_id", "status", "accepted_reason"), pl.String)
)
# The row of a resolved finding that the run itself did not report.
_IS_PLACEHOLDER = (
    (pl.col("status") == "resolved") & (pl.col("traces") == 0) & pl.col("p_value").is_null()
)
_UNRAISED_STATUS = pl.when(status="ignored").then("status").otherwise(pl.lit("chance"))


@dataclass(frozen=True, eq=False)
class StatusUpdate:
    """A batch's rows of `RUNS`, `FINDINGS` and `MEMORY`, with statuses and verdicts assigned."""

    runs: pl.DataFrame
    findings: pl.DataFrame
    states: pl.DataFrame


@dataclass(frozen=True, kw_only=True)
class _FindingState:
    """A row of `MEMORY`."""

    subject: str | None
    finding_id: str
    state: str
    first_day: date | None
    last_day: date | None
    kind: str
    summary: str
    events: list[str]
    rate: float
    reference_rate: float
    quiet_traces: int = 0


def assign_statuses(
    runs: pl.DataFrame,
    findings: pl.DataFrame,
    previous_states: pl.DataFrame,
    day: date | None,
    triage: TriageFile,
) -> StatusUpdate:
    """Assign the statuses of the batch of `day`. A diff has no `day` and keeps no state."""
    previously_accepted_run_ids = set(findings.filter(status="accepted")["run_id"])
    findings = findings.filter(~_IS_PLACEHOLDER).select(FINDINGS.schema.names())
    assigner = _StatusAssigner(runs, previous_states, day, triage)
    for row in findings.filter("raised").iter_rows(named=True):
        assigner.add_raised_finding(FindingRecord.from_row(row))
    assigner.resolve_absent_findings(findings)
    findings = assigner.apply_statuses(findings)
    runs = recompute_verdicts(runs, findings, previously_accepted_run_ids)
    return StatusUpdate(runs, findings, assigner.build_states())


class _StatusAssigner:
    def __init__(
        self, runs: pl.DataFrame, states: pl.DataFrame, day: date | None, triage: TriageFile
    ) -> None:
        self._runs = {row["run_id"]: RunRecord.from_row(row) for row in runs.iter_rows(named=True)}
        self._day, self._triage = day, triage
        recent = states.filter(pl.col("last_day") >= day - _STATE_RETENTION) if day else states
        self._previous_states: dict[_StateKey, _FindingState] = {
            (row["subject"], row["finding_id"]): _FindingState(**row)
            for row in recent.iter_rows(named=True)
        }
        self._open_finding_ids = set(recent.filter(state="open")["finding_id"])
        self._states: dict[_StateKey, _FindingState] = {}
        self._statuses: list[tuple[str, str, str, str | None]] = []
        self._placeholders: list[dict[str, Any]] = []

    def add_raised_finding(self, finding: FindingRecord) -> None:
        run = self._runs[finding.run_id]
        key = (run.subject, finding.finding_id)
        previous = self._previous_states.get(key)
        status, reason = self._compute_status(run, finding, previous)
        self._statuses.append((run.run_id, finding.finding_id, status, reason))
        self._states[key] = _FindingState(
            subject=run.subject,
            finding_id=finding.finding_id,
            state="accepted" if status == "accepted" else "open",
            first_day=previous.first_day if previous else self._day,
            last_day=self._day,
            kind=finding.kind,
            summary=finding.summary,
            events=list(finding.events),
            rate=finding.rate,
            reference_rate=finding.reference_rate,
        )

    def resolve_absent_findings(self, findings: pl.DataFrame) -> None:
        """Resolve each finding that was not raised again, if its run had the power to detect it."""
        conclusive_runs = {run.subject: run for run in self._runs.values() if _is_conclusive(run)}
        ids = pl.Series([finding_id for _, finding_id in self._previous_states], dtype=pl.String)
        rows = findings.filter(~pl.col("raised"), pl.col("finding_id").is_in(ids.implode()))
        unraised_findings = {
            (row["run_id"], row["finding_id"]): FindingRecord.from_row(row)
            for row in rows.iter_rows(named=True)
        }
        for key, state in self._previous_states.items():
            if key in self._states:
                continue
            if state.state != "resolved" and (run := conclusive_runs.get(state.subject)):
                state = replace(state, quiet_traces=state.quiet_traces + run.observed_traces)
                finding = unraised_findings.get((run.run_id, state.finding_id))
                if _is_resolved(state, finding):
                    state = replace(state, state="resolved")
                    self._statuses.append((run.run_id, state.finding_id, "resolved", None))
                    if finding is None:
                        self._placeholders.append(_build_placeholder_row(run, state))
            self._states[key] = state

    def apply_statuses(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Return `findings` with their statuses, and the placeholder rows ranked last."""
        if self._placeholders:
            max_ranks = dict(findings.group_by("run_id").agg(pl.col("rank").max()).iter_rows())
            for row in self._placeholders:
                row["rank"] = max_ranks[row["run_id"]] = max_ranks.get(row["run_id"], 0) + 1
            placeholders = pl.DataFrame(self._placeholders, schema=FINDINGS.schema)
            findings = pl.concat([findings, placeholders], how="vertical_relaxed")
        statuses = pl.DataFrame(self._statuses, schema=_STATUS_SCHEMA, orient="row")
        return (
            findings.with_columns(unraised_status=_UNRAISED_STATUS)
            .drop("status", "accepted_reason")
            .join(statuses, on=["run_id", "finding_id"], how="left")
            .with_columns(status=pl.coalesce("status", "unraised_status"))
            .select(FINDINGS.schema.names())
            .sort("run_id", "rank")
        )

    def build_states(self) -> pl.DataFrame:
        rows = list(map(asdict, self._states.values())) if self._day else []
        return pl.DataFrame(rows, schema=MEMORY.schema).sort("subject", "finding_id")

    def _compute_status(
        self, run: RunRecord, finding: FindingRecord, previous: _FindingState | None
    ) -> tuple[str, str | None]:
        """Return the status of the raised `finding`, and the reason if it is accepted."""
        # Expiry is checked against the batch's day, or against today for a diff.
        acceptances = [
            acceptance
            for acceptance in self._triage.acceptances.get(finding.finding_id, ())
            if acceptance.matches_scope(run.workflow, run.subject)
            and not acceptance.has_expired(self._day)
        ]
        for acceptance in acceptances:
            if not acceptance.is_exceeded_by(finding, self._triage.options.jump):
                return "accepted", acceptance.reason
        if previous is not None:
            return ("ongoing" if previous.state == "open" else "regressed"), None
        # A coverage gap persists from one release to the next.
        if run.workflow == "coverage" and finding.finding_id in self._open_finding_ids:
            return "ongoing", None
        return ("regressed" if acceptances and self._day is None else "new"), None


def _is_conclusive(run: RunRecord) -> bool:
    return run.verdict != Verdict.UNKNOWN and run.observed_traces > 0


def _is_resolved(state: _FindingState, unraised: FindingRecord | None) -> bool:
    """Return whether the data rule out the rate in `state`; low traffic alone resolves nothing."""
    excess_rate = state.rate - state.reference_rate
    if unraised is not None and unraised.rate_low is not None and unraised.rate_high is not None:
        return not unraised.rate_low <= unraised.reference_rate + excess_rate <= unraised.rate_high
    return excess_rate == 0 or abs(excess_rate) * state.quiet_traces >= _MIN_EXPECTED_TRACES


def _build_placeholder_row(run: RunRecord, state: _FindingState) -> dict[str, Any]:
    list_columns = (name for name, dtype in FINDINGS.schema.items() if isinstance(dtype, pl.List))
    rate_columns = (name for name in FINDINGS.schema if "rate" in name)
    return (
        {name: [] for name in list_columns}
        | dict.fromkeys(rate_columns, 0.0)
        | {name: getattr(state, name) for name in ("finding_id", "kind", "summary", "events")}
        | {"run_id": run.run_id, "traces": 0, "raised": False, "reference_path": None}
        | {"evidence": [f"Last raised on {state.last_day}."]}
    )


def recompute_verdicts(
    runs: pl.DataFrame, findings: pl.DataFrame, previously_accepted_run_ids: set[str]
) -> pl.DataFrame:
    """Update the verdicts of `runs` that have or had accepted findings, or lost raised ones."""
    raised_counts = Counter(findings.filter("raised")["run_id"])
    accepted_counts = Counter(findings.filter(status="accepted")["run_id"])
    rows = runs.to_dicts()
    for row in rows:
        raised_count, accepted_count = raised_counts[row["run_id"]], accepted_counts[row["run_id"]]
        if (
            accepted_count
            or row["run_id"] in previously_accepted_run_ids
            or raised_count < (row["raised_findings"] or 0)
        ):
            verdict, reason = compute_verdict(
                raised_count, accepted_count, row["inconclusive_reason"]
            )
            row.update(verdict=verdict.value, reason=reason, raised_findings=raised_count)
    return pl.DataFrame(rows, schema=RUNS.schema)
