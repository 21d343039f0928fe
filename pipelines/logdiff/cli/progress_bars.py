"""Progress bars on standard error, when that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import override

from logdiff.cli.console import escape_control_characters
from logdiff.progress import SILENT, Advance, Progress


class _TerminalProgress(Progress):
    def __init__(self) -> None:
        from rich import console, progress

        self._display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    @override
    @contextmanager
    def step(self, description: str, total: float | None = None) -> Iterator[Advance]:
        task = self._display.add_task(escape_control_characters(description), total=total)
        self._display.start()
        try:
            yield lambda amount: self._display.advance(task, amount)
        finally:
            self._display.remove_task(task)
            if not self._display.tasks:
                self._display.stop()


def create_progress() -> Progress:
    return _TerminalProgress() if sys.stderr.isatty() else SILENT
