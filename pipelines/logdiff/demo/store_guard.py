"""Keeps simulated and real traces in separate stores, so neither is the other's baseline."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import polars as pl

from logdiff.errors import StoreError
from logdiff.stages.runs.partition_statistics import PartitionStatistics
from logdiff.store import Store
from logdiff.store.tables.scenarios import SCENARIOS

_MARKER_FILE = "demo.txt"


def reserve_demo_store(store: Store) -> None:
    if store.read_file(_MARKER_FILE) is None and PartitionStatistics.from_store(store).rows.height:
        raise StoreError(
            f"{store.root}: this store holds ingested logs. Give the demo its own with --store."
        )
    store.write_file(_MARKER_FILE, b"This store holds the simulated logs of `logdiff demo`.\n")


def reject_demo_store(store: Store, source: object) -> Store:
    """Return `store`, unless it is the demo's and `source` is not its exported scenarios."""
    if store.read_file(_MARKER_FILE) is not None and not _is_scenario_export(store, source):
        raise StoreError(
            f"{store.root}: this store holds the demo's simulated logs, which would become "
            "baselines for yours. Delete it, or name another with --store."
        )
    return store


def _is_scenario_export(store: Store, source: object) -> bool:
    """Return whether every trace id of `source` ends with the id of a scenario of `store`."""
    if isinstance(source, Sequence) and not isinstance(source, str | bytes):
        return all(_is_scenario_export(store, location) for location in source)
    try:
        if isinstance(source, str | PathLike) and Path(source).is_file():
            source = pl.read_ndjson(Path(source), schema={"trace_id": pl.String})
        if not isinstance(source, pl.DataFrame):
            return False
        ids = source["trace_id"].str.extract(r"^scenario-(?:.*-)?(\w+)$")
    except pl.exceptions.PolarsError:
        return False
    return set(ids) <= set(store.scan(SCENARIOS).collect()["scenario_id"])
