"""The last pass over a bucket: each finding's traces, and counts that describe them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import Bools, Int64s
from logdiff.features.bucket import Bucket
from logdiff.features.bucket_features import BucketFeatures, describe_items, sum_contexts
from logdiff.features.event_counts import START_US
from logdiff.features.kinds import Feature, FeatureKind, encode_features, get_denominators
from logdiff.features.latency import extract_latencies, measure_bucket
from logdiff.features.occurrences import Occurrences
from logdiff.traces.attributes import get_attribute

ALL_TRACES = -1  # In place of a finding, in `Membership.attributes`.

_MAX_ATTRIBUTE_KEYS = 32
_EXAMPLE_COUNT = 5  # As in sql/aggregates/finding_examples.sql.
_MEMBER_SCHEMA = pl.Schema(dict.fromkeys(("finding", "trace", "item"), pl.Int64()))
# Each local difference of an alignment has one of these; at one item the earliest kind leads.
_DIFFERENCE_KINDS = (
    FeatureKind.NEW_EVENT,
    FeatureKind.SWAPPED,
    FeatureKind.MOVED,
    FeatureKind.ADDED,
    FeatureKind.SKIPPED,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class TracePredicate:
    """The traces of a finding."""

    any_of: Sequence[Feature]  # The first is the lead, which the finding's sentence is about.
    none_of: Sequence[Feature] = ()
    is_negated: bool = False  # Select the traces that could have the lead, and do not.
    strata_mask: Bools | None = None
    # Differences at these events belong to the finding, in its traces.
    site: frozenset[int] = frozenset()


@dataclass(frozen=True, eq=False)
class Membership:
    """A finding is an index into the predicates, or the feature id of any other difference."""

    traces: pl.DataFrame  # finding, trace_id
    totals: pl.DataFrame  # This and the rest are summed by queries in sql/aggregates.
    contexts: pl.DataFrame
    attributes: pl.DataFrame
    examples: pl.DataFrame


def list_members(features: BucketFeatures, predicates: Sequence[TracePredicate]) -> Membership:
    """Evaluate `predicates` on a bucket, and group the differences that none of them covers."""
    bucket, frames, lead_totals = features.bucket, [_MEMBER_SCHEMA.to_frame()], []
    for index, predicate in enumerate(predicates):
        traces, items, counts = evaluate_predicate(features, predicate)
        frames.append(_build_members(np.full(len(traces), index), traces, items))
        lead_totals.append((index, *counts))
    members = pl.concat(frames)
    if bucket.is_observed:
        members = pl.concat([members, _list_other_differences(features, predicates, members)])
    table, trace_indices = bucket.table, members["trace"]
    contexts = describe_items(bucket, members["item"].to_numpy())
    members = members.with_columns(
        contexts["current"],
        contexts["position"],
        trace_id=table["trace_id"].gather(trace_indices),
        first_seen_us=table.select(START_US).to_series().gather(trace_indices),
    )
    lead_columns = ("finding", "exposed_traces", "lead_traces", "duration_us")
    totals = [
        members.group_by("finding").agg(pl.col("first_seen_us").min(), traces=pl.len()),
        pl.DataFrame(lead_totals, dict.fromkeys(lead_columns, pl.Int64), orient="row"),
    ]
    return Membership(
        members.select("finding", "trace_id"),
        pl.concat(totals, how="diagonal").with_columns(is_observed=bucket.is_observed),
        sum_contexts(contexts.with_columns(members["finding"], traces=1), "finding").with_columns(
            is_observed=bucket.is_observed
        ),
        _count_attributes(bucket, members) if bucket.is_observed else pl.DataFrame(),
        _select_examples(bucket, members) if bucket.is_observed else pl.DataFrame(),
    )


def evaluate_predicate(
    features: BucketFeatures, predicate: TracePredicate
) -> tuple[Int64s, Int64s, tuple[int, int, int]]:
    """Return the selected traces and their items.

    Also return how many traces could have the lead, how many do, and its total duration in us.
    """
    bucket, lead = features.bucket, predicate.any_of[0]
    denominator = get_denominators(np.array([lead.id]))
    in_scope = np.ones(len(bucket.traces), np.bool_)
    if predicate.strata_mask is not None:
        in_scope = predicate.strata_mask[bucket.strata]
    parts, duration_us = features.untimed, 0
    if lead.kind == FeatureKind.SLOW:
        parts, times = (
            list(
                extract_latencies(
                    bucket, get_denominators(np.array([f.id for f in predicate.any_of]))
                )
            ),
            measure_bucket(bucket, denominator),
        )
        duration_us = int(np.rint(times.durations_ms[in_scope[times.traces]] * 1000).sum())

    def locate_features(feature_ids: Iterable[int]) -> Int64s:
        items = np.full(len(bucket.traces), -1)
        for feature_id in feature_ids:
            for part in parts:
                traces, _, found = part.select_by_trace(np.array([feature_id]))
                items[traces] = np.where(items[traces] < 0, found, items[traces])
        return np.where(in_scope, items, -1)

    exposed, items = locate_features(denominator), locate_features([lead.id])
    totals = int((exposed >= 0).sum()), int((items >= 0).sum()), duration_us
    if predicate.is_negated:
        items = np.where(items < 0, exposed, -1)
    items = np.where(
        items < 0, locate_features(feature.id for feature in predicate.any_of[1:]), items
    )
    traces = np.flatnonzero((items >= 0) & (locate_features(f.id for f in predicate.none_of) < 0))
    return traces, items[traces], totals


def count_outcomes_by_event(features: BucketFeatures) -> pl.DataFrame:
    """Count the traces by each PRESENT `feature` that they have and by their `outcome`."""
    outcome = features.bucket.table["outcome"]
    values = outcome.unique().sort()
    codes = outcome.rank("dense").fill_null(0).to_numpy() - (not outcome.has_nulls())
    parts = [(np.zeros(0, np.int64),) * 3] + [
        part.count_by_cell(codes)
        for part in features.untimed
        if len(part.list_features(FeatureKind.PRESENT))
    ]
    feature, code, traces = map(np.concatenate, zip(*parts, strict=True))
    return pl.DataFrame({"feature": feature, "outcome": values.gather(code), "traces": traces})


def _build_members(findings: np.ndarray, traces: np.ndarray, items: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"finding": findings, "trace": traces, "item": items}, _MEMBER_SCHEMA)


def _select_kind(parts: Sequence[Occurrences], kind: FeatureKind) -> pl.DataFrame:
    frames = [_MEMBER_SCHEMA.to_frame()]
    for part in parts:
        if len(feature_ids := part.list_features(kind)):
            traces, indices, items = part.select_by_trace(feature_ids)
            frames.append(_build_members(feature_ids[indices], traces, items))
    return pl.concat(frames)


def _list_other_differences(
    features: BucketFeatures, predicates: Sequence[TracePredicate], members: pl.DataFrame
) -> pl.DataFrame:
    """Return the leading feature of each local difference that no predicate covers."""
    bucket = features.bucket
    deviating = _select_kind(features.untimed, FeatureKind.DEVIATION)
    differences = pl.concat(_select_kind(features.untimed, kind) for kind in _DIFFERENCE_KINDS)
    is_unseen = bucket.space.unseen_mask[bucket.logged.events[differences["item"].to_numpy()]]
    is_edit = differences["finding"] >= int(encode_features(FeatureKind.ADDED))
    differences = differences.filter(is_edit | pl.Series(is_unseen))
    differences = differences.join(deviating, "trace", "semi", maintain_order="left")
    differences = differences.sort("trace", "item", maintain_order=True)
    traces, items = differences["trace"].to_numpy(), differences["item"].to_numpy()
    contexts = describe_items(bucket, items)
    is_covered = np.zeros(len(traces), np.bool_)
    for index, predicate in enumerate(predicates):
        site = np.fromiter(predicate.site, np.int64)
        is_covered |= np.isin(traces, members.filter(finding=index)["trace"]) & (
            np.isin(contexts["current"], site) | np.isin(contexts["branch"], site)
        )
    differences = differences.filter(~is_covered)
    is_first = (pl.col("trace").diff() != 0) | (pl.col("item").diff() > 1)
    return differences.filter(is_first.fill_null(True))


def _count_attributes(bucket: Bucket, members: pl.DataFrame) -> pl.DataFrame:
    table, space = bucket.table, bucket.space
    keys = sorted(space.observed_counts.get_values("key"))[:_MAX_ATTRIBUTE_KEYS]
    columns = table.select(pl.col("merchant", "release", "environment", "day", "outcome").cast(str))
    if keys := [key for key in keys if key not in columns.columns]:
        decoded = table["attributes"].str.json_decode(pl.Struct(dict.fromkeys(keys, pl.String)))
        columns = columns.hstack(decoded.struct.unnest())
    first_events = bucket.logged.events[bucket.logged.offsets[bucket.traces.variant] + 1]
    first_names = pl.Series([*space.names, None], dtype=pl.String).gather(first_events)
    columns = columns.with_columns(entry_point=get_attribute(table, "route").fill_null(first_names))
    findings = pl.concat(
        [pl.repeat(ALL_TRACES, table.height, dtype=pl.Int64, eager=True), members["finding"]]
    )
    rows = pl.concat([columns, columns[members["trace"]]]).lazy()
    return pl.concat(
        rows.select(pl.lit(findings).alias("finding"), value=pl.nth(index))
        .drop_nulls()
        .group_by("finding", "value")
        .len("traces")
        .with_columns(attribute=pl.lit(name))
        for index, name in enumerate(columns.columns)
    ).collect()


def _select_examples(bucket: Bucket, members: pl.DataFrame) -> pl.DataFrame:
    variant_traces = bucket.traces.variants.counts[bucket.traces.variant[members["trace"]]]
    members = members.with_columns(variant_traces=variant_traces)
    threshold = pl.col("variant_traces").top_k(_EXAMPLE_COUNT).min().over("finding")
    examples = (
        members.filter(pl.col("variant_traces") >= threshold)
        .sort("variant_traces", "trace_id", descending=[True, False])
        .filter(pl.int_range(pl.len()).over("finding") < _EXAMPLE_COUNT)
    )
    rows = bucket.table[examples["trace"]]
    variant = rows["variant"].to_numpy()
    # A difference at the end of a trace is shown at its last event.
    lengths = np.diff(bucket.traces.variants.offsets)[variant]
    positions = np.maximum(np.minimum(examples["position"].to_numpy(), lengths - 1), 0)
    lines = rows["lines"].list.get(pl.Series(positions), null_on_oob=True)
    return examples.select(
        "finding",
        "trace_id",
        "variant_traces",
        file=rows["file"],
        line=lines.cast(pl.Int64).fill_null(rows["line"]),
        event=bucket.logged.events[bucket.logged.offsets[variant] + 1 + positions],
    )
