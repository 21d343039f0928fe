"""Recomputes the statuses of later batches when an earlier batch or an acceptance changes."""

import re
from collections.abc import Iterable
from datetime import date
from heapq import heappop, heappush

import polars as pl

from logdiff.store import Store, Table
from logdiff.store.table import PARTITION
from logdiff.store.tables.finding_state import MEMORY
from logdiff.store.tables.runs import FINDINGS, RUNS
from logdiff.triage.acceptances import TriageFile
from logdiff.triage.status import StatusUpdate, assign_statuses

# Only these batches form a sequence. A diff and a quarantined rerun have no predecessor.
_DATED_BATCH_ID = re.compile(r"([a-z]+)-(\d{4}-\d\d-\d\d)")


def parse_batch_day(batch_id: str) -> date | None:
    match = _DATED_BATCH_ID.fullmatch(batch_id)
    return date.fromisoformat(match[2]) if match else None


class StatusPropagator:
    """Buffers changes until `commit`. The caller holds `PUBLISH_LOCK` throughout."""

    def __init__(self, store: Store, triage: TriageFile) -> None:
        self._store, self._triage = store, triage
        entries = store.list_table_files(RUNS).select(PARTITION, "publication")
        self.publications: dict[str, str] = dict(entries.iter_rows())
        self._states: dict[str, pl.DataFrame] = {}
        self._changes: dict[Table, dict[str, pl.DataFrame]] = {FINDINGS: {}, MEMORY: {}, RUNS: {}}

    def add_batch(self, batch_id: str, runs: pl.DataFrame, findings: pl.DataFrame) -> StatusUpdate:
        """Assign the statuses of a new batch. The caller writes its findings and states."""
        update = self._assign_statuses(batch_id, runs, findings)
        self._changes[RUNS][batch_id] = update.runs
        self.recompute_statuses(self._list_later_batches(batch_id)[:1])
        return update

    def recompute_statuses(self, batch_ids: Iterable[str]) -> None:
        """Recompute `batch_ids`, and their successors until the finding state is unchanged."""
        pending_ids = sorted(batch_ids)
        while pending_ids:
            batch_id = heappop(pending_ids)
            publication = self.publications[batch_id]
            runs = self._read(RUNS, batch_id)
            findings = self._read(FINDINGS, publication).sort("run_id", "rank")
            states = self._read(MEMORY, publication).sort("subject", "finding_id")
            update = self._assign_statuses(batch_id, runs, findings)
            if not update.runs.equals(runs):
                self._changes[RUNS][batch_id] = update.runs
            if not update.findings.equals(findings):
                self._changes[FINDINGS][publication] = update.findings
            if not update.states.equals(states):
                self._changes[MEMORY][publication] = update.states
                for next_id in set(self._list_later_batches(batch_id)[:1]) - set(pending_ids):
                    heappush(pending_ids, next_id)

    def commit(self) -> None:
        """Write the changes, findings before states, so that a retry redoes an interrupted one."""
        for table, parts in self._changes.items():
            rows = (part.with_columns(pl.lit(key).alias(PARTITION)) for key, part in parts.items())
            self._store.replace(table, rows, parts)

    def _assign_statuses(
        self, batch_id: str, runs: pl.DataFrame, findings: pl.DataFrame
    ) -> StatusUpdate:
        states = MEMORY.schema.to_frame()
        if previous_id := max(
            (key for key in self._list_workflow_batches(batch_id) if key < batch_id), default=None
        ):
            if previous_id not in self._states:
                stored = self._read(MEMORY, self.publications[previous_id])
                self._states[previous_id] = stored.sort("subject", "finding_id")
            states = self._states[previous_id]
        update = assign_statuses(runs, findings, states, parse_batch_day(batch_id), self._triage)
        self._states[batch_id] = update.states
        return update

    def _list_later_batches(self, batch_id: str) -> list[str]:
        return sorted(key for key in self._list_workflow_batches(batch_id) if key > batch_id)

    def _list_workflow_batches(self, batch_id: str) -> list[str]:
        if (batch_match := _DATED_BATCH_ID.fullmatch(batch_id)) is None:
            return []
        matches = map(_DATED_BATCH_ID.fullmatch, self.publications.keys() | self._states.keys())
        return [match[0] for match in matches if match and match[1] == batch_match[1]]

    def _read(self, table: Table, partition: str) -> pl.DataFrame:
        return self._store.scan(table, [partition]).drop(PARTITION).collect()
