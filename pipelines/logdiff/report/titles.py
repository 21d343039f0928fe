"""The title of a batch, in every output format."""

from datetime import date


def format_batch_title(workflow: str, day: date | None) -> str:
    name = {"coverage": "Test coverage"}.get(workflow, workflow.capitalize())
    return name if day is None or workflow == "diff" else f"{name}, {day}"
