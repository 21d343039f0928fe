"""Summing the buckets' counts in DuckDB, with the queries in sql/aggregates."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache

import duckdb
import polars as pl

from logdiff.features.event_counts import EventCounts
from logdiff.resources import get_resource_directory

_thread_state = threading.local()


def aggregate(query_name: str, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Run sql/aggregates/`query_name`.sql, in which the rows of all `parts` are one table."""
    if not hasattr(_thread_state, "connection"):
        _thread_state.connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection: duckdb.DuckDBPyConnection = _thread_state.connection
    connection.register("parts", pl.concat(parts, how="vertical_relaxed").to_arrow())
    try:
        return connection.sql(_read_query(query_name)).pl()
    finally:
        connection.unregister("parts")


def sum_event_counts(parts: Sequence[EventCounts]) -> EventCounts:
    if len(parts) == 1:
        return parts[0]
    return EventCounts(
        *(
            aggregate(field.name, (getattr(part, field.name) for part in parts))
            for field in fields(EventCounts)
        )
    )


@cache
def _read_query(name: str) -> str:
    return (get_resource_directory("sql") / "aggregates" / f"{name}.sql").read_text(
        encoding="utf-8"
    )
