"""`logdiff.sequences` and `logdiff.distances`."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import polars as pl

from logdiff.api.config import INPUT_SECTIONS, Config, resolve_settings
from logdiff.comparison.k_sequences import KSequences
from logdiff.comparison.log_distances import LogDistances
from logdiff.errors import ConfigError, InputError
from logdiff.model_files import write_model
from logdiff.parsing import Source, read_traces
from logdiff.progress import SILENT, Progress
from logdiff.report.sequences import format_differences, format_distances
from logdiff.store import Store
from logdiff.store.tables.ingested import TRACES
from logdiff.store.traces import load_traces
from logdiff.traces import Traces

__all__ = [
    "distances",
    "format_differences",
    "format_distances",
    "sequences",
    "write_sequence_model",
]

_COLUMNS = ("merchant", "release", "environment", "outcome", "day")
_UNSET = "(none)"


def sequences(
    *logs: Source,
    by: str | None = None,
    length: int = 2,
    environment: str = "live",
    store: str | PathLike[str] | None = None,
    config: Config = None,
    progress: Progress = SILENT,
    **options: object,
) -> KSequences:
    """Index the runs of `length` events in several logs; `.differences()` lists those that differ.

    Each argument is one log, unless `by` names an attribute, such as merchant or release, whose
    values split them. Without arguments, the traces of `environment` in the store are split.
    """
    settings = resolve_settings(config, store, options, INPUT_SECTIONS)
    if by is None and len(logs) < 2:
        raise ConfigError("give two logs or more, or an attribute to split by, such as merchant.")
    if logs:
        readings = read_traces(logs, settings, progress=progress)
        labels = [reading.label for reading in readings]
        if len(set(labels)) < len(labels):
            labels = [f"{label} ({number})" for number, label in enumerate(labels, 1)]
        traces_by_label = {
            label: r.traces.complete() for label, r in zip(labels, readings, strict=True)
        }
    else:
        trace_store = Store(settings.store)
        partitions = [
            key
            for key in trace_store.list_partition_files(TRACES)
            if key.startswith(f"{environment}-")
        ]
        if not partitions:
            raise InputError(f"{trace_store.root}: no {environment} traces have been ingested.")
        traces_by_label = {trace_store.root: load_traces(trace_store, partitions).complete()}
    with progress.step("Finding sequences"):
        return KSequences.from_traces(
            _split_by_input(traces_by_label)
            if by is None
            else _split_by_attribute(traces_by_label, by),
            length,
        )


def distances(*logs: Source, **arguments: Any) -> LogDistances:
    """Compute the distances between `logs`, and the outlier. Arguments are as for `sequences`."""
    return LogDistances.from_sequences(sequences(*logs, **arguments))


def write_sequence_model(sequences: KSequences, path: PathLike[str]) -> None:
    """Write one automaton of all logs of `sequences` to `path`."""
    write_model(sequences.automaton(), path)


def _split_by_input(traces_by_label: Mapping[str, Traces]) -> list[tuple[Traces, pl.Expr]]:
    for label, traces in traces_by_label.items():
        if not len(traces):
            raise InputError(f"{label}: no complete trace; `logdiff traces` shows what was read.")
    return [(traces, pl.lit(label, pl.String)) for label, traces in traces_by_label.items()]


def _split_by_attribute(
    traces_by_label: Mapping[str, Traces], name: str
) -> list[tuple[Traces, pl.Expr]]:
    value = (
        pl.col(name).cast(pl.String)
        if name in _COLUMNS
        else pl.col("attributes").str.json_decode(pl.Struct({name: pl.String})).struct[0]
    )
    if not any(
        traces.table.select(value.is_not_null().any()).item() for traces in traces_by_label.values()
    ):
        raise InputError(f"no complete trace has a {name}; `logdiff traces` shows the attributes.")
    return [(traces, value.fill_null(_UNSET)) for traces in traces_by_label.values()]
