"""The first steps of an ingest: partitioning the new files, and parsing each part."""

import io
import json
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import TypedDict
from uuid import uuid4

import polars as pl

from logdiff.errors import ConfigError
from logdiff.hashing import compute_digest
from logdiff.parsing import LineCounts, Source
from logdiff.parsing.file_reader import FileReader, FileReport
from logdiff.parsing.line_counts import REJECTED_SCHEMA
from logdiff.parsing.reader import sum_line_counts
from logdiff.parsing.sources import LogFile, describe_source, expand_source
from logdiff.parsing.templates.masking import SHAPE_SCHEMA
from logdiff.progress import SILENT, Advance, Progress
from logdiff.settings import Settings
from logdiff.store import Store
from logdiff.store.legacy_names import CURRENT_SETTINGS_PREFIX
from logdiff.store.redaction_key import load_redaction_key
from logdiff.store.tables.ingested import FILES, INGESTED
from logdiff.traces.fragment_schema import UNTRACED_SCHEMA

logger = logging.getLogger(__name__)

ENVIRONMENTS = ("live", "test")

_EVENTS_PER_FILE = 2_000_000
_STAGED_REJECTED_SCHEMA = pl.Schema({**REJECTED_SCHEMA, "file_id": pl.String()})


class IngestPlan(TypedDict):
    store: str  # The store's location.
    label: str
    environment: str | None  # None leaves it to each trace's own attribute.
    parts: list[list[str]]  # The paths that each part reads.
    is_only_file: bool  # Whether the input is a single file.
    known: list[str]  # The ids of the files that are in the store already.


@dataclass(frozen=True)
class StagedInput:
    """The redacted results of all parts of an ingest."""

    work: Store
    fragments: list[str]
    event_count: int
    reports: list[FileReport]
    shapes: pl.DataFrame
    rejected: pl.DataFrame
    untraced_counts: pl.DataFrame

    def load_fragments(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        for name in self.fragments:
            yield _load_frame(self.work, name, columns)


def plan_ingest(
    store: Store,
    sources: Sequence[Source],
    settings: Settings,
    environment: str | None,
    part_count: int = 8,
) -> IngestPlan:
    """Divide the files that `store` lacks into at most `part_count` parts of similar size."""
    return plan_files(store, list_source_files(sources), sources, settings, environment, part_count)


def list_source_files(sources: Sequence[Source]) -> list[LogFile]:
    """Return the files of all `sources`, followed by their in-memory tables."""
    files = [file for source in sources for file in expand_source(source)]
    paths = [file.path for file in files if file.table is None]
    return (expand_source(paths) if paths else []) + [
        file for file in files if file.table is not None
    ]


def plan_files(
    store: Store,
    files: list[LogFile],
    sources: Sequence[Source],
    settings: Settings,
    environment: str | None,
    part_count: int,
) -> IngestPlan:
    if environment not in (*ENVIRONMENTS, None):
        raise ConfigError(f"The environment is {environment!r}; choose live or test.")
    stored = store.scan(FILES, [INGESTED]).filter(settings=compute_settings_id(settings))
    known = set(stored.select("file_id").collect().to_series())
    ids = {file: _compute_file_id(file, environment) for file in files if file.table is None}
    new = [file for file, file_id in ids.items() if file_id not in known]
    partitions: list[list[str]] = [[] for _ in range(min(part_count, len(new)))]
    sizes = [0] * len(partitions)
    for size, path in sorted(((file.size + 1, file.path) for file in new), reverse=True):
        smallest_index = sizes.index(min(sizes))
        partitions[smallest_index].append(path)
        sizes[smallest_index] += size
    logger.info(
        "Planned %d parts for %d new files; %d files are already stored.",
        len(partitions),
        len(new),
        len(ids) - len(new),
    )
    return IngestPlan(
        store=store.root,
        label=", ".join(map(describe_source, sources[:3])) + (", …" if len(sources) > 3 else ""),
        environment=environment,
        parts=partitions,
        is_only_file=len(files) == 1,
        known=sorted(known.intersection(ids.values())),
    )


def read_part(
    work: str, plan: IngestPlan, part: int, settings: Settings, progress: Progress = SILENT
) -> None:
    """Parse the files of `part` of `plan` into the directory `work`."""
    files = [LogFile(path, is_only_file=plan["is_only_file"]) for path in plan["parts"][part]]
    with progress.step("Reading", sum(file.size for file in files) or None) as advance:
        stage_files(Store(work), part, files, plan, settings, advance)


def stage_files(
    work: Store,
    part: int,
    files: list[LogFile],
    plan: IngestPlan,
    settings: Settings,
    advance: Advance,
) -> None:
    started_at, environment = time.monotonic(), plan["environment"]
    reader = FileReader(
        settings.input, settings.naming, load_key=lambda: load_redaction_key(Store(plan["store"]))
    )
    names: list[str] = []
    pending: list[pl.DataFrame] = []
    event_count = 0

    def flush_fragments() -> None:
        names.append(f"{part}/{uuid4().hex}.arrow")
        _save_frame(work, names[-1], _assign_environment(pl.concat(pending), environment))
        pending.clear()

    for file in files:
        for fragments in reader.read_file(file, _compute_file_id(file, environment), advance):
            pending.append(fragments)
            event_count += int(fragments["lines"].list.len().sum())
            if event_count > (len(names) + 1) * _EVENTS_PER_FILE:
                flush_fragments()
    if pending:
        flush_fragments()
    _save_frame(work, f"{part}/shapes.arrow", reader.shapes)
    _save_frame(
        work,
        f"{part}/rejected.arrow",
        pl.concat([_STAGED_REJECTED_SCHEMA.to_frame(), *reader.rejected]),
    )
    _save_frame(
        work, f"{part}/untraced.arrow", _assign_environment(reader.untraced_counts, environment)
    )
    summary = {
        "fragments": names,
        "events": event_count,
        "reports": list(map(asdict, reader.reports)),
    }
    work.write_file(f"{part}/part.json", json.dumps(summary).encode())
    logger.info(
        "Parsed part %d, of %d files, in %.1f s: %s.",
        part,
        len(reader.reports),
        time.monotonic() - started_at,
        sum_line_counts(reader.reports),
    )


def load_staged_input(work: Store, part_count: int) -> StagedInput:
    summaries = [
        json.loads(_read_work_file(work, f"{part}/part.json")) for part in range(part_count)
    ]
    reports = [
        FileReport(**report | {"accounting": LineCounts(**report["accounting"])})
        for summary in summaries
        for report in summary["reports"]
    ]
    shapes = [_load_frame(work, f"{part}/shapes.arrow") for part in range(part_count)]
    rejected = [_load_frame(work, f"{part}/rejected.arrow") for part in range(part_count)]
    untraced = [_load_frame(work, f"{part}/untraced.arrow") for part in range(part_count)]
    return StagedInput(
        work,
        [name for summary in summaries for name in summary["fragments"]],
        sum(summary["events"] for summary in summaries),
        sorted(reports, key=lambda report: report.label),
        pl.concat([SHAPE_SCHEMA.to_frame(), *shapes]),
        pl.concat([_STAGED_REJECTED_SCHEMA.to_frame(), *rejected]).sort("file", "line"),
        pl.concat([UNTRACED_SCHEMA.to_frame(), *untraced]),
    )


def build_file_rows(reports: Sequence[FileReport], environment: str | None) -> pl.DataFrame:
    rows = [
        asdict(report.accounting)
        | {"file_id": report.file_id, "file": report.label, "merchant": report.merchant}
        | {"notes": report.notes, "environment": environment, "ingested_at": datetime.now(UTC)}
        for report in reports
    ]
    return pl.DataFrame(rows, FILES.schema)


def compute_settings_id(settings: Settings) -> str:
    """Return a hash that is equal for `settings` under which a file gives the same fragments."""
    limits = {"max_rejected", "max_trace_events", "max_events", "slot_values"}
    sections = (settings.input, settings.naming)
    return CURRENT_SETTINGS_PREFIX + _hash_values(
        *(each.model_dump_json(exclude=limits, exclude_defaults=True) for each in sections)
    )


def _assign_environment(fragments: pl.DataFrame, environment: str | None) -> pl.DataFrame:
    logged = pl.when(pl.col("environment").str.to_lowercase() == "test").then(pl.lit("test"))
    selected = pl.lit(environment) if environment else logged.otherwise(pl.lit("live"))
    return fragments.with_columns(environment=selected)


def _compute_file_id(file: LogFile, environment: str | None) -> str:
    """Return an id that is equal only for the same, unchanged `file`, and not for a copy."""
    if not file.status:
        return uuid4().hex
    path, *change_markers = file.status.version
    return _hash_values(path, environment, *change_markers)


def _hash_values(*values: object) -> str:
    return compute_digest(ascii(values), 12)


def _save_frame(work: Store, name: str, rows: pl.DataFrame) -> None:
    rows.write_ipc(buffer := io.BytesIO(), compression="lz4")
    work.write_file(name, buffer.getvalue())


def _load_frame(work: Store, name: str, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_ipc(_read_work_file(work, name), columns=columns)


def _read_work_file(work: Store, name: str) -> bytes:
    if (content := work.read_file(name)) is None:
        raise FileNotFoundError(
            f"{work.locate(name)} is missing; run read_part for that part again."
        )
    return content
