"""The k-sequences of events that only some logs contain: 2KDiff and nKDiff (Amar et al., 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heapify, heappop, heappush

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from logdiff.arrays import Int64s, compute_offsets, compute_row_indices
from logdiff.automata import Automaton
from logdiff.errors import ConfigError, InputError, LimitError
from logdiff.traces import Traces, Variants

MAX_LENGTH = 20
MAX_LOGS = 5000

START, END = "(start)", "(end)"
_MAX_LISTED_LOGS = 3


@dataclass(frozen=True, eq=False)
class KSequences:
    """The k-sequences of each trace of each log. The start and the end count as events."""

    logs: tuple[str, ...]
    traces: pl.DataFrame  # log (an index), trace_id, variant.
    names: tuple[str, ...]  # The events, then START and END.
    events: Int64s  # A row for each sequence; a short trace is padded with END.
    in_variants: csr_array  # Variants by sequences: 1 where it occurs.

    @classmethod
    def from_traces(cls, parts: Sequence[tuple[Traces, pl.Expr]], length: int) -> KSequences:
        """Index the sequences of `length` events; each of `parts` has traces and their log name."""
        if not 1 <= length <= MAX_LENGTH:
            raise ConfigError(f"the length is {length}; choose one from 1 to {MAX_LENGTH}.")
        lists = pl.concat([traces.variants.to_lists() for traces, _ in parts])
        variants, merged = Variants.group_lists(lists)
        variant_offsets = compute_offsets(np.array([len(traces.variants) for traces, _ in parts]))
        table = pl.concat(
            traces.table.select("trace_id", log=log, variant=merged[first + traces.variant])
            for (traces, log), first in zip(parts, variant_offsets, strict=False)
        )
        logs = table["log"].unique().sort().to_list()
        if len(logs) < 2:
            reason = f"only {logs[0]!r} has any" if logs else "there are none"
            raise InputError(f"comparing needs complete traces in two logs or more; {reason}.")
        if len(logs) > MAX_LOGS:
            raise LimitError(f"there are {len(logs):,} logs; up to {MAX_LOGS:,} are compared.")
        table = table.with_columns(pl.col("log").cast(pl.Enum(logs)).to_physical().cast(pl.Int64))
        return cls(
            tuple(logs), table, (*variants.names, START, END), *_extract_windows(variants, length)
        )

    @cached_property
    def sizes(self) -> Int64s:
        """The number of traces in each log."""
        return np.bincount(self.traces["log"].to_numpy())

    @cached_property
    def counts(self) -> csr_array:
        """Logs by sequences: the number of traces that contain it."""
        cells = (self.traces["log"].to_numpy(), self.traces["variant"].to_numpy())
        shape = (len(self.logs), self.in_variants.shape[0])
        return csr_array((np.ones(self.traces.height, np.int64), cells), shape) @ self.in_variants

    def get_event_names(self, sequence: int) -> list[str]:
        """Return the event names of `sequence`, without padding."""
        codes = self.events[sequence].tolist()
        end = len(self.names) - 1
        return [self.names[c] for c in (codes[: codes.index(end) + 1] if end in codes else codes)]

    def differences(self) -> pl.DataFrame:
        """Return a row for each sequence that some log lacks, the most frequent first.

        Examples are selected so that a few traces cover all the differences.
        """
        logs_by_sequence = self._logs_by_sequence
        rows = np.flatnonzero(np.diff(logs_by_sequence.indptr) < len(self.logs))
        logs = pl.Series(self.logs, dtype=pl.String)
        present = [
            logs_by_sequence.indices[
                logs_by_sequence.indptr[row] : logs_by_sequence.indptr[row + 1]
            ]
            for row in rows
        ]
        traces = logs_by_sequence.sum(axis=1)[rows]
        examples = self.traces.sort("log", "trace_id").unique("variant", keep="first")
        table = pl.DataFrame(
            {
                "sequence": pl.Series(
                    map(self.get_event_names, rows.tolist()), dtype=pl.List(pl.String)
                ),
                "logs": pl.Series(
                    [logs.gather(log_indices) for log_indices in present], dtype=pl.List(pl.String)
                ),
                "traces": traces,
                "share": traces
                / np.array([self.sizes[log_indices].sum() for log_indices in present]),
                "variant": _compute_set_cover(self.in_variants[:, rows]).astype(np.int32),
            }
        ).join(examples, on="variant", maintain_order="left")
        return table.select(
            pl.exclude("variant", "log", "trace_id"),
            example_log=logs.gather(table["log"]),
            example_trace_id="trace_id",
        ).sort("traces", descending=True, maintain_order=True)

    def automaton(self) -> Automaton:
        """Build nKDiff's model: a state per k-1 events, and a transition per sequence.

        A transition that some log lacks is labelled with the logs that contain it.
        """
        logs_by_sequence, triples = self._logs_by_sequence, []
        for sequence in range(len(self.events)):
            log_indices = logs_by_sequence.indices[
                logs_by_sequence.indptr[sequence] : logs_by_sequence.indptr[sequence + 1]
            ]
            *prefix, last = self.get_event_names(sequence)
            source = " → ".join(prefix)
            target = END if last == END else " → ".join([*prefix, last][1:])
            triples.append((source, last + _format_label_suffix(self.logs, log_indices), target))
            if prefix[:1] == [START]:
                prefixes = [" → ".join(prefix[:size]) for size in range(1, len(prefix) + 1)]
                triples += zip(prefixes, prefix[1:], prefixes[1:], strict=False)
        return Automaton.of(triples, START if self.events.shape[1] > 1 else "", [END])

    @cached_property
    def _logs_by_sequence(self) -> csr_array:
        return self.counts.T.tocsr()


def _extract_windows(variants: Variants, length: int) -> tuple[Int64s, csr_array]:
    """Return the distinct windows of `length` events, and the variants that contain each."""
    start, end = len(variants.names), len(variants.names) + 1
    sizes = np.maximum(np.diff(variants.offsets) + 2, length)
    bounds = compute_offsets(sizes)
    padded = np.full(bounds[-1], end)
    padded[bounds[:-1]] = start
    variant_indices = compute_row_indices(variants.offsets)
    padded[np.arange(len(variant_indices)) + (bounds - variants.offsets)[variant_indices] + 1] = (
        variants.events
    )
    variant = compute_row_indices(bounds)
    window_starts = np.flatnonzero(np.arange(len(padded)) + length <= bounds[variant + 1])
    sequence = np.zeros(len(window_starts), np.int64)
    for step in range(length):
        keys = sequence * (end + 1) + padded[window_starts + step]
        _, first, sequence = np.unique(keys, return_index=True, return_inverse=True)
    occurrences = csr_array(
        (np.ones(len(window_starts), np.int64), (variant[window_starts], sequence))
    )
    return padded[window_starts[first, None] + np.arange(length)], occurrences.sign()


def _compute_set_cover(occurrences: csr_array) -> Int64s:
    """Return for each column of `occurrences` a row that has it, by greedy set cover."""
    selected_rows = np.full(occurrences.shape[1], -1)
    heap = [(-gain, row) for row, gain in enumerate(np.diff(occurrences.indptr).tolist()) if gain]
    heapify(heap)
    while heap:
        negative_gain, row = heappop(heap)
        columns = occurrences.indices[occurrences.indptr[row] : occurrences.indptr[row + 1]]
        uncovered = columns[selected_rows[columns] < 0]
        if len(uncovered) == -negative_gain:
            selected_rows[uncovered] = row
        elif len(uncovered):
            heappush(heap, (-len(uncovered), row))
    return selected_rows


def format_log_membership(logs: Sequence[str], containing: Sequence[str]) -> str:
    """Return "only in a, b" or "not in c" for `containing` among `logs`, whichever is shorter."""
    present = set(containing)
    missing = [log for log in logs if log not in present]
    preposition, listed = (
        ("only in", containing) if len(containing) <= len(missing) else ("not in", missing)
    )
    suffix = (
        f" and {len(listed) - _MAX_LISTED_LOGS:,} more" if len(listed) > _MAX_LISTED_LOGS else ""
    )
    return f"{preposition} {', '.join(listed[:_MAX_LISTED_LOGS])}{suffix}"


def _format_label_suffix(logs: Sequence[str], log_indices: Int64s) -> str:
    return (
        ""
        if len(log_indices) == len(logs)
        else f" [{format_log_membership(logs, [logs[i] for i in log_indices])}]"
    )
