"""The table of quality checks."""

import polars as pl

from logdiff.store.table import Table

# Described in sql/views/quality_checks.sql. Partitioned by what was checked: a period or a batch.
QUALITY_CHECKS = Table(
    "quality_checks",
    pl.Schema(
        {
            "stage": pl.String(),
            "environment": pl.String(),
            "first_day": pl.Date(),
            "day": pl.Date(),
            "batch_id": pl.String(),
            "name": pl.String(),
            "passed": pl.Boolean(),
            "observed": pl.Float64(),
            "least": pl.Float64(),
            "most": pl.Float64(),
            "detail": pl.String(),
        }
    ),
)
