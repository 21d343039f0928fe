"""Refusing a `findings.stratify_by` that names an attribute which no trace has."""

import json
from collections.abc import Sequence

import polars as pl

from logdiff.errors import ConfigError
from logdiff.settings import Settings
from logdiff.store import Store
from logdiff.store.tables.ingested import TRACES
from logdiff.traces.attributes import ATTRIBUTE_COLUMNS, list_attribute_keys


def check_attributes(tables: Sequence[pl.LazyFrame], settings: Settings) -> None:
    """Raise ConfigError if `tables` hold traces, and none has an attribute of `stratify_by`."""
    for name in (name for name in settings.findings.stratify_by if name not in ATTRIBUTE_COLUMNS):
        traces = pl.concat(table.select("attributes") for table in tables)
        has_key = pl.col("attributes").str.contains(
            json.dumps(name, ensure_ascii=False) + ":", literal=True
        )
        if traces.filter(has_key).head(1).collect().is_empty() and len(
            sample := traces.head(1000).collect()
        ):
            choices = ", ".join([*ATTRIBUTE_COLUMNS, *list_attribute_keys(sample)])
            raise ConfigError(
                f"findings.stratify_by: no trace has the attribute {name!r}; choose from {choices}."
            )


def check_stored_attributes(store: Store, settings: Settings) -> None:
    if not set(settings.findings.stratify_by) <= set(ATTRIBUTE_COLUMNS):
        check_attributes([store.scan(TRACES)], settings)
