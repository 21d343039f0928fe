"""The last step of an ingest, and all steps in one call."""

import logging
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from logdiff.parsing import Source
from logdiff.parsing.file_reader import check_any_trace
from logdiff.parsing.line_counts import check_rejected
from logdiff.parsing.reader import sum_line_counts
from logdiff.parsing.sources import LogFile
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.stages.ingest.commit import IngestResult, StoreUpdate, build_known_files_result
from logdiff.stages.ingest.staging import (
    IngestPlan,
    StagedInput,
    list_source_files,
    load_staged_input,
    plan_files,
    stage_files,
)
from logdiff.store import Store
from logdiff.store.catalog import refresh_catalog

logger = logging.getLogger(__name__)

_MAX_THREADS = 4


def ingest_sources(
    store: Store,
    sources: Sequence[Source],
    settings: Settings,
    environment: str | None = None,
    progress: Progress = SILENT,
) -> IngestResult:
    """Add `sources` to `store`. This is idempotent, and safe to kill and to run concurrently."""
    files = list_source_files(sources)
    thread_count = min(_MAX_THREADS, pl.thread_pool_size(), os.cpu_count() or 1)
    plan = plan_files(store, files, sources, settings, environment, thread_count)
    partitions = [
        [LogFile(path, is_only_file=plan["is_only_file"]) for path in paths]
        for paths in plan["parts"]
    ]
    if tables := [file for file in files if file.table is not None]:
        partitions.append(tables)
        plan["parts"].append([])
    size = sum(file.size for partition in partitions for file in partition)
    with TemporaryDirectory(prefix="logdiff-") as work:
        with (
            progress.step("Reading", size or None) as advance,
            ThreadPoolExecutor(thread_count) as pool,
        ):
            jobs = [
                pool.submit(stage_files, Store(work), part, partition, plan, settings, advance)
                for part, partition in enumerate(partitions)
            ]
            for job in jobs:
                job.result()
        return assemble_parts(store, work, plan, settings, progress)


def assemble_parts(
    store: Store, work: str, plan: IngestPlan, settings: Settings, progress: Progress = SILENT
) -> IngestResult:
    """Merge the parts in `work` with the stored traces, and write the affected partitions."""
    started_at = time.monotonic()
    staged = load_staged_input(Store(work), len(plan["parts"]))
    if staged.reports:
        check_rejected(
            plan["label"],
            sum_line_counts(staged.reports),
            staged.rejected,
            settings.input.max_rejected,
        )
    if not plan["known"]:
        check_any_trace(plan["label"], staged.reports, settings.input)
    with (
        progress.step("Assembling traces"),
        TemporaryDirectory(prefix="logdiff-") as temporary_directory,
    ):
        result = _update_store(store, staged, plan, settings, Path(temporary_directory))
        refresh_catalog(store)
    logger.info(
        "Stored %d events of %d files in %.1f s; the %d affected days have the traces %s.",
        staged.event_count,
        len(staged.reports),
        time.monotonic() - started_at,
        len(result.days),
        result.traces,
    )
    return result


def _update_store(
    store: Store,
    staged: StagedInput,
    plan: IngestPlan,
    settings: Settings,
    temporary_directory: Path,
) -> IngestResult:
    if not staged.reports:
        return build_known_files_result(store, plan)
    # Locking creates the store, so validate the input first if the store does not exist.
    initial_update = (
        None
        if Store(store.root).exists
        else StoreUpdate(store, staged, plan, settings, temporary_directory)
    )
    with store.lock("ingest"):
        if initial_update and not Store(store.root).exists:
            return initial_update.commit()
        return StoreUpdate(store, staged, plan, settings, temporary_directory).commit()
