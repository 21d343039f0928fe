"""Records from lines that name their own fields: JSON and logfmt."""

from collections.abc import Callable
from functools import reduce
from operator import or_

import polars as pl

from logdiff.parsing.columns import ALL_ROLES, Columns, find_columns, normalize_name
from logdiff.parsing.formats.json_cells import INVALID_JSON, IS_VALID, parse_json_cells
from logdiff.parsing.formats.logfmt import parse_logfmt_cells
from logdiff.parsing.records import (
    FileParseContext,
    build_records,
    join_cells,
    select_optional_columns,
)

CELL_PARSERS: dict[str, Callable[[pl.Series], pl.DataFrame]] = {
    "json": parse_json_cells,
    "logfmt": parse_logfmt_cells,
}

_MAX_WRITER_COUNT = 8


class KeyedRecordReader:
    """Reads the lines of one syntax in one file. `required_roles` are as in `find_columns`."""

    def __init__(
        self, syntax: str, context: FileParseContext, required_roles: frozenset[str] = ALL_ROLES
    ) -> None:
        self._is_json = syntax == "json"
        self._context = context
        self._required_roles = required_roles
        self._columns: Columns | None = None

    def read_rows(self, rows: pl.DataFrame) -> list[pl.DataFrame]:
        """Return the records of `rows`, a frame for each set of keys that a writer uses."""
        texts = rows["text"]
        if self._is_json:
            cells = parse_json_cells(texts.str.strip_chars(" \t\r,\x1e\x1a"))
        else:
            cells = parse_logfmt_cells(texts)
        names = cells.columns[1:]
        invalid = INVALID_JSON if self._is_json else "a quote that is never closed"
        cause = pl.coalesce("^#cause$", pl.when(~pl.col(IS_VALID)).then(pl.lit(invalid)))
        cells = cells.hstack(rows.rename(lambda name: f"#{name}"))
        cells = cells.with_columns(cause.alias("#cause"))
        if self._columns is None and not cells[IS_VALID].any():
            self._context.reject_records(rows, pl.lit(cells["#cause"]), pl.col("text"))
            return []
        # A later block keeps the columns of the first, even if none of its lines has one.
        previous = self._columns.role_columns if self._columns else ()
        self._columns = columns = self._find_columns([*previous, *names], self._required_roles)
        cells = cells.with_columns(_merge_aliases(name, names) for name in columns.role_columns)
        parts: list[pl.DataFrame] = []
        candidate_mask = cells.select(pl.col(IS_VALID) & ~_has_record(columns)).to_series()
        for _ in range(_MAX_WRITER_COUNT):
            if not candidate_mask.any():
                break
            row = cells.row(candidate_mask.arg_max(), named=True)
            keys = [name for name in names if row[name] is not None]
            if other := self._find_other_writer(keys, columns):
                mask = candidate_mask & cells.select(_has_record(other)).to_series()
                parts.append(self._build_records(cells.filter(mask), other))
                cells, candidate_mask = cells.filter(~mask), candidate_mask.filter(~mask)
            else:
                # Lines with no further key are no records either.
                further = (cells[name].is_not_null() for name in names if name not in keys)
                candidate_mask &= reduce(or_, further, ~candidate_mask)
        return [self._build_records(cells, columns), *parts]

    def _find_columns(self, names: list[str], required_roles: frozenset[str]) -> Columns:
        context = self._context
        return find_columns(
            list(dict.fromkeys(names)), context.options, context.label, required_roles
        )

    def _find_other_writer(self, keys: list[str], columns: Columns) -> Columns | None:
        """Return the columns of a line with `keys`, if it has a message and a time of its own."""
        other = self._find_columns(keys, required_roles=frozenset())
        if not (other.event or other.message) or (columns.time and not other.time):
            return None
        if (
            columns.message
            and not columns.event
            and set(other.event) & {name for names in columns.attributes.values() for name in names}
        ):
            return None  # A category such as `event.action` does not replace a missing message.
        if columns.trace and (not other.trace or normalize_name(other.trace[0]) == "id"):
            return other.with_trace(columns.trace)
        return other

    def _build_records(self, cells: pl.DataFrame, columns: Columns) -> pl.DataFrame:
        if self._is_json and not cells[IS_VALID].all():
            cells = cells.with_columns(map(_recover_id, columns.trace))
        return build_records(cells.drop(IS_VALID), columns, self._context)


def extract_fields(cells: pl.DataFrame, context: FileParseContext) -> tuple[pl.DataFrame, Columns]:
    """Return the trace id, fields and attributes that `cells` have, and their columns."""
    names = [name for name in cells.columns if name != IS_VALID]
    columns = find_columns(names, context.options, context.label, required_roles=frozenset())
    expressions = select_optional_columns(columns)
    # A bare `id` among further fields identifies an entry or an entity, not a trace.
    if columns.trace and (context.options.trace or normalize_name(columns.trace[0]) != "id"):
        expressions.append(join_cells(columns.trace, "/").alias("trace_id"))
    return cells.select(expressions).drop("end_timestamp", strict=False), columns


def _has_record(columns: Columns) -> pl.Expr:
    roles = filter(None, (columns.event or columns.message, columns.time))
    return pl.all_horizontal(join_cells(names).is_not_null() for names in roles)


def _merge_aliases(name: str, names: list[str]) -> pl.Expr:
    """Coalesce the keys that differ from `name` only in case or punctuation: traceId, trace_id."""
    aliases = [other for other in names if normalize_name(other) == normalize_name(name)]
    cells = (pl.selectors.by_name(alias) for alias in aliases)
    return pl.coalesce(*cells, pl.lit(None, pl.String)).alias(name)


def _recover_id(name: str) -> pl.Expr:
    """Extract the id of a broken line, if it is still there, so that its trace is marked."""
    key = pl.escape_regex(name.rpartition(".")[2])
    broken_text = pl.when(~pl.col(IS_VALID)).then("#text")
    value = broken_text.str.extract(rf'"{key}"\s*:\s*"?([^",}}]+)[",}}]')
    return pl.coalesce(pl.selectors.by_name(name), value).alias(name)
