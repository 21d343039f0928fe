"""What became of each rule in each run, described in sql/views/rule_checks.sql."""

import polars as pl

from logdiff.store.table import Table

RULE_CHECKS = Table(
    "rule_checks",
    pl.Schema(
        {
            "run_id": pl.String(),
            "rule": pl.String(),
            "origin": pl.String(),
            "sentence": pl.String(),
            "events": pl.List(pl.String()),
            "traces": pl.Int64(),
            "violations": pl.Int64(),
            "reference_traces": pl.Int64(),
            "reference_violations": pl.Int64(),
            "p_value": pl.Float64(),
            "status": pl.String(),
            "finding_id": pl.String(),
        }
    ),
    published=True,
)

# A mined rule, as `logdiff mine` gives it and as the row of a model lists it.
MINED_RULE = pl.Schema(
    {
        "rule": pl.String(),
        "sentence": pl.String(),
        "events": pl.List(pl.String()),
        "support": pl.Int64(),
        "confidence": pl.Float64(),
        "within_ms": pl.Float64(),
    }
)
