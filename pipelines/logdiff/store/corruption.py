"""Finds the corrupt file behind a Polars error, which does not name it."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
import pyarrow as pa

from logdiff.errors import StoreError
from logdiff.store.store import Store
from logdiff.store.tables import TABLES


@contextmanager
def report_corrupt_files(store: Store) -> Iterator[None]:
    """Translate a Polars error to a StoreError if a file of `store` is corrupt."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        for table in TABLES:
            for path in store.list_table_files(table)["path"]:
                if not _has_valid_footer(store, path):
                    raise StoreError(
                        f"{path} is damaged; restore it from a backup, "
                        "or ingest the logs into a new store."
                    ) from error
        raise


def _has_valid_footer(store: Store, path: str) -> bool:
    from pyarrow import parquet

    try:
        parquet.read_metadata(path.removeprefix("s3://"), filesystem=store.filesystem)
    except pa.ArrowException, OSError:
        return False
    return True
