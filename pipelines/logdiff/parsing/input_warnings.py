"""Warnings that an input was probably not read as intended."""

import numpy as np
import polars as pl

from logdiff.traces import Variants

_MIN_TRACE_COUNT = 20


def find_input_warnings(label: str, variants: Variants) -> list[str]:
    notes = []
    single_event_count = variants.counts[np.diff(variants.offsets) == 1].sum()
    if single_event_count == variants.total >= _MIN_TRACE_COUNT:
        notes.append(f"{label}: every trace has one event; is its id that of a trace or of a line?")
    elif len(variants.names) == 1 and variants.total >= _MIN_TRACE_COUNT:
        notes.append(
            f"{label}: every event is named {variants.names[0]!r}; --message or --event names "
            "another column."
        )
    names = pl.Series("name", variants.names, dtype=pl.String).to_frame()
    if names.select(pl.col("name").str.contains("\ufffd", literal=True).any()).item():
        notes.append(f"{label}: some messages are not UTF-8; --encoding names another encoding.")
    folded = pl.col("name").str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    duplicates = names.filter(folded.is_duplicated(), folded.str.len_chars() > 1)
    if len(pair := duplicates.sort(folded, "name")["name"].head(2)):
        notes.append(f"{label}: {pair[0]!r} and {pair[1]!r} look alike, but are two events.")
    return notes
