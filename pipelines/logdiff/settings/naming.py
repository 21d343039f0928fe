"""The `[naming]` section."""

from pydantic import Field

from logdiff.settings.patterns import Patterns
from logdiff.settings.section import Section


class NamingOptions(Section):
    """How messages become event names."""

    masks: Patterns = Field(
        default=(),
        description="Patterns whose match, or only its one group, is masked in event names, "
        "examples and rejected lines.",
    )
    keep: Patterns = Field(
        default=(),
        description="Patterns whose match stays in the name with its digits: `ARC \\d+`.",
    )
    ignore: Patterns = Field(
        default=(), description="Patterns of the messages or event names to ignore."
    )
    slot_values: int = Field(
        default=24,
        ge=2,
        description="Number of distinct words that makes a position in a message a parameter. "
        "Identifiers and field values need fewer; steps and statuses need more.",
    )
    max_events: int = Field(
        default=20_000, ge=1, description="Maximum number of distinct event names in one input."
    )
