"""Planting one edit in some traces of a real log."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl

from logdiff.traces import Traces

EDITS = ("skip", "swap", "repeat", "insert")
NEW_EVENT = "new_event"


def plant_edit(
    traces: Traces, edit: str, trace_count: int, rng: np.random.Generator
) -> tuple[Traces, list[str]]:
    """Edit `trace_count` traces at one random pair of adjacent events; also return their ids.

    The pair is any that enough traces have. `insert` adds an event that the log has elsewhere.
    """
    table = traces.table.with_columns(events=traces.variants.to_lists().gather(traces.variant))
    events, gaps = table["events"].to_list(), table["gaps_ms"].to_list()
    counts = Counter(
        pair for trace in events for pair in set(pairwise(trace)) if pair[0] != pair[1]
    )
    eligible = sorted(pair for pair, count in counts.items() if count >= trace_count)
    if not eligible:
        return traces, []
    pair = eligible[rng.integers(len(eligible))]
    others = sorted(set(traces.variants.names) - set(pair))
    replacement = {
        "skip": [pair[0]],
        "swap": pair[::-1],
        "repeat": [*pair, pair[1]],
        "insert": [pair[0], others[rng.integers(len(others))], pair[1]],
        NEW_EVENT: [pair[0], "a step that was never logged", pair[1]],
    }[edit]
    rows = [row for row, trace in enumerate(events) if pair in pairwise(trace)]
    rows = rng.choice(rows, trace_count, replace=False)
    for row in rows:
        start = list(pairwise(events[row])).index(pair)
        events[row][start : start + 2] = replacement
        if gaps[row] is not None:
            gaps[row][start : start + 2] = [*gaps[row][start : start + 2], 0.0][: len(replacement)]
    edited = table.with_columns(
        events=pl.Series(events), gaps_ms=pl.Series(gaps, dtype=pl.List(pl.Float32)), lines=None
    )
    return Traces.from_lists(edited), table["trace_id"].gather(rows).to_list()
