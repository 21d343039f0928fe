"""Message templates, such as `Host replied in {ms} ms`, and the events that they stand for."""

import re

PARAMETER_PATTERN = re.compile(r"\{(\w+)\}")
_VARIABLE_PATTERN = re.compile(r"\{\w+\}(?: ms)?|\d+")


def get_event_name(template: str) -> str:
    """Return the first line of `template`, masked as ingest masks it."""
    return _VARIABLE_PATTERN.sub("<*>", template.partition("\n")[0])
