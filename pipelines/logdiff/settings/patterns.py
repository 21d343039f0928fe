"""Field types that several sections share."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from logdiff.durations import parse_duration_us


def _validate_pattern(pattern: str) -> str:
    # Polars runs the patterns, so its dialect decides.
    import polars as pl

    if "\b" in pattern:
        raise ValueError(
            "in double quotes \\b is a backspace; write the pattern in 'single quotes'"
        )
    try:
        matches_empty_text = pl.Series([""]).str.contains(pattern).item()
    except pl.exceptions.ComputeError as error:
        cause = re.search(r"^error: (.+)", str(error), re.MULTILINE)
        raise ValueError(
            f"{pattern!r} is no regular expression: {cause[1] if cause else 'too large'}"
        ) from None
    if matches_empty_text and "(?P<" not in pattern and "(?<" not in pattern:
        raise ValueError(f"{pattern!r} matches empty text, and so every line")
    return pattern


def _parse_duration(value: object) -> object:
    # Pydantic itself reads numbers, and ISO 8601 durations such as PT30M, which it also writes.
    if not isinstance(value, str) or re.match(r"PT?\d", value):
        return value
    return parse_duration_us(value, default_unit="s") / 1e6


def _wrap_string(value: object) -> object:
    return [value] if isinstance(value, str) else value


Pattern = Annotated[str, AfterValidator(_validate_pattern)]
Patterns = Annotated[tuple[Pattern, ...], BeforeValidator(_wrap_string)]
Names = Annotated[tuple[str, ...], BeforeValidator(_wrap_string)]
Duration = Annotated[timedelta, BeforeValidator(_parse_duration)]
