"""Sends inputs to a system, counts them, and names the query in a failure."""

import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from logdiff.active_learning.system_under_test import System, SystemFailure
from logdiff.errors import ConfigError

_CHECKS_PER_TIMEOUT = 4  # The number of progress checks per timeout.


class _StepTimeout(BaseException):
    """A timeout. It is no Exception, which the system's own code might catch."""


def format_query(symbols: Sequence[str]) -> str:
    return f"[{', '.join(symbols)}]"


class Driver:
    def __init__(self, system: System) -> None:
        self._system = system
        self.resets = 0
        self._earlier_symbols = 0
        self._busy = False
        # Since the last reset.
        self.inputs: list[str] = []
        self.outputs: list[str] = []

    @property
    def symbols(self) -> int:
        return self._earlier_symbols + len(self.outputs)

    def send(self, inputs: Iterable[str], *, reset: bool) -> list[str]:
        """Send `inputs`, and return all outputs since the last reset. Raises SystemFailure."""
        try:
            self._busy = True
            if reset:
                self._earlier_symbols, self.inputs, self.outputs = self.symbols, [], []
                self.resets += 1
                self._system.reset()
            self.inputs += inputs
            outputs, step = self.outputs, self._system.step
            for symbol in self.inputs[len(outputs) :]:
                outputs.append(str(step(symbol)))
            return outputs
        except ConfigError:
            raise
        except (Exception, SystemExit, _StepTimeout) as error:
            raise SystemFailure(self._describe(error)) from error
        finally:
            self._busy = False

    @contextmanager
    def enforce_timeout(self, timeout_s: float | None) -> Iterator[None]:
        """Interrupt a call that exceeds `timeout_s`; this works only on the main thread.

        The system stays on the caller's thread, which many database and device clients require.
        """
        if timeout_s is None or threading.current_thread() is not threading.main_thread():
            yield
            return
        previous_cost, stalled_checks = -1, 0

        def check_progress(*_: object) -> None:
            nonlocal previous_cost, stalled_checks
            cost = self.symbols + self.resets
            previous_cost, stalled_checks = (
                cost,
                stalled_checks + 1 if self._busy and cost == previous_cost else 0,
            )
            if stalled_checks == _CHECKS_PER_TIMEOUT:
                raise _StepTimeout(f"gave no answer within {timeout_s:g} s (--timeout)")

        handler = signal.signal(signal.SIGALRM, check_progress)
        timer = signal.setitimer(
            signal.ITIMER_REAL, timeout_s / _CHECKS_PER_TIMEOUT, timeout_s / _CHECKS_PER_TIMEOUT
        )
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, *timer)
            signal.signal(signal.SIGALRM, handler)

    def _describe(self, error: BaseException) -> str:
        cause = (
            str(error) if isinstance(error, SystemFailure | _StepTimeout) else f"raised {error!r}"
        )
        if not self.inputs:
            return f"the system {cause} on being reset."
        return (
            f"the system {cause} in the query {format_query(self.inputs[: len(self.outputs) + 1])}."
        )
