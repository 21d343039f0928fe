"""Grouping of a file's records into traces: by id, by markers, or as the format delimits them."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from logdiff.arrays import Bools, Int32s, Int64s, compute_offsets, encode_column
from logdiff.parsing.records import ATTRIBUTE_PREFIX, FileParseContext

_MICROSECOND = timedelta(microseconds=1)
_MIN_CLOCK_RESET_US = timedelta(minutes=30) // _MICROSECOND
_MAX_REPORTED_OVERLAPS = 6


@dataclass(frozen=True)
class RecordGroups:
    """Trace `t` is the rows `order[bounds[t]:bounds[t + 1]]` of `records`."""

    records: pl.DataFrame
    order: Int64s
    bounds: Int64s
    trace_flags: dict[str, Bools]  # The fragment flags that this grouping determines.
    remainder: pl.DataFrame | None = None  # Records to prepend to the next block.
    untraced: pl.DataFrame | None = None  # Records that belong to no trace.


def group_records(
    records: pl.DataFrame, context: FileParseContext, is_first_block: bool, is_last_block: bool
) -> RecordGroups:
    """Group one block of `records` into traces."""
    if "whole" in records.columns:
        return _group_delimited_traces(records, context, is_last_block)
    if records["time"].has_nulls():
        records = records.with_columns(pl.col("time").forward_fill().backward_fill())
    ids = records.get_column("trace_id", default=None)
    if ids is None or (context.options.start and ids.has_nulls()):
        return _group_by_markers(records, context, is_first_block, is_last_block)
    return _group_by_id(records, context)


def _group_delimited_traces(
    records: pl.DataFrame, context: FileParseContext, is_last_block: bool
) -> RecordGroups:
    remainder = None
    if not is_last_block:
        stop = records["whole"].search_sorted(records["whole"][-1], side="left")
        records, remainder = records.head(stop), records.slice(stop)
    if 0 < records["time"].null_count() < records.height:
        records = records.with_columns(pl.col("time").forward_fill().backward_fill().over("whole"))
    order, bounds = _sort_by_trace(records, records["whole"].rle_id().to_numpy())
    all_true = np.ones(len(bounds) - 1, bool)
    trace_flags = (
        {"ends": all_true} | _find_marker_flags(records, order, bounds) | {"opens": all_true}
    )
    return RecordGroups(records, order, bounds, trace_flags, remainder)


def _group_by_id(records: pl.DataFrame, context: FileParseContext) -> RecordGroups:
    untraced = None
    if records["trace_id"].has_nulls():
        untraced = records.filter(pl.col("trace_id").is_null())
        context.ignore_records(untraced, "no trace id")
        records = records.drop_nulls("trace_id")
    names = (ATTRIBUTE_PREFIX + name for name in ("environment", *context.options.id_scope))
    # The id of a distributed trace is unique everywhere.
    scope = [name for name in names if name in records.columns and "span" not in records.columns]
    if nullable_scope := [name for name in scope if records[name].has_nulls()]:
        records = records.with_columns(
            pl.col(nullable_scope).forward_fill().backward_fill().over("trace_id")
        )
    key = pl.concat_str("trace_id", *scope, separator="\x1f", ignore_nulls=True)
    _, codes = encode_column(records.select(key).to_series() if scope else records["trace_id"])
    order, bounds = _sort_by_trace(records, codes)
    if len(reuses := _find_id_reuses(records, order, bounds, context)):
        bounds = np.union1d(bounds, reuses)
    return RecordGroups(
        records, order, bounds, _find_marker_flags(records, order, bounds), untraced=untraced
    )


def _find_id_reuses(
    records: pl.DataFrame, order: Int64s, bounds: Int64s, context: FileParseContext
) -> Int64s:
    """Return the indices in `order` at which an id starts another trace."""
    options = context.options
    starts_trace = (
        records["starts"].to_numpy()[order] if options.start else np.zeros(len(order), bool)
    )
    if records["time"].has_nulls() or not len(order):
        return np.flatnonzero(starts_trace)
    idle_us = np.diff(records["time"].to_numpy()[order])
    if options.idle_gap:
        starts_trace[1:] |= idle_us > options.idle_gap // _MICROSECOND
    if not options.start:
        ended = records["closes"].to_numpy()[order[:-1]]
        # The first event repeats more than `open_for` after a terminal event.
        reopen_positions = np.flatnonzero(ended & (idle_us > options.open_for // _MICROSECOND)) + 1
        begins = bounds[np.searchsorted(bounds, reopen_positions, side="right") - 1]
        shapes = records["shape_id"].to_numpy()
        starts_trace[reopen_positions[shapes[order[reopen_positions]] == shapes[order[begins]]]] = (
            True
        )
    return np.flatnonzero(starts_trace)


def _group_by_markers(
    records: pl.DataFrame, context: FileParseContext, is_first_block: bool, is_last_block: bool
) -> RecordGroups:
    from logdiff.parsing import kernels

    options, all_false = context.options, np.zeros(records.height, bool)
    ends = records["ends"].to_numpy() if options.end else all_false
    headers = records["header"].to_numpy() if options.headers else all_false
    starts = records["starts"].to_numpy() if options.start else _infer_starts(ends, headers)
    roles = starts * np.int8(kernels.START) + ends * np.int8(kernels.END)
    roles[headers] = kernels.HEADER
    keys = np.full(records.height, -1, np.int32)
    if "trace_id" in records.columns:
        keyed = records["trace_id"].is_not_null()
        keys[keyed.to_numpy()] = encode_column(records["trace_id"].filter(keyed))[1]
    times = _get_times(records).copy()
    trace, flags, overlaps, split_index = kernels.group_by_markers(
        roles, keys, times, options.open_for // _MICROSECOND, bool(options.end), is_first_block
    )
    if options.end and len(flags) > 1 and flags[0] & ~kernels.SUPERSEDED == kernels.HEAD:
        # Records before the first start marker are untraced unless an end marker follows them.
        trace, flags = np.maximum(trace - 1, -1), flags[1:]
    remainder = None
    if not is_last_block:
        # If traces always overlap, split at the last start; merging joins the parts by id.
        stop = split_index or int(np.flatnonzero(starts).max(initial=0))
        records, remainder, trace = records.head(stop), records.slice(stop), trace[:stop]
        flags = flags[: trace.max(initial=-1) + 1] & ~np.int8(kernels.TAIL)
    if len(overlap_indices := np.flatnonzero(overlaps[: len(trace)])[:_MAX_REPORTED_OVERLAPS]):
        _report_overlaps(records["line"].gather(overlap_indices), starts[overlap_indices], context)
    untraced = None
    if (untraced_mask := (trace < 0) & ~headers[: len(trace)]).any():
        untraced = records.filter(untraced_mask)
        context.ignore_records(untraced, "no place between a start and an end")
    trace_flags = {
        "opens": flags & kernels.OPENED > 0,
        "damaged": flags & kernels.INTERLEAVED > 0,
        "abandoned": flags & kernels.SUPERSEDED > 0,
        "head": flags & kernels.HEAD > 0,
        "tail": flags & kernels.TAIL > 0,
    } | ({"ends": flags & kernels.ENDED > 0} if options.end else {})
    if not records["time"].has_nulls():
        records = _correct_clock_resets(records, trace, times[: len(trace)])
    return RecordGroups(records, *_sort_by_trace(records, trace), trace_flags, remainder, untraced)


def _infer_starts(ends: Bools, headers: Bools) -> Bools:
    starts, events = np.zeros(len(ends), bool), np.flatnonzero(~headers)
    starts[events] = np.append(True, ends[events[:-1]])[: len(events)]
    return starts


def _correct_clock_resets(records: pl.DataFrame, trace: Int32s, times: Int64s) -> pl.DataFrame:
    """Make `time` monotonic in each trace during which the clock was set back."""
    reset_indices = np.flatnonzero(times[1:] < times[:-1])
    reset_indices = reset_indices[
        (times[reset_indices] - times[reset_indices + 1] > _MIN_CLOCK_RESET_US)
        & (trace[reset_indices] == trace[reset_indices + 1])
    ]
    if not len(reset_indices):
        return records
    changed = pl.lit(pl.Series(np.isin(trace, trace[reset_indices])))
    monotonic_time = pl.col("time").cum_max().over(pl.lit(pl.Series(trace)))
    return records.with_columns(time=pl.when(changed).then(monotonic_time).otherwise("time"))


def _report_overlaps(lines: pl.Series, starts: Bools, context: FileParseContext) -> None:
    causes = ("continues or ends one that is not open", "starts one while another is open")
    descriptions = [
        f"line {line} {causes[int(start)]}" for line, start in zip(lines, starts, strict=True)
    ]
    context.add_note(
        "transactions overlap or lack their start, and without an id on every line they cannot "
        f"be separated, so they count as damaged: {'; '.join(descriptions)}."
    )


def _get_times(records: pl.DataFrame) -> Int64s:
    times = records["time"]
    return (times.fill_null(0) if times.has_nulls() else times).to_numpy()


def _sort_by_trace(records: pl.DataFrame, trace: Int32s) -> tuple[Int64s, Int64s]:
    """Return the rows with a `trace`, sorted by trace, time and row, and each trace's offset."""
    order = np.flatnonzero(trace >= 0)
    trace_indices = trace[order]
    if (trace_indices[1:] < trace_indices[:-1]).any():
        order = np.sort(trace_indices.astype(np.int64) << 32 | order) & 0xFFFFFFFF
        trace_indices = trace[order]
    if records["time"].count():
        times = _get_times(records)[order]
        if ((times[1:] < times[:-1]) & (trace_indices[1:] == trace_indices[:-1])).any():
            order = order[np.lexsort((times, trace_indices))]
    return order, compute_offsets(np.bincount(trace_indices))


def _find_marker_flags(records: pl.DataFrame, order: Int64s, bounds: Int64s) -> dict[str, Bools]:
    return {
        flag: np.diff(compute_offsets(records[column].to_numpy()[order])[bounds]) > 0
        for flag, column in (("opens", "starts"), ("ends", "ends"))
        if column in records.columns
    }
