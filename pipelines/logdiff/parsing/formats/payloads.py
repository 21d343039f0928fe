"""Step 3 of reading: lines to records. One file may mix JSON, logfmt and text layouts."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import polars as pl

from logdiff.errors import InputError
from logdiff.parsing.columns import ALL_ROLES
from logdiff.parsing.envelopes import Envelope, unwrap_envelopes
from logdiff.parsing.formats import continuation, text_layout
from logdiff.parsing.formats.keyed_records import KeyedRecordReader
from logdiff.parsing.formats.text_layout import Layout, join_patterns, match_layouts
from logdiff.parsing.formats.text_records import PatternRecordReader, TextRecordReader
from logdiff.parsing.line_reader import Lines, check_line_length, mark_last
from logdiff.parsing.records import ENVELOPE_PREFIX, FileParseContext, fill_nulls
from logdiff.parsing.redaction import redact_text
from logdiff.settings.input import Format

_SAMPLE_LINE_COUNT = 2000
_TEXT = pl.col("text")
# With `--format jsonl` or `logfmt`, a line of any other syntax is rejected.
_STRICT_LAYOUTS = {
    "jsonl": replace(text_layout.ANY_JSON, pattern=r"\s*[^\s\x1a\x1e,]"),
    "logfmt": replace(text_layout.ANY_LOGFMT, pattern=r"\s*\S"),
}

type _Matches = list[tuple[Layout, pl.Series]]  # Each layout with the indices of its lines.


def read_payloads(
    blocks: Iterator[Lines], context: FileParseContext, format_name: Format | None
) -> Iterator[pl.DataFrame]:
    """Yield the records of `blocks`. Without `format_name`, the first lines decide the syntax."""
    batches, envelopes = unwrap_envelopes(_count_lines(blocks, context), context)
    if (first := next(batches, None)) is None:
        return
    reader = _PayloadReader(first["text"], context, format_name, envelopes)
    for rows, is_last in mark_last(chain([first], batches)):
        yield from reader.read_batch(rows, is_last)
    reader.check_any_record()


def _count_lines(blocks: Iterator[Lines], context: FileParseContext) -> Iterator[pl.DataFrame]:
    for lines in blocks:
        rows = lines.rows
        context.read += rows.height
        if lines.is_truncated:
            rows = rows.with_columns(torn=pl.col("line") == rows["line"][-1])
        yield _mark_long_lines(rows, context)


def _mark_long_lines(rows: pl.DataFrame, context: FileParseContext) -> pl.DataFrame:
    """Give each line over `max_line_bytes` a `cause`, and shorten it to save later work."""
    limit = context.options.max_line_bytes
    causes = rows.select(cause=check_line_length(_TEXT, limit)).to_series()
    if not causes.count():
        return rows
    return rows.with_columns(_TEXT.str.head(limit), cause=pl.coalesce(causes, "^cause$"))


class _PayloadReader:
    """Assigns each line of one file to a layout, and has that layout's reader parse it."""

    def __init__(
        self,
        texts: pl.Series,
        context: FileParseContext,
        format_name: Format | None,
        envelopes: list[Envelope],
    ) -> None:
        self._context = context
        self._is_enveloped = bool(envelopes)
        sample = texts.head(_SAMPLE_LINE_COUNT).str.head(4000)
        self._first_line = next(filter(None, sample), "")
        sample = sample.filter(sample.str.contains(r"^(?:\S|\s*\{\s*\")"))
        self._pattern_reader = None
        self._strict = None if envelopes else _STRICT_LAYOUTS.get(format_name or "")
        self._structured = self._generic = None
        if context.options.pattern and not self._strict:
            self._pattern_reader = PatternRecordReader(context, context.options.pattern)
        elif not self._strict:
            if envelopes or format_name != "text":
                self._structured = text_layout.detect_structured_layout(sample)
            if not self._structured:
                self._generic = text_layout.detect_generic_layout(sample)
        self._declared = tuple(
            layout
            for layout in text_layout.LAYOUTS
            if layout.syntax == "text" or envelopes or format_name != "text"
        )
        # Among whole records, only a stack trace is a continuation.
        self._has_whole_records = bool(self._structured) or any(
            envelope.has_whole_records for envelope in envelopes
        )
        is_keyed_file = not envelopes and bool(self._strict or self._structured)
        roles = ALL_ROLES if is_keyed_file else frozenset({"message"})
        self._keyed_readers = {
            syntax: KeyedRecordReader(syntax, context, roles) for syntax in ("json", "logfmt")
        }
        self._text_reader = TextRecordReader(context)
        self._has_two_line_records: bool | None = None
        self._has_started = False
        self._pending: pl.DataFrame | None = None

    def read_batch(self, rows: pl.DataFrame, is_last: bool) -> list[pl.DataFrame]:
        if self._is_enveloped:
            rows = _mark_long_lines(rows, self._context)
        if self._pending is not None:
            rows, self._pending = pl.concat([self._pending, rows], how="diagonal"), None
        matches = self._match_lines(rows["text"])
        start_mask = _build_mask(rows.height, [indices for _, indices in matches])
        if not is_last and not self._strict and start_mask.any():
            # The next block may continue the last record.
            end = start_mask.arg_true()[-1]
            if rows.height - end <= continuation.MAX_CONTINUATION_LINES:
                rows, self._pending = rows.head(end), rows.slice(end)
                matches = [(layout, each.filter(each < end)) for layout, each in matches]
                start_mask = start_mask.head(end)
        if self._strict:
            self._context.ignored += int(start_mask.not_().sum())
        elif not start_mask.all():
            rows, matches = self._resolve_other_lines(rows, matches, start_mask)
        self._has_started = self._has_started or start_mask.any()
        return self._parse_matches(rows, [match for match in matches if len(match[1])])

    def check_any_record(self) -> None:
        if not (self._has_started or self._strict):
            condition = "matches --pattern" if self._pattern_reader else "starts with a time"
            raise InputError(
                f"{self._context.label}: no line {condition}; the first is "
                f"{redact_text(self._first_line[:400])[:200]!r}."
            )

    def _match_lines(self, texts: pl.Series) -> _Matches:
        if self._pattern_reader:
            pattern = self._pattern_reader.pattern
            return [(text_layout.UNTIMED, texts.str.contains(pattern).arg_true())]
        if self._strict:
            return match_layouts(texts, (self._strict,))
        stages = [
            (self._structured,) if self._structured else (),
            self._declared,
            (self._generic,) if self._generic not in (None, text_layout.UNTIMED) else (),
            text_layout.FALLBACK_LAYOUTS if self._generic != text_layout.UNTIMED else (),
        ]
        matches: _Matches = []
        remaining, indices = texts, pl.int_range(len(texts), dtype=pl.UInt32, eager=True)
        for layouts in filter(None, stages):
            if stage_matches := match_layouts(remaining, layouts):
                matches += [(layout, indices[each]) for layout, each in stage_matches]
                if sum(len(each) for _, each in stage_matches) == len(remaining):
                    remaining = remaining.clear()
                    break
                unmatched = ~_build_mask(len(remaining), [each for _, each in stage_matches])
                remaining, indices = remaining.filter(unmatched), indices.filter(unmatched)
        if len(remaining) and self._has_whole_records:
            is_record = ~remaining.str.contains(continuation.STACK_TRACE_LINE)
            # The second half of a broken JSON line is rejected as JSON.
            is_json = remaining.str.contains(r'":.*\}$') & (
                self._structured is text_layout.ANY_JSON
            )
            matches.append((text_layout.ANY_JSON, indices.filter(is_record & is_json)))
            matches.append((text_layout.UNTIMED, indices.filter(is_record & ~is_json)))
        elif len(remaining) and self._generic == text_layout.UNTIMED:
            is_record = remaining.str.contains(join_patterns((text_layout.UNTIMED,)))
            matches.append((text_layout.UNTIMED, indices.filter(is_record)))
        return self._drop_second_lines(matches, texts)

    def _drop_second_lines(self, matches: _Matches, texts: pl.Series) -> _Matches:
        """Remove the untimed matches that are the second line of a two-line record."""
        if len(matches) == 1 and len(matches[0][1]) == len(texts):
            self._has_two_line_records = bool(self._has_two_line_records)
            return matches
        untimed = (text_layout.LEVEL_FIRST, text_layout.UNTIMED)
        generic = [each for layout, each in matches if layout == self._generic not in untimed]
        if self._has_two_line_records is None:
            timed_mask = _build_mask(len(texts), [x for key, x in matches if key not in untimed])
            self._has_two_line_records = bool(generic) and continuation.has_two_line_records(
                texts.head(_SAMPLE_LINE_COUNT), timed_mask.head(_SAMPLE_LINE_COUNT)
            )
        if not (first_lines := self._find_multiline_starts(matches)):
            return matches
        second_lines = (pl.concat(first_lines) + 1).implode()
        return [
            (layout, each.filter(~each.is_in(second_lines)) if layout in untimed else each)
            for layout, each in matches
        ]

    def _find_multiline_starts(self, matches: _Matches) -> list[pl.Series]:
        return [indices for layout, indices in matches if self._is_multiline(layout)]

    def _is_multiline(self, layout: Layout) -> bool:
        return layout.is_multiline or bool(self._has_two_line_records and layout == self._generic)

    def _resolve_other_lines(
        self, rows: pl.DataFrame, matches: _Matches, start_mask: pl.Series
    ) -> tuple[pl.DataFrame, _Matches]:
        """Merge continuation lines into their records, and give broken lines a `cause`."""
        context, pattern_reader = self._context, self._pattern_reader
        if "cause" in rows.columns:
            start_mask = start_mask | rows["cause"].is_not_null()
        is_timed = pattern_reader.is_timed if pattern_reader else True
        broken_mask, continuation_mask = continuation.find_broken_lines(
            rows, start_mask, self._has_started, context, is_timed
        )
        if continuation_mask.any():
            multiline_mask = _build_mask(rows.height, self._find_multiline_starts(matches))
            rows = continuation.merge_continuations(rows, continuation_mask, multiline_mask)
        matched_mask = _build_mask(rows.height, [indices for _, indices in matches])
        if (unmatched_mask := (broken_mask | start_mask) & ~matched_mask).any():
            cause = pl.lit("no match for --pattern" if pattern_reader else "no timestamp")
            rows = rows.with_columns(cause=pl.coalesce("^cause$", pl.when(broken_mask).then(cause)))
            if pattern_reader:
                return rows, [(text_layout.UNTIMED, (matched_mask | unmatched_mask).arg_true())]
            matches = [*matches, (text_layout.UNTIMED, unmatched_mask.arg_true())]
        return rows, matches

    def _parse_matches(self, rows: pl.DataFrame, matches: _Matches) -> list[pl.DataFrame]:
        has_extra_columns = self._is_enveloped or "stack_type" in rows.columns
        if len(matches) > 1 or has_extra_columns or (matches and matches[0][0].syntax != "text"):
            rows = rows.with_row_index("row")
        extra = pl.selectors.starts_with(ENVELOPE_PREFIX) | pl.selectors.matches("^stack_type$")
        own = rows.drop(extra).with_columns(rows.select(time=f"^{ENVELOPE_PREFIX}time$"))
        parts = []
        for layout, indices in sorted(matches, key=lambda match: -len(match[1])):
            selected = own if len(indices) == own.height else own[indices]
            if self._pattern_reader:
                parts.append(self._pattern_reader.read_rows(selected))
            elif layout.syntax == "text":
                is_multiline = self._is_multiline(layout)
                parts.append(self._text_reader.read_rows(selected, layout, is_multiline))
            else:
                self._text_reader.set_dated_reference()
                parts += self._keyed_readers[layout.syntax].read_rows(selected)
        batches = self._combine_parts([part for part in parts if part.height])
        if has_extra_columns:
            defaults = rows.select(extra).rename(
                lambda name: re.sub("^stack_type$", "exception_type", name)
            )
            batches = [_fill_defaults(batch, defaults) for batch in batches]
        return [batch.drop("row", strict=False) for batch in batches]

    def _combine_parts(self, parts: list[pl.DataFrame]) -> list[pl.DataFrame]:
        """Return `parts` in line order, as one batch of events and one of messages."""
        if len(parts) < 2:
            return parts
        options = self._context.options
        if options.start or options.end:  # Markers need all records in one sequence.
            name = "event" if "event" in parts[0].columns else "message"
            renames = {"event": name, "message": name}
            parts = [part.rename(renames, strict=False) for part in parts]
        groups = ([part for part in parts if name in part.columns] for name in ("event", "message"))
        batches = [pl.concat(group, how="diagonal").sort("row") for group in groups if group]
        return [batch.with_columns(pl.col("^(lost|torn)$").fill_null(False)) for batch in batches]


def _fill_defaults(records: pl.DataFrame, defaults: pl.DataFrame) -> pl.DataFrame:
    """Fill the nulls of `records` from their rows of `defaults`, the envelope's fields."""
    defaults = defaults[records["row"]]
    is_envelope = pl.selectors.starts_with(ENVELOPE_PREFIX)
    outer = defaults.select(is_envelope).rename(lambda name: name.removeprefix(ENVELOPE_PREFIX))
    return fill_nulls(fill_nulls(records, defaults.drop(is_envelope)), outer)


def _build_mask(size: int, index_lists: list[pl.Series]) -> pl.Series:
    """Return a mask that is true at the indices in `index_lists`, which are disjoint."""
    is_full = sum(map(len, index_lists)) == size
    mask = pl.repeat(is_full, size, dtype=pl.Boolean, eager=True)
    return mask if is_full or not index_lists else mask.scatter(pl.concat(index_lists).sort(), True)
