"""`logdiff suite` and `logdiff test`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from logdiff.api.defaults import MAX_SYMBOLS, RANDOM_LENGTH, TIMEOUT_S
from logdiff.cli import testing_options
from logdiff.cli.console import (
    ERROR_STATUS,
    VERDICT_STATUS,
    print_json,
    print_message,
    print_output,
)
from logdiff.cli.options import Json
from logdiff.cli.progress_bars import create_progress


def generate_suite(
    model: Annotated[Path, typer.Argument(help="A Mealy machine, or any other model.")],
    method: testing_options.MethodName = None,
    extra_states: testing_options.ExtraStates = 1,
    random: testing_options.Random = None,
    random_length: testing_options.RandomLength = RANDOM_LENGTH,
    seed: testing_options.Seed = 0,
    undefined: testing_options.Undefined = None,
    max_symbols: testing_options.MaxSymbols = MAX_SYMBOLS,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the suite to a .jsonl or .feature file."),
    ] = None,
    json: Json = False,
) -> None:
    """Generate tests from a model.

    A Mealy machine gets a complete suite, by default with i-ads. Any other model gets flows that
    take all of its transitions, as with --method transitions.
    """
    from logdiff.api.suite import iter_json_lines, suite, write_suite

    tests = suite(
        model,
        method,
        extra_states,
        random=random,
        random_length=random_length,
        seed=seed,
        max_symbols=max_symbols,
        undefined=undefined,
    )
    if out is not None:
        write_suite(tests, out)
    if json:
        sys.stdout.writelines(f"{reset_line}\n" for reset_line in iter_json_lines(tests))
    elif out is None:
        for inputs, outputs in tests:
            print_output(
                ", ".join(map(" / ".join, zip(inputs, outputs, strict=True)) if outputs else inputs)
            )
    print_message(repr(tests))


def test_system(
    model: Annotated[Path, typer.Argument(help="A Mealy machine, or a suite (.jsonl).")],
    system: testing_options.SystemName,
    method: testing_options.MethodName = None,
    extra_states: testing_options.ExtraStates = 1,
    random: testing_options.Random = None,
    random_length: testing_options.RandomLength = RANDOM_LENGTH,
    seed: testing_options.Seed = 0,
    undefined: testing_options.Undefined = None,
    max_symbols: testing_options.MaxSymbols = MAX_SYMBOLS,
    reset: testing_options.Reset = "reset",
    restart: testing_options.Restart = False,
    timeout: testing_options.Timeout = TIMEOUT_S,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the results as JUnit XML.")
    ] = None,
    json: Json = False,
) -> None:
    """Run a model's suite against a system.

    Exit status: 0 passed, 1 failed, 2 error.
    """
    from logdiff.api.suite import run_suite, suite, write_junit

    tests = (
        model
        if model.suffix.lower() == ".jsonl"
        else suite(
            model,
            method or "i-ads",
            extra_states,
            random=random,
            random_length=random_length,
            seed=seed,
            max_symbols=max_symbols,
            undefined=undefined,
        )
    )
    reset_line = None if restart else reset
    with redirect_stdout(sys.stderr):  # What a Python system prints is no part of the result.
        result = run_suite(
            tests,
            system,
            reset=reset_line,
            timeout=timeout,
            undefined=undefined,
            progress=create_progress(),
        )
    if junit is not None:
        write_junit(result, junit, model.stem)
    print_json(result.to_dict()) if json else print_output(repr(result))
    status = VERDICT_STATUS["pass" if result.passed else "fail"]
    raise typer.Exit(ERROR_STATUS if result.error else status)
