"""The output streams and the Ctrl-C handling of the command's process."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO


class _PipeSafeOutput(io.FileIO):
    """Discards writes after a reader such as `head` has exited, so the command still finishes."""

    is_discarding = False

    def write(self, data: Any) -> int:
        if not self.is_discarding:
            try:
                return super().write(data)
            except BrokenPipeError:
                self.is_discarding = True
            except OSError:
                self.is_discarding = True  # Otherwise the flush at exit fails with another status.
                raise
        return len(data)


def reopen_output_streams() -> None:
    sys.stdout, sys.stderr = _reopen_stream(sys.stdout), _reopen_stream(sys.stderr)


def has_stdout_reader() -> bool:
    """Return whether standard output still has a reader."""
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return not (isinstance(raw, _PipeSafeOutput) and raw.is_discarding)


def _reopen_stream(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(_PipeSafeOutput(stream.fileno(), "w", closefd=False)),
        encoding="utf-8",
        errors="backslashreplace",
        line_buffering=stream.line_buffering or stream.write_through,
    )


def is_ctrl_c(error: BaseException | None) -> bool:
    """Return whether `error` was caused by Ctrl-C, which libraries wrap in their own errors."""
    if error is None:
        return False
    if isinstance(error, RuntimeError) and str(error) == "Query interrupted":  # DuckDB's.
        return True
    return isinstance(error, KeyboardInterrupt) or is_ctrl_c(error.__cause__ or error.__context__)


@contextmanager
def terminate_on_ctrl_c() -> Iterator[None]:
    """Restore the default SIGINT handler, for work that needs no cleanup and ignores signals."""
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
