"""`logdiff diff`."""

from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.align_options import ALIGN
from logdiff.cli.console import VERDICT_STATUS, print_json, print_output
from logdiff.cli.finding_options import FINDINGS
from logdiff.cli.input_options import INPUT_OPTIONS
from logdiff.cli.options import STORE_OPTION, Json, with_settings
from logdiff.cli.progress_bars import create_progress
from logdiff.cli.report import JunitFile, MarkdownFile, save_summaries

if TYPE_CHECKING:
    from logdiff.settings import Settings


@with_settings(STORE_OPTION, *INPUT_OPTIONS, *FINDINGS, *ALIGN)
def diff(
    settings: Settings,
    reference: Annotated[
        str,
        typer.Argument(
            help="Known behaviour: a file, directory or glob, or a .dot or .json model."
        ),
    ],
    observed: Annotated[str, typer.Argument(help="The new logs: a file, directory or glob.")],
    markdown: MarkdownFile = None,
    junit: JunitFile = None,
    json: Json = False,
) -> None:
    """Tell how OBSERVED differs from REFERENCE.

    Exit status: 0 pass, 1 fail, 2 error, 3 unknown.
    """
    from logdiff.api.diff import diff

    result = diff(reference, observed, config=settings, progress=create_progress())
    if json:
        raised = result.raised.select(
            "finding_id",
            "kind",
            "summary",
            "events",
            "traces",
            "status",
            "severity",
            "service",
            "entry_point",
        )
        keys = {"run_id": result.run_id, "verdict": result.verdict, "report": result.report}
        print_json(keys | {"reason": result.reason, "findings": raised.to_dicts()})
    else:
        print_output(repr(result))
    save_summaries(result.store, result.run_id, markdown, junit)
    raise typer.Exit(VERDICT_STATUS[result.verdict])
