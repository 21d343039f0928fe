"""A system in a subprocess, which reads a line per input and writes a line per output."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from selectors import EVENT_READ, DefaultSelector
from time import monotonic

from logdiff.active_learning.system_under_test import SystemFailure
from logdiff.errors import ConfigError

MAX_LINE_BYTES = 1 << 20
_STDERR_TAIL_BYTES = 300
_GRACE_S = 1.0


class SubprocessSystem:
    """Runs `command` without a shell. It must answer the line `reset` with any one line.

    With `reset=None` it is restarted for each query instead.
    """

    def __init__(self, command: Sequence[str], reset: str | None, timeout_s: float) -> None:
        self._command, self._reset, self._timeout_s = list(command), reset, timeout_s
        self._child: subprocess.Popen[bytes] | None = None
        self._stderr_tail = b""  # The tail of its standard error.

    def reset(self) -> None:
        if self._reset is None:
            self.close()
        else:
            self.step(self._reset)

    def step(self, symbol: str) -> str:
        child = self._child or self._start()
        assert child.stdin is not None
        try:
            with suppress(BrokenPipeError):  # The read reports the cause.
                child.stdin.write(f"{symbol}\n".encode())
            return self._read_line(child).decode(errors="backslashreplace").removesuffix("\r")
        except BaseException:
            self.close(grace_s=0)
            raise

    def close(self, grace_s: float = _GRACE_S) -> None:
        """Close the standard input, wait up to `grace_s`, and kill the process group."""
        if (child := self._child) is None:
            return
        self._child = None
        self._selector.close()
        with child:
            assert child.stdin is not None
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(grace_s)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)

    def _start(self) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        try:
            child = subprocess.Popen(
                self._command,
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
            )
        except OSError as error:
            raise ConfigError(f"{self._command[0]}: cannot be run: {error.strerror}.") from None
        assert child.stdout is not None and child.stderr is not None
        self._child, self._stderr_tail, self._selector = child, b"", DefaultSelector()
        self._selector.register(child.stderr, EVENT_READ)
        self._selector.register(child.stdout, EVENT_READ)
        return child

    def _read_line(self, child: subprocess.Popen[bytes]) -> bytes:
        received, deadline = b"", monotonic() + self._timeout_s
        while b"\n" not in received:
            if (remaining_s := deadline - monotonic()) <= 0:
                raise SystemFailure(
                    f"gave no line within {self._timeout_s:g} s (--timeout; does it flush?)"
                )
            if len(received) > MAX_LINE_BYTES:
                raise SystemFailure(f"wrote a line of more than {MAX_LINE_BYTES:,} bytes")
            ready = {
                key.fileobj: os.read(key.fd, 65536) for key, _ in self._selector.select(remaining_s)
            }
            if child.stderr in ready:
                self._stderr_tail = (self._stderr_tail + ready[child.stderr])[-_STDERR_TAIL_BYTES:]
                if not ready[child.stderr]:
                    self._selector.unregister(child.stderr)
            if ready.get(child.stdout) == b"":  # type: ignore[arg-type]
                raise SystemFailure(self._describe_exit(child))
            received += ready.get(child.stdout, b"")  # type: ignore[arg-type]
        line, _, rest = received.partition(b"\n")
        if rest:
            excerpt = received[:80].decode(errors="replace")
            raise SystemFailure(f"answered one line with several ({excerpt!r})")
        return line

    def _describe_exit(self, child: subprocess.Popen[bytes]) -> str:
        try:
            stderr = self._stderr_tail + child.communicate(timeout=_GRACE_S)[1]
        except subprocess.TimeoutExpired:
            return "closed its standard output"
        status = child.returncode
        cause = f"ended with status {status}" if status >= 0 else f"was killed by signal {-status}"
        last_line = (
            stderr[-_STDERR_TAIL_BYTES:].decode(errors="replace").strip().rpartition("\n")[2]
        )
        return f"{cause} ({last_line})" if last_line else cause
