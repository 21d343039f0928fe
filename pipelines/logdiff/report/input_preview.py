"""Previews parsed logs: candidate status codes, and the traces as JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from logdiff.parsing.reader import ParseResult
from logdiff.parsing.templates.masking import WORD_WITH_DIGIT
from logdiff.traces import Traces

_MAX_CODE_VALUES = 8
_MIN_LINES_PER_VALUE = 3
_MAX_CODE_LENGTH = 6
_ROWS_PER_BATCH = 10_000
_TRACE_COLUMNS = (
    "day",
    "started_at",
    "environment",
    "merchant",
    "release",
    "outcome",
    "completeness",
)


@dataclass(frozen=True)
class CodeCandidate:
    """A masked template parameter with few values, and the pattern that would keep them."""

    event: str
    values: list[str]
    pattern: str


def find_code_candidates(parsed: ParseResult) -> list[CodeCandidate]:
    """Return the candidates of `parsed`, which must have `samples`; frequent events first."""
    if parsed.samples is None:
        return []
    grouped = parsed.samples.group_by("name").agg("message")
    events = parsed.events.join(grouped, on="name", maintain_order="left")
    codes = []
    for name, count, messages in events.select("name", "count", "message").iter_rows():
        parameters: dict[str, set[str]] = {}
        for message in messages:
            for prefix, value in _find_parameters(message[:1000]):
                parameters.setdefault(prefix, set()).add(value)
        for prefix, values in parameters.items():
            has_few_values = 1 < len(values) <= min(_MAX_CODE_VALUES, count // _MIN_LINES_PER_VALUE)
            is_masked = f"{prefix}<*>" in name
            if has_few_values and is_masked and max(map(len, values)) <= _MAX_CODE_LENGTH:
                pattern = rf"\b{pl.escape_regex(prefix)}\w+".replace("'", ".")
                codes.append(CodeCandidate(name, sorted(values), pattern))
    return codes


def _find_parameters(message: str) -> list[tuple[str, str]]:
    """Return each word of `message` that has a digit, with the word and punctuation before it."""
    pattern = rf"\b([A-Za-z_]+[ :=#(\[\"']+|[A-Za-z_]+_)({WORD_WITH_DIGIT})(?![.:/-]?\w)"
    return re.findall(pattern, message)


def iter_trace_json(traces: Traces) -> Iterator[str]:
    """Yield a JSON line for each of `traces`, with its attributes as top-level keys."""
    standard_keys = ("trace_id", "events", *_TRACE_COLUMNS, "file", "line")
    # An attribute must not hide one of the trace's own keys.
    clash = rf'([{{,]"(?:{"|".join(standard_keys)}))":'
    other_attributes = pl.col("attributes").str.replace_all(clash, '${1}_":').str.slice(1)
    for rows in traces.table.iter_slices(_ROWS_PER_BATCH):
        events = traces.variants.take(rows["variant"].to_numpy()).to_lists()
        encoded = pl.struct(*standard_keys).struct.json_encode()
        line = pl.coalesce(encoded.str.strip_suffix("}") + "," + other_attributes, encoded) + "\n"
        yield rows.with_columns(events).select(line.str.join()).item()
