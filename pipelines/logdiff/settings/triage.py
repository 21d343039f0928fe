"""The `[triage]` section."""

from pydantic import Field

from logdiff.settings.section import Section


class TriageOptions(Section):
    """Where accepted findings are kept, and when they return."""

    file: str | None = Field(
        default=None,
        min_length=1,
        description="The file of accepted findings, such as one in your repository. "
        "By default it is triage.toml in the store.",
    )
    jump: float = Field(
        default=2,
        gt=1,
        description="An accepted finding is raised again once its odds ratio or latency ratio "
        "is this many times that at its acceptance.",
    )
