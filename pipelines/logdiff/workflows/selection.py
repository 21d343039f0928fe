"""One side of a comparison, described so that any worker can load it."""

from dataclasses import dataclass
from datetime import date
from typing import Literal


@dataclass(frozen=True)
class Selection:
    """The traces of `days` whose `column` is `value`; None selects those where it is null."""

    environment: str
    days: tuple[date, ...]
    column: Literal["release", "merchant"]
    value: str | None
    traces: int  # The expected count, after sampling.
    share: float = 1.0
    has_legacy_names: bool = False  # Whether to load it with the aliases of `store.legacy_names`.

    @property
    def scope(self) -> str:
        """What a model of these traces describes."""
        return "tests" if self.environment == "test" else self.column

    def __str__(self) -> str:
        first, last = self.days[0], self.days[-1]
        period = f"on {first}" if first == last else f"from {first} to {last}"
        source = "robot tests" if self.environment == "test" else "live traces"
        return (
            f"{source} {period}"
            if self.value is None
            else (f"{source} of {self.column} {self.value} {period}")
        )
