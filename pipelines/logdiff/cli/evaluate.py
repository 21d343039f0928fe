"""`logdiff evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.align_options import ALIGN
from logdiff.cli.console import print_json, print_output
from logdiff.cli.input_options import INPUT_OPTIONS
from logdiff.cli.options import Json, SettingOverride, with_settings
from logdiff.cli.progress_bars import create_progress

if TYPE_CHECKING:
    from logdiff.settings import Settings

_EVALUATE_OPTIONS = (
    SettingOverride(
        "--mutants", "evaluate.mutants", "Number of mutants of each kind. [default: 2000]", int, "N"
    ),
    SettingOverride(
        "--span",
        "evaluate.span",
        "Number of consecutive events that a mutation changes. [default: 1]",
        int,
        "N",
    ),
    SettingOverride(
        "--seed", "evaluate.seed", "Random seed for the mutants. [default: 0]", int, "N"
    ),
    SettingOverride(
        "--all-aligners",
        "evaluate.all_aligners",
        "Score all four aligners on the same mutants.",
        bool,
    ),
)


@with_settings(*_EVALUATE_OPTIONS, *ALIGN, *INPUT_OPTIONS)
def evaluate_model(
    settings: Settings,
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Log files, directories or globs.")
    ],
    model: Annotated[
        Path | None, typer.Option(help="A .json or .dot model. [default: learned from INPUT]")
    ] = None,
    json: Json = False,
) -> None:
    """Measure how many skipped, added, renamed and moved events a model detects."""
    from logdiff.api.evaluate import evaluate

    evaluation = evaluate(inputs, model=model, config=settings, progress=create_progress())
    if json:
        for row in evaluation.scores.iter_rows(named=True):
            print_json(row)
    else:
        print_output(repr(evaluation))
