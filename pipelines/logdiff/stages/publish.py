"""Publishes a batch of runs atomically."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from uuid import uuid4

import polars as pl

from logdiff.settings import Settings
from logdiff.stages.runs.run_output import RunOutput
from logdiff.store import Store, Table
from logdiff.store.catalog import PUBLISH_LOCK, refresh_catalog
from logdiff.store.table import PARTITION
from logdiff.store.tables import TABLES
from logdiff.store.tables.finding_state import MEMORY
from logdiff.store.tables.runs import FINDINGS, RUN_VARIANTS, RUNS
from logdiff.triage.acceptances import TriageFile
from logdiff.triage.status_propagation import StatusPropagator

Frames = dict[Table, pl.DataFrame]


def publish_runs(
    store: Store, batch_id: str, outputs: Iterable[RunOutput], settings: Settings | None = None
) -> None:
    """Replace the batch `batch_id` with the runs in `outputs`."""
    frames = concatenate_frames(output.frames for output in outputs)
    publish_frames(store, batch_id, frames, settings)


def concatenate_frames(parts: Iterable[Frames]) -> Frames:
    """Concatenate the frames of `parts` into one frame per table."""
    frames_by_table: dict[Table, list[pl.DataFrame]] = defaultdict(list)
    for part in parts:
        for table, frame in part.items():
            frames_by_table[table].append(frame)
    frames = {
        table: pl.concat(rows, how="vertical_relaxed") for table, rows in frames_by_table.items()
    }
    if RUN_VARIANTS in frames:
        frames[RUN_VARIANTS] = frames[RUN_VARIANTS].unique("variant_id", maintain_order=True)
    return frames


def publish_frames(
    store: Store, batch_id: str, frames: Frames, settings: Settings | None = None
) -> None:
    """Write `frames` under a new publication id, which the commit to `runs` then references.

    Until that commit readers see the previous publication, so an interruption loses nothing.
    Statuses and verdicts are assigned here, for this batch and for later ones.
    """
    publication = f"{batch_id}-{uuid4().hex[:8]}"
    runs = frames.get(RUNS, RUNS.schema.to_frame()).with_columns(
        batch_id=pl.lit(batch_id),
        publication=pl.lit(publication),
        finished_at=pl.lit(datetime.now(UTC)),
    )
    triage = TriageFile(store, (settings or Settings.model_validate({})).triage)
    with store.lock(PUBLISH_LOCK):
        propagator = StatusPropagator(store, triage)
        update = propagator.add_batch(
            batch_id, runs, frames.get(FINDINGS, FINDINGS.schema.to_frame())
        )
        _append_frames(
            store, publication, frames | {FINDINGS: update.findings, MEMORY: update.states}
        )
        propagator.commit()
        refresh_catalog(store)
        if superseded := propagator.publications.get(batch_id):
            for table in TABLES:
                if table.published:
                    store.drop(table, [superseded])


def _append_frames(store: Store, publication: str, frames: Frames) -> None:
    key = pl.lit(publication).alias(PARTITION)
    with ThreadPoolExecutor(4) as pool:
        writes = [
            pool.submit(store.append, table, rows.with_columns(key))
            for table, rows in frames.items()
            if table is not RUNS
        ]
    for write in writes:
        write.result()
