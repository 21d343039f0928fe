"""Load the traces of a `Selection` from the store."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import polars as pl

from logdiff.hashing import hash_column
from logdiff.store import Store
from logdiff.store.legacy_names import load_legacy_names
from logdiff.store.tables.ingested import get_day_partition
from logdiff.store.traces import load_traces
from logdiff.traces import Traces
from logdiff.traces.renaming import rename_trace_events
from logdiff.workflows.selection import Selection


def load_selections(
    store: Store, selections: Iterable[Selection], where: pl.Expr | None = None
) -> dict[Selection, Traces]:
    """Load the traces of `selections` that match `where`, with one scan per set of days."""
    groups = defaultdict(list)
    for selection in dict.fromkeys(selections):
        groups[
            selection.environment, selection.days, selection.column, selection.has_legacy_names
        ].append(selection)
    loaded = {}
    for (environment, days, column, has_legacy_names), group in groups.items():
        predicate = (
            _build_filter(column, group) if where is None else _build_filter(column, group) & where
        )
        traces = load_traces(
            store, [get_day_partition(environment, day) for day in days], predicate
        )
        if has_legacy_names:
            traces = rename_trace_events(traces, load_legacy_names(store).aliases)
        if len(group) == 1:
            loaded[group[0]] = traces
            continue
        tables = traces.table.partition_by(column, as_dict=True)
        for selection in group:
            table = tables.get((selection.value,), traces.table.clear())
            loaded[selection] = _drop_unused_names(Traces.build(traces.variants, table))
    return loaded


def _drop_unused_names(traces: Traces) -> Traces:
    """Drop the names that `traces` does not use, so that no result depends on other selections."""
    variants = traces.variants
    used_mask = np.bincount(variants.events, minlength=len(variants.names)) > 0
    names = tuple(compress(variants.names, used_mask))
    return Traces(variants.with_names(names), traces.table)


def _build_filter(column: str, group: Sequence[Selection]) -> pl.Expr:
    values = pl.Series([selection.value for selection in group], dtype=pl.String)
    is_selected = pl.col(column).is_in(values.implode(), nulls_equal=True)
    sample_rates = [selection.share for selection in group]
    if min(sample_rates) == 1:
        return is_selected
    sample_rate = pl.col(column).replace_strict(values, sample_rates, default=0.0)
    return is_selected & (hash_column("trace_id") / 2.0**64 <= sample_rate)
