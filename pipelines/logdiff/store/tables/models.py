"""The model registry. Its columns are described in sql/views/models.sql."""

import polars as pl

from logdiff.store.table import Table
from logdiff.store.tables.rules import MINED_RULE

# Partitioned by scope and by the week in which the training window ends.
MODELS = Table(
    "models",
    pl.Schema(
        {
            "model_id": pl.String(),
            "scope": pl.String(),
            "subject": pl.String(),
            "days": pl.List(pl.Date()),
            "traces": pl.Int64(),
            "variants": pl.Int64(),
            "states": pl.Int64(),
            "false_alarm_rate": pl.Float64(),
            "settings": pl.String(),
            "file": pl.String(),
            "mined_rules": pl.List(pl.Struct(MINED_RULE)),  # See sql/views/rules.sql.
        }
    ),
)
