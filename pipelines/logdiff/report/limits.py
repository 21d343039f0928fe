"""The limits on a page's size. A page states what it omits, and gives the SQL to query it."""

from dataclasses import dataclass, fields, replace

MAX_PAGE_BYTES = 4_800_000


@dataclass(frozen=True)
class PageLimits:
    runs: int = 2500
    # Only these first runs include non-significant findings, groups, a tree and a model.
    detailed_runs: int = 32
    findings: int = 900
    # The next three apply to one run; several detailed runs share a multiple of them.
    findings_per_category: int = 200
    paths: int = 600
    transitions: int = 2000
    moves: int = 400  # Per path.
    characters: int = 1000  # Per event name or sentence.
    cells: int = 60_000  # Counts by attribute values, which the filters add up.

    def divide_limit(self, limit: int, detailed_runs: int) -> int:
        return max(1, min(limit, limit * 4 // detailed_runs))

    def scale_down(self) -> PageLimits:
        halves = {field.name: getattr(self, field.name) // 2 + 1 for field in fields(self)}
        return replace(self, **halves)


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
