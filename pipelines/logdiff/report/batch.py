"""The runs of one page, and the queries on their rows."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import duckdb
import polars as pl

from logdiff.errors import StoreError
from logdiff.resources import load_query
from logdiff.store import Store
from logdiff.store.records import RunRecord

# An object of the data that is embedded in a page.
JsonObject = dict[str, Any]


def run_report_query(
    connection: duckdb.DuckDBPyConnection, name: str, /, **values: object
) -> pl.DataFrame:
    """Run `sql/queries/report_<name>.sql`, binding those of `values` that it has as parameters."""
    sql = load_query(f"report_{name}")
    bound = {parameter: values[parameter] for parameter in re.findall(r"\$(\w+)", sql)}
    return pl.DataFrame(connection.sql(sql, params=bound))


@dataclass(frozen=True)
class PublishedBatch:
    """A published batch, or one run of it. Failed runs come first, then unknown ones."""

    store: Store
    connection: duckdb.DuckDBPyConnection
    runs: list[RunRecord]
    has_all_runs: bool

    @classmethod
    def read(
        cls,
        store: Store,
        connection: duckdb.DuckDBPyConnection,
        batch_id: str,
        run_id: str | None = None,
    ) -> PublishedBatch:
        runs = run_report_query(connection, "runs", batch_id=batch_id, run_id=run_id).to_dicts()
        if not runs:
            raise StoreError(f"{store.root}: the batch {batch_id} has no published run.")
        return cls(
            store, connection, list(map(RunRecord.from_row, runs)), has_all_runs=run_id is None
        )

    @classmethod
    def find(
        cls, store: Store, connection: duckdb.DuckDBPyConnection, name: str | None
    ) -> PublishedBatch:
        """Read the run or batch with the id `name`, or else the batch that was published last."""
        for target in run_report_query(connection, "target", name=name).to_dicts():
            return cls.read(store, connection, **target)
        if name is None:
            raise StoreError(
                f"{store.root}: no run yet. `logdiff diff` or `logdiff run` makes one."
            )
        raise StoreError(f'{store.root}: no run {name!r}. `logdiff sql "FROM runs"` lists them.')

    @property
    def id(self) -> str:
        return self.runs[0].batch_id

    @property
    def workflow(self) -> str:
        return self.runs[0].workflow

    @property
    def day(self) -> date | None:
        return self.runs[0].day

    @property
    def store_name(self) -> str:
        """The store's location without any password, since pages are shared."""
        return re.sub(r"(?<=://).*@", "", self.store.root)

    def fetch_frame(self, name: str, /, **values: object) -> pl.DataFrame:
        """Run the query `name` with `values` and the batch's keys, for partition pruning."""
        batch_keys = {
            key: getattr(self.runs[0], key)
            for key in ("batch_id", "publication", "workflow", "day")
        }
        return run_report_query(self.connection, name, **batch_keys, **values)

    def fetch_rows(self, name: str, /, **values: object) -> list[JsonObject]:
        return self.fetch_frame(name, **values).to_dicts()
