"""The merchants' trace counts and outcomes, in a week and the week before."""

from datetime import timedelta

import polars as pl

from logdiff.report.batch import JsonObject, PublishedBatch
from logdiff.store.tables.ingested import get_day_partition

_MAX_OUTCOMES = 2


def read_merchant_weeks(batch: PublishedBatch) -> tuple[list[str], dict[str, JsonObject]]:
    """Return the most frequent outcomes, and per merchant and week the total and their counts."""
    if (sunday := batch.day) is None:
        return [], {}
    partitions = [get_day_partition("live", sunday - timedelta(offset)) for offset in range(14)]
    counts = batch.fetch_frame("weeks", partitions=partitions)
    totals = counts.drop_nulls("outcome").group_by("outcome").agg(pl.col("week").sum())
    ranked = totals.sort("week", "outcome", descending=[True, False])
    outcomes = ranked["outcome"].head(_MAX_OUTCOMES).to_list()
    weeks = counts.group_by("merchant").agg(
        pl.concat_list(
            pl.col(week).sum(),
            *(pl.col(week).filter(pl.col("outcome") == outcome).sum() for outcome in outcomes),
        ).alias(week)
        for week in ("week", "week_before")
    )
    return outcomes, {row.pop("merchant"): row for row in weeks.to_dicts()}
