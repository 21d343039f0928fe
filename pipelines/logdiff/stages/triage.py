"""Accepts and reopens findings, and updates the published runs accordingly."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from logdiff.errors import ConfigError
from logdiff.resources import load_query
from logdiff.settings import Settings
from logdiff.stages.report import LATEST_DIFF_FILE, write_report
from logdiff.store import Store
from logdiff.store.catalog import PUBLISH_LOCK, connect_catalog, refresh_catalog
from logdiff.store.records import Record
from logdiff.triage.acceptances import Acceptance, TriageFile
from logdiff.triage.status_propagation import StatusPropagator

_LIST_SCHEMA = pl.Schema(
    dict.fromkeys(("finding_id", "status", "scope", "summary", "reason"), pl.String)
    | {"expires": pl.Date, "rate": pl.Float64, "run_id": pl.String}
)


@dataclass(frozen=True, kw_only=True)
class _Occurrence(Record):
    """A finding in one run that raised it: a row of the query `triage_occurrences`."""

    batch_id: str
    workflow: str
    subject: str | None = None
    is_latest: bool
    status: str
    summary: str
    rate: float = 0
    reference_rate: float = 0
    observed_ms: float | None = None


def accept_finding(
    store: Store,
    finding_id: str,
    reason: str,
    scope: str | None,
    expires: date | None,
    settings: Settings,
) -> Acceptance:
    """Accept `finding_id` at its latest rate or latency, replacing any acceptance in `scope`."""
    values = {"finding": finding_id, "reason": reason, "scope": scope, "expires": expires}
    requested = Acceptance.from_values(values)
    with store.require().lock(PUBLISH_LOCK):
        occurrences = _load_occurrences(store, finding_id)
        in_scope = [
            row for row in occurrences if requested.matches_scope(row.workflow, row.subject)
        ]
        if not in_scope:
            raise ConfigError(
                f"no run{f' of {scope}' if scope else ''} has raised a finding {finding_id!r}; "
                "`logdiff triage list` shows those that can be accepted."
            )
        latest_batch_ids = {row.workflow: row.batch_id for row in in_scope}.values()
        worst = max(
            (row for row in in_scope if row.batch_id in latest_batch_ids), key=_compute_effect_size
        )
        ms = worst.observed_ms
        measured = {"summary": worst.summary, "rate": worst.rate, "ms": ms and round(ms, 3)}
        acceptance = Acceptance.from_values(values | measured)
        triage = TriageFile(store, settings.triage)
        triage.update_acceptances(
            lambda old: (old.finding, old.scope) == (finding_id, scope), acceptance
        )
        _update_published_runs(store, triage, occurrences)
    return acceptance


def reopen_finding(store: Store, finding_id: str, scope: str | None, settings: Settings) -> int:
    """Remove the acceptance in `scope`, or all if it is None; return the number removed."""
    with store.require().lock(PUBLISH_LOCK):
        triage, occurrences = (
            TriageFile(store, settings.triage),
            _load_occurrences(store, finding_id),
        )
        removed = triage.update_acceptances(
            lambda a: a.finding == finding_id and scope in (None, a.scope)
        )
        # The entry may have been removed from the file without the runs being updated.
        if not removed and (scope or all(row.status != "accepted" for row in occurrences)):
            where = f" for {scope}" if scope else ""
            raise ConfigError(f"{triage.location} does not accept {finding_id!r}{where}.")
        _update_published_runs(store, triage, occurrences)
    return len(removed)


def list_findings(store: Store, settings: Settings) -> pl.DataFrame:
    """Return the raised findings of each workflow's latest batch, then the other acceptances."""
    acceptances = TriageFile(store, settings.triage).acceptances
    with connect_catalog(store) as connection:
        rows = pl.DataFrame(connection.sql(load_query("triage_latest"))).to_dicts()
    unused = dict.fromkeys(entry for entries in acceptances.values() for entry in entries)
    for row in rows:
        row["scope"] = ":".join(filter(None, (row["workflow"], row["subject"])))
        for entry in acceptances.get(row["finding_id"], ()):
            if row["status"] == "accepted" and entry.matches_scope(row["workflow"], row["subject"]):
                row.update(reason=entry.reason, expires=entry.expires)
                unused.pop(entry, None)
    rows += [
        entry.model_dump()
        | {"finding_id": entry.finding, "status": "expired" if entry.has_expired() else "accepted"}
        for entry in unused
    ]
    return pl.DataFrame(rows, schema=_LIST_SCHEMA)


def _load_occurrences(store: Store, finding_id: str) -> list[_Occurrence]:
    refresh_catalog(store)
    with connect_catalog(store) as connection:
        rows = connection.sql(load_query("triage_occurrences"), params={"finding_id": finding_id})
        return list(map(_Occurrence.from_row, pl.DataFrame(rows).iter_rows(named=True)))


def _compute_effect_size(finding: _Occurrence) -> float:
    return finding.observed_ms or abs(finding.rate - finding.reference_rate)


def _update_published_runs(
    store: Store, triage: TriageFile, occurrences: list[_Occurrence]
) -> None:
    """Recompute the batches of `occurrences`, and rewrite the last page of each workflow."""
    propagator = StatusPropagator(store, triage)
    propagator.recompute_statuses({row.batch_id for row in occurrences})
    propagator.commit()
    refresh_catalog(store)
    for row in {row.workflow: row for row in occurrences}.values():
        other_diff = None if row.is_latest else store.read_file(LATEST_DIFF_FILE)
        write_report(store, row.batch_id)
        if other_diff is not None:
            store.write_file(LATEST_DIFF_FILE, other_diff)
