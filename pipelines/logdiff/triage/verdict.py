"""Computes the verdict of a run. A run passes only if it had enough data to fail."""

from dataclasses import dataclass
from enum import StrEnum

from logdiff.formatting import format_count, format_percent


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class RunCounts:
    """What a run could and could not compare."""

    reference_traces: int | None  # None for a hand-written model, which needs no traces.
    observed_traces: int
    unaligned_traces: int = 0
    unfinished_traces: int = 0
    cut_traces: int = 0  # They deviate where the edge of the input may have cut them.
    unexplained_traces: int = 0  # They log a never-seen event that is not raised.
    untraced_rates: tuple[float, float] = (0, 0)  # By side: the fraction of events without a trace.


def find_inconclusive_reason(counts: RunCounts, min_traces: int) -> str | None:
    """Return why a run that raises nothing cannot pass, or None if it can."""
    reference, observed = counts.reference_traces, counts.observed_traces
    if observed == 0:
        unfinished = f": {format_count(counts.unfinished_traces, 'trace')}, none complete"
        return "no data" + (unfinished if counts.unfinished_traces else "")
    if reference == 0:
        return "no baseline"
    if reference is not None and min(reference, observed) < min_traces:
        return (
            f"too few traces: {reference:,} in the reference and {observed:,} observed, "
            f"where each side needs {min_traces:,}"
        )
    if counts.unaligned_traces + counts.unfinished_traces > observed - counts.unaligned_traces:
        return "too few traces: most are unfinished or could not be aligned"
    if 2 * counts.cut_traces > observed:
        return "too short an input: most traces lack their start or their end at its edges"
    reference_rate, observed_rate = counts.untraced_rates
    if 2 * (1 - observed_rate) < 1 - reference_rate:
        return (
            f"too few lines: {format_percent(observed_rate)} of the observed lines have no trace "
            f"id, against {format_percent(reference_rate)} in the reference"
        )
    if counts.unexplained_traces >= min_traces:
        return (
            f"too little evidence: {counts.unexplained_traces:,} "
            f"of {observed:,} observed traces log "
            "events that the reference lacks, and it cannot tell whether those are new"
        )
    return None


def compute_verdict(
    raised_count: int, accepted_count: int, inconclusive_reason: str | None
) -> tuple[Verdict, str]:
    """Return the verdict and its reason; `raised_count` includes the accepted findings."""
    accepted = f"{format_count(accepted_count, 'finding')} accepted; " if accepted_count else ""
    if open_count := raised_count - accepted_count:
        return Verdict.FAIL, f"{accepted}{format_count(open_count, 'finding')} raised"
    if inconclusive_reason is not None:
        return Verdict.UNKNOWN, accepted + inconclusive_reason
    return Verdict.PASS, accepted + ("nothing else raised" if accepted_count else "nothing raised")
