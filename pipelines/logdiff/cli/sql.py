"""`logdiff sql`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import print_message, print_output
from logdiff.cli.options import STORE_OPTION, Json, with_settings
from logdiff.cli.signals import terminate_on_ctrl_c
from logdiff.errors import ConfigError, LogdiffError

if TYPE_CHECKING:
    from logdiff.settings import Settings

_QUERY_HELP = "DuckDB SQL over the views. [default: standard input, or a shell in a terminal]"
_SHELL_HELP = "End a query with `;`. `.views` lists the views, `.views NAME` explains one; `.quit`."


@with_settings(STORE_OPTION)
def query_store(
    settings: Settings,
    query: Annotated[str | None, typer.Argument(help=_QUERY_HELP, show_default=False)] = None,
    json: Json = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a header.")] = False,
) -> None:
    """Run read-only SQL on the store's views."""
    from logdiff.api.sql import open_session
    from logdiff.cli import table_output

    if json and csv:
        raise ConfigError("choose --json or --csv, not both.")
    write = (
        table_output.print_json_lines
        if json
        else table_output.print_csv
        if csv
        else table_output.print_table
    )

    with open_session(settings.store) as session:

        def execute_query(text: str) -> None:
            session.run(text, write)

        if query is None and sys.stdin.isatty():
            _run_shell(execute_query)
        else:
            with terminate_on_ctrl_c():
                execute_query(sys.stdin.read().removeprefix("\ufeff") if query is None else query)


def _run_shell(execute_query: Callable[[str], None]) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  Importing it gives `input` editing and history.
    print_message(_SHELL_HELP)
    for entry in _read_entries():
        command, _, name = entry.rstrip(";").partition(" ")
        if command in (".quit", ".exit", "quit", "exit"):
            return
        try:
            if command == ".views":
                _describe_view(name.strip())
            elif command.startswith("."):
                print_message(_SHELL_HELP)
            else:
                execute_query(entry)
        except LogdiffError as error:
            print_message(str(error))
        except KeyboardInterrupt, RuntimeError:  # DuckDB reports Ctrl-C as the latter.
            print_message("Interrupted.")


def _read_entries() -> Iterator[str]:
    """Yield each query that ends with `;`, and each command. Ctrl-C discards pending input."""
    lines: list[str] = []
    while True:
        try:
            lines.append(input("     ...> " if lines else "logdiff> "))
        except KeyboardInterrupt:
            print_output()
            lines = []
        except EOFError:
            return
        text = "\n".join(lines).strip()
        if not text or text.startswith(".") or text.endswith(";") or text in ("quit", "exit"):
            lines = []
            if text:
                yield text


def _describe_view(name: str) -> None:
    from logdiff.api.sql import load_views

    views_by_name = {view.name: view for view in load_views()}
    if name in views_by_name:
        print_output(views_by_name[name].comment)
        lines = views_by_name[name].columns
    else:
        lines = {key: views_by_name[key].comment for key in sorted(views_by_name)}
    for key, comment in lines.items():
        print_output(f"  {key:<22} {comment}")
