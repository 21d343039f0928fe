"""The trace id column: its absence, and values that are no single id (placeholders, lists)."""

from collections.abc import Iterator

import polars as pl

from logdiff.errors import InputError
from logdiff.parsing.records import FileParseContext

# What loggers write outside a trace. OpenTelemetry's invalid ids are all zeros.
_PLACEHOLDERS = ("-", "0" * 16, "0" * 32, "00000000-0000-0000-0000-000000000000")
# In an event table, these are ids like any other text.
_MESSAGE_LOG_PLACEHOLDERS = (
    *("null", "NULL", "(null)", "None", "none", "nil", "<nil>", "undefined"),
    *("N/A", "n/a", "unknown"),
)
_LIST_ITEM = r"""(?:'[^']*'|"[^"]*")"""
_LIST = rf"^\[\s*(?:{_LIST_ITEM}\s*,?\s*)*\]$"
_MAX_BATCHES_WITHOUT_IDS = 3
_MAX_REJECTED_ID_BYTES = 500
_ID = pl.col("trace_id")


def normalize_trace_ids(
    batches: Iterator[pl.DataFrame], context: FileParseContext
) -> Iterator[pl.DataFrame]:
    """Yield `batches` with one valid id or null per record.

    Raises InputError if the file has no ids, and no option says where a trace starts or ends.
    """
    has_ids, buffered = False, []
    for records in batches:
        if context.options.start or context.options.end or "trace_id" in records.columns:
            has_ids = True
        else:
            records = records.with_columns(trace_id=pl.lit(None, pl.String))
        buffered.append(_normalize_batch(records, context))
        if has_ids:
            yield from buffered
            buffered.clear()
        elif len(buffered) == _MAX_BATCHES_WITHOUT_IDS:
            break
    if buffered:
        raise InputError(
            f"{context.label}: say what a trace is: --trace-pattern finds its id in a line, "
            "--start or --end marks it, --format lines takes one trace a line."
        )


def _normalize_batch(records: pl.DataFrame, context: FileParseContext) -> pl.DataFrame:
    """Set placeholder ids to null, and repeat a record for each id of a list such as OCEL's."""
    if "trace_id" not in records.columns or "whole" in records.columns:
        return records
    if "lost" in records.columns:  # The first field of a broken row may be the whole row.
        is_id = ~pl.col("lost") | (_ID.str.len_bytes() <= _MAX_REJECTED_ID_BYTES)
        records = records.with_columns(pl.when(is_id).then(_ID))
    ids = records["trace_id"]
    if ids.str.starts_with("[").any() and ids.str.contains(_LIST).any():
        items = _ID.str.extract_all(_LIST_ITEM).list.eval(pl.element().str.slice(1).str.head(-1))
        lists = pl.when(_ID.str.contains(_LIST)).then(items).otherwise(pl.concat_list(_ID))
        records = records.with_columns(trace_id=lists).explode("trace_id", empty_as_null=True)
        context.read += records.height - len(ids)
        context.add_note("a row with a list of ids counts as one line for each of those traces.")
        ids = records["trace_id"]
    words = _MESSAGE_LOG_PLACEHOLDERS if "message" in records.columns else ()
    placeholder_mask = ids.is_in([*_PLACEHOLDERS, *words, "0"])
    if not placeholder_mask.any():
        return records
    # Python's instrumentation writes the invalid id as 0, which is valid among small numbers.
    if not ids.str.contains("^[0-9a-f]{32}$").any():
        placeholder_mask &= ids != "0"
    return records.with_columns(trace_id=pl.when(~placeholder_mask).then(_ID))
