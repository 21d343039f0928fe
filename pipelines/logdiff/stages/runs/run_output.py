"""The rows of one run, before they are published."""

from dataclasses import asdict, dataclass, field, replace
from datetime import date

import numpy as np
import polars as pl

from logdiff.alignment import Move, SearchStatus
from logdiff.arrays import build_list_column, compute_offsets, take_rows
from logdiff.stages.runs.observed_buckets import AlignedBucket
from logdiff.store import Table
from logdiff.store.tables import runs
from logdiff.store.traces import build_trace_rows, build_variant_rows
from logdiff.traces import Traces, Variants
from logdiff.triage.verdict import Verdict, compute_verdict


@dataclass(frozen=True, kw_only=True)
class RunKey:
    """What a run compares. Evaluating the same comparison again gives the same key."""

    run_id: str
    workflow: str
    reference: str  # A description of each side.
    observed: str
    day: date | None = None
    subject: str | None = None
    model: str | None = None  # The specification's file, relative to the store.


@dataclass(frozen=True, kw_only=True)
class RunStatistics:
    """The other columns of `runs` that a run sets; sql/views/runs.sql describes them."""

    reference_traces: int | None
    observed_traces: int
    unfinished_traces: int
    excluded_traces: int
    inconclusive_reason: str | None
    notes: list[str]
    raised_findings: int = 0
    unaligned_traces: int = 0
    deviating_traces: int | None = None
    false_alarm_rate: float | None = None
    min_detectable_rate: float | None = None
    model_states: int | None = None


@dataclass(frozen=True, eq=False)
class RunOutput:
    key: RunKey
    statistics: RunStatistics
    rows: dict[Table, pl.DataFrame] = field(
        default_factory=dict
    )  # Of the tables other than `runs`.

    @property
    def verdict(self) -> Verdict:
        return self._compute_verdict()[0]

    @property
    def frames(self) -> dict[Table, pl.DataFrame]:
        verdict, reason = self._compute_verdict()
        row = (
            asdict(self.key)
            | asdict(self.statistics)
            | {"verdict": verdict.value, "reason": reason}
        )
        return {runs.RUNS: pl.DataFrame([row], schema=runs.RUNS.schema)} | self.rows

    def add_rows(self, table: Table, rows: pl.DataFrame) -> RunOutput:
        return replace(self, rows=self.rows | {table: rows})

    def build_observed_traces(self) -> Traces:
        """Return the complete observed traces, without their times."""
        variants, _ = Variants.group_lists(self.rows[runs.RUN_VARIANTS]["events"])
        table = self.rows[runs.RUN_TRACES]
        variant = variants.ids.searchsorted(table["variant_id"].to_numpy())
        return Traces.build(variants, table.with_columns(variant=variant))

    def _compute_verdict(self) -> tuple[Verdict, str]:
        statistics = self.statistics
        return compute_verdict(statistics.raised_findings, 0, statistics.inconclusive_reason)


def build_bucket_rows(bucket: AlignedBucket) -> dict[Table, pl.DataFrame]:
    complete = bucket.traces.complete()
    columns = runs.RUN_TRACES.schema.names()[1:]
    return {
        runs.RUN_TRACES: build_trace_rows(complete).select(columns),
        runs.VARIANT_ALIGNMENTS: _build_alignment_rows(bucket),
        runs.RUN_VARIANTS: build_variant_rows(complete.variants),
    }


def _build_alignment_rows(bucket: AlignedBucket) -> pl.DataFrame:
    """Return a row for each variant. A conforming one stores no moves, as they equal its events."""
    traces, alignments = bucket.traces.complete(), bucket.alignments
    deviating = alignments.cost > 0
    items, _ = take_rows(alignments.offsets, np.flatnonzero(deviating))
    moves = pl.DataFrame(
        {
            "kind": pl.Series([move.name.lower() for move in Move]).gather(alignments.kind[items]),
            "event": pl.Series(alignments.names, dtype=pl.String).gather(alignments.event[items]),
        }
    )
    offsets = compute_offsets(np.diff(alignments.offsets) * deviating)
    examples = traces.table.group_by("variant").agg(pl.col("trace_id").min()).sort("variant")
    cost = pl.col("cost")
    return pl.DataFrame(
        {
            "variant_id": traces.variants.ids,
            "traces": traces.variants.counts,
            "example_trace_id": examples["trace_id"],
            "cost": alignments.cost,
            "search": pl.Series([s.name.lower() for s in SearchStatus]).gather(alignments.search),
            "log_likelihood": pl.Series(alignments.log_likelihood, nan_to_null=True),
            "moves": build_list_column(moves.to_struct(), offsets),
        }
    ).with_columns(cost=pl.when(cost >= 0).then(cost), moves=pl.when(cost > 0).then("moves"))
