"""The static index over all runs of a store."""

import duckdb

from logdiff.report.batch import run_report_query
from logdiff.report.page import render_template

_MAX_RUNS_PER_BATCH = 4
_WORKFLOWS = ("releases", "merchants", "coverage", "diff")


def render_index(connection: duckdb.DuckDBPyConnection) -> str:
    batches = run_report_query(connection, "index", named=_MAX_RUNS_PER_BATCH).to_dicts()
    latest = {batch["workflow"]: batch for batch in reversed(batches)}
    publications = [batch["publication"] for batch in latest.values()]
    leading = dict(run_report_query(connection, "leading", publications=publications).iter_rows())
    newest = [latest[workflow] for workflow in _WORKFLOWS if workflow in latest]
    return render_template("index.html", batches=batches, latest=newest, leading=leading)
