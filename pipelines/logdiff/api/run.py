"""`logdiff.run`: one workflow for one day, without Airflow."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike

import polars as pl

from logdiff.api.config import Config, resolve_settings
from logdiff.api.result import Result
from logdiff.errors import ConfigError
from logdiff.formatting import format_count
from logdiff.progress import SILENT, Progress
from logdiff.report.summary import RunSummary, format_verdict_counts
from logdiff.report.text import format_run_summary
from logdiff.resources import load_query
from logdiff.settings import load_settings
from logdiff.stages.report import render_notebook_html
from logdiff.stages.runs.local_executor import rerun_stale_periods, run_workflow
from logdiff.store import Store
from logdiff.store.catalog import connect_catalog
from logdiff.store.corruption import report_corrupt_files
from logdiff.workflows.periods import Workflow, resolve_run_day

_MAX_PRINTED_RUNS = 10
_MAX_PRINTED_NOTES = 3


@dataclass(frozen=True, eq=False, repr=False)
class WorkflowResult:
    """A published batch: a run for each release or merchant. `result[subject]` is one of them."""

    batch_id: str
    report: str  # The path or URL of its page.
    runs: pl.DataFrame  # Rows of the view `runs`: failed ones, then unknown, then passed.
    raised: pl.DataFrame  # Raised rows of the view `findings`, each with its `subject`.
    redone: tuple[dt.date, ...]  # Earlier days that were evaluated again, for late data.
    store: Store = field(compare=False)

    @classmethod
    def read(
        cls, store: Store, batch_id: str, report: str, rerun_days: tuple[dt.date, ...] = ()
    ) -> WorkflowResult:
        with connect_catalog(store) as connection:
            values = {"batch_id": batch_id}
            runs = connection.sql(load_query("batch_runs"), params=values).pl()
            values["publication"] = runs["publication"][0]
            raised = connection.sql(load_query("batch_raised"), params=values).pl()
        return cls(batch_id, report, runs, raised, rerun_days, store)

    @property
    def verdict(self) -> str:
        """The worst verdict of any run."""
        return str(self.runs["verdict"][0])

    def __getitem__(self, subject: str | None) -> Result:
        run_ids = dict(self.runs.select("subject", "run_id").iter_rows())
        return Result.read(self.store, run_ids[subject], self.report)

    def _repr_html_(self) -> str:
        return render_notebook_html(self.store, self.batch_id, self.report)

    def __repr__(self) -> str:
        counts = format_verdict_counts(self.runs["verdict"].to_list())
        parts = [f"{self.verdict.upper()}: {self.batch_id}, {counts}"]
        notable = self.runs.filter(pl.col("verdict") != "pass")
        for run in notable.head(_MAX_PRINTED_RUNS).iter_rows(named=True):
            findings = self.raised.filter(run_id=run["run_id"])
            text = format_run_summary(RunSummary.from_rows(run, findings))
            parts.append(text if run["subject"] is None else f"{run['subject']}  {text}")
        if notable.height > _MAX_PRINTED_RUNS:
            parts.append(f"and {notable.height - _MAX_PRINTED_RUNS:,} more in the report.")
        return "\n\n".join([*parts, *self._format_pass_notes(), f"Report: {self.report}"])

    def _format_pass_notes(self) -> list[str]:
        """Return the notes of passed runs, which may pass only because traces were excluded."""
        notes = Counter(chain.from_iterable(self.runs.filter(verdict="pass")["notes"].to_list()))
        frequent_notes = notes.most_common(_MAX_PRINTED_NOTES)
        return [
            f"In {format_count(runs, 'run')} that passed: {note}" for note, runs in frequent_notes
        ]


def run(
    workflow: str,
    date: dt.date | str | None = None,
    *,
    store: str | PathLike[str] | None = None,
    config: Config = None,
    baseline: str | None = None,
    alerts: bool = True,
    progress: Progress = SILENT,
    **options: object,
) -> WorkflowResult:
    """Evaluate `workflow` on the UTC day `date`, or for `merchants` in the week of that day.

    The default is the last day or week that has ended. Earlier days that late data has changed are
    evaluated again first. Alerts, if configured, are sent only the first time a day is evaluated.
    `baseline` names the release to compare with, instead of the previous one.
    `options` override the settings of `[findings]` by name, such as `critical=["PIN*"]`.
    """
    if workflow not in tuple(Workflow):
        raise ConfigError(f"no workflow is called {workflow!r}; choose {', '.join(Workflow)}.")
    selected_workflow = Workflow(workflow)
    if baseline is not None and selected_workflow is not Workflow.RELEASES:
        raise ConfigError(
            f"a baseline release can be named for releases, not for {selected_workflow}."
        )
    settings = resolve_settings(config, store, options, ("findings",))
    day = resolve_run_day(
        _parse_day(date), dt.datetime.now(dt.UTC), weekly=selected_workflow is Workflow.MERCHANTS
    )
    run_store = Store(settings.store)
    with report_corrupt_files(run_store):
        rerun_days = rerun_stale_periods(run_store, selected_workflow, day, settings, progress)
        settings = load_settings(settings, {"workflows.pinned_release": baseline})
        batch_id, report = run_workflow(
            run_store, selected_workflow, day, settings, alerts=alerts, progress=progress
        )
    return WorkflowResult.read(run_store, batch_id, report, tuple(rerun_days))


def _parse_day(value: dt.date | str | None) -> dt.date | None:
    if isinstance(value, dt.datetime):
        return (value.astimezone(dt.UTC) if value.tzinfo else value).date()
    try:
        day = dt.date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise ConfigError(f"{value!r} is not a day; write it as 2026-03-09.") from None
    if day is not None and not 1900 <= day.year < 9999:
        raise ConfigError(f"{day} is not a day on which logs can have been written.")
    return day
