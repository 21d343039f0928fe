"""Formats that hold whole traces of event names: `lines` and Abbadingo."""

import re
from collections.abc import Iterator

import polars as pl

from logdiff.errors import InputError
from logdiff.parsing.line_reader import Lines, check_line_length
from logdiff.parsing.records import ATTRIBUTE_PREFIX, INVALID_ENCODING, FileParseContext

_TEXT = pl.col("text")
_DEFAULT_SEPARATOR = "--"


def read_lines(blocks: Iterator[Lines], context: FileParseContext) -> Iterator[pl.DataFrame]:
    """Read one trace a line, or one event a line, with a separator line between traces."""
    separator, trace_number, is_after_separator = context.options.separator, 0, True
    for lines in blocks:
        context.read += lines.rows.height
        rows = lines.rows.with_columns(_TEXT.str.strip_chars())
        if separator is None and rows["line"][0] == 1 and _DEFAULT_SEPARATOR in rows["text"]:
            separator = _DEFAULT_SEPARATOR
        if separator is None:
            rows = rows.with_columns(torn=(pl.col("line") == context.read) & lines.is_truncated)
            rows = _drop_invalid_rows(_drop_blank_rows(rows, context), context)
            yield _explode_events(rows.with_columns(event=_TEXT.str.extract_all(r"\S+")), context)
            continue
        separator_text = "" if separator == "blank" else separator.strip()
        if separator_text:
            rows = _drop_blank_rows(rows, context)
        separator_mask = rows["text"] == separator_text
        context.ignored += int(separator_mask.sum())
        starts = ~separator_mask & separator_mask.shift(fill_value=is_after_separator)
        rows = rows.with_columns(whole=starts.cum_sum().cast(pl.Int64) + trace_number).filter(
            ~separator_mask
        )
        trace_number, is_after_separator = (
            trace_number + int(starts.sum()),
            separator_mask[-1] if len(separator_mask) else is_after_separator,
        )
        rows = context.reject_records(rows, _check_text(), _TEXT)
        yield _add_trace_ids(rows.rename({"text": "event"}), context)


def read_abbadingo(blocks: Iterator[Lines], context: FileParseContext) -> Iterator[pl.DataFrame]:
    """Read a header of two counts, then a trace a line: label (not in PAutomaC), length, events."""
    has_labels, declared_count, trace_count = None, None, 0
    for lines in blocks:
        context.read += lines.rows.height
        rows = _drop_blank_rows(lines.rows.with_columns(_TEXT.str.strip_chars()), context)
        if rows.is_empty():
            continue
        if declared_count is None:
            if not (header := re.fullmatch(r"(\d+)(?::\S+)?\s+\d+(?::\S+)?", rows["text"][0])):
                raise InputError(
                    f"{context.label} line {rows['line'][0]}: an Abbadingo file starts with the "
                    "number of traces and the number of events."
                )
            declared_count, rows = int(header[1]), rows.slice(1)
            context.ignored += 1
            context.has_header = True
        rows = rows.with_columns(words=_TEXT.str.extract_all(r"\S+"))
        if has_labels is None:
            has_labels = rows.select(_has_length(1).sum() >= _has_length(0).sum()).item()
        trace_count += rows.height
        rows = _drop_invalid_rows(rows, context, ~_has_length(int(has_labels)))
        words = pl.col("words")
        events = words.list.slice(1 + has_labels).list.eval(
            pl.element().str.replace("(.)[:/].*", "$1")
        )
        rows = rows.with_columns(event=events)
        if has_labels:
            rows = rows.with_columns(words.list.first().alias(ATTRIBUTE_PREFIX + "label"))
        yield _explode_events(rows.drop("words"), context)
    if declared_count not in (None, trace_count):
        context.add_note(
            f"its header announces {declared_count:,} traces, and it holds {trace_count:,}."
        )


def _has_length(position: int) -> pl.Expr:
    words = pl.col("words")
    declared_length = words.list.get(position, null_on_oob=True).str.extract(r"^\d+", 0)
    return declared_length.cast(pl.Int64, strict=False).eq_missing(
        words.list.len().cast(pl.Int64) - position - 1
    )


def _drop_blank_rows(rows: pl.DataFrame, context: FileParseContext) -> pl.DataFrame:
    non_blank = rows.filter(_TEXT != "")
    context.ignored += rows.height - non_blank.height
    return non_blank


def _check_text() -> pl.Expr:
    """Return the cause of rejection of a line that is too long or not UTF-8, else null."""
    is_undecodable = _TEXT.str.contains("\ufffd", literal=True)
    return pl.coalesce(
        check_line_length(_TEXT), pl.when(is_undecodable).then(pl.lit(INVALID_ENCODING))
    )


def _drop_invalid_rows(
    rows: pl.DataFrame, context: FileParseContext, has_wrong_length: pl.Expr | bool = False
) -> pl.DataFrame:
    cause = pl.when(has_wrong_length).then(pl.lit("a length that is not the number of its events"))
    rows = context.reject_records(rows, cause.otherwise(_check_text()), _TEXT)
    return rows.filter(~pl.col("lost")).drop("lost") if "lost" in rows.columns else rows


def _explode_events(rows: pl.DataFrame, context: FileParseContext) -> pl.DataFrame:
    """Return a record for each event of a line; an empty trace has one without an event."""
    rows = _add_trace_ids(rows.drop("text").with_columns(whole="line"), context)
    context.lines_are_records = False
    return rows.explode("event", empty_as_null=True)


def _add_trace_ids(rows: pl.DataFrame, context: FileParseContext) -> pl.DataFrame:
    prefix = "" if context.file.is_only_file else f"{context.label}:"
    context.has_positional_ids = True
    return rows.with_columns(
        trace_id=prefix + pl.col("whole").cast(pl.String), time=pl.lit(None, pl.Int64)
    )
