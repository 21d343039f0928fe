"""Classification of traces by completeness, and detection of terminal events."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from logdiff.arrays import compute_row_indices
from logdiff.parsing.templates.keywords import ENDING, VERDICT
from logdiff.settings.input import InputOptions
from logdiff.traces import Completeness, Variants

_MIN_TERMINAL_RATE = 0.9
_COUNT_SCHEMA = pl.Schema(
    {"cohort": pl.String(), "name": pl.String(), "all": pl.Int64(), "last": pl.Int64()}
)


def count_event_positions(variants: Variants, table: pl.DataFrame) -> pl.DataFrame:
    """Count each event `name` per `cohort`: in `all` positions, and as the `last` of a trace.

    Only the rows of `table` without a configured end marker are counted.
    """
    unmarked = table.filter(pl.col("ends").is_null()).group_by("cohort", "variant").len()
    names = pl.Series("name", variants.names, dtype=pl.String)
    if unmarked.is_empty() or not len(names):
        return pl.DataFrame(schema=_COUNT_SCHEMA)
    variant_indices = compute_row_indices(variants.offsets)
    events = pl.DataFrame(
        {
            "variant": variant_indices,
            "code": variants.events,
            "last": np.diff(variant_indices, append=-1) != 0,
        }
    )
    counts = (
        events.lazy()
        .join(unmarked.lazy(), on="variant")
        .group_by("cohort", "code")
        .agg(all=pl.col("len").cast(pl.Int64).sum(), last=(pl.col("len") * pl.col("last")).sum())
        .collect()
    )
    return (
        counts.with_columns(names.gather(counts["code"]))
        .select(_COUNT_SCHEMA.names())
        .cast(_COUNT_SCHEMA)
    )


def find_terminal_events(event_counts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Return whether each event of `event_counts` is an `outcome`, and occurs `midway`.

    Only cohorts in which `approved` or `declined` is a terminal event are included.
    """
    name, last, total = pl.col("name"), pl.col("last"), pl.col("all")
    return (
        pl.concat([_COUNT_SCHEMA.to_frame(), *event_counts])
        .group_by("cohort", "name")
        .sum()
        .with_columns(
            outcome=name.str.contains(ENDING) & (last >= _MIN_TERMINAL_RATE * total),
            midway=last < total,
        )
        .filter((pl.col("outcome") & name.str.contains(VERDICT)).any().over("cohort"))
    )


def add_terminal_events(
    variants: Variants, table: pl.DataFrame, terminal_events: pl.DataFrame
) -> pl.DataFrame:
    """Add each trace's outcome event `ending`, and `stops_short` if it ends prematurely."""
    nonempty_mask = np.diff(variants.offsets) > 0
    last = np.full(len(variants), len(variants.names))
    last[nonempty_mask] = variants.events[variants.offsets[1:][nonempty_mask] - 1]
    names = pl.Series([*variants.names, None], dtype=pl.String)
    is_outcome = names.is_in(terminal_events.filter("outcome")["name"].implode()).fill_null(False)
    outcome_counts = np.append(0, np.cumsum(is_outcome.to_numpy()[variants.events]))[
        variants.offsets
    ]
    variant = table["variant"].to_numpy()
    return (
        table.with_columns(
            name=names.gather(last[variant]), ending=names.str.extract(ENDING).gather(last[variant])
        )
        .join(
            terminal_events.select("cohort", "name", "midway"),
            ["cohort", "name"],
            "left",
            maintain_order="left",
        )
        .with_columns(
            stops_short=pl.col("midway").fill_null(False)
            & pl.Series(np.diff(outcome_counts)[variant] == 0)
        )
    )


def get_open_timeout_us(options: InputOptions) -> int:
    """Return how long the input must continue before an open trace becomes incomplete."""
    return max(options.open_for, options.idle_gap or timedelta()) // timedelta(microseconds=1)


def classify_completeness(options: InputOptions) -> pl.Expr:
    """Return the `Completeness` from a trace's flags, `stops_short` and the watermark `edge_us`."""
    timeout_us = get_open_timeout_us(options)
    is_inferred_unended = (
        pl.col("stops_short") & pl.col("last_us").is_not_null() & pl.col("outcome").is_null()
    )
    is_unended = (~pl.col("ends")).fill_null(is_inferred_unended)
    has_expired = pl.col("abandoned") | (pl.col("edge_us") - pl.col("last_us") > timeout_us)
    has_expired = (
        pl.when(pl.col("last_us").is_null())
        .then(~pl.col("tail").fill_null(False))
        .otherwise(has_expired)
    )
    lacks_start = ~pl.col("opens").fill_null(True)
    return (
        pl.when("damaged")
        .then(pl.lit(Completeness.DAMAGED.value))
        .when(lacks_start & (pl.col("head") | pl.col("head").is_null()))
        .then(pl.lit(Completeness.OPEN.value))
        .when(lacks_start)
        .then(pl.lit(Completeness.DAMAGED.value))
        .when(is_unended & has_expired)
        .then(pl.lit(Completeness.INCOMPLETE.value))
        .when(is_unended)
        .then(pl.lit(Completeness.OPEN.value))
        .otherwise(pl.lit(Completeness.COMPLETE.value))
    )
