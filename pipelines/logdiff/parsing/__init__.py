"""Lines to traces.

A reader turns a file into records. A record's message, masked, is its shape. The records of
one trace in one file are a fragment; fragments merge into traces, and shapes get their names.
"""

from logdiff.parsing.line_counts import LineCounts
from logdiff.parsing.reader import ParseResult, read_traces
from logdiff.parsing.sources import Source

__all__ = ["LineCounts", "ParseResult", "Source", "read_traces"]
