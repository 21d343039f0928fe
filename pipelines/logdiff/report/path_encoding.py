"""Alignments in the compact form that scripts/report.js reads."""

from collections.abc import Collection, Sequence

import numpy as np

from logdiff.report.limits import PageLimits, truncate_text

_KINDS = {"match": 0, "added": 1, "skipped": 2}
_CONTEXT_MOVES = 12


class PathEncoder:
    """Assigns a code to each event name of a page, so that the page holds each name once."""

    def __init__(self, limits: PageLimits) -> None:
        self._limits = limits
        self._event_codes: dict[str, int] = {}

    @property
    def names(self) -> list[str]:
        return [truncate_text(name, self._limits.characters) for name in self._event_codes]

    def encode_event(self, name: str) -> int:
        return self._event_codes.setdefault(name, len(self._event_codes))

    def encode(
        self, kinds: Sequence[str], events: Sequence[str], focus: Collection[str] = ()
    ) -> list[int]:
        """Encode each move as 3 * event code + kind; -n stands for n omitted moves.

        A long path keeps its two ends, and the moves near a difference or an event of `focus`.
        """
        codes, previous = [], -1
        for position in self._select_positions(kinds, events, focus):
            if position > previous + 1:
                codes.append(previous + 1 - position)
            codes.append(3 * self.encode_event(events[position]) + _KINDS[kinds[position]])
            previous = position
        if len(kinds) > previous + 1:
            codes.append(previous + 1 - len(kinds))
        return codes

    def _select_positions(
        self, kinds: Sequence[str], events: Sequence[str], focus: Collection[str]
    ) -> Sequence[int]:
        if len(kinds) <= self._limits.moves:
            return range(len(kinds))
        notable_mask = np.array(kinds) != "match"
        if not notable_mask.any():
            notable_mask = np.array([event in focus for event in events])
        notable_mask[[0, -1]] = True
        near_positions = np.flatnonzero(
            np.convolve(notable_mask, np.ones(2 * _CONTEXT_MOVES + 1))[
                _CONTEXT_MOVES:-_CONTEXT_MOVES
            ]
        )
        half = self._limits.moves // 2
        positions: list[int] = np.union1d(near_positions[:half], near_positions[-half:]).tolist()
        return positions
