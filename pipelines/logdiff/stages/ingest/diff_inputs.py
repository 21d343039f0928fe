"""The inputs of a diff, stored so that the views show them."""

from dataclasses import replace

import polars as pl

from logdiff.parsing import ParseResult
from logdiff.stages.ingest.staging import build_file_rows
from logdiff.store import Store
from logdiff.store.tables.ingested import EXAMPLES, FILES, REJECTED_LINES, diff_partition
from logdiff.store.traces import save_traces


def save_parse_result(store: Store, parsed: ParseResult, side: str) -> None:
    """Store `parsed` as `side`, replacing an earlier diff's copy. No workflow reads it."""
    partition = diff_partition(parsed.identity)
    environment = pl.lit(side).alias("environment")
    traces = replace(parsed.traces, table=parsed.traces.table.with_columns(environment))
    with store.lock("diff-inputs"):
        save_traces(store, {partition: traces})
        store.replace_partition(EXAMPLES, parsed.events.with_columns(shape_id=None), partition)
        if parsed.rejected.height or partition in store.list_partition_files(REJECTED_LINES):
            rejected = parsed.rejected.with_columns(environment, file_id=None)
            store.replace_partition(REJECTED_LINES, rejected, partition)
        store.replace_partition(FILES, build_file_rows(parsed.files, side), partition)
