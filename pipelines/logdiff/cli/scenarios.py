"""`logdiff scenarios`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import print_json, print_output
from logdiff.cli.options import STORE_OPTION, Json, with_settings

if TYPE_CHECKING:
    from logdiff.settings import Settings


@with_settings(STORE_OPTION)
def list_scenarios(
    settings: Settings,
    run: Annotated[
        str | None, typer.Argument(help="The id of a coverage run or batch. [default: the latest]")
    ] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Write JSON (.json), Gherkin (.feature) or test logs (.jsonl)."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """List the live flows that, as tests, would cover the most untested traffic."""
    from logdiff.api.scenarios import scenarios, write_scenarios

    result = scenarios(run, config=settings)
    write_scenarios(result, out or ())
    if json:
        for row in result.rows.iter_rows(named=True):
            print_json(row)
    else:
        print_output(repr(result))
