"""`logdiff run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import VERDICT_STATUS, print_json, print_message, print_output
from logdiff.cli.finding_options import FINDINGS
from logdiff.cli.options import STORE_OPTION, Json, with_settings
from logdiff.cli.progress_bars import create_progress
from logdiff.cli.report import JunitFile, MarkdownFile, save_summaries

if TYPE_CHECKING:
    from logdiff.api.run import WorkflowResult
    from logdiff.settings import Settings

_BASELINE_HELP = "Compare each release with this one, instead of its predecessor."
_DATE_HELP = (
    "The UTC day to evaluate; for merchants, any day of the week. [default: the "
    "last that has ended]"
)


@with_settings(STORE_OPTION, *FINDINGS)
def run_workflow(
    settings: Settings,
    workflow: Annotated[str, typer.Argument(help="The workflow: releases, merchants or coverage.")],
    date: Annotated[str | None, typer.Option(metavar="DAY", help=_DATE_HELP)] = None,
    baseline: Annotated[str | None, typer.Option(metavar="RELEASE", help=_BASELINE_HELP)] = None,
    alerts: Annotated[bool, typer.Option(help="Send alerts, if any are configured.")] = True,
    markdown: MarkdownFile = None,
    junit: JunitFile = None,
    json: Json = False,
) -> None:
    """Evaluate the ingested traces of one day or week, as the DAGs do.

    Exit status, from the worst run: 0 pass, 1 fail, 2 error, 3 unknown.
    """
    from logdiff.api.run import run

    result = run(
        workflow,
        date,
        config=settings,
        baseline=baseline,
        alerts=alerts,
        progress=create_progress(),
    )
    if result.redone:
        print_message(f"Evaluated again, for late data: {', '.join(map(str, result.redone))}.")
    if json:
        print_runs_json(result)
    else:
        print_output(repr(result))
    save_summaries(result.store, result.batch_id, markdown, junit)
    raise typer.Exit(VERDICT_STATUS[result.verdict])


def print_runs_json(result: WorkflowResult) -> None:
    keys: tuple[str, ...] = ("finding_id", "kind", "summary", "events", "traces", "status")
    keys += ("severity", "service", "entry_point")
    findings = result.raised.select("run_id", *keys).rows_by_key("run_id", named=True)
    for row in result.runs.select("run_id", "verdict", "subject", "reason").iter_rows(named=True):
        print_json(row | {"report": result.report, "findings": findings[row["run_id"]]})
