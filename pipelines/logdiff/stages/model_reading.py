"""Logs read for a saved model, with that model's event names."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from logdiff.automata import Specification
from logdiff.learning.baseline import learn_with_same_settings
from logdiff.parsing import ParseResult, Source, read_traces
from logdiff.parsing.templates.event_templates import EventTemplates, is_legacy_record
from logdiff.parsing.templates.legacy_names import find_name_aliases
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.traces.renaming import rename_trace_events, rename_variant_events


def read_traces_for_model(
    source: Source,
    model: Specification,
    settings: Settings,
    progress: Progress = SILENT,
    load_key: Callable[[], bytes] = bytes,
) -> tuple[ParseResult, Specification]:
    """Return the traces of `source` and `model`, with the same names for the same events.

    A model of naming version 1 is learned again if current naming merges some of its events.
    """
    (parsed,) = read_traces(
        [source], settings, naming=model.naming, progress=progress, load_key=load_key
    )
    if not is_legacy_record(model.naming):
        return parsed, model
    aliases = find_name_aliases(
        set(model.reference.names if model.reference else model.automaton.names),
        set(parsed.traces.variants.names),
        EventTemplates.from_record(model.naming, settings.naming),
    )
    events = (
        parsed.events.with_columns(pl.col("name").replace(aliases))
        .group_by("name", maintain_order=True)
        .agg(pl.col("count").sum(), pl.col("example", "merchant").first())
        .sort("count", "name", descending=[True, False])
    )
    traces = rename_trace_events(parsed.traces, aliases)
    return replace(parsed, traces=traces, events=events), _merge_model_events(model, aliases)


def _merge_model_events(model: Specification, aliases: dict[str, str]) -> Specification:
    if model.reference is None or aliases.keys().isdisjoint(model.reference.names):
        return model
    variants, indices = rename_variant_events(model.reference, aliases)
    order = np.argsort(np.repeat(indices, model.reference.counts), kind="stable")
    return replace(
        learn_with_same_settings(model, variants),
        merchants=None if model.merchants is None else model.merchants.gather(order),
        false_alarm_rate=model.false_alarm_rate,
    )
