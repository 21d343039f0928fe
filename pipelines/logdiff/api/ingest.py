"""`logdiff.read_traces` and `logdiff.ingest`."""

from os import PathLike
from typing import Literal

from logdiff.api.config import INPUT_SECTIONS, Config, resolve_settings
from logdiff.demo.store_guard import reject_demo_store
from logdiff.parsing import ParseResult, Source
from logdiff.parsing import read_traces as read_sources
from logdiff.progress import SILENT, Progress
from logdiff.stages.ingest import IngestResult, ingest_sources
from logdiff.store import Store


def read_traces(
    source: Source, *, config: Config = None, progress: Progress = SILENT, **options: object
) -> ParseResult:
    """Read a file, directory or glob, a list of those, or a Polars or Arrow table, storing nothing.

    `options` override settings by name, such as `format="pos"` or `keep=[r"ARC \\d+"]`.
    `ParseResult.to_polars()` gives a row for each trace.
    """
    return read_sources(
        [source], resolve_settings(config, None, options, INPUT_SECTIONS), progress=progress
    )[0]


def ingest(
    source: Source,
    *,
    environment: Literal["live", "test"] | None = None,
    store: str | PathLike[str] | None = None,
    config: Config = None,
    progress: Progress = SILENT,
    **options: object,
) -> IngestResult:
    """Add logs to the store, for the workflows. What it already holds is not added again.

    Without `environment`, a trace is live unless its own attribute of that name says test.
    """
    settings = resolve_settings(config, store, options, INPUT_SECTIONS)
    return ingest_sources(
        reject_demo_store(Store(settings.store), source),
        [source],
        settings,
        environment,
        progress,
    )


def find_stale_batches(result: IngestResult, store: str) -> list[str]:
    """Return the ids of the batches in `store` whose traces the ingest of `result` has changed."""
    from logdiff.stages.runs.late_data import find_stale_batch_ids

    return find_stale_batch_ids(Store(store), result.days)
