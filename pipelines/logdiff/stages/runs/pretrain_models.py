"""Learns, once a week, the models that the next week's workflows will need."""

import logging
from datetime import date
from math import ceil

from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.stages.runs.model_registry import build_model_rows, get_or_learn_model, register_models
from logdiff.stages.runs.partition_statistics import PartitionStatistics
from logdiff.stages.runs.trace_selection import load_selections
from logdiff.store import Store
from logdiff.store.catalog import refresh_catalog
from logdiff.workflows.baselines import select_weekly_references
from logdiff.workflows.selection import Selection

logger = logging.getLogger(__name__)


def count_partitions(store: Store, day: date, settings: Settings) -> int:
    windows, options = _select_training_windows(store, day, settings), settings.workflows
    requested_count = ceil(sum(window.traces for window in windows) / options.partition_traces)
    return max(min(requested_count, len(windows), options.max_partitions), 1)


def learn_partition(
    store: Store,
    day: date,
    partition: int,
    partitions: int,
    settings: Settings,
    progress: Progress = SILENT,
) -> int:
    """Learn and register one partition of the models up to the week of `day`; return the count."""
    windows = _select_training_windows(store, day, settings)[partition::partitions]
    models = []
    with progress.step("Learning models", len(windows)) as advance:
        for window, traces in load_selections(store, windows).items():
            if len(traces.complete()):
                models.append(get_or_learn_model(store, window, traces, settings).build_row())
            else:
                logger.info("No model is learned from %s: no trace is complete.", window)
            advance(1)
    if models:
        register_models(store, build_model_rows(models))
        refresh_catalog(store)
    return len(models)


def _select_training_windows(store: Store, day: date, settings: Settings) -> list[Selection]:
    return select_weekly_references(
        store, PartitionStatistics.from_store(store), day, settings.workflows
    )
