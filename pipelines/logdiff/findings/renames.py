"""Pairing new event names with old ones, one to one, by context, text and severity."""

import re
from collections import defaultdict
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache

import numpy as np

from logdiff.features.event_counts import EventCounts
from logdiff.features.parameters import LARGE_RATIO, MIN_COVERAGE
from logdiff.features.space import is_rare
from logdiff.traces.event_names import classify_severity

_MAX_RENAME_COUNT = 200  # Further new events are reported as added.
# SQL keywords, methods, statuses and routes say what the software did, so a rename keeps them.
_BEHAVIOUR_TOKEN = re.compile(r"\b(?:[A-Z]{3,}|\d{3})\b|/[a-z][^\s\"]*")
# Logs without levels show a refusal only in their words.
_REFUSAL = re.compile(
    r"(?i)\b(?:declined|denied|rejected|refused|cancell?ed|aborted|invalid|not)\b"
)

# For each event: its predecessors, or its successors, with their trace counts.
_Neighbours = dict[str | None, dict[str | None, int]]


def has_vanished(reference_rate: float, observed_rate: float) -> bool:
    return observed_rate * LARGE_RATIO**2 <= reference_rate


def extract_text_edit(old: str, new: str) -> tuple[str, str]:
    """Return the words of `old` and of `new` that lie between their common start and end."""
    words = [old.split(), new.split()]
    for end in (0, -1):
        while all(words) and words[0][end] == words[1][end]:
            del words[0][end], words[1][end]
    return " ".join(words[0]), " ".join(words[1])


def match_renames(reference: EventCounts, observed: EventCounts) -> dict[str, str]:
    """Return the old name of each observed event that stands where a reference event stood."""
    reference_rates, observed_rates = (_get_rates(side) for side in (reference, observed))
    new_names = [
        name
        for name, rate in sorted(observed_rates.items(), key=lambda item: -item[1])
        if is_rare(reference_rates.get(name, 0), 1)
        and has_vanished(rate, reference_rates.get(name, 0))
    ][:_MAX_RENAME_COUNT]
    if not new_names or not reference_rates:
        return {}
    matcher = _ContextMatcher(reference, observed, set(new_names))
    scores = {}
    for new in new_names:
        for old in matcher.list_candidates(new):
            is_gone = has_vanished(reference_rates[old], observed_rates.get(old, 0))
            # A new event in a direct step is an added one, unless more speaks for a rename.
            needs_support = new in reference_rates or matcher.is_insertion(new)
            is_similar = _is_similar(old, new) and new not in reference_rates
            if is_gone or is_similar or not needs_support:
                lost_rate = max(reference_rates[old] - observed_rates.get(old, 0), 0)
                balance = min(lost_rate, observed_rates[new]) / max(lost_rate, observed_rates[new])
                scores[new, old] = 1 + balance + 2 * _compute_similarity(old, new)
    return _assign_pairs(scores)


class _ContextMatcher:
    def __init__(self, reference: EventCounts, observed: EventCounts, new_names: set[str]) -> None:
        self._reference, self._observed = _index_edges(reference), _index_edges(observed)
        self._new_names = new_names
        self._repeats = [
            {name: total / traces for name, traces, total, _ in side.events.iter_rows()}
            for side in (reference, observed)
        ]
        names = [*self._repeats[0], *new_names]
        self._behaviour = {
            name: (severity, _BEHAVIOUR_TOKEN.findall(name), bool(_REFUSAL.search(name)))
            for name, severity in zip(names, classify_severity(names).tolist(), strict=True)
        }
        self._by_behaviour = defaultdict(list)
        for name in self._repeats[0].keys() - new_names:
            self._by_behaviour[repr(self._behaviour[name])].append(name)

    def list_candidates(self, new: str) -> list[str]:
        """Return the reference events that have the behaviour and the neighbours of `new`."""
        return [
            old
            for old in sorted(self._by_behaviour[repr(self._behaviour[new])])
            if round(self._repeats[1][new] / self._repeats[0][old]) == 1
            and self._has_same_neighbours(new, old, lambda name: name in self._new_names)
            and (self._has_same_neighbours(new, old, lambda name: False) or _is_similar(old, new))
        ]

    def is_insertion(self, new: str) -> bool:
        """Return whether the reference goes directly from before `new` to after it."""
        source, target = (max(side[new], key=side[new].__getitem__) for side in self._observed)
        successors = self._reference[1][source]
        return not is_rare(successors.get(target, 0), sum(successors.values()))

    def _has_same_neighbours(
        self, new: str, old: str, is_wildcard: Callable[[str | None], bool]
    ) -> bool:
        for reference, observed in zip(self._reference, self._observed, strict=True):
            matched = sum(
                traces
                for name, traces in observed[new].items()
                if (old if name == new else name) in reference[old] or is_wildcard(name)
            )
            if matched < MIN_COVERAGE * sum(observed[new].values()):
                return False
        return True


def _get_rates(side: EventCounts) -> dict[str, float]:
    rows = side.events.select("name", "traces").iter_rows()
    return {name: traces / side.trace_count for name, traces in rows}


def _index_edges(side: EventCounts) -> tuple[_Neighbours, _Neighbours]:
    predecessors: _Neighbours = defaultdict(dict)
    successors: _Neighbours = defaultdict(dict)
    for source, target, traces in side.edges.iter_rows():
        predecessors[target][source] = successors[source][target] = traces
    return predecessors, successors


@cache
def _compute_similarity(old: str, new: str) -> float:
    return SequenceMatcher(None, old, new, autojunk=False).ratio()


def _is_similar(old: str, new: str) -> bool:
    """Return whether the names have more text in common than not."""
    return _compute_similarity(old, new) > 0.5


def _assign_pairs(scores: dict[tuple[str, str], float]) -> dict[str, str]:
    """Return the one-to-one assignment of new to old names with the highest total score."""
    new_names, old_names = (sorted({pair[side] for pair in scores}) for side in (0, 1))
    if len(scores) == len(new_names) == len(old_names):
        return dict(list(scores))
    from scipy.optimize import linear_sum_assignment

    matrix = np.array([[scores.get((new, old), 0) for old in old_names] for new in new_names])
    pairs = zip(*linear_sum_assignment(matrix, maximize=True), strict=True)
    return {new_names[row]: old_names[column] for row, column in pairs if matrix[row, column]}
