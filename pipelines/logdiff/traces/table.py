"""The table of traces: one row per trace, with the index of its variant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import polars as pl

from logdiff.arrays import Int32s
from logdiff.traces.variants import Variants


class Completeness(StrEnum):
    """Only complete traces are learned from and aligned."""

    COMPLETE = "complete"
    OPEN = "open"  # Cut off by the edge of the input; the rest may yet arrive.
    INCOMPLETE = "incomplete"  # Never ended, although the input goes on.
    DAMAGED = "damaged"  # Lost a line that could not be read.


TRACE_SCHEMA = pl.Schema(
    {
        "trace_id": pl.String(),
        "variant": pl.Int32(),  # Index into `Traces.variants`.
        "day": pl.Date(),  # The UTC day of the first event.
        "started_at": pl.Datetime("us", "UTC"),
        "environment": pl.String(),
        "merchant": pl.String(),
        "release": pl.String(),
        "outcome": pl.String(),
        "completeness": pl.String(),
        "attributes": pl.String(),  # All other attributes: a JSON object of text values.
        "file": pl.String(),  # Where the first event stands.
        "line": pl.Int64(),
        "lines": pl.List(pl.Int32()),  # Per event: its line in `file`, or null if elsewhere.
        "gaps_ms": pl.List(pl.Float32()),  # Per event: time since the one before; 0 at first.
    }
)


@dataclass(frozen=True, eq=False)
class Traces:
    """`table` has `TRACE_SCHEMA`, and `variants.counts` counts its rows by `variant`.

    Only `trace_id`, `variant` and `completeness` are never null.
    """

    variants: Variants
    table: pl.DataFrame

    @classmethod
    def build(cls, variants: Variants, table: pl.DataFrame) -> Traces:
        """Add the absent columns to `table`, drop unused `variants` and recount the rest."""
        defaults = {"completeness": Completeness.COMPLETE.value}
        table = table.select(
            (pl.col(name) if name in table.columns else pl.lit(defaults.get(name)))
            .cast(dtype)
            .alias(name)
            for name, dtype in TRACE_SCHEMA.items()
        )
        variant = table["variant"].to_numpy()
        counts = np.bincount(variant, minlength=len(variants))
        used_variants = np.flatnonzero(counts)
        new_indices = (np.cumsum(counts > 0) - 1).astype(np.int32)
        return cls(
            variants.take(used_variants, counts[used_variants]),
            table.with_columns(variant=new_indices[variant]),
        )

    @classmethod
    def from_lists(cls, table: pl.DataFrame) -> Traces:
        """Build traces from the columns `trace_id` and `events` (lists of names) of `table`."""
        variants, variant = Variants.group_lists(table["events"])
        return cls.build(variants, table.with_columns(variant=variant))

    @classmethod
    def from_sequences(cls, sequences: Iterable[Sequence[str]]) -> Traces:
        """Build traces, numbered from 1, from a few `sequences` given as Python lists."""
        lists = pl.Series("events", [list(s) for s in sequences], dtype=pl.List(pl.String))
        return cls.from_lists(lists.to_frame().with_row_index("trace_id", 1))

    def __len__(self) -> int:
        return self.table.height

    @property
    def variant(self) -> Int32s:
        """The variant of each trace."""
        return self.table["variant"].to_numpy(writable=True)

    def filter(self, predicate: pl.Expr) -> Traces:
        """Return the traces that match `predicate`."""
        matching = self.table.filter(predicate)
        return self if matching.height == len(self) else Traces.build(self.variants, matching)

    def complete(self) -> Traces:
        """Return the complete traces."""
        return self if self._complete is None else self._complete

    @cached_property
    def _complete(self) -> Traces | None:
        """The complete traces, or None if all are, which avoids a reference cycle."""
        mask = self.table["completeness"] == Completeness.COMPLETE.value
        return None if mask.all() else Traces.build(self.variants, self.table.filter(mask))
