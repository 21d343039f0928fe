"""Fragments: the records of one trace in one block of one file, as a row of lists."""

import numpy as np
import polars as pl

from logdiff.arrays import Int64s, build_list_column, compute_offsets
from logdiff.parsing.assembly.record_grouping import RecordGroups
from logdiff.parsing.columns import get_attribute_name
from logdiff.parsing.records import ATTRIBUTE_PREFIX, FileParseContext
from logdiff.traces.fragment_schema import FRAGMENT_SCHEMA

EVENT_LISTS = {"shapes": "shape_id", "times": "time", "lines": "line", "digests": "digest"}

_DIMENSION_COLUMNS = ("environment", "merchant", "release", "outcome")
_KEY_SEPARATOR = "\x1f"
_NULL_MEMBER = r'"(?:[^"\\]|\\.)*":null'


def scatter_values(values: pl.Series, rows: Int64s, row_count: int) -> pl.Series:
    """Return a series of `row_count` nulls with `values` at the indices `rows`."""
    return _fill_series(None, values.dtype, row_count).scatter(rows, values)


def _fill_series(value: str | None, dtype: pl.DataType, row_count: int) -> pl.Series:
    return pl.Series([value], dtype=dtype).new_from_index(0, row_count)


def build_fragments(groups: RecordGroups, context: FileParseContext, file_id: str) -> pl.DataFrame:
    """Return a row in `FRAGMENT_SCHEMA` for each trace of `groups`."""
    records, order, bounds = groups.records, groups.order, groups.bounds
    first_rows, last_rows = (
        _to_index_series(order[bounds[:-1]]),
        _to_index_series(order[bounds[1:] - 1]),
    )
    columns = {name: pl.Series(flags) for name, flags in groups.trace_flags.items()}
    columns["first_us"], columns["last_us"] = (
        records["time"][first_rows],
        records["time"][last_rows],
    )
    columns["line"] = records["line"][first_rows]
    columns["opening"] = records["shape_id"][first_rows]
    if "closes" in records.columns:
        columns["closed"] = records["closes"][last_rows]
    for flag, source in (("damaged", "lost"), ("torn", "torn")):
        marked = groups.trace_flags.get(flag, np.zeros(len(first_rows), bool)).copy()
        if source in records.columns:
            positions = np.flatnonzero(records[source].fill_null(False).to_numpy()[order])
            marked[np.searchsorted(bounds, positions, side="right") - 1] = True
        columns[flag] = pl.Series(marked)
    columns |= _build_attribute_columns(groups, context)
    columns |= _build_id_columns(groups, columns, records["digest"][first_rows], context)
    event_mask = records["shown"].to_numpy()[order]
    if not event_mask.all():
        order, bounds = order[event_mask], compute_offsets(event_mask)[bounds]
    events = _to_index_series(order)
    for name, source in EVENT_LISTS.items():
        columns[name] = build_list_column(records[source].rechunk()[events], bounds)
    if "span" in records.columns:
        columns["spans"] = build_list_column(records["span"].rechunk()[events], bounds)
    columns |= {
        "file": _repeat_text(context.label, groups),
        "file_id": _repeat_text(file_id, groups),
    }
    rows = pl.DataFrame(
        {
            name: columns[name].cast(dtype)
            if name in columns
            else _fill_series(None, dtype, len(first_rows))
            for name, dtype in FRAGMENT_SCHEMA.items()
        }
    )
    # A fragment of only a truncated line is discarded; it is read again when the file has grown.
    discard_mask = (np.diff(bounds) == 0) & columns["torn"].to_numpy()
    return rows.filter(~discard_mask) if discard_mask.any() else rows


def _to_index_series(rows: Int64s) -> pl.Series:
    """Convert `rows` to Polars' index type, which skips the check for negative indices."""
    return pl.Series(rows.astype(np.uint32))


def _repeat_text(text: str | None, groups: RecordGroups) -> pl.Series:
    return _fill_series(text, pl.String(), len(groups.bounds) - 1)


def _get_trace_values(column: pl.Series, groups: RecordGroups, last: bool = False) -> pl.Series:
    """Return each trace's first non-null value of `column`, or its last with `last`."""
    if not column.has_nulls():
        return column[
            _to_index_series(groups.order[groups.bounds[1:] - 1 if last else groups.bounds[:-1]])
        ]
    non_null_positions = np.flatnonzero(column.is_not_null().to_numpy()[groups.order])
    ranks = np.searchsorted(non_null_positions, groups.bounds)
    present = np.flatnonzero(ranks[1:] > ranks[:-1])
    rows = groups.order[non_null_positions[(ranks[1:] - 1 if last else ranks[:-1])[present]]]
    return scatter_values(column[_to_index_series(rows)], present, len(ranks) - 1)


def _build_attribute_columns(
    groups: RecordGroups, context: FileParseContext
) -> dict[str, pl.Series]:
    """Return the dimension columns, the other `attributes` as JSON, and the id `scope`."""
    inputs = {
        c.name.removeprefix(ATTRIBUTE_PREFIX): c
        for c in groups.records
        if c.name.startswith(ATTRIBUTE_PREFIX)
    }
    if "service" in groups.records.columns and groups.records["service"].count():
        inputs.setdefault("service", groups.records["service"])
    attributes = {
        name: context.redact_values(name, _get_trace_values(column, groups, name == "outcome"))
        for name, column in inputs.items()
    }
    for name, value in context.attributes.items():
        attributes[name] = (
            attributes[name].fill_null(value) if name in attributes else _repeat_text(value, groups)
        )
    for name, column in context.options.dimensions.items():
        if get_attribute_name(name) not in attributes and "span" not in groups.records.columns:
            context.add_note(f"there is no column {column!r} for the dimension {name}.")
    columns = {name: attributes[name] for name in _DIMENSION_COLUMNS if name in attributes}
    columns["scope"] = _repeat_text("", groups)
    environment_scope = (
        ["environment"] if ATTRIBUTE_PREFIX + "environment" in groups.records.columns else []
    )
    for name in (*environment_scope, *context.options.id_scope):
        if name in attributes and "span" not in groups.records.columns:
            part = _repeat_text(_KEY_SEPARATOR, groups) + attributes[name]
            columns["scope"] += part.fill_null("") if part.has_nulls() else part
    if others := {
        name: attributes[name] for name in sorted(attributes) if name not in _DIMENSION_COLUMNS
    }:
        encoded = pl.DataFrame(others).to_struct().struct.json_encode()
        if any(values.has_nulls() for values in others.values()):
            encoded = encoded.str.replace_all(f"([{{,])(?:{_NULL_MEMBER},)+", "${1}")
            encoded = encoded.str.replace(rf",?{_NULL_MEMBER}\}}$", "}").replace("{}", None)
        columns["attributes"] = encoded
    return columns


def _build_id_columns(
    groups: RecordGroups,
    columns: dict[str, pl.Series],
    digests: pl.Series,
    context: FileParseContext,
) -> dict[str, pl.Series]:
    """Return `trace_id` and `key`; fragments of equal key may be parts or copies of one trace."""
    key = ids = _repeat_text(None, groups)
    if "trace_id" in groups.records.columns:
        key = ids = context.redact_values(
            "trace_id", _get_trace_values(groups.records["trace_id"], groups)
        )
    if ids.has_nulls() or context.has_positional_ids:
        line = columns["line"].cast(pl.String)
        location = f"{context.label}:" + line
        # A copy of a trace without an id is identified by its first record, not by its path.
        opening = columns["first_us"].cast(pl.String) + _KEY_SEPARATOR + digests.cast(pl.String)
        key = (
            location
            if context.has_positional_ids
            else ids.fill_null(opening + _KEY_SEPARATOR + line)
        )
        key, ids = key.fill_null(location), ids.fill_null(location)
    return {"key": key + columns["scope"], "trace_id": ids}
