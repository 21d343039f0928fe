"""A payment terminal's log: fourteen digits of time, a tab, and the message."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from logdiff.arrays import build_string_column
from logdiff.errors import InputError
from logdiff.parsing.line_reader import MAX_RECORD_BYTES, align_blocks
from logdiff.parsing.records import FileParseContext

POS_START = r"(?i)^Starting TX\b"
POS_END = r"(?i)^Final[ _]status\s*:[\s_]*([^/\s]+(?: [^/\s]+)*)?"
POS_ID = r"tender_reference\s*=\s*([^/\s,;]+)"

_VERSION = r"version\s*:\s*(?P<release>[^/\s]+)"
_DEFAULT_VENDORS = "Adyen|Terminal|Software|POS"


def is_digit_insensitive(pattern: str) -> bool:
    """Return whether `pattern` is one of this format's, which ignore the digits of a message."""
    return pattern in (POS_START, POS_END, POS_ID) or pattern.endswith(f" )?{_VERSION}")


def read_pos(blocks: Iterator[bytes], context: FileParseContext) -> Iterator[pl.DataFrame]:
    from logdiff.parsing import kernels

    first = next(blocks)
    # Under another name, the version line is known by standing just before a start.
    vendor = re.search(rb"\d\s([A-Za-z]+) version\s*:.*\n[\d.,]+\sStarting TX", first[: 1 << 16])
    vendors = _DEFAULT_VENDORS + (f"|{vendor[1].decode()}" if vendor else "")
    options = context.options
    implied = {
        "start": options.start or POS_START,
        "end": options.end or POS_END,
        "headers": (*options.headers, f"(?i)^(?:(?:{vendors}) )?{_VERSION}"),
        "trace_pattern": options.trace_pattern or POS_ID,
    }
    context.options = options.model_copy(update=implied)
    max_line_bytes = min(options.max_line_bytes, MAX_RECORD_BYTES // 2)
    causes = {
        kernels.NO_TIME: "no timestamp",
        kernels.BAD_DATE: "an impossible date",
        kernels.TOO_LONG: f"more than {max_line_bytes:,} bytes",
    }
    has_started = False
    for content in align_blocks(chain([first], blocks)):
        line_count, rows, error_codes, times, data, offsets = kernels.split_pos(
            np.frombuffer(content, np.uint8), max_line_bytes
        )
        title_count = 0 if has_started else int(rows[0]) if len(rows) else line_count
        has_started = has_started or len(rows) > 0
        local = pl.Series(times)
        if error_codes.any():
            local = local.scatter(np.flatnonzero(error_codes), None)
        records = pl.DataFrame(
            {
                "line": rows + np.int32(context.read + 1),
                "time": context.get_timestamp_parser().convert_to_utc(local),
                "message": build_string_column(data, offsets),
            }
        )
        context.read += line_count
        context.ignored += title_count
        context.continuation += line_count - title_count - len(rows)
        if not content.endswith(b"\n"):
            records = records.with_columns(torn=pl.col("line") == context.read)
        if error_codes.any():
            cause = pl.lit(pl.Series(error_codes)).replace_strict(causes, default=None)
            records = context.reject_records(records, cause, pl.col("message"))
        yield records
    if not has_started:
        raise InputError(
            f"{context.label}: no line starts with fourteen digits of time, as in the format pos."
        )
