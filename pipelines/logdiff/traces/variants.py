"""Distinct event sequences with counts: the input of every algorithm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logdiff.arrays import (
    Int32s,
    Int64s,
    build_list_column,
    compute_offsets,
    encode_dictionary,
    flatten_lists,
    take_rows,
)

# Hashing goes in blocks so that its temporaries stay in the processor's cache.
_ROWS_PER_BLOCK = 2048
_ROWS_PER_SLICE = 16_384


def hash_events(names: Iterable[str]) -> Int64s:
    """Return a hash of each of `names`. Ids are stored, so this is part of the store's format."""
    digests = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<i8").copy()


def hash_sequences(ids: Int64s, events: NDArray[np.integer], offsets: Int64s) -> Int64s:
    """Hash each sequence from the `ids` of its `events` and their positions. Also stored."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for block_start in range(0, len(hashes), _ROWS_PER_BLOCK):
        bounds = offsets[block_start : block_start + _ROWS_PER_BLOCK + 1]
        positions = np.arange(bounds[0], bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))
        mixed = positions.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed += ids.view(np.uint64)[events[bounds[0] : bounds[-1]]]
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            mixed ^= mixed >> np.uint64(31)
            mixed *= np.uint64(multiplier)
        sums = np.zeros(len(mixed) + 1, np.uint64)
        np.cumsum(mixed ^ (mixed >> np.uint64(31)), out=sums[1:])
        hashes[block_start : block_start + _ROWS_PER_BLOCK] = np.diff(sums[bounds - bounds[0]])
    return hashes.view(np.int64)


@dataclass(frozen=True, eq=False)
class Variants:
    """Variant `v` is `events[offsets[v]:offsets[v + 1]]`, seen in `counts[v]` traces.

    An event is an index into `names`, which is sorted. Arrays are writable and contiguous,
    so that each kernel compiles once.
    """

    names: tuple[str, ...]
    events: Int32s
    offsets: Int64s
    counts: Int64s

    @classmethod
    def group(
        cls,
        names: Sequence[str],
        events: NDArray[np.integer],
        offsets: Int64s,
        counts: Int64s | None = None,
    ) -> tuple[Variants, Int32s]:
        """Merge equal sequences, and also return the variant index of each.

        `names` may be unsorted and may repeat. Variants are sorted by id, and unused names are
        dropped, so the result depends only on the sequences.
        """
        ids = hash_sequences(hash_events(names), events, offsets)
        _, first_rows, variant_indices = np.unique(ids, return_index=True, return_inverse=True)
        items, distinct_offsets = take_rows(offsets, first_rows)
        distinct_events = events[items]
        used_codes = np.flatnonzero(np.bincount(distinct_events, minlength=len(names)))
        alphabet = tuple(sorted({names[code] for code in used_codes.tolist()}))
        totals = np.bincount(variant_indices, counts, len(first_rows)).astype(np.int64)
        grouped = cls(
            alphabet, find_codes(alphabet, names)[distinct_events], distinct_offsets, totals
        )
        return grouped, variant_indices.astype(np.int32)

    @classmethod
    def group_lists(cls, lists: pl.Series, counts: Int64s | None = None) -> tuple[Variants, Int32s]:
        """Merge equal sequences as `group` does, from `lists`, a column of lists of event names."""
        names: list[str] = []
        parts = [np.zeros(0, np.int32)]
        # Process slices, because names as text take ten times the memory of their codes.
        for slice_start in range(0, len(lists), _ROWS_PER_SLICE):
            part = lists.slice(slice_start, _ROWS_PER_SLICE).cast(pl.List(pl.String))
            slice_names, codes = encode_dictionary(flatten_lists(part))
            parts.append(codes + np.int32(len(names)))
            names += slice_names
        events = np.concatenate(parts)
        offsets = compute_offsets(lists.list.len().fill_null(0).to_numpy())
        return cls.group(names, events, offsets, counts)

    @classmethod
    def from_sequences(cls, sequences: Iterable[Sequence[str]]) -> Variants:
        """Build the variants of a small number of `sequences`, given as Python lists."""
        lists = pl.Series([list(sequence) for sequence in sequences], dtype=pl.List(pl.String))
        return cls.group_lists(lists)[0]

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, variant: int) -> tuple[str, ...]:
        codes = self.events[self.offsets[variant] : self.offsets[variant + 1]]
        return tuple(self.names[code] for code in codes)

    @property
    def total(self) -> int:
        """The number of traces."""
        return int(self.counts.sum())

    @cached_property
    def ids(self) -> Int64s:
        return hash_sequences(hash_events(self.names), self.events, self.offsets)

    def take(self, rows: NDArray[np.integer], counts: Int64s | None = None) -> Variants:
        """Return the variants at `rows` over the same names, with `counts` replaced if given."""
        items, offsets = take_rows(self.offsets, rows)
        selected_counts = self.counts[rows] if counts is None else counts
        return Variants(self.names, self.events[items], offsets, selected_counts)

    def sample_evenly(self, max_trace_count: int) -> Variants:
        """Return a systematic sample of at most `max_trace_count` traces."""
        if self.total <= max_trace_count:
            return self
        counts = np.diff(np.cumsum(self.counts) * max_trace_count // self.total, prepend=0)
        sampled_rows = np.flatnonzero(counts)
        return self.take(sampled_rows, counts[sampled_rows])

    def with_names(self, names: tuple[str, ...]) -> Variants:
        """Return the same variants over `names`, a sorted superset of their names."""
        if names == self.names:
            return self
        return Variants(
            names, find_codes(names, self.names)[self.events], self.offsets, self.counts
        )

    def to_lists(self) -> pl.Series:
        """Return each variant as a list of event names."""
        return build_list_column(
            pl.Series("events", self.names, pl.String).gather(self.events), self.offsets
        )


def find_codes(alphabet: Sequence[str], names: Sequence[str]) -> Int32s:
    """Return the index of each of `names` in `alphabet`, or -1."""
    index = {name: code for code, name in enumerate(alphabet)}
    return np.array([index.get(name, -1) for name in names], np.int32)
