"""Read one file, from bytes to fragments."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np
import polars as pl

from logdiff.errors import InputError, LimitError
from logdiff.parsing.assembly.boundaries import BoundaryMatcher, MatchCache
from logdiff.parsing.assembly.fragments import build_fragments
from logdiff.parsing.assembly.record_grouping import group_records
from logdiff.parsing.assembly.untraced_events import count_untraced_records, sum_untraced_counts
from logdiff.parsing.containers import unpack_file
from logdiff.parsing.formats import read_records
from logdiff.parsing.line_counts import LineCounts
from logdiff.parsing.records import ATTRIBUTE_PREFIX, FileParseContext
from logdiff.parsing.redaction import Pseudonymizer, redact_texts
from logdiff.parsing.sources import LogFile
from logdiff.parsing.spans import span_records
from logdiff.parsing.templates.event_templates import check_event_count
from logdiff.parsing.templates.masking import (
    SHAPE_SCHEMA,
    MaskedMessages,
    MessageMasker,
    apply_user_masks,
)
from logdiff.progress import Advance
from logdiff.settings.input import InputOptions
from logdiff.settings.naming import NamingOptions
from logdiff.traces.fragment_schema import UNTRACED_SCHEMA

_MARKERS = {"start": "opens", "end": "ends"}
_EXAMPLE_LENGTH = 500
_MIN_RUNAWAY_FRAGMENT_SIZE = 1000
_MAX_SAMPLES_PER_MESSAGE = 40
_MAX_MESSAGES_PER_EVENT = 25


@dataclass(frozen=True)
class FileReport:
    """The line counts and notes of one file."""

    file_id: str
    label: str
    merchant: str | None
    accounting: LineCounts
    notes: list[str]
    empty: bool
    has_traces: bool
    matched: list[str]  # Which of the settings `start` and `end` matched a line.


class FileReader:
    """Reads files one after another, and collects their masked messages, reports and rejections."""

    def __init__(
        self,
        options: InputOptions,
        naming: NamingOptions,
        sample: bool = False,
        load_key: Callable[[], bytes] = bytes,
    ) -> None:
        self._options = options
        self._naming = naming
        self._masker = MessageMasker(naming)
        self._pseudonymizer = Pseudonymizer(load_key)
        self._match_cache: MatchCache = {}
        self._shapes: dict[int, tuple[int, str, bool, str, str | None]] = {}
        self.samples: list[pl.DataFrame] | None = [] if sample else None
        self.reports: list[FileReport] = []
        self.rejected: list[pl.DataFrame] = []
        self._untraced: list[pl.DataFrame] = [UNTRACED_SCHEMA.to_frame()]

    @property
    def untraced_counts(self) -> pl.DataFrame:
        return sum_untraced_counts(pl.concat(self._untraced))

    @property
    def shapes(self) -> pl.DataFrame:
        shapes = pl.DataFrame(list(self._shapes.values()), SHAPE_SCHEMA, orient="row")
        return shapes.with_columns(
            self._redact_examples(shapes["example"]).str.head(_EXAMPLE_LENGTH),
            self._pseudonymizer.pseudonymize(shapes["merchant"]),
        )

    def read_file(self, file: LogFile, file_id: str, advance: Advance) -> Iterator[pl.DataFrame]:
        """Yield the fragments of each block of `file`, or of each member if it is an archive."""
        for index, member in enumerate(unpack_file(file, advance)):
            # The first member has the archive's id, by which a later ingest skips the archive.
            yield from self._read_member(member, f"{file_id}-{index}" if index else file_id)

    def _read_member(self, file: LogFile, file_id: str) -> Iterator[pl.DataFrame]:
        context = FileParseContext(
            file, self._options, pseudonymizer=self._pseudonymizer, naming=self._naming
        )
        headers: dict[str, str | None] = {}
        batches = _prefetch_batches(
            self._mark_batch(b, context, headers) for b in read_records(context) if len(b)
        )
        records, first, has_traces = next(batches, None), True, False
        matched: set[str] = set()
        event_counts: Counter[str] = Counter()
        while records is not None:
            next_records = next(batches, None)
            traces = group_records(records, context, first, is_last_block=next_records is None)
            if traces.untraced is not None:
                self._untraced.append(count_untraced_records(traces.untraced, context, file_id))
            if len(traces.order):
                first, has_traces = False, True
                matched |= {
                    m for m, fact in _MARKERS.items() if np.any(traces.trace_flags.get(fact, False))
                }
                fragments = build_fragments(traces, context, file_id)
                if next_records is not None:
                    _check_trace_sizes(fragments, event_counts, context)
                yield fragments
            records = next_records
            if traces.remainder is not None and next_records is not None:
                _check_pending_records(traces.remainder, context)
                records = pl.concat([traces.remainder, next_records], how="diagonal")
        for cause, (count, line) in context.ignored_by_cause.items():
            context.add_note(
                f"lines with {cause} are ignored: {count:,}, the first at line {line}."
            )
        if context.rejected:
            self.rejected.append(context.rejections.with_columns(file_id=pl.lit(file_id)))
        self.reports.append(
            FileReport(
                file_id,
                context.label,
                context.attributes.get("merchant"),
                context.accounting,
                context.notes,
                empty=not context.read and not context.has_header,
                has_traces=has_traces or (context.has_header and not context.ignored_by_cause),
                matched=sorted(matched),
            )
        )

    def _mark_batch(
        self, records: pl.DataFrame, context: FileParseContext, headers: dict[str, str | None]
    ) -> pl.DataFrame:
        """Apply `_mask_records` to `records`, separately to their spans if they have span ids."""
        if "span_id" not in records.columns:
            return self._mask_records(records, context, headers)
        parts = span_records.split_span_records(records)
        return span_records.join_span_records(
            [self._mask_records(p, context, headers) for p in parts]
        )

    def _mask_records(
        self, records: pl.DataFrame, context: FileParseContext, headers: dict[str, str | None]
    ) -> pl.DataFrame:
        """Replace the text of `records` by its masked message's id and its boundary flags."""
        options, verbatim = context.options, "event" in records.columns
        texts = records["event" if verbatim else "message"]
        masked_messages = self._masker.mask_records(records, context.has_preamble)
        end_shaped = None
        if span_records.END_SUFFIX in records.columns:
            end_shaped = span_records.add_service_to_shapes(masked_messages, records, is_end=True)
        if "span_id" in records.columns:
            masked_messages = span_records.add_service_to_shapes(masked_messages, records)
        marker = BoundaryMatcher(texts, masked_messages, self._match_cache)
        flags = marker.find_boundaries(records.columns, options, headers)
        valid_mask = (
            texts.is_not_null().to_numpy() if texts.has_nulls() else np.ones(len(texts), bool)
        )
        for invalid_flags in (records.get_column("lost", default=None), flags.get("header")):
            if invalid_flags is not None:
                valid_mask = valid_mask & ~invalid_flags.to_numpy()
        visible_mask = valid_mask
        for pattern in self._naming.ignore:
            visible_mask = visible_mask & ~marker.match_ignored(pattern)
        if context.lines_are_records:
            context.ignored += int(valid_mask.sum() - visible_mask.sum())
        self._store_examples(records, texts, masked_messages, visible_mask, context)
        if end_shaped:
            self._store_examples(records, texts, end_shaped, visible_mask, context)
            flags["end_shape_id"] = pl.Series(end_shaped.shape_ids.take(end_shaped.groups))
        flags |= {
            "shown": pl.Series(visible_mask),
            "shape_id": pl.Series(masked_messages.shape_ids.take(masked_messages.groups)),
            "digest": pl.Series(masked_messages.digests),
        }
        return pl.DataFrame({c.name: c for c in records if c.name != texts.name} | flags)

    def _redact_examples(self, texts: pl.Series) -> pl.Series:
        return redact_texts(apply_user_masks(texts, self._naming))

    def _store_examples(
        self,
        records: pl.DataFrame,
        texts: pl.Series,
        masked_messages: MaskedMessages,
        visible_mask: np.ndarray,
        context: FileParseContext,
    ) -> None:
        """Store each masked message of a `visible_mask` row, with its smallest example."""
        first_rows, examples = masked_messages.first_rows.copy(), masked_messages.examples
        used_mask = visible_mask[first_rows]
        if not used_mask.all() and len(
            later_indices := np.flatnonzero(visible_mask & ~used_mask[masked_messages.groups])[::-1]
        ):
            (
                first_rows[masked_messages.groups[later_indices]],
                used_mask[masked_messages.groups[later_indices]],
            ) = (
                later_indices,
                True,
            )
            examples = texts[first_rows].str.strip_chars()
        merchants = records.get_column(ATTRIBUTE_PREFIX + "merchant", default=None)
        verbatim, shape_ids = texts.name == "event", masked_messages.shape_ids.tolist()
        for group, text in compress(enumerate(examples.to_list()), used_mask.tolist()):
            shape_id, example = shape_ids[group], text[: 20 * _EXAMPLE_LENGTH]
            if shape_id not in self._shapes or example < self._shapes[shape_id][3]:
                merchant = (
                    context.attributes.get("merchant")
                    if merchants is None
                    else merchants[int(first_rows[group])]
                )
                self._shapes[shape_id] = (
                    shape_id,
                    masked_messages.masked_texts[group],
                    verbatim,
                    example,
                    merchant,
                )
        if len(self._shapes) > (limit := _MAX_MESSAGES_PER_EVENT * self._naming.max_events):
            named = self.shapes.with_columns(name="shape")
            check_event_count(
                named, limit, f"masked messages ({_MAX_MESSAGES_PER_EVENT} times naming.max_events)"
            )
        if self.samples is not None and texts.name == "message":
            ids = pl.Series("shape_id", masked_messages.shape_ids.take(masked_messages.groups))
            sample = pl.DataFrame([ids, texts]).filter(visible_mask).unique(maintain_order=True)
            sample = sample.group_by("shape_id").head(_MAX_SAMPLES_PER_MESSAGE)
            self.samples.append(sample.with_columns(self._redact_examples(sample["message"])))


def _prefetch_batches(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield `batches`; from the third on, a thread computes each one in advance."""
    yield from islice(batches, 1)
    if pl.thread_pool_size() == 1:
        yield from batches
    if (batch := next(batches, None)) is None:
        return
    with ThreadPoolExecutor(1) as pool:
        while batch is not None:
            future = pool.submit(next, batches, None)
            yield batch
            batch = future.result()


def _check_trace_sizes(
    fragments: pl.DataFrame, event_counts: Counter[str], context: FileParseContext
) -> None:
    """Add the largest of `fragments` to `event_counts`, and refuse a runaway trace early.

    Assembly makes the exact check, but only after the whole file is in memory.
    """
    options, sizes = context.options, fragments["lines"].list.len()
    if options.start or options.end or options.idle_gap:
        return  # These options let one id name many traces.
    for index in sizes.gt(_MIN_RUNAWAY_FRAGMENT_SIZE).arg_true():
        key, trace_id, line = fragments.select("key", "trace_id", "line").row(index)
        event_counts[key] += sizes[index]
        if event_counts[key] > options.max_trace_events:
            raise LimitError(
                f"{context.label} line {line}: trace {trace_id} has more events than "
                f"input.max_trace_events ({options.max_trace_events:,}); if its id is reused, "
                "give --idle-gap or --start."
            )


def _check_pending_records(pending: pl.DataFrame, context: FileParseContext) -> None:
    if pending.height > (limit := context.options.max_trace_events):
        raise LimitError(
            f"{context.label} line {pending['line'][0]}: no new trace starts within {limit:,} "
            "lines (input.max_trace_events); check --start and --end."
        )


def check_any_trace(label: str, reports: list[FileReport], options: InputOptions) -> None:
    """Raise InputError if the input is empty, or if nothing in it makes a trace."""
    if all(report.empty for report in reports):
        raise InputError(f"{label}: the {'file is' if len(reports) == 1 else 'files are'} empty.")
    if any(report.accounting.used or not report.has_traces for report in reports):
        matched = {marker for report in reports for marker in report.matched}
        for marker in _MARKERS:
            if (pattern := getattr(options, marker)) and marker not in matched:
                raise InputError(f"{label}: no line matches --{marker} '{pattern}'.")
    if not any(report.has_traces for report in reports):
        pattern = options.trace_pattern
        cause = f"no line matches --trace-pattern '{pattern}'" if pattern else "it holds no trace"
        raise InputError(f"{label}: {cause}.")
