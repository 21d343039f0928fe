"""`logdiff report`, and the options with which `diff` and `run` write summaries for CI."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from logdiff.cli.options import STORE_OPTION, with_settings

if TYPE_CHECKING:
    from logdiff.api.report import StoreSource
    from logdiff.settings import Settings

MarkdownFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write the summary as Markdown.")
]
JunitFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write the summary as JUnit XML.")
]

_FORMAT_HELP = "Output format. [default: by the extension of --out, else markdown]"


@with_settings(STORE_OPTION)
def render_run(
    settings: Settings,
    run: Annotated[
        str | None, typer.Argument(help="A run_id or batch_id. [default: the last published]")
    ] = None,
    format: Annotated[
        Literal["html", "markdown", "junit"] | None, typer.Option(help=_FORMAT_HELP)
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The file to write. [default: standard output]"),
    ] = None,
) -> None:
    """Write a published run's page, or its summary for CI."""
    from logdiff.api.report import render_report

    _write_output(render_report(settings.store, run, format, out), out)


def save_summaries(
    store: StoreSource, name: str, markdown: Path | None, junit: Path | None
) -> None:
    from logdiff.api.report import render_report

    for format, path in (("markdown", markdown), ("junit", junit)):
        if path is not None:
            _write_output(render_report(store, name, format), path)


def _write_output(text: str, path: Path | None) -> None:
    if path is None:
        sys.stdout.buffer.write(text.encode())
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
