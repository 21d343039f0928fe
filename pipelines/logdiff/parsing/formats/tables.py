"""Parquet files, and tables in memory."""

import io
from collections.abc import Iterator

import polars as pl

from logdiff.errors import InputError
from logdiff.parsing.columns import find_columns
from logdiff.parsing.records import FileParseContext, build_records

_BATCH_ROWS = 500_000


def read_table(blocks: Iterator[bytes], context: FileParseContext) -> Iterator[pl.DataFrame]:
    """Yield the records of a table in memory, or of the Parquet file with the content `blocks`."""
    try:
        table = _flatten_table(_scan_table(blocks, context))
        names = table.collect_schema().names()
        columns = find_columns(names, context.options, context.label)
        context.has_header = True
        # One missing id is enough for pandas to make floats of them all.
        ids = pl.selectors.by_name(columns.trace) & pl.selectors.float()
        integer_ids = ids.as_expr().cast(pl.String).str.strip_suffix(".0")
        table = table.with_columns(integer_ids)
        for offset in range(0, table.select(pl.len()).collect().item(), _BATCH_ROWS):
            rows = table.slice(offset, _BATCH_ROWS).collect().with_row_index("#line", offset + 1)
            context.read += rows.height
            yield build_records(rows.cast({"#line": pl.Int32}), columns, context)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{context.label}: {str(error).splitlines()[0]}") from None


def _scan_table(blocks: Iterator[bytes], context: FileParseContext) -> pl.LazyFrame:
    file = context.file
    if file.table is not None:
        return file.table
    if file.on_disk and not file.is_compressed:
        return pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
    return pl.scan_parquet(io.BytesIO(b"".join(blocks)))


def _flatten_table(table: pl.LazyFrame) -> pl.LazyFrame:
    """Unnest structs to `outer.inner`, and drop the columns that have no text form."""
    while structs := table.select(pl.selectors.struct()).collect_schema().names():
        table = table.unnest(pl.selectors.by_name(structs), separator=".")
    textless = pl.selectors.nested() | pl.selectors.by_dtype(pl.Object) | pl.selectors.duration()
    return table.drop(textless).with_columns(
        pl.selectors.binary().bin.encode("hex"), pl.selectors.float().fill_nan(None)
    )
