"""Saves and loads `Traces`."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from logdiff.store.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables.ingested import TRACES, VARIANTS
from logdiff.traces import Traces, Variants

NAMING_FILE = "naming.json"


def load_naming(store: Store) -> dict[str, Any]:
    """Return the event templates of `store`, for `read_traces`; empty before the first ingest."""
    return json.loads(store.read_file(NAMING_FILE) or "{}")


def build_trace_rows(traces: Traces) -> pl.DataFrame:
    return traces.table.with_columns(variant_id=traces.variants.ids[traces.variant])


def build_variant_rows(variants: Variants) -> pl.DataFrame:
    return pl.DataFrame({"variant_id": variants.ids, "events": variants.to_lists()})


def save_traces(store: Store, partitions: Mapping[str, Traces]) -> None:
    """Replace the traces of each of `partitions`, in one commit."""
    if not partitions:
        return
    keyed_traces = [(pl.lit(key).alias(PARTITION), traces) for key, traces in partitions.items()]
    # Variants go first and only grow, so that no trace is ever without its events.
    stored_variants = store.scan(VARIANTS, partitions).select("variant_id", PARTITION).collect()
    variants = pl.concat(
        build_variant_rows(t.variants).with_columns(key) for key, t in keyed_traces
    )
    store.append(VARIANTS, variants.join(stored_variants, on=stored_variants.columns, how="anti"))
    store.replace(
        TRACES,
        pl.concat(build_trace_rows(t).with_columns(key) for key, t in keyed_traces),
        partitions,
    )


def load_traces(store: Store, partitions: Collection[str], where: pl.Expr | None = None) -> Traces:
    """Return the traces of `partitions` that satisfy `where`, ordered by time and id."""
    rows = store.scan(TRACES, partitions)
    table = (rows if where is None else rows.filter(where)).collect()
    used_variants = (
        store.scan(VARIANTS, partitions)
        .join(table.lazy().select("variant_id"), on="variant_id", how="semi")
        .unique("variant_id")
        .collect()
    )
    variants, _ = Variants.group_lists(used_variants["events"])
    table = table.sort("started_at", "trace_id")
    variant = np.searchsorted(variants.ids, table["variant_id"].to_numpy())
    return Traces.build(variants, table.with_columns(variant=variant))
