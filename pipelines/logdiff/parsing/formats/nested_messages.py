"""Messages that are themselves a whole record, as syslog and log collectors store them."""

import polars as pl

from logdiff.parsing.columns import FIELD_ALIASES
from logdiff.parsing.formats import text_layout
from logdiff.parsing.formats.keyed_records import CELL_PARSERS, extract_fields
from logdiff.parsing.formats.line_prefixes import compile_matcher
from logdiff.parsing.records import FileParseContext, fill_nulls, join_cells

_MAX_NESTING_DEPTH = 2
_DOCKER_KEY = "log"
_LAYOUTS = (text_layout.ANY_JSON, *text_layout.LAYOUTS, *text_layout.FALLBACK_LAYOUTS)

type _Part = tuple[pl.DataFrame, pl.Series]  # Inner record columns, and their row indices.


def unwrap_messages(records: pl.DataFrame, context: FileParseContext) -> pl.DataFrame:
    """Replace each message that matches `NESTED_RECORD` by the message inside it.

    The other fields of the inner record fill the columns that the outer one lacks.
    """
    if "message" not in records.columns:
        return records
    indices = records["message"].str.contains(compile_matcher(text_layout.NESTED_RECORD)).arg_true()
    if indices.is_empty():
        return records
    texts = records["message"][indices].str.strip_chars_start()
    return _merge_parts(records, _parse_texts(texts, indices, context, depth=1))


def _merge_parts(records: pl.DataFrame, parts: list[_Part]) -> pl.DataFrame:
    """Return `records` with the messages of `parts`, and with nulls filled from their fields."""
    if not parts:
        return records
    inner = pl.concat((part.with_columns(row=indices) for part, indices in parts), how="diagonal")
    rows = pl.int_range(records.height, dtype=pl.UInt32, eager=True).to_frame("row")
    inner = rows.join(inner, on="row", how="left", maintain_order="left").drop("row")
    return fill_nulls(records.with_columns(inner["message"].fill_null(records["message"])), inner)


def _parse_texts(
    texts: pl.Series, indices: pl.Series, context: FileParseContext, depth: int
) -> list[_Part]:
    """Return the records inside `texts`, which are the rows `indices`, if they have a message."""
    parts: list[_Part] = []
    for layout, matches in text_layout.match_layouts(texts, _LAYOUTS):
        if layout.syntax == "text":
            groups = text_layout.split_texts(texts[matches], layout)
            context.has_preamble |= layout.is_generic
            names = [name for name in groups.columns if name in ("message", *FIELD_ALIASES)]
            parts.append((groups.select(names), indices[matches]))
            continue
        cells = CELL_PARSERS[layout.syntax](texts[matches])
        fields, columns = extract_fields(cells, context)
        if not (text_columns := columns.message or columns.event):
            continue
        inner = fill_nulls(cells.select(message=join_cells(text_columns)), fields)
        if text_columns == (_DOCKER_KEY,) and depth < _MAX_NESTING_DEPTH:
            positions = pl.int_range(inner.height, dtype=pl.UInt32, eager=True)
            inner = _merge_parts(
                inner, _parse_texts(inner["message"], positions, context, depth + 1)
            )
        has_message = inner["message"].is_not_null()
        parts.append((inner.filter(has_message), indices[matches].filter(has_message)))
    return parts
