"""What all buckets of one comparison must agree on for their counts to add up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from logdiff.arrays import Bools, Int8s, Int32s, Int64s
from logdiff.automata import Concurrency, Specification
from logdiff.features.entry_points import EntryPoints
from logdiff.features.event_counts import EventCounts
from logdiff.features.kinds import FeatureKind, encode_features
from logdiff.features.padded_variants import PaddedVariants
from logdiff.features.parameters import MAX_RARE_RATE, MIN_COVERAGE
from logdiff.features.step_times import TimeProfile
from logdiff.settings.findings import FindingOptions
from logdiff.traces import Traces
from logdiff.traces.event_names import classify_severity
from logdiff.traces.variants import find_codes

if TYPE_CHECKING:
    from logdiff.rules.rule import Rule

DROPPED = -1
NEVER_LAST = -2


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureSpace:
    names: tuple[str, ...]  # Sorted: the events of both sides and of the model.
    reference_counts: EventCounts
    observed_counts: EventCounts
    # Per event code: the code under which the observed side is compared. A renamed event gets its
    # old code, and any other never-seen event is DROPPED, so that it hides no change next to it.
    event_map: Int32s
    unseen_mask: Bools  # Per event code: neither the reference nor the model has it.
    rare_mask: Bools  # Per event code: it is unseen, or rare in the reference.
    common_edges: Int64s  # The NEW_EDGE ids of the edges that are not rare in the reference.
    concurrency: Concurrency
    groups: tuple[str, ...]  # Sorted labels of the `stratify_by` values.
    outcomes: tuple[str, ...]  # Sorted values of the attribute.
    # Per event code: the one outcome of the reference traces that end with it, -1 or NEVER_LAST.
    outcomes_by_last_event: Int64s
    entry_points: EntryPoints
    times: TimeProfile
    rules: Sequence[Rule]
    written_rule_count: int  # The written rules come first, and then the mined ones.
    options: FindingOptions

    @property
    def boundary(self) -> int:
        return len(self.names)

    @property
    def entry_point_count(self) -> int:
        """A stratum is `group * entry_point_count + entry_point`."""
        return max(len(self.entry_points.labels), 1)

    @cached_property
    def severities(self) -> Int8s:
        return _classify_names(self.names)

    @cached_property
    def unseen_names(self) -> frozenset[str]:
        return frozenset(compress(self.names, self.unseen_mask))

    def get_name(self, event: int) -> str | None:
        return None if event == self.boundary else self.names[event]

    def get_renamed_code(self, event: int) -> int | None:
        """Return the old code of `event` if it is a renamed event."""
        return None if (old := int(self.event_map[event])) in (DROPPED, event) else old


def build_feature_space(
    reference: Traces,
    specification: Specification,
    reference_counts: EventCounts,
    observed_counts: EventCounts,
    renames: Mapping[str, str],
    written_rules: Sequence[Rule],
    mined_rules: Sequence[Rule],
    options: FindingOptions,
) -> FeatureSpace:
    """`reference` holds the settled traces, and `renames` gives the old name of each new one."""
    known = {*reference.variants.names, *specification.automaton.names}
    names = tuple(sorted({*known, *observed_counts.events["name"]}))
    unseen_mask = np.append(find_codes(sorted(known), names) < 0, False)
    event_map = np.where(unseen_mask, DROPPED, np.arange(len(unseen_mask))).astype(np.int32)
    event_map[find_codes(names, list(renames))] = find_codes(names, list(renames.values()))
    trace_counts = count_by_event(reference_counts, names)
    source, target = encode_edges(reference_counts, names)
    common_mask = ~is_rare(reference_counts.edges["traces"].to_numpy(), trace_counts[source])
    variants = reference.variants.with_names(names)
    canonical = PaddedVariants.from_variants(specification.concurrency.canonicalize(variants))
    # A reference that lacks many outcomes was read with other settings, or by an earlier release.
    is_labelled = reference.table["outcome"].count() >= MIN_COVERAGE * len(reference) > 0
    outcomes = _merge_values("outcome", reference_counts, observed_counts) if is_labelled else ()
    return FeatureSpace(
        names=names,
        reference_counts=reference_counts,
        observed_counts=observed_counts,
        event_map=event_map,
        unseen_mask=unseen_mask,
        rare_mask=unseen_mask | ((trace_counts > 0) & is_rare(trace_counts, len(reference))),
        common_edges=encode_features(FeatureKind.NEW_EDGE, source, target)[common_mask],
        concurrency=specification.concurrency,
        groups=_merge_values("group", reference_counts, observed_counts),
        outcomes=outcomes,
        outcomes_by_last_event=_map_last_events(reference, canonical, outcomes),
        entry_points=EntryPoints.from_reference(
            reference.table, canonical, names, _classify_names(names)
        ),
        times=TimeProfile.from_reference(reference.table, PaddedVariants.from_variants(variants)),
        rules=(*written_rules, *mined_rules),
        written_rule_count=len(written_rules),
        options=options,
    )


# The merchants of a batch mostly log the same names.
_classify_names = lru_cache(maxsize=64)(classify_severity)


def is_rare(hit_counts: ArrayLike, exposed_counts: ArrayLike) -> Bools:
    return np.less_equal(hit_counts, np.multiply(MAX_RARE_RATE, exposed_counts))


def count_by_event(counts: EventCounts, names: Sequence[str], column: str = "traces") -> Int64s:
    """Return `column` of `counts.events` by event code; the boundary is in every trace."""
    totals = np.append(np.zeros(len(names), np.int64), counts.trace_count)
    totals[find_codes(names, counts.events["name"].to_list())] = counts.events[column].to_numpy()
    return totals


def encode_edges(counts: EventCounts, names: Sequence[str]) -> tuple[Int32s, Int32s]:
    """Return the source and the target code of each row of `counts.edges`."""
    source, target = (
        find_codes(names, counts.edges[end].to_list()) for end in ("source", "target")
    )
    return np.where(source < 0, len(names), source), np.where(target < 0, len(names), target)


def _merge_values(attribute: str, *sides: EventCounts) -> tuple[str, ...]:
    return tuple(sorted({value for side in sides for value in side.get_values(attribute)}))


def encode_outcomes(table: pl.DataFrame, outcomes: tuple[str, ...]) -> Int64s:
    """Return the index of each trace's outcome in `outcomes`, or -1."""
    indices = {outcome: index for index, outcome in enumerate(outcomes)}
    codes = table["outcome"].replace_strict(indices, default=-1, return_dtype=pl.Int64)
    return codes.cast(pl.Int64).fill_null(-1).to_numpy()


def _map_last_events(
    reference: Traces, canonical: PaddedVariants, outcomes: tuple[str, ...]
) -> Int64s:
    last_events = canonical.events[canonical.offsets[1:] - 2][reference.variant]
    codes = encode_outcomes(reference.table, outcomes)
    by_last_event = np.full(canonical.boundary + 1, NEVER_LAST)
    by_last_event[last_events] = codes
    by_last_event[last_events[by_last_event[last_events] != codes]] = -1
    return by_last_event
