"""The reference's directly-follows graph, for the questions that describing a change asks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from logdiff.features.event_counts import EventCounts
from logdiff.features.kinds import decode_features
from logdiff.features.parameters import MIN_COVERAGE
from logdiff.features.space import FeatureSpace, count_by_event, encode_edges
from logdiff.formatting import format_count, quote_name


class EventGraph:
    def __init__(self, space: FeatureSpace) -> None:
        self.space = space
        sides = (space.reference_counts, space.observed_counts)
        self.trace_counts = [count_by_event(side, space.names) for side in sides]
        self.severities = space.severities
        self._common_edges = decode_features(space.common_edges)[1:3]
        self._events_between: dict[tuple[int, int], set[int]] = {}
        self._max_repeats = [count_by_event(side, space.names, "max_repeats") for side in sides]

    @cached_property
    def _successors(self) -> dict[int, dict[int, int]]:
        return self._index_successors(self.space.reference_counts)

    @cached_property
    def _observed_successors(self) -> dict[int, dict[int, int]]:
        return self._index_successors(self.space.observed_counts)

    def _index_successors(self, counts: EventCounts) -> dict[int, dict[int, int]]:
        successors = defaultdict[int, dict[int, int]](dict)
        sources, targets = (codes.tolist() for codes in encode_edges(counts, self.space.names))
        for source, target, traces in zip(sources, targets, counts.edges["traces"], strict=True):
            successors[source][target] = traces
        return successors

    def find_diverted_successor(self, source: int) -> int | None:
        """Return the successor of `source` that has lost most traces, if any has lost some."""
        deficits = {
            target: rate * self.trace_counts[1][source]
            - self._observed_successors[source].get(target, 0)
            for target, rate in self.list_successors(source)
        }
        return max((t for t in deficits if deficits[t] > 0), key=deficits.__getitem__, default=None)

    def is_observed(self, event: int) -> bool:
        return bool(self.trace_counts[1][event])

    def is_concurrent(self, *events: int) -> bool:
        paired = self.space.concurrency.paired_events
        return any(self.space.get_name(event) in paired for event in events)

    def get_edge_rate(self, source: int, target: int) -> float:
        """Return the fraction of the reference traces with `source` that go on to `target`."""
        return self._successors[source].get(target, 0) / max(int(self.trace_counts[0][source]), 1)

    def list_successors(self, source: int) -> list[tuple[int, float]]:
        """Return the reference's successors of `source` with their rates, the highest first."""
        rates = [
            (target, self.get_edge_rate(source, target)) for target in self._successors[source]
        ]
        return sorted(rates, key=lambda pair: (-pair[1], pair[0]))

    def is_only_way_to(self, source: int, target: int) -> bool:
        traces = self._successors[source].get(target, 0)
        return bool(traces >= MIN_COVERAGE * self.trace_counts[0][target])

    def order_events(self, events: Sequence[int], start: int) -> list[int]:
        """Order `events` along the reference's most frequent edges from `start`."""
        path, remaining = [start], sorted(events)
        while remaining:
            path.append(max(remaining, key=lambda event: self.get_edge_rate(path[-1], event)))
            remaining.remove(path[-1])
        return path[1:]

    def list_events_between(self, first: int, last: int) -> set[int]:
        """Return the events after `first`, up to `last`, on the common paths between the two."""
        if (first, last) not in self._events_between:
            reached = []
            for start, stop, (sources, targets) in (
                (first, last, self._common_edges),
                (last, first, self._common_edges[::-1]),
            ):
                mask = np.arange(self.space.boundary + 1) == start
                is_open = (sources != stop) & (targets != self.space.boundary)
                while not mask[frontier := targets[mask[sources] & is_open]].all():
                    mask[frontier] = True
                reached.append(mask)
            self._events_between[first, last] = set(
                np.flatnonzero(reached[0] & reached[1]).tolist()
            ) - {first}
        return self._events_between[first, last]

    def format_repeats(self, added: Sequence[int], removed: Sequence[int]) -> str:
        """Return a sentence on the added event that repeats most, if it repeats more than before.

        A new event is held against the `removed` events that it replaces.
        """
        reference, observed = self._max_repeats
        event = max(added, key=lambda event: observed[event])
        former = int(reference[[event, *removed]].max())
        if observed[event] <= max(former, 1):
            return ""
        name = quote_name(self.space.names[event])
        if former == 0:
            return f". {name} occurs up to {observed[event]:,} times in a trace"
        subject = name if reference[event] == former else "The replaced step"
        before = "once" if former == 1 else format_count(former, "time")
        return (
            f". {subject} occurred at most {before} in a "
            f"trace, and now up to {observed[event]:,} times"
        )
