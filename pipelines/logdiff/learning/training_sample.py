"""The input of state merging: variants in canonical order, with their optional labels."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from logdiff.arrays import Floats, Int32s, Int64s, compute_row_indices, take_rows
from logdiff.automata import Concurrency
from logdiff.learning import merge_kernels
from logdiff.traces import Traces, Variants
from logdiff.traces.variants import find_codes

# Each outcome takes a column at every node of the prefix tree; the rarest are pooled in the last.
_MAX_OUTCOME_COUNT = 16


def compute_duration_sums(traces: Traces) -> Floats | None:
    """Return the count, sum and sum of squares of the duration before each event of the variants.

    Durations are on a log scale, so that a factor of two weighs the same for fast and slow steps.
    Returns None if no trace has timestamps.
    """
    timed_traces = traces.table.filter(pl.col("gaps_ms").is_not_null())
    gaps = timed_traces["gaps_ms"].explode().cast(pl.Float64).to_numpy()
    items, offsets = take_rows(traces.variants.offsets, timed_traces["variant"].to_numpy())
    if not len(items):
        return None
    valid_mask = ~np.isnan(gaps)
    valid_mask[offsets[:-1][np.diff(offsets) > 0]] = False  # A first event has no duration.
    log_durations = np.log1p(np.maximum(gaps[valid_mask], 0))
    event_count = len(traces.variants.events)
    return np.column_stack(
        [np.bincount(items[valid_mask], log_durations**power, event_count) for power in range(3)]
    )


def count_outcomes(traces: Traces) -> Floats | None:
    """Count the traces of each variant per outcome. Return None if no trace has an outcome."""
    outcome = traces.table["outcome"]
    if outcome.null_count() == len(outcome):
        return None
    codes = outcome.rank("dense").fill_null(0).to_numpy()
    return _build_outcome_table(traces.variant, codes, np.ones(len(codes)), len(traces.variants))


def count_last_events(variants: Variants) -> Floats:
    """Count as `count_outcomes` does, with each trace's last event as its outcome."""
    last_events = np.append(0, variants.events + 1)[variants.offsets[1:]] * (
        np.diff(variants.offsets) > 0
    )
    return _build_outcome_table(
        np.arange(len(variants)), last_events, variants.counts, len(variants)
    )


def _build_outcome_table(
    variant: np.ndarray, outcome: np.ndarray, weight: np.ndarray, variant_count: int
) -> Floats:
    frequency_rank = np.argsort(np.argsort(-np.bincount(outcome, weight), kind="stable"))
    column = np.minimum(frequency_rank, _MAX_OUTCOME_COUNT - 1)[outcome]
    table = np.zeros((variant_count, column.max(initial=0) + 1))
    np.add.at(table, (variant, column), weight)
    return table


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """Row `v` of `variants` and of `outcomes` is variant `v` of the reference."""

    variants: Variants
    concurrency: Concurrency = field(default_factory=Concurrency)
    negative: Variants | None = None
    durations: Floats | None = None
    outcomes: Floats | None = None

    def with_concurrency(self, concurrency: Concurrency) -> TrainingSample:
        """Return this sample, which is in logged order, in the canonical order of `concurrency`."""
        if not concurrency.pairs:
            return self
        durations = self.durations
        if durations is not None:
            durations = durations[concurrency.compute_canonical_order(self.variants)]
        negative = self.negative and concurrency.canonicalize(self.negative)
        variants = concurrency.canonicalize(self.variants)
        return TrainingSample(variants, concurrency, negative, durations, self.outcomes)

    @cached_property
    def sequences(self) -> tuple[Int32s, Int64s]:
        """The events and offsets of the variants, followed by the relevant negative traces.

        A negative trace with an event that the reference lacks is rejected in any case, and one
        that is also in the reference must be accepted.
        """
        variants, negative = self.variants, self.negative
        if not negative:
            return variants.events, variants.offsets
        events = find_codes(variants.names, negative.names)[negative.events]
        keep_mask = ~np.isin(negative.ids, variants.ids)
        keep_mask[compute_row_indices(negative.offsets)[events < 0]] = False
        items, offsets = take_rows(negative.offsets, np.flatnonzero(keep_mask))
        return (
            np.append(variants.events, events[items]),
            np.append(variants.offsets, offsets[1:] + len(variants.events)),
        )

    def compute_node_statistics(self, weights: Int64s, path: Int32s, node_count: int) -> Floats:
        """Return the score's sums per node; `path` has the node after each event of `sequences`."""
        columns: list[np.ndarray] = []
        if self.durations is not None:
            columns = self._sum_durations(self.durations, weights, path, node_count)
        elif self.outcomes is not None:
            columns = self._sum_outcomes(self.outcomes * (weights > 0)[:, None], path, node_count)
        elif not self.negative:
            return np.zeros((node_count, 0))
        offsets = self.sequences[1][len(self.variants) :]
        end_nodes = np.append(0, path)[offsets[1:]] * (np.diff(offsets) > 0)
        columns.insert(merge_kernels.REJECTED, np.bincount(end_nodes, minlength=node_count))
        return np.column_stack(columns).astype(np.float64, copy=False)

    def _sum_durations(
        self, sums: Floats, weights: Int64s, path: Int32s, node_count: int
    ) -> list[np.ndarray]:
        """Sum the durations per node; a duration belongs to the node that its event leaves."""
        variant_indices = compute_row_indices(self.variants.offsets)
        first_event_mask = np.arange(len(variant_indices)) == self.variants.offsets[variant_indices]
        source_nodes = np.where(first_event_mask, 0, np.roll(path[: len(variant_indices)], 1))
        fractions = (weights / self.variants.counts)[variant_indices]
        return [np.bincount(source_nodes, column * fractions, node_count) for column in sums.T]

    def _sum_outcomes(self, outcomes: Floats, path: Int32s, node_count: int) -> list[np.ndarray]:
        """Count, per node, the `outcomes` of the traces that pass through it."""
        variant_indices = compute_row_indices(self.variants.offsets)
        visited_nodes = np.append(path[: len(variant_indices)], np.zeros(len(outcomes), np.int32))
        return [
            np.bincount(visited_nodes, np.append(column[variant_indices], column), node_count)
            for column in outcomes.T
        ]
