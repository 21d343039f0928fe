"""Read sources into traces, in memory."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from logdiff.parsing.assembly.completeness import find_terminal_events
from logdiff.parsing.assembly.fragment_merge import apply_links, link_fragments, merge_fragments
from logdiff.parsing.assembly.trace_builder import build_traces
from logdiff.parsing.assembly.untraced_events import summarize_untraced_events
from logdiff.parsing.file_reader import FileReader, FileReport, check_any_trace
from logdiff.parsing.input_warnings import find_input_warnings
from logdiff.parsing.line_counts import REJECTED_SCHEMA, LineCounts, check_rejected
from logdiff.parsing.sources import LogFile, Source, describe_source, expand_source
from logdiff.parsing.templates.event_templates import (
    EventTemplates,
    check_event_count,
    select_examples,
)
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.traces import Traces
from logdiff.traces.fragment_schema import FRAGMENT_SCHEMA

_MAX_NOTE_COUNT = 10


@dataclass(frozen=True, eq=False)
class ParseResult:
    """The result of parsing one source. Secrets are redacted in all of it."""

    traces: Traces  # All of them, whatever their completeness.
    accounting: LineCounts
    rejected: pl.DataFrame  # file, line, cause, text, merchant
    naming: dict[str, Any]  # Pass it to `read_traces` to give other logs the same names.
    notes: list[str]
    label: str
    events: pl.DataFrame  # name, count, example, merchant; the most frequent first.
    files: list[FileReport]
    identity: str  # Equal for results of the same files, or of equal tables.
    # name, count, file, line: the events of no trace, each with the position of its first one.
    untraced_events: pl.DataFrame
    samples: pl.DataFrame | None = None  # name, message: some distinct messages of each event.

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each trace, with its `events` as a list of names."""
        events = self.traces.variants.to_lists().gather(self.traces.variant)
        return self.traces.table.drop("variant").insert_column(1, events)


@dataclass(frozen=True)
class _MergedSource:
    traces: pl.DataFrame
    reader: FileReader
    reports: list[FileReport]
    rejected: pl.DataFrame


def read_traces(
    sources: Sequence[Source],
    settings: Settings,
    *,
    naming: Mapping[str, Any] | None = None,
    progress: Progress = SILENT,
    sample: bool = False,
    load_key: Callable[[], bytes] = bytes,
) -> list[ParseResult]:
    """Parse each of `sources`, with shared event names and terminal events. Writes nothing.

    `naming` is the record of an earlier result; `sample` also collects `ParseResult.samples`.
    `load_key` returns the key for pseudonyms.
    """
    templates = EventTemplates.from_record(naming or {}, settings.naming)
    files, labels = (
        [expand_source(source) for source in sources],
        list(map(describe_source, sources)),
    )
    size = sum(file.size for each in files for file in each)
    with progress.step("Reading", size or None) as advance, ThreadPoolExecutor(2) as pool:

        def read_source(label: str, files: list[LogFile]) -> _MergedSource:
            reader = FileReader(settings.input, templates.options, sample, load_key)
            blocks = [
                b for i, file in enumerate(files) for b in reader.read_file(file, str(i), advance)
            ]
            return _merge_source(
                label, pl.concat([FRAGMENT_SCHEMA.to_frame(), *blocks]), reader, settings
            )

        merged = list(pool.map(read_source, labels, files))
    with progress.step("Assembling traces"), ThreadPoolExecutor(2) as pool:
        shapes = [each.reader.shapes for each in merged]
        if not naming:
            templates = EventTemplates.learn(pl.concat(shapes), templates.options)
        named = [templates.add_names(each) for each in shapes]
        check_event_count(pl.concat(named), templates.options.max_events)
        unclassified = list(
            pool.map(
                lambda m, n: build_traces(m.traces, n, settings.input).sort_by_time(), merged, named
            )
        )
        terminal_events = find_terminal_events([each.event_counts for each in unclassified])
        traces = [
            each.classify_traces(terminal_events, each.watermarks, settings.input)
            for each in unclassified
        ]
    return [
        _build_parse_result(*each, templates)
        for each in zip(labels, files, merged, named, traces, strict=True)
    ]


def collect_notes(reports: Sequence[FileReport]) -> list[str]:
    notes = [note for report in reports for note in report.notes]
    omitted_count = len(notes) - _MAX_NOTE_COUNT
    return notes[:_MAX_NOTE_COUNT] + (
        [f"And {omitted_count:,} more notes like these."] if omitted_count > 0 else []
    )


def sum_line_counts(reports: Sequence[FileReport]) -> LineCounts:
    return sum((report.accounting for report in reports), LineCounts())


def count_duplicates(reports: Sequence[FileReport], used: pl.DataFrame) -> list[FileReport]:
    """Return `reports` with the lines that merging dropped counted as duplicates."""
    sums = used.group_by("file_id").sum().select("file_id", "lines", "kept")
    counts = {file_id: (lines, kept_count) for file_id, lines, kept_count in sums.iter_rows()}
    updated_reports = []
    for report in reports:
        events, kept_count = counts.get(report.file_id, (0, 0))
        duplicate_count, lines = events - kept_count, report.accounting.used
        if duplicate_count and (not kept_count or events > lines):
            # Header lines go with their events; and in some formats a line holds many.
            duplicate_count = lines * duplicate_count // events
        updated_reports.append(
            replace(report, accounting=report.accounting.with_duplicates(duplicate_count))
        )
    return updated_reports


def _merge_source(
    label: str, fragments: pl.DataFrame, reader: FileReader, settings: Settings
) -> _MergedSource:
    options = settings.input
    rejected = pl.concat(
        [REJECTED_SCHEMA.to_frame(), *(r.drop("file_id") for r in reader.rejected)]
    )
    check_rejected(label, sum_line_counts(reader.reports), rejected, options.max_rejected)
    check_any_trace(label, reader.reports, options)
    if len(reader.reports) > 1:
        links = link_fragments(fragments.filter(pl.col("head") | pl.col("tail")), options)
        fragments = apply_links(fragments.lazy(), links).collect()
    merged = merge_fragments(fragments, options)
    return _MergedSource(
        merged.traces.with_columns(cohort=pl.lit("")),
        reader,
        count_duplicates(reader.reports, merged.used),
        rejected,
    )


def _build_parse_result(
    label: str,
    files: list[LogFile],
    merged: _MergedSource,
    named: pl.DataFrame,
    traces: Traces,
    templates: EventTemplates,
) -> ParseResult:
    variants = traces.variants
    weights = np.repeat(variants.counts, np.diff(variants.offsets))
    counts = np.bincount(variants.events, weights, len(variants.names)).astype(np.int64)
    examples = select_examples(named).drop("shape_id")
    events = pl.DataFrame({"name": pl.Series(variants.names, dtype=pl.String), "count": counts})
    samples = None
    if merged.reader.samples:
        samples = (
            pl.concat(merged.reader.samples).join(named, on="shape_id").select("name", "message")
        )
    if all(file.on_disk for file in files):
        identity = repr([str(Path(file.path).resolve()) for file in files]).encode()
    else:
        identity = (
            variants.ids[traces.variant].tobytes()
            + traces.table["trace_id"].str.join().item().encode()
        )
    return ParseResult(
        traces,
        sum_line_counts(merged.reports),
        merged.rejected,
        templates.to_record(),
        collect_notes(merged.reports) + find_input_warnings(label, variants),
        label,
        events.join(examples, on="name").sort("count", "name", descending=[True, False]),
        merged.reports,
        blake2b(identity, digest_size=8).hexdigest(),
        summarize_untraced_events(merged.reader.untraced_counts, named),
        samples,
    )
