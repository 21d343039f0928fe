"""`logdiff compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import VERDICT_STATUS, print_json, print_output
from logdiff.cli.input_options import INPUT_OPTIONS
from logdiff.cli.options import STORE_OPTION, Json, SettingOverride, with_settings
from logdiff.cli.progress_bars import create_progress

if TYPE_CHECKING:
    from logdiff.settings import Settings

_EXTRA_STATES = SettingOverride(
    "--extra-states",
    "compare.extra_states",
    "Number of extra states that the W-method allows for. [default: the "
    "subject's state count minus the reference's]",
    int,
    "K",
)


@with_settings(STORE_OPTION, _EXTRA_STATES, *INPUT_OPTIONS)
def compare_models(
    settings: Settings,
    reference: Annotated[
        Path, typer.Argument(help="The reference model: .json, .dot, .aut or .mcrl2.")
    ],
    subject: Annotated[Path, typer.Argument(help="The model to compare with the reference.")],
    traffic: Annotated[
        list[str] | None,
        typer.Option(metavar="INPUT", help="Logs whose trace frequencies weight the scores."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where to write the HTML report. [default: STORE/comparison.html]"
        ),
    ] = None,
    divergences: Annotated[
        bool,
        typer.Option("--divergences", help="Only list every point at which the models diverge."),
    ] = False,
    json: Json = False,
) -> None:
    """Compare two models: equivalence, language and structure.

    Exit status: 0 equivalent, 1 different, 2 error, 3 undecided.
    """
    from logdiff.api.compare import compare, format_divergence, save_report

    comparison = compare(reference, subject, traffic=traffic, config=settings)
    if divergences:
        for divergence in comparison.divergences():
            print_json(divergence._asdict()) if json else print_output(
                format_divergence(divergence)
            )
    else:
        with create_progress().step("Comparing"):
            page = save_report(comparison, report, settings.store)
        if json:
            print_json(comparison.to_dict() | {"report": page})
        else:
            print_output(f"{comparison!r}\n\nReport: {page}")
    raise typer.Exit(VERDICT_STATUS[comparison.verdict])
