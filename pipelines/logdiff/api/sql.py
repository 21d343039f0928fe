"""`logdiff.sql`."""

from contextlib import closing
from os import PathLike

import polars as pl

from logdiff.api.config import Config, resolve_settings
from logdiff.store import Store
from logdiff.store.read_only_session import Parameters, ReadOnlySession
from logdiff.store.views import load_views

__all__ = ["load_views", "open_session", "sql"]


def sql(
    query: str,
    parameters: Parameters = None,
    *,
    store: str | PathLike[str] | None = None,
    config: Config = None,
) -> pl.DataFrame:
    """Run `query` read-only on the views of `store`, and return its last result.

    A list of `parameters` fills each `?`, and a dict each `$name`.
    """
    results: list[pl.DataFrame] = []
    with open_session(resolve_settings(config, store).store) as session:
        session.run(query, lambda rows: results.append(rows.pl()), parameters)
    return results[-1] if results else pl.DataFrame()


def open_session(store: str) -> closing[ReadOnlySession]:
    """Return a context manager for a read-only session on `store`."""
    return closing(ReadOnlySession(Store(store)))
