"""`logdiff demo`."""

from typing import TYPE_CHECKING

from logdiff.cli.console import print_output
from logdiff.cli.options import STORE_OPTION, Json, with_settings
from logdiff.cli.progress_bars import create_progress
from logdiff.cli.run import print_runs_json

if TYPE_CHECKING:
    from logdiff.api.run import WorkflowResult
    from logdiff.settings import Settings


@with_settings(STORE_OPTION)
def run_demo_command(settings: Settings, json: Json = False) -> None:
    """Simulate two weeks of a fleet of payment terminals, and run every workflow on its logs."""
    from logdiff.api.demo import run_demo

    workflows, index_location = run_demo(settings.store, create_progress())
    for workflow in workflows:
        if json:
            print_runs_json(workflow.result)
        else:
            print_output(f"{workflow.name}: {workflow.result.verdict.upper()}")
            print_output(f"  Planted: {workflow.planted_change}.")
            _print_findings(workflow.result)
            print_output(f"  Page:    {workflow.result.report}\n")
    if not json:
        print_output(f"Report: {index_location}")


def _print_findings(result: WorkflowResult) -> None:
    for _, rows in result.raised.group_by("finding_id", maintain_order=True):
        scope = f"{' and '.join(rows['subject'])}, {rows['traces'].sum():,} traces"
        print_output(f"  Found:   {rows['summary'][0]} ({scope})")
