"""Reads logs without storing them, for `logdiff traces`."""

from logdiff.parsing import ParseResult, Source, read_traces
from logdiff.parsing.line_counts import describe_causes
from logdiff.progress import Progress
from logdiff.report.input_preview import find_code_candidates, iter_trace_json
from logdiff.settings import Settings

__all__ = [
    "ParseResult",
    "describe_causes",
    "find_code_candidates",
    "iter_trace_json",
    "read_preview",
]


def read_preview(
    source: Source, settings: Settings, progress: Progress, *, sample_messages: bool
) -> ParseResult:
    """Read `source`. With `sample_messages`, keep some raw messages of each event."""
    return read_traces([source], settings, progress=progress, sample=sample_messages)[0]
