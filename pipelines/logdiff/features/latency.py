"""Features of durations: whether a step takes longer than the reference's quantiles."""

from collections.abc import Iterator

import numpy as np

from logdiff.arrays import Floats, Int64s
from logdiff.features.bucket import Bucket
from logdiff.features.kinds import FeatureKind, decode_features, encode_features
from logdiff.features.occurrences import Occurrences
from logdiff.features.space import FeatureSpace
from logdiff.features.step_times import StepTimes, measure_steps, sample_traces


def compute_thresholds(space: FeatureSpace) -> Floats:
    """Return the duration in ms above which a trace is SLOW, by step and level."""
    quantiles, options = space.times.quantiles_ms, space.options
    return np.maximum(quantiles * options.min_slowdown, quantiles + options.min_slowdown_ms)


def measure_bucket(bucket: Bucket, steps: Int64s | None = None) -> StepTimes:
    """Time the given `steps` in all traces, or else all known steps in a sample of the traces."""
    traces = sample_traces(bucket.table, bucket.side.trace_count if steps is None else 0)
    steps = bucket.space.times.steps if steps is None else steps
    return measure_steps(bucket.table, bucket.renamed, traces if len(steps) else traces[:0], steps)


def extract_latencies(bucket: Bucket, steps: Int64s | None = None) -> Iterator[Occurrences]:
    times, profile = measure_bucket(bucket, steps), bucket.space.times
    trace_rows, step_indices = (
        np.arange(len(bucket.traces)),
        profile.steps.searchsorted(times.steps),
    )
    yield Occurrences(trace_rows, times.traces, times.steps, times.items)
    _, source, target, _ = decode_features(profile.steps)
    slower = np.flatnonzero(times.durations_ms > profile.quantiles_ms.min(1)[step_indices])
    for kind, thresholds in (
        (FeatureKind.ABOVE_QUANTILE, profile.quantiles_ms),
        (FeatureKind.SLOW, compute_thresholds(bucket.space)),
    ):
        index, level = np.nonzero(
            times.durations_ms[slower, None] > thresholds[step_indices[slower]]
        )
        hits = slower[index]
        features = encode_features(kind, source, target)[step_indices[hits]] + level
        yield Occurrences(trace_rows, times.traces[hits], features, times.items[hits])
