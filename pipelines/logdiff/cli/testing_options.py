"""The options that `suite`, `test` and `infer` share."""

from typing import Annotated

import typer

SystemName = Annotated[
    str,
    typer.Argument(
        metavar="SYSTEM",
        help="A Mealy machine (.dot), a Python object (FILE.py:NAME or MODULE:NAME), or a "
        "command in quotes that answers each line with one line.",
    ),
]
MethodName = Annotated[
    str | None,
    typer.Option(
        "--method", metavar="NAME", help="Test method: w, wp, hsi, h, spy, spy-h, h-ads or i-ads."
    ),
]
ExtraStates = Annotated[
    int,
    typer.Option(metavar="K", help="Number of states that the system may have beyond the model's."),
]
Random = Annotated[
    int | None,
    typer.Option(
        metavar="TESTS", help="Draw this many random tests, with infixes of at least K inputs."
    ),
]
RandomLength = Annotated[
    float, typer.Option(metavar="L", help="Mean length of a random test's infix.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="Random seed for the tests.")]
MaxSymbols = Annotated[
    int, typer.Option(metavar="N", help="Fail if the suite has more input symbols than this.")
]
Undefined = Annotated[
    str | None,
    typer.Option(
        metavar="OUTPUT", help="The output of a partial machine for inputs that have no transition."
    ),
]
Reset = Annotated[str, typer.Option(metavar="LINE", help="The input line that resets a command.")]
Restart = Annotated[
    bool, typer.Option("--restart", help="Reset a command by restarting its process.")
]
Timeout = Annotated[
    float, typer.Option(metavar="SECONDS", help="Timeout for each answer of the system.")
]
