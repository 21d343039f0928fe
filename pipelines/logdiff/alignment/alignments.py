"""The result of aligning variants: a row of moves for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from logdiff.arrays import Bools, Floats, Int8s, Int32s, Int64s, compute_offsets, take_rows

_MOVE_COLUMNS = ("kind", "event", "state")
_VARIANT_COLUMNS = ("cost", "log_likelihood", "search")


class Move(IntEnum):
    MATCH = 0
    ADDED = 1  # In the trace, and not in the specification.
    SKIPPED = 2  # In the specification, and not in the trace.


class SearchStatus(IntEnum):
    FINISHED = 0
    BOUNDED = 1  # A valid alignment from the bounded fallback; it may not be the cheapest.
    GIVEN_UP = 2  # A limit was exceeded: no moves, and a cost of -1.


@dataclass(frozen=True, eq=False, kw_only=True)
class Alignments:
    """The moves of variant `v` are `offsets[v]` to `offsets[v + 1]`.

    Its matched and added events are the variant's events, in logged order.
    """

    names: tuple[str, ...]  # Sorted: those of the variants and of the specification.
    offsets: Int64s
    kind: Int8s  # Per move: a `Move`.
    event: Int32s  # Per move: an index into `names`.
    state: Int32s  # Per move: the state of the specification in which it was made.
    cost: Int32s  # Per variant.
    log_likelihood: Floats  # Per variant: natural log of its model path; NaN without counts.
    search: Int8s  # Per variant: a `SearchStatus`.

    @classmethod
    def concatenate(cls, parts: Sequence[Alignments]) -> Alignments:
        """Concatenate one or more `parts` that have the same names."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            names=parts[0].names,
            offsets=compute_offsets(np.concatenate([np.diff(part.offsets) for part in parts])),
            **{
                column: np.concatenate([getattr(part, column) for part in parts])
                for column in (*_MOVE_COLUMNS, *_VARIANT_COLUMNS)
            },
        )

    def take(self, rows: NDArray[np.integer]) -> Alignments:
        moves, offsets = take_rows(self.offsets, rows)
        return Alignments(
            names=self.names,
            offsets=offsets,
            **{column: getattr(self, column)[moves] for column in _MOVE_COLUMNS},
            **{column: getattr(self, column)[rows] for column in _VARIANT_COLUMNS},
        )

    def __len__(self) -> int:
        return len(self.cost)

    @property
    def conforms(self) -> Bools:
        return self.cost == 0
