"""`logdiff sequences` and `logdiff distances`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import print_json, print_output
from logdiff.cli.input_options import INPUT_OPTIONS
from logdiff.cli.options import STORE_OPTION, Json, with_settings
from logdiff.cli.progress_bars import create_progress

if TYPE_CHECKING:
    from logdiff.settings import Settings

Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[INPUT]...",
        help="Files, directories or globs, each read as one log. [default: the store's traces]",
    ),
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="ATTRIBUTE",
        help="Split the traces into logs by this attribute, such as merchant or release.",
    ),
]
Length = Annotated[int, typer.Option("--length", "-k", help="Number of events in a sequence.")]
Environment = Annotated[
    str, typer.Option(metavar="live|test", help="The environment whose stored traces are used.")
]


@with_settings(STORE_OPTION, *INPUT_OPTIONS)
def compare_sequences(
    settings: Settings,
    inputs: Inputs = None,
    by: By = None,
    length: Length = 2,
    environment: Environment = "live",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL",
            help="Also write one model of all logs, labelled with the logs that have each "
            "transition.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """List the sequences of k events that some logs have and others lack."""
    from logdiff.api.sequences import format_differences, sequences, write_sequence_model

    result = sequences(
        *inputs or (),
        by=by,
        length=length,
        environment=environment,
        config=settings,
        progress=create_progress(),
    )
    if out is not None:
        write_sequence_model(result, out)
    if json:
        for row in result.differences().iter_rows(named=True):
            print_json(row)
    else:
        print_output(format_differences(result))


@with_settings(STORE_OPTION, *INPUT_OPTIONS)
def compute_distances(
    settings: Settings,
    inputs: Inputs = None,
    by: By = None,
    length: Length = 2,
    environment: Environment = "live",
    json: Json = False,
) -> None:
    """Compute the pairwise distances between logs, and find the outlier."""
    from logdiff.api.sequences import distances, format_distances

    table = distances(
        *inputs or (),
        by=by,
        length=length,
        environment=environment,
        config=settings,
        progress=create_progress(),
    )
    if json:
        rows = dict(zip(table.logs, table.matrix, strict=True))
        for row in table.ranking.iter_rows(named=True):
            row_distances = zip(table.logs, rows[row["log"]].round(4).tolist(), strict=True)
            print_json(row | {"distances": dict(row_distances)})
    else:
        print_output(format_distances(table))
