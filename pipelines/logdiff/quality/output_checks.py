"""The checks on a batch's tables, before they are published."""

from collections.abc import Mapping

import polars as pl

from logdiff.formatting import format_count
from logdiff.quality.checks import QualityCheck
from logdiff.store import Table
from logdiff.store.tables.runs import (
    FINDING_TRACES,
    FINDINGS,
    RUN_TRACES,
    RUN_VARIANTS,
    RUNS,
    VARIANT_ALIGNMENTS,
)
from logdiff.triage.verdict import Verdict


def build_output_checks(frames: Mapping[Table, pl.DataFrame]) -> list[QualityCheck]:
    runs, findings, finding_traces, traces, alignments, variants = (
        frames.get(table, table.schema.to_frame())
        for table in (RUNS, FINDINGS, FINDING_TRACES, RUN_TRACES, VARIANT_ALIGNMENTS, RUN_VARIANTS)
    )
    finding_key, variant_key = ["run_id", "finding_id"], ["run_id", "variant_id"]
    duplicate_count = _count_duplicates(runs, ["run_id"]) + _count_duplicates(findings, finding_key)
    duplicate_count += _count_duplicates(alignments, variant_key)
    orphan_count = _count_orphans(findings, runs, ["run_id"]) + _count_orphans(
        finding_traces, findings, finding_key
    )
    orphan_count += _count_orphans(traces, alignments, variant_key) + _count_orphans(
        alignments, variants, ["variant_id"]
    )
    # A run that was not evaluated counts its traces, but aligns none.
    evaluated_runs = runs.filter(pl.col("deviating_traces").is_not_null())
    mismatch_count = _count_mismatches(evaluated_runs, "observed_traces", traces)
    mismatch_count += _count_mismatches(runs, "raised_findings", findings.filter("raised"))
    is_inconsistent = ~pl.col("verdict").is_in([verdict.value for verdict in Verdict]) | (
        (pl.col("verdict") == Verdict.FAIL.value) != (pl.col("raised_findings") > 0)
    )
    invalid_verdict_count = runs.filter(is_inconsistent.fill_null(True)).height
    invalid_rate_count = findings.filter(~pl.col("rate").is_between(0, 1).fill_null(False)).height
    return [
        QualityCheck(
            "unique rows",
            duplicate_count,
            f"{format_count(duplicate_count, 'row')} with a repeated key",
            max_value=0,
        ),
        QualityCheck(
            "references",
            orphan_count,
            f"{format_count(orphan_count, 'row')} that point at nothing",
            max_value=0,
        ),
        QualityCheck(
            "counts",
            mismatch_count,
            f"{format_count(mismatch_count, 'count')} unlike the rows",
            max_value=0,
        ),
        QualityCheck(
            "verdicts",
            invalid_verdict_count,
            f"{format_count(invalid_verdict_count, 'verdict')} unlike the findings",
            max_value=0,
        ),
        QualityCheck(
            "rates",
            invalid_rate_count,
            f"{format_count(invalid_rate_count, 'rate')} outside 0 to 1",
            max_value=0,
        ),
    ]


def _count_duplicates(rows: pl.DataFrame, key: list[str]) -> int:
    return rows.height - rows.n_unique(key)


def _count_orphans(rows: pl.DataFrame, parents: pl.DataFrame, key: list[str]) -> int:
    return rows.select(key).join(parents.select(key), on=key, how="anti").height


def _count_mismatches(runs: pl.DataFrame, column: str, rows: pl.DataFrame) -> int:
    counts = runs.join(rows.group_by("run_id").len(), on="run_id", how="left")
    return counts.filter(pl.col(column) != pl.col("len").fill_null(0)).height
