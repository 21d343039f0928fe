"""Console output. Log text is never interpreted as markup or as terminal control codes."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Any

ERROR_STATUS = 2
INTERRUPTED_STATUS = 130
VERDICT_STATUS = {"pass": 0, "fail": 1, "unknown": 3}

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def escape_control_characters(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def print_output(text: str = "") -> None:
    """Print `text`, a part of the result, to standard output."""
    print(escape_control_characters(text))


def print_message(text: str) -> None:
    """Print the message `text` to standard error."""
    print(escape_control_characters(text), file=sys.stderr)


def print_json(row: Mapping[str, Any]) -> None:
    print(json.dumps(row, default=str, allow_nan=False))
