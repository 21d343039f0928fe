"""`logdiff convert`."""

from pathlib import Path
from typing import Annotated

import typer

from logdiff.cli.console import print_message, print_output


def convert_model_file(
    model: Annotated[Path, typer.Argument(help="The model to read.")],
    out: Annotated[Path, typer.Argument(help="The .json, .dot, .aut or .mcrl2 file to write.")],
    minimise: Annotated[
        bool, typer.Option("--minimise", help="Write the smallest deterministic equivalent.")
    ] = False,
    flexfringe: Annotated[
        bool, typer.Option("--flexfringe", help="Write FlexFringe's form of .json or .dot.")
    ] = False,
) -> None:
    """Write a model in another format."""
    from logdiff.api.convert import convert_model

    result = convert_model(model, out, minimise=minimise, flexfringe=flexfringe)
    automaton = result.automaton
    print_output(
        f"Wrote {out}: {automaton.states:,} states and {automaton.transitions:,} transitions."
    )
    if result.has_lost_concurrency:
        print_message(
            "This format has no concurrency: events that may occur in either order keep one order."
        )
