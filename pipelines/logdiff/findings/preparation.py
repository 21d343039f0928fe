"""The steps before detection: the feature space of a comparison, and each bucket's features."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from logdiff.alignment import Alignments, align_variants
from logdiff.arrays import Int64s
from logdiff.automata import Specification
from logdiff.features.blocks import assign_observed_blocks, assign_reference_blocks
from logdiff.features.bucket import AlignedVariants, Bucket
from logdiff.features.bucket_features import BucketFeatures
from logdiff.features.event_counts import IS_SETTLED, EventCounts, count_events
from logdiff.features.space import FeatureSpace, build_feature_space
from logdiff.findings.renames import match_renames
from logdiff.learning import Baseline
from logdiff.settings import Settings
from logdiff.traces import Traces, Variants


def restore_reference(specification: Specification) -> Traces:
    """Return the traces that a model file keeps of its reference, which may be none."""
    variants = specification.reference or Variants.from_sequences([])
    table = pl.DataFrame({"variant": np.repeat(np.arange(len(variants)), variants.counts)})
    table = table.with_columns(merchant=specification.merchants).with_row_index("trace_id")
    return Traces.build(variants, table)


def prepare_space(
    reference: Traces,
    specification: Specification,
    observed_counts: EventCounts,
    settings: Settings,
    mined_rules: Sequence[str] = (),
) -> FeatureSpace:
    options = settings.findings
    reference_counts = count_events(reference, options.stratify_by)
    written, mined = [], []
    if settings.rules.require or mined_rules:
        from logdiff.rules.rule import parse_rule

        written = list(dict.fromkeys(map(parse_rule, settings.rules.require)))
        mined = [rule for rule in map(parse_rule, mined_rules) if rule not in written]
    return build_feature_space(
        reference.filter(IS_SETTLED),
        specification,
        reference_counts,
        observed_counts,
        match_renames(reference_counts, observed_counts),
        written,
        mined,
        options,
    )


def extract_reference(
    space: FeatureSpace, reference: Traces, baseline: Baseline, settings: Settings
) -> BucketFeatures:
    """Return the reference's features, with edits against the folds that hold each trace out."""
    settled, learned = reference.filter(IS_SETTLED), reference.complete().variants
    variants = _find_variants(settled.variants, learned)
    held_out = [
        AlignedVariants(
            align_variants(fold.specification, learned.take(rows), settings.align), variants[rows]
        )
        for fold in baseline.folds
        if len(rows := np.asarray(fold.held_out, np.int64))
    ]
    bucket = Bucket(space, settled, is_observed=False, aligned=held_out)
    return BucketFeatures(bucket, *assign_reference_blocks(settled.table, bucket.strata))


def extract_observed(
    space: FeatureSpace,
    traces: Traces,
    specification: Specification,
    alignments: Alignments,
    settings: Settings,
) -> BucketFeatures:
    """Return the features of one bucket; `alignments` are those of its complete variants."""
    bucket = Bucket(space, traces.filter(IS_SETTLED), is_observed=True)
    variants, logged = (
        _find_variants(bucket.traces.variants, traces.complete().variants),
        bucket.logged,
    )
    is_mapped = space.event_map[logged.events] != logged.events
    is_changed = np.isin(variants, logged.rows[is_mapped])
    unchanged = np.flatnonzero(~is_changed & (alignments.cost > 0))
    bucket.aligned.append(AlignedVariants(alignments.take(unchanged), variants[unchanged]))
    if len(changed := variants[is_changed]):
        realigned = align_variants(
            specification, bucket.mapped_variants.take(changed), settings.align
        )
        bucket.aligned.append(AlignedVariants(realigned, changed))
    first_us, last_us = space.observed_counts.totals.select("first_start_us", "last_start_us").row(
        0
    )
    return BucketFeatures(bucket, assign_observed_blocks(bucket.table, first_us, last_us))


def _find_variants(variants: Variants, subset: Variants) -> Int64s:
    """Return the index in `variants` of each variant of `subset`."""
    if subset is variants:
        return np.arange(len(variants))
    order = np.argsort(variants.ids)
    return order[variants.ids.searchsorted(subset.ids, sorter=order)]
