"""Counts of the lines read, by category, and the limit on rejected lines."""

from dataclasses import dataclass

import polars as pl

from logdiff.errors import InputError

REJECTED_SCHEMA = pl.Schema(
    {
        "file": pl.String(),
        "line": pl.Int64(),
        "cause": pl.String(),
        "text": pl.String(),
        "merchant": pl.String(),
    }
)

_DEFAULT_MAX_REJECTED_RATE = 0.05
_MAX_TOLERATED_REJECTIONS = 10
_MAX_REPORTED_CAUSES = 5


@dataclass(frozen=True)
class LineCounts:
    """read = used + continuation + ignored + duplicate + rejected."""

    read: int = 0
    used: int = 0
    continuation: int = 0
    ignored: int = 0
    duplicate: int = 0
    rejected: int = 0

    def __add__(self, other: LineCounts) -> LineCounts:
        return LineCounts(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def with_duplicates(self, lines: int) -> LineCounts:
        """Return the counts with `lines` moved from `used` to `duplicate`."""
        return self + LineCounts(used=-lines, duplicate=lines)

    def __str__(self) -> str:
        return (
            f"{self.read:,} lines read = {self.used:,} used + {self.continuation:,} continuation"
            f" + {self.ignored:,} ignored + {self.duplicate:,} duplicate"
            f" + {self.rejected:,} rejected"
        )


def check_rejected(
    label: str, line_counts: LineCounts, rejected: pl.DataFrame, max_rate: float | None
) -> None:
    """Raise InputError, with the most frequent causes, if over `max_rate` of lines are rejected."""
    count, rate = line_counts.rejected, _DEFAULT_MAX_REJECTED_RATE if max_rate is None else max_rate
    if count <= rate * line_counts.read:
        return
    if (
        max_rate is None
        and count <= _MAX_TOLERATED_REJECTIONS
        and count < line_counts.used + line_counts.duplicate
    ):
        return
    raise InputError(
        f"{label}: {count:,} of {line_counts.read:,} lines were rejected, more than the "
        f"{rate * 100:g}% that --max-rejected allows: {'; '.join(describe_causes(rejected))}."
    )


def describe_causes(rejected: pl.DataFrame) -> list[str]:
    """Return the most frequent causes in `rejected`, each with its count and its first line."""
    causes = (
        rejected.group_by("cause", maintain_order=True)
        .agg(pl.len(), pl.col("file", "line").first(), pl.col("text").first().str.head(100))
        .sort("len", descending=True, maintain_order=True)
    )
    return [
        f"{count:,} with {cause}, first at {file} line {line} ({text!r})"
        for cause, count, file, line, text in causes.head(_MAX_REPORTED_CAUSES).rows()
    ]
