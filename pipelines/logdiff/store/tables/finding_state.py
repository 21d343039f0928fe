"""The table that holds the state of each finding across runs."""

import polars as pl

from logdiff.store.table import Table

# All that a workflow remembers after a batch, so that the next one reads no other.
MEMORY = Table(
    "memory",
    pl.Schema(
        {
            "subject": pl.String(),
            "finding_id": pl.String(),
            "state": pl.String(),  # open, accepted or resolved.
            "first_day": pl.Date(),
            "last_day": pl.Date(),  # When it was last raised; the columns below are from then.
            "kind": pl.String(),
            "summary": pl.String(),
            "events": pl.List(pl.String()),
            "rate": pl.Float64(),
            "reference_rate": pl.Float64(),
            "quiet_traces": pl.Int64(),  # Judged since then.
        }
    ),
    published=True,
)
