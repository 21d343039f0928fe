"""`logdiff simulate`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from logdiff.cli.console import print_json, print_message, print_output
from logdiff.cli.options import Json
from logdiff.cli.progress_bars import create_progress

_CHANGE_HELP = (
    "Plant KIND[,share=S][,release=R][,merchant=M][,first_day=DAY][,last_day=DAY]. Kinds: "
    "skipped_pin, fallback_path, rename, reorder, vanished_path, more_declines, slow_host, "
    "new_line, lost_endings. Repeatable."
)


def simulate_logs(
    directory: Annotated[Path, typer.Argument(help="The directory to write the logs to.")],
    traces: Annotated[int, typer.Option(min=1, help="Number of payments.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="Random seed.")] = 0,
    environment: Annotated[
        str, typer.Option(help="The environment: live, or test for automated tests.")
    ] = "live",
    merchants: Annotated[int, typer.Option(min=1, help="Number of merchants.")] = 40,
    release: Annotated[
        list[str] | None, typer.Option(help="A release in use. Repeatable. [default: 4.9.0]")
    ] = None,
    first_day: Annotated[
        datetime,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="DAY",
            help="The first day. [default: 2026-03-02]",
            show_default=False,
        ),
    ] = datetime(2026, 3, 2),
    days: Annotated[int, typer.Option(min=1, help="Number of days.")] = 1,
    change: Annotated[list[str] | None, typer.Option(help=_CHANGE_HELP)] = None,
    drop_lines: Annotated[float, typer.Option(help="Fraction of lines to drop at random.")] = 0.0,
    variation: Annotated[
        float,
        typer.Option(
            help="Scale of the variation by hour, day and terminal, from 0 (none) to 3. "
            "1 models a production fleet."
        ),
    ] = 0.0,
    milliseconds: Annotated[bool, typer.Option(help="Write timestamps with milliseconds.")] = True,
    json: Json = False,
) -> None:
    """Write the logs of simulated payment terminals, and list the planted changes."""
    from logdiff.api.simulate import parse_change, simulate

    simulation = simulate(
        traces,
        seed=seed,
        environment=environment,
        merchants=merchants,
        releases=release or "4.9.0",
        first_day=first_day.date(),
        days=days,
        changes=[parse_change(text) for text in change or ()],
        dropped_lines=drop_lines,
        variation=variation,
    )
    files = simulation.write(directory, milliseconds=milliseconds, progress=create_progress())
    print_message(f"Wrote {traces:,} payments in {len(files):,} files to {directory}.")
    for truth in simulation.truth:
        if json:
            print_json(vars(truth.change) | {"events": truth.events, "trace_ids": truth.trace_ids})
        else:
            print_output(f"{truth.change.kind} touched {len(truth.trace_ids):,} payments.")
