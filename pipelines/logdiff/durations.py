"""The parser for durations such as "90s" and "15m", in settings, options and rules."""

import re

MICROSECONDS_PER_UNIT = {
    "d": 86_400_000_000,
    "h": 3_600_000_000,
    "min": 60_000_000,
    "s": 1_000_000,
    "ms": 1000,
    "us": 1,
}
_UNIT_ALIASES = {"m": "min", "µs": "us", "sec": "s"}
# Group 1 is the number, and group 2 the optional unit.
DURATION_PATTERN = r"([0-9]{1,15}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})\s*(ms|us|µs|min|sec|[smhd])?(?!\w)"


def parse_duration_us(text: str, default_unit: str | None = None) -> int:
    """Return `text` in microseconds. A number without a unit has `default_unit`.

    Raises ValueError if `text` is malformed, or has no unit and `default_unit` is None.
    """
    if not (match := re.fullmatch(DURATION_PATTERN, text.strip().lower())):
        raise ValueError(f"{text!r} is not a duration; write it as 90s, 15m, 2h or 1d")
    if (unit := match[2] or default_unit) is None:
        raise ValueError(f"give the unit, such as {match[1]}s or {match[1]}ms")
    return round(float(match[1]) * MICROSECONDS_PER_UNIT[_UNIT_ALIASES.get(unit, unit)])
