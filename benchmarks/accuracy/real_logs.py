"""Public logs that nobody changed: consecutive periods, random halves, and planted edits."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.accuracy.detectors import count_pairs, detect, learn_reference, read_source
from benchmarks.accuracy.edits import EDITS, NEW_EVENT, plant_edit
from benchmarks.measure import report_result
from logdiff.traces import Traces

# Each log with the length of its periods.
PERIODS = {"BPI 2012": "1w", "Road Fines": "1mo", "HDFS": "1h", "Sepsis": "1mo", "Receipt": "1mo"}
_MIN_PERIOD_TRACES = 50
_MAX_PAIRS_PER_LOG = 20


@cache
def load_log(data: Path, name: str) -> Traces:
    if name == "HDFS":
        paths = [data / "hdfs" / f"{side}.log.gz" for side in ("reference", "observed")]
        anomalies = (data / "hdfs/observed_anomalies.txt").read_text().split()
        traces = read_source(paths, trace_pattern=r"blk_-?\d+")
        return traces.filter(~pl.col("trace_id").is_in(anomalies))
    stem = {"BPI 2012": "bpic2012", "Road Fines": "road_traffic_fines"}.get(name, name.lower())
    return read_source(data / "process-mining" / f"{stem}.xes.gz")


def split_periods(traces: Traces, period: str, *, is_cut: bool) -> list[Traces]:
    """Split by the start of each trace, or, if `is_cut`, by the time of each event."""
    if not is_cut:
        start = pl.col("started_at").dt.truncate(period)
        return [
            traces.filter(start == s)
            for s in traces.table.select(start.unique().sort()).to_series()
        ]
    offset_us = (pl.col("gaps_ms").cast(pl.Float64).cum_sum().over("trace_id") * 1000).cast(
        pl.Int64
    )
    time = pl.col("time")
    parts = (
        traces.table.select("trace_id", "started_at", "gaps_ms")
        .with_columns(events=traces.variants.to_lists().gather(traces.variant))
        .explode("events", "gaps_ms")
        .with_columns(time=pl.col("started_at") + pl.duration(microseconds=offset_us))
        .group_by("trace_id", period=time.dt.truncate(period))
        .agg(
            "events",
            started_at=time.min(),
            gaps_ms=time.diff().dt.total_milliseconds().fill_null(0),
        )
        .sort("period", "started_at", "trace_id")
        .partition_by("period")
    )
    return list(map(Traces.from_lists, parts))


def list_period_pairs(traces: Traces, period: str, *, is_cut: bool) -> list[tuple[Traces, Traces]]:
    """Return consecutive periods of some size, spread evenly over the log."""
    pairs = [
        pair
        for pair in pairwise(split_periods(traces, period, is_cut=is_cut))
        if min(map(len, pair)) >= _MIN_PERIOD_TRACES
    ]
    indices = np.unique(np.linspace(0, len(pairs) - 1, _MAX_PAIRS_PER_LOG).round().astype(int))
    return [pairs[index] for index in indices] if pairs else []


def shuffle_sides(first: Traces, second: Traces, rng: np.random.Generator) -> tuple[Traces, Traces]:
    """Deal the traces of both sides out again at random, in the same numbers."""
    table = pl.concat(
        side.table.with_columns(
            pl.col("trace_id") + f"/{index}", events=side.variants.to_lists().gather(side.variant)
        )
        for index, side in enumerate((first, second))
    )
    is_first = pl.Series(rng.permutation(table.height) < len(first))
    return Traces.from_lists(table.filter(is_first)), Traces.from_lists(table.filter(~is_first))


def measure_periods(data: Path, seed: int) -> None:
    """Count the failing pairs, and the edits planted in 2% of the traces that are still found."""
    for is_cut in (False, True):
        label, totals = "cut at the edges" if is_cut else "whole traces", Counter[str]()
        for name, period in PERIODS.items():
            counts, rng = Counter[str](), np.random.default_rng(seed)
            for index, pair in enumerate(
                list_period_pairs(load_log(data, name), period, is_cut=is_cut)
            ):
                baseline = learn_reference(pair[0])
                detection = detect(*pair, baseline)
                counts.update(
                    pairs=1,
                    logdiff=detection.verdict == "fail",
                    fisher=bool(detection.fisher_pairs),
                )
                for summary in detection.raised["summary"].head(1):
                    report_result(
                        f"  {name}, {pair[1].table['started_at'].min():%Y-%m-%d %H}", summary
                    )
                edit = (*EDITS, NEW_EVENT)[index % 5]
                for kind, (reference, observed) in (
                    ("periods", pair),
                    ("halves", shuffle_sides(*pair, rng)),
                ):
                    edited, trace_ids = plant_edit(
                        observed,
                        edit,
                        round(0.02 * len(observed)),
                        np.random.default_rng([seed, index]),
                    )
                    counts[kind] += detect(
                        reference, edited, baseline if kind == "periods" else None
                    ).covers(trace_ids)
            report_result(f"  {name}, {label}", dict(counts))
            totals += counts
        report_result(
            f"consecutive periods that fail, {label}",
            f"{totals['logdiff']} of {totals['pairs']}; Fisher {totals['fisher']}",
            "15%" if is_cut else "10%",
        )
        report_result(
            "  edits in 2% found there, and in random halves",
            f"{totals['periods']}, {totals['halves']}",
            "within a tenth",
        )


def has_new_pair(reference: Traces, edited: Traces, trace_ids: list[str]) -> bool:
    """Return whether 20 of the edited traces have one pair of events that `reference` lacks."""
    pairs = count_pairs(edited.filter(pl.col("trace_id").is_in(trace_ids)))
    return bool(
        (pairs.join(count_pairs(reference), ["source", "target"], "anti")["traces"] >= 20).any()
    )


def iterate_halves(
    data: Path, seed: int, count: int
) -> Iterator[tuple[str, Traces, Traces, np.random.Generator]]:
    """Yield `count` random splits of each log, of at most 4,000 traces a side."""
    for name in PERIODS:
        traces = load_log(data, name)
        for index in range(count):
            rng = np.random.default_rng([seed, index])
            order, size = pl.Series(rng.permutation(len(traces))), min(len(traces) // 2, 4000)
            masks = (order < size, order.is_between(size, 2 * size - 1))
            yield name, traces.filter(pl.lit(masks[0])), traces.filter(pl.lit(masks[1])), rng


def measure_random_halves(data: Path, seed: int, count: int = 4) -> None:
    """Count false alarms, and the edits in 20 to 40 traces and new events in 10 that are found."""
    counts = Counter[str]()
    for name, reference, observed, rng in iterate_halves(data, seed, count):
        baseline = learn_reference(reference)
        detection = detect(reference, observed, baseline)
        counts.update(
            {
                "none": 1,
                "none logdiff": detection.verdict == "fail",
                "none fisher": bool(detection.fisher_pairs),
            }
        )
        for summary in detection.raised["summary"]:
            report_result(f"  false alarm, {name}", summary)
        for edit in (*EDITS, NEW_EVENT):
            kind, size = (edit, 10) if edit == NEW_EVENT else ("edit", int(rng.integers(20, 41)))
            edited, trace_ids = plant_edit(observed, edit, size, rng)
            detection = detect(reference, edited, baseline)
            is_found = detection.covers(trace_ids)
            for key in (
                (kind, "new pair")
                if kind == "edit" and has_new_pair(reference, edited, trace_ids)
                else (kind,)
            ):
                counts.update(
                    {
                        key: 1,
                        f"{key} logdiff": is_found,
                        f"{key} fisher": bool(detection.fisher_pairs),
                        f"{key} once": is_found and detection.raised.height == 1,
                    }
                )
            if not is_found or detection.raised.height > 1:
                report_result(
                    f"  {name}, {edit} in {size} traces", f"{detection.raised.height} findings"
                )
    for kind, label, target in (
        ("none", "random halves that fail", "0.5%"),
        ("edit", "any edit in 20 to 40 traces is found", ""),
        ("new pair", "  those that put a new pair of events in 20 traces", "97%"),
        (NEW_EVENT, "a never-seen event in 10 traces is found", "90%"),
    ):
        once = "" if kind == "none" else f" ({counts[f'{kind} once']} as one finding)"
        report_result(
            label,
            f"{counts[f'{kind} logdiff']} of {counts[kind]}{once}; "
            f"Fisher {counts[f'{kind} fisher']}",
            target,
        )
