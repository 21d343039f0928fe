"""The simulator, and the parser for the option `--change` of `logdiff simulate`."""

from collections.abc import Callable
from datetime import date
from typing import Any

from logdiff.errors import ConfigError
from logdiff.simulate import Change, simulate

__all__ = ["parse_change", "simulate"]

_FIELD_PARSERS: dict[str, Callable[[str], Any]] = {
    "share": float,
    "release": str,
    "merchant": str,
    "first_day": date.fromisoformat,
    "last_day": date.fromisoformat,
}


def parse_change(text: str) -> Change:
    """Parse `text` of the form KIND[,FIELD=VALUE...]."""
    kind, *parts = text.split(",")
    try:
        pairs = [part.split("=", 1) for part in parts]
        return Change(kind, **{key: _FIELD_PARSERS[key](value) for key, value in pairs})
    except KeyError, ValueError:
        raise ConfigError(
            f"--change {text}: write it as skipped_pin,share=0.02,first_day=2026-03-09; "
            f"the keys are {', '.join(_FIELD_PARSERS)}."
        ) from None
