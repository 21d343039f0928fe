"""Exports that are sorted newest first, where records of equal time are reversed too."""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from logdiff.errors import LimitError
from logdiff.parsing.line_reader import mark_last
from logdiff.parsing.records import FileParseContext

# With start and end markers, the whole file must be reversed in memory.
MAX_REVERSED_RECORD_COUNT = 5_000_000

_MIN_DESCENDING_FRACTION = 0.95
_TIME = pl.col("time")


def restore_record_order(
    batches: Iterator[pl.DataFrame], context: FileParseContext
) -> Iterator[pl.DataFrame]:
    """Pass `batches` on; if they are sorted newest first, make equal times sort oldest first."""
    if (first := next(batches, None)) is None:
        return
    batches = chain([first], batches)
    if not _is_newest_first(first):
        yield from batches
        return
    context.add_note("it is sorted newest first, so lines of equal time are read in reverse order.")
    if context.options.start or context.options.end:
        yield from _reverse_batches(batches, context)
        return
    pending = None
    for records, is_last in mark_last(batches):
        if pending is not None and ("event" in pending.columns) == ("event" in records.columns):
            records = pl.concat([pending, records], how="diagonal")
        elif pending is not None:
            yield _separate_ties(pending)
        # The next batch may continue the last run of equal times.
        end = records.height if is_last else records["time"].rle_id().arg_max() or records.height
        pending = records.slice(end) if end < records.height else None
        yield _separate_ties(records.head(end))


def _is_newest_first(records: pl.DataFrame) -> bool:
    if {"whole", "end_timestamp"} & set(records.columns):
        return False
    steps = records["time"].drop_nulls().diff()
    descending_count, ascending_count = int((steps < 0).sum()), int((steps > 0).sum())
    if descending_count < max(2, _MIN_DESCENDING_FRACTION * (descending_count + ascending_count)):
        return False
    if "trace_id" not in records.columns:
        return True
    # A table may list its traces newest first, yet the events of each in order.
    return bool(records.select((_TIME.diff().over("trace_id") < 0).any()).item())


def _separate_ties(records: pl.DataFrame) -> pl.DataFrame:
    """Reverse `records`, and add a microsecond for each earlier tie within the same trace.

    Fragments are merged by time and then by line, which alone would undo the reversal.
    """
    tie_index = pl.int_range(pl.len()).over(sorted({"trace_id", "time"} & set(records.columns)))
    flags = pl.col("^(lost|torn)$").fill_null(False)
    return records.reverse().with_columns(_TIME + tie_index, flags)


def _reverse_batches(
    batches: Iterator[pl.DataFrame], context: FileParseContext
) -> Iterator[pl.DataFrame]:
    buffered: list[pl.DataFrame] = []
    for records in batches:
        buffered.append(records)
        if sum(map(len, buffered)) > MAX_REVERSED_RECORD_COUNT:
            raise LimitError(
                f"{context.label}: with --start or --end, a file sorted newest first may have at "
                f"most {MAX_REVERSED_RECORD_COUNT:,} records; sort it oldest first."
            )
    return (records.reverse() for records in reversed(buffered))
