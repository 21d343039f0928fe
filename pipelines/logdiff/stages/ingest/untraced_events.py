"""The stored counts of events that belong to no trace."""

from collections.abc import Collection

import polars as pl

from logdiff.parsing.assembly.untraced_events import summarize_untraced_events
from logdiff.parsing.templates.event_templates import EventTemplates
from logdiff.settings.naming import NamingOptions
from logdiff.stages.ingest.affected_partitions import build_partition_key
from logdiff.stages.ingest.staging import ENVIRONMENTS
from logdiff.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables.ingested import INGESTED, SHAPES, UNTRACED_EVENTS
from logdiff.store.traces import load_naming


def load_untraced_events(
    store: Store, partitions: Collection[str], where: pl.Expr | None = None
) -> pl.DataFrame:
    """Return `day`, `name`, `count`, `file` and `line` of the untraced events of `partitions`.

    `where` may refer to `environment`, `merchant`, `release`, `day` and `first_us`.
    """
    day = pl.col("first_us").cast(pl.Datetime("us")).dt.date()
    rows = store.scan(UNTRACED_EVENTS, partitions).with_columns(day=day)
    counts = (rows if where is None else rows.filter(where)).collect()
    is_used = pl.col("shape_id").is_in(counts["shape_id"].implode())
    shapes = store.scan(SHAPES, [INGESTED]).filter(is_used).collect()
    naming = EventTemplates.from_record(load_naming(store), NamingOptions())
    return summarize_untraced_events(counts, naming.add_names(shapes), "day")


def save_untraced_events(store: Store, counts: pl.DataFrame, file_ids: Collection[str]) -> None:
    """Replace the stored counts of the files `file_ids` by `counts`."""
    new = pl.concat(
        counts.filter(environment=environment).with_columns(build_partition_key(environment))
        for environment in ENVIRONMENTS
    )
    is_replaced = pl.col("file_id").is_in(list(file_ids))
    outdated = store.scan(UNTRACED_EVENTS).filter(is_replaced).select(PARTITION).collect()
    partitions = {*outdated[PARTITION], *new[PARTITION]}
    kept = store.scan(UNTRACED_EVENTS, partitions).filter(~is_replaced).collect()
    store.replace(UNTRACED_EVENTS, pl.concat([kept, new]), partitions)
