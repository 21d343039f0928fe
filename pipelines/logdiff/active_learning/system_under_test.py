"""The interface of a system under test: it resets, and returns an output for an input."""

from typing import Protocol, runtime_checkable

from logdiff.automata import Mealy
from logdiff.errors import LogdiffError


@runtime_checkable
class System(Protocol):
    """What `infer` learns. After `reset`, the same inputs must always give the same outputs."""

    def reset(self) -> object: ...

    def step(self, symbol: str, /) -> object:
        """Return the output for `symbol`, which is converted to text."""


class SystemFailure(LogdiffError):
    """The system hung, died or contradicted itself; the message gives the query."""


class SimulatedSystem:
    """A system that simulates a Mealy machine."""

    def __init__(self, mealy: Mealy) -> None:
        self.inputs = mealy.inputs
        self._rows = [
            {
                symbol: (target, mealy.outputs[output])
                for symbol, target, output in zip(mealy.inputs, *row, strict=True)
                if target >= 0
            }
            for row in zip(mealy.successor.tolist(), mealy.output.tolist(), strict=True)
        ]
        self._state = self._initial = mealy.initial

    def reset(self) -> None:
        self._state = self._initial

    def step(self, symbol: str) -> str:
        try:
            self._state, output = self._rows[self._state][symbol]
        except KeyError:
            raise SystemFailure("has no transition for the last input") from None
        return output
