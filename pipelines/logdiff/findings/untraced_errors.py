"""Errors in the lines that belong to no trace."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.features.parameters import ERROR_ALPHA_FACTOR, LARGE_RATIO
from logdiff.findings.event_graph import EventGraph
from logdiff.findings.finding import Example, Finding, compute_finding_id
from logdiff.findings.hypothesis_tests import (
    compute_bonferroni_factors,
    compute_log_p,
    compute_novelty_factors,
    compute_odds_ratio,
    estimate_diversity,
)
from logdiff.formatting import format_count, format_sentence, quote_name
from logdiff.settings.findings import Kind
from logdiff.traces.event_names import Severity, classify_severity, get_service

_MAX_EVIDENCE = 6


@dataclass(frozen=True, eq=False)
class UntracedEvents:
    """For each side: `name`, `count`, and the `file` and `line` of each name's first event."""

    reference: pl.DataFrame
    observed: pl.DataFrame


def count_lines(untraced: UntracedEvents, graph: EventGraph) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of events without a trace, and of all events, by side."""
    sides = (graph.space.reference_counts, graph.space.observed_counts)
    counts = np.array([side["count"].sum() for side in (untraced.reference, untraced.observed)])
    return counts, counts + [side.events["occurrences"].sum() for side in sides]


def find_untraced_errors(
    untraced: UntracedEvents, graph: EventGraph, run_count: int
) -> Finding | None:
    """Return one finding for the errors without a trace that are new or far more frequent."""
    space, (_, totals) = graph.space, count_lines(untraced, graph)
    # An error that the reference logs within traces is not new.
    known = pl.concat(
        [
            untraced.reference.select("name", "count"),
            space.reference_counts.events.select("name", count="occurrences"),
        ],
        how="vertical_relaxed",
    )
    known = known.group_by("name").agg(reference=pl.col("count").sum())
    known, errors = (
        rows.with_columns(severity=classify_severity(rows["name"].to_list())).filter(
            pl.col("severity") >= Severity.ERROR
        )
        for rows in (known, untraced.observed)
    )
    if errors.is_empty() or not totals.all():
        return None
    errors = errors.join(known.drop("severity"), "name", "left").with_columns(
        pl.col("reference").fill_null(0)
    )
    errors = errors.sort(-pl.col("severity"), -pl.col("count").cast(pl.Int64), "name")
    rates = errors.select("reference", "count").to_numpy() / totals
    # Without ids, the lines of one failure cannot be told apart, and a stack trace has several.
    sizes = np.broadcast_to(totals / LARGE_RATIO, rates.shape)
    log_p, known_counts = compute_log_p(rates, sizes), known["reference"].to_numpy()
    diversity = estimate_diversity(known_counts, np.minimum(known_counts, 2), has_blocks=False)
    is_new = rates[:, 0] == 0
    factors = np.where(
        is_new,
        compute_novelty_factors(rates, sizes, diversity),
        compute_bonferroni_factors(rates, sizes, log_p),
    )
    p_values = np.minimum(np.exp(log_p) * factors * run_count, 1)
    is_raised = p_values <= space.options.alpha * np.where(is_new, ERROR_ALPHA_FACTOR, 1)
    is_raised &= compute_odds_ratio(rates) >= LARGE_RATIO
    is_listed = is_raised if is_raised.any() else is_new
    if not (rows := errors.filter(is_listed).head(1 + _MAX_EVIDENCE).to_dicts()):
        return None
    summary, *evidence = (
        format_sentence(
            f"{quote_name(row['name'])} is logged in "
            f"{format_count(row['count'], 'line')} without a "
            f"trace id, against {row['reference']:,} in the reference"
        )
        for row in rows
    )
    first = rows[0]
    return Finding(
        finding_id=compute_finding_id((Kind.ADDED, "untraced", first["name"])),
        kind=Kind.ADDED,
        summary=summary,
        events=[row["name"] for row in rows],
        new_events=[row["name"] for row in rows if not row["reference"]],
        raised=bool(is_raised.any()),
        severity=Severity(first["severity"]).name.lower(),
        service=get_service(first["name"]),
        p_value=float(p_values[is_listed].min()),
        evidence=evidence,
        examples=[
            Example(trace_id=None, file=r["file"], line=r["line"], text=r["name"]) for r in rows
        ],
    )
