"""The arguments of the peer tools, and parsers of their output."""

import re
from collections.abc import Sequence

# The settings with which FlexFringe does best on these traces.
FLEXFRINGE = (
    "--heuristic-name alergia --data-name alergia_data --largestblue 1 --extend 0 --sinkson 0 "
    "--finalprob 1 --confidence_bound 0.05 --state_count 0 --symbol_count 0"
)

type Trace = tuple[str, ...]


def format_ebi_log(traces: Sequence[Trace]) -> str:
    lines = ["finite language", len(traces), *(x for trace in traces for x in (len(trace), *trace))]
    return "".join(f"{line}\n" for line in lines)


def parse_ebi_alignments(output: str) -> dict[Trace, tuple[tuple[str, str], ...]]:
    """Parse the edits of each trace from `output`, in which Ebi uses its own order."""
    differences = {}
    for alignment in output.split("# alignment ")[1:]:
        moves = re.findall(r"^(synchronous|log|model) move\nlabel (.*)$", alignment, re.MULTILINE)
        trace = tuple(label for kind, label in moves if kind != "model")
        differences[trace] = tuple(move for move in moves if move[0] != "synchronous")
    return differences
