"""Passes tables through the store from one task to the next, which may run on another machine."""

import io
from zipfile import ZipFile

import polars as pl

from logdiff.stages.publish import Frames
from logdiff.stages.runs.plan import Plan, read_work_file
from logdiff.store import Store
from logdiff.store.tables import TABLES


def write_intermediate_tables(store: Store, plan: Plan, name: str, frames: Frames) -> None:
    """Write `frames` to the single work file `name`, so that the write is atomic."""
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for table, rows in frames.items():
            rows.write_parquet(content := io.BytesIO(), compression="lz4", statistics=False)
            archive.writestr(table.name, content.getvalue())
    store.write_file(f"{plan.work_directory}/{name}.zip", buffer.getvalue())


def read_intermediate_tables(store: Store, plan: Plan, name: str) -> Frames:
    tables = {table.name: table for table in TABLES}
    with ZipFile(io.BytesIO(read_work_file(store, f"{plan.work_directory}/{name}.zip"))) as archive:
        return {tables[name]: pl.read_parquet(archive.read(name)) for name in archive.namelist()}
