"""Blocks of traces, between which rates vary with no change in the software."""

from typing import NamedTuple

import numpy as np
import polars as pl

from logdiff.arrays import Int32s, Int64s
from logdiff.features.event_counts import START_US
from logdiff.features.parameters import TIME_BLOCK_COUNT
from logdiff.traces.attributes import encode_sorted

_MAX_RUN_COUNT = 100  # Counts are held densely by block.


class ReferenceBlocks(NamedTuple):
    trace_blocks: Int64s
    are_runs: bool  # Whether each block is one execution of the same workload.


def assign_reference_blocks(table: pl.DataFrame, strata: Int64s) -> ReferenceBlocks:
    """Use the reference's runs if it has any, else time slices with equal trace counts."""
    start_us = table.select(START_US).to_series()
    for source in (table["file"].str.replace(r"[^/\\]*$", ""), table["file"]):
        paths, runs = encode_sorted(source)
        if (
            TIME_BLOCK_COUNT <= len(paths) <= _MAX_RUN_COUNT
            and not source.has_nulls()
            and _are_runs(runs, strata, start_us)
        ):
            return ReferenceBlocks(runs, are_runs=True)
    ranks = start_us.rank("min").fill_null(1).to_numpy().astype(np.int64) - 1
    return ReferenceBlocks(ranks * TIME_BLOCK_COUNT // max(table.height, 1), are_runs=False)


def assign_observed_blocks(
    table: pl.DataFrame, first_us: int | None, last_us: int | None
) -> Int32s:
    """Cut the time from `first_us` to `last_us` evenly, which every bucket does alike."""
    if first_us is None or last_us is None:
        return np.zeros(table.height, np.int32)
    width_us = (last_us - first_us) // TIME_BLOCK_COUNT + 1
    blocks = table.select(((START_US - first_us) // width_us).fill_null(0).cast(pl.Int32))
    return blocks.to_series().to_numpy()


def _are_runs(sources: Int64s, strata: Int64s, start_us: pl.Series) -> bool:
    """Return whether all `sources` share the largest stratum, and each covers a short time.

    Files by merchant or by service fail the first condition, and files by replica the second.
    """
    if not np.isin(sources, sources[strata == np.bincount(strata).argmax()]).all():
        return False
    span = pl.col("start_us").max() - pl.col("start_us").min()
    frame = pl.DataFrame({"source": sources, "start_us": start_us})
    longest = frame.group_by("source").agg(span)["start_us"].max()
    return longest is None or 2 * longest <= frame.select(span).item()  # type: ignore[operator]
