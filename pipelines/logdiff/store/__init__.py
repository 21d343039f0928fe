"""Delta tables in a local directory or on S3, and a DuckDB catalog of views over them."""

from logdiff.store.store import Store
from logdiff.store.table import Table

__all__ = ["Store", "Table"]
