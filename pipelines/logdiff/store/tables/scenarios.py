"""The scenarios of coverage runs, described in sql/views/scenarios.sql."""

import polars as pl

from logdiff.store.table import Table

SCENARIOS = Table(
    "scenarios",
    pl.Schema(
        {
            "run_id": pl.String(),
            "rank": pl.Int64(),
            "scenario_id": pl.String(),
            "summary": pl.String(),
            "gain_traces": pl.Int64(),
            "gain": pl.Float64(),
            "coverage": pl.Float64(),
            "events": pl.List(pl.String()),
            "untested_step": pl.Int64(),
            "outcome": pl.String(),
            "trace_id": pl.String(),
            "file": pl.String(),
            "line": pl.Int64(),
            "test_release": pl.String(),
            "test_day": pl.Date(),
        }
    ),
    published=True,
)
