"""CSV and TSV, with each row's line number and broken rows rejected one by one.

The parsers of PyArrow, Polars and DuckDB give no line number for a valid row, and after an
unclosed quote they lose the rest of the file, so rows and fields are split here.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.errors import InputError
from logdiff.parsing.columns import Columns, find_columns
from logdiff.parsing.line_reader import Lines, check_line_length, mark_last
from logdiff.parsing.records import FileParseContext, build_records

_SEPARATORS = (",", "\t", ";", "|")
_MAX_TITLE_LINES = 30
_MAX_LINES_PER_ROW = 1000
_MAX_HEADER_CHARACTERS = 100_000
_MAX_COLUMN_COUNT = 2000
_TEXT = pl.col("text")
_QUOTED = r'"(?:[^"]|"")*"'


@dataclass(frozen=True)
class _Header:
    line: int  # 0 if the names come from `--columns`.
    text: str
    separator: str
    names: list[str]
    columns: Columns

    @property
    def separator_pattern(self) -> str:
        return f"\\x{{{ord(self.separator):x}}}"

    @property
    def field_pattern(self) -> str:
        """A quote counts only at the start of a field, so that `5" disk` needs no escape."""
        separator = self.separator_pattern
        return rf'(?: *{_QUOTED}[^"{separator}]*| *[^" {separator}][^{separator}]*| *)'


def has_header(head: str, context: FileParseContext) -> bool:
    try:
        return len(_find_header(head.splitlines(), context).names) > 1
    except InputError:
        return False


def read_delimited(blocks: Iterator[Lines], context: FileParseContext) -> Iterator[pl.DataFrame]:
    header, pending = None, None
    for lines, is_last in mark_last(blocks):
        rows = lines.rows
        context.read += rows.height
        if header is None:
            texts = rows["text"].head(_MAX_TITLE_LINES).str.head(_MAX_HEADER_CHARACTERS).to_list()
            header = (_build_header if context.options.columns else _find_header)(texts, context)
            context.has_header = True
            context.ignored += header.line
            rows = rows.slice(header.line)
        rows = rows if pending is None else pl.concat([pending, rows])
        rows, pending = _join_quoted_lines(rows, header, context, is_last)
        yield _build_records(rows, header, context, lines.is_truncated)


def _rank_separators(text: str, context: FileParseContext) -> list[str]:
    """Return the candidate separators, the most frequent in `text` first."""
    given = context.options.separator
    separators = ({"\\t": "\t", "tab": "\t"}.get(given, given),) if given else _SEPARATORS
    if len(separators[0]) != 1:
        raise InputError(f"{context.label}: --separator must be one character in csv.")
    return sorted(separators, key=lambda separator: -text.count(separator))


def _split_row(text: str, separator: str) -> list[str]:
    reader = csv.reader([text.replace("\r", " ")], delimiter=separator, skipinitialspace=True)
    return next(reader, [])[:_MAX_COLUMN_COUNT]


def _find_header(texts: list[str], context: FileParseContext) -> _Header:
    """Return the first of `texts` that names the required columns; titles may precede it."""
    max_width, message = 0, f"{context.label}: no header line."
    for line, text in enumerate(texts[:_MAX_TITLE_LINES], 1):
        for separator in _rank_separators(text, context):
            cells = _split_row(text, separator)
            names = _make_unique([cell.strip().lstrip("#").strip() for cell in cells])
            try:
                columns = find_columns(names, context.options, context.label)
            except InputError as error:
                if (width := sum(map(bool, cells))) > max_width:
                    max_width, message = width, str(error)
            else:
                return _Header(line, text, separator, names, columns)
    raise InputError(f"{message} If the file has no header, name its columns with --columns.")


def _build_header(texts: list[str], context: FileParseContext) -> _Header:
    """Name the first columns by `--columns`; the others, and those named `_`, are left out."""
    given = [name.lstrip("#") for name in context.options.columns]
    separators = _rank_separators("".join(texts), context)
    widths = {
        separator: sorted(len(_split_row(text, separator)) for text in texts)
        for separator in separators
    }
    separator = max(separators, key=lambda each: min(widths[each][len(texts) // 2], len(given)))
    width = widths[separator][-1]
    if width < len(given):
        context.add_note(f"--columns names {len(given)} columns, but its first rows have {width}.")
    names = _make_unique([*given, *(f"_{'-' * index}" for index in range(width - len(given)))])
    columns = find_columns(names, context.options, f"{context.label} (--columns)")
    return _Header(0, separator.join(given), separator, names, columns)


def _make_unique(names: list[str]) -> list[str]:
    """Append underscores to repeated and empty names, which keeps their aliases."""
    unique: dict[str, None] = {}
    for name in names:
        while not name or name in unique:
            name += "_"
        unique[name] = None
    return list(unique)


def _join_quoted_lines(
    rows: pl.DataFrame, header: _Header, context: FileParseContext, is_last: bool
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Join the lines of fields with line breaks; also return the row that the next block ends."""
    texts = rows["text"]
    rows = rows.with_columns(cause=pl.lit(None, pl.String))
    if not texts.str.contains('"', literal=True).any():
        return rows, None
    separator, field = header.separator_pattern, header.field_pattern
    starts = texts.str.contains(f"^{field}(?:{separator}{field})*$").not_().arg_true().to_numpy()
    if not len(starts):
        return rows, None
    # A line read from inside a quoted field either stays inside, ends the row, or is invalid.
    closing = rf'^(?:[^"]|"")*" *(?:{separator}{field})*'
    ends_row = texts.str.contains(f"{closing}$").to_numpy()
    is_inside = texts.str.contains(rf'(?:^|{closing}{separator} *")(?:[^"]|"")*$').to_numpy()
    exits = np.append(np.flatnonzero(ends_row | ~is_inside), len(texts))
    stops = exits[np.searchsorted(exits, starts, side="right")]
    offsets = np.append(0, texts.str.len_bytes().to_numpy().cumsum(dtype=np.int64))
    is_bounded = stops - starts < _MAX_LINES_PER_ROW
    is_closed = is_bounded & np.append(ends_row, False)[stops]
    is_pending = is_bounded & (stops == len(texts)) & (not is_last)
    is_pending &= offsets[-1] - offsets[starts] <= context.options.max_line_bytes
    # An open quote on a line that already belongs to an earlier row starts nothing.
    successors = np.searchsorted(starts, np.where(is_closed, stops, starts), side="right")
    successors[is_pending] = len(starts)
    selected = _find_successor_path(successors)
    starts, stops, is_closed = starts[selected], stops[selected], is_closed[selected]
    causes = rows["cause"].scatter(starts[~is_closed], "a quote that is never closed")
    rows, pending = rows.with_columns(causes), None
    if is_pending[selected[-1]]:
        rows, pending = rows.head(starts[-1]), rows.slice(starts[-1]).drop("cause")
    if not is_closed.any():
        return rows, pending
    steps = np.zeros(len(texts) + 1, np.int8)
    steps[starts[is_closed] + 1] += 1
    steps[stops[is_closed] + 1] -= 1
    is_first_line = steps.cumsum()[: rows.height] == 0
    context.continuation += int((~is_first_line).sum())
    joined = rows.group_by(pl.Series("row", is_first_line.cumsum()), maintain_order=True).agg(
        pl.col("line", "cause").first(), _TEXT.str.join("\n")
    )
    return joined.drop("row"), pending


def _find_successor_path(successors: np.ndarray) -> np.ndarray:
    """Return the indices on the path from 0 along `successors`, by pointer doubling."""
    end = len(successors)
    jumps, path = np.append(successors, end), np.zeros(1, np.int64)
    while path[-1] < end:
        path, jumps = np.append(path, jumps[path]), jumps[jumps]
    return path[path < end]


def _build_records(
    rows: pl.DataFrame, header: _Header, context: FileParseContext, is_truncated: bool
) -> pl.DataFrame:
    separator, width = header.separator, len(header.names)
    is_last_line = pl.col("line") == (rows["line"][-1] if is_truncated and rows.height else -1)
    # Concatenated files repeat their header.
    has_data = (_TEXT.str.strip_chars(f'{separator}" \t\x1a') != "") & (header.text != _TEXT)
    data_rows = rows.filter(has_data)
    context.ignored += rows.height - data_rows.height
    limit = context.options.max_line_bytes
    rows = data_rows.with_columns(pl.coalesce("cause", check_line_length(_TEXT, limit)))
    if rows["cause"].count():
        rows = rows.with_columns(_TEXT.str.head(limit))
    rows = rows.with_columns(fields=_split_fields(rows["text"], header), torn=is_last_line)
    fields = pl.col("fields")
    is_short, has_surplus = fields.list.len() < width, fields.list.len() > width
    if rows.select(has_surplus.any()).item():
        has_surplus = fields.list.slice(width).list.join("").str.strip_chars() != ""
    cause = (
        pl.when(pl.col("cause").is_not_null())
        .then("cause")
        .when(has_surplus)
        .then(pl.lit("more fields than the header"))
        # Some writers leave out empty last fields, but not in the last row alone.
        .when(pl.col("torn") & is_short & (is_short.sum() == 1) & (pl.len() > 1))
        .then(pl.lit("a row that is cut off"))
    )
    cells = rows.select(
        *(fields.list.get(i, null_on_oob=True).alias(name) for i, name in enumerate(header.names)),
        pl.col("line", "text", "torn").name.prefix("#"),
        cause.alias("#cause"),
    )
    return build_records(cells, header.columns, context)


def _split_fields(texts: pl.Series, header: _Header) -> pl.Series:
    if not texts.str.contains('"', literal=True).any():
        return texts.str.split(header.separator)
    separator = header.separator_pattern
    field = pl.element().str.strip_prefix(header.separator)
    bare = field.str.strip_chars(" ")
    is_quoted = bare.str.starts_with('"') & bare.str.ends_with('"')
    inner = (
        bare.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    )
    pattern = f"{separator}(?: *{_QUOTED})?[^{separator}]*"
    fields = (header.separator + texts).str.extract_all(pattern)
    return fields.list.eval(pl.when(is_quoted).then(inner).otherwise(field))
