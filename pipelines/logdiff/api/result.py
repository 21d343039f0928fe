"""What a comparison found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from logdiff.errors import StoreError
from logdiff.report.summary import RunSummary
from logdiff.report.text import format_run_summary
from logdiff.stages.report import render_notebook_html
from logdiff.store import Store
from logdiff.store.catalog import connect_catalog


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One published run. Printing it gives the verdict and the raised findings.

    Its tables are those of the views of the same names, read from the store on first use.
    """

    verdict: str  # pass, fail or unknown.
    reason: str
    run_id: str
    report: str  # The path or URL of its page.
    run: Mapping[str, Any]  # Its whole row of `runs`.
    findings: pl.DataFrame  # Raised or not, in order of rank.
    store: Store = field(compare=False)

    @classmethod
    def read(cls, store: Store, run_id: str, report: str) -> Result:
        with connect_catalog(store) as connection:
            runs = connection.sql("FROM runs WHERE run_id = ?", params=[run_id]).pl()
            findings = connection.sql(
                "FROM findings WHERE run_id = ? ORDER BY rank", params=[run_id]
            ).pl()
        if runs.is_empty():
            raise StoreError(f"{store.root}: there is no run {run_id}.")
        run = runs.row(0, named=True)
        return cls(run["verdict"], run["reason"], run_id, report, run, findings, store)

    @property
    def raised(self) -> pl.DataFrame:
        """The findings that are beyond chance."""
        return self.findings.filter("raised")

    @cached_property
    def alignments(self) -> pl.DataFrame:
        return self.sql("FROM alignments WHERE run_id = ? ORDER BY trace_id", [self.run_id])

    @cached_property
    def difference_groups(self) -> pl.DataFrame:
        query = "FROM difference_groups WHERE run_id = ? ORDER BY traces DESC, example_trace_id"
        return self.sql(query, [self.run_id])

    @cached_property
    def finding_traces(self) -> pl.DataFrame:
        return self.sql("FROM finding_traces WHERE run_id = ? ORDER BY ALL", [self.run_id])

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> pl.DataFrame:
        """Query the store's views, with `?` for each of `parameters`."""
        with connect_catalog(self.store) as connection:
            return connection.sql(query, params=list(parameters)).pl()

    def _repr_html_(self) -> str:
        return render_notebook_html(self.store, self.run_id, self.report)

    def __repr__(self) -> str:
        text = format_run_summary(RunSummary.from_rows(self.run, self.findings))
        return f"{text}\n\nReport: {self.report}"
