"""`logdiff infer`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from logdiff.api.defaults import MAX_LEARNED_STATES, MAX_SYMBOLS, RANDOM_LENGTH, TIMEOUT_S
from logdiff.cli import testing_options
from logdiff.cli.console import print_json, print_message, print_output
from logdiff.cli.options import Json
from logdiff.cli.progress_bars import create_progress


def infer_model(
    system: testing_options.SystemName,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The .dot or .json file to write.")],
    inputs: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,...",
            help="Comma-separated input symbols, or a Mealy machine file to take them from.",
        ),
    ] = None,
    method: testing_options.MethodName = None,
    extra_states: Annotated[
        int | None,
        typer.Option(
            metavar="K", help="Number of extra states that the test method allows for. [default: 2]"
        ),
    ] = None,
    random: testing_options.Random = None,
    random_length: testing_options.RandomLength = RANDOM_LENGTH,
    seed: testing_options.Seed = 0,
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="Stop after this many input symbols and resets.")
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="File that caches the system's answers. [default: MODEL.queries, deleted "
            "when learning finishes]",
        ),
    ] = None,
    reset: testing_options.Reset = "reset",
    restart: testing_options.Restart = False,
    timeout: testing_options.Timeout = TIMEOUT_S,
    undefined: testing_options.Undefined = None,
    max_states: Annotated[
        int, typer.Option(metavar="N", help="Fail if the system has more states than this.")
    ] = MAX_LEARNED_STATES,
    max_symbols: testing_options.MaxSymbols = MAX_SYMBOLS,
    json: Json = False,
) -> None:
    """Learn a Mealy machine from a running system, with L#.

    Each hypothesis is tested at random and then with a complete suite, unless --method names
    the tests. The same command resumes a run that was stopped.
    """
    from logdiff.api.infer import infer_to_file, parse_inputs

    with redirect_stdout(sys.stderr):  # What a Python system prints is no part of the result.
        learned, cache_path = infer_to_file(
            out,
            system,
            None if inputs is None else parse_inputs(inputs),
            method=method,
            extra_states=extra_states,
            random=random,
            random_length=random_length,
            seed=seed,
            budget=budget,
            cache=cache,
            reset=None if restart else reset,
            timeout=timeout,
            undefined=undefined,
            max_states=max_states,
            max_symbols=max_symbols,
            progress=create_progress(),
        )
    print_json(learned.to_dict()) if json else print_output(f"Wrote {out}: {learned!r}")
    if not learned.finished:
        print_message(
            f"The budget is spent; the model may lack states. A rerun resumes from {cache_path}."
        )
