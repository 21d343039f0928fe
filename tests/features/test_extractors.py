"""The extractors against plain Python over lists."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.alignment import align_variants
from logdiff.features.event_presence import REPEAT_COUNTS
from logdiff.features.kinds import Feature, FeatureKind
from logdiff.features.occurrences import Occurrences
from logdiff.features.padded_variants import PaddedVariants
from logdiff.findings.preparation import extract_observed, prepare_space
from logdiff.learning import learn_specification
from logdiff.settings import Settings
from logdiff.stages.runs.observed_buckets import count_bucket_events
from logdiff.traces import Traces, Variants

logs = st.lists(st.lists(st.sampled_from("abcd"), max_size=7), min_size=1, max_size=8)


@given(logs)
def test_first_events_and_edges_match_python(log):
    variants = Variants.from_sequences(log)
    sequences = PaddedVariants.from_variants(variants)
    (items, counts), targets = sequences.first_events, sequences.first_edges
    for row in range(len(variants)):
        padded = sequences.events[sequences.offsets[row] : sequences.offsets[row + 1]].tolist()
        is_own, own_targets = sequences.rows[items] == row, targets[sequences.rows[targets] == row]
        actual = list(zip(sequences.events[items[is_own]], counts[is_own], strict=True))
        assert actual == list(Counter(padded).items())
        edges = zip(sequences.events[own_targets - 1], sequences.events[own_targets], strict=True)
        assert list(edges) == list(dict.fromkeys(pairwise(padded)))


@settings(max_examples=30)
@given(logs)
def test_feature_counts_match_python(log):
    options, traces = Settings(), Traces.from_sequences(log)
    specification = learn_specification(
        traces.variants, options.learn.model_copy(update={"concurrency": "off"})
    )
    space = prepare_space(traces, specification, count_bucket_events([traces], options), options)
    alignments = align_variants(specification, traces.variants)
    counts = extract_observed(space, traces, specification, alignments, options).count_features()
    totals = counts.group_by("feature").agg(pl.col("hits").sum()).rows()
    kinds = (FeatureKind.EVENT, FeatureKind.REPEAT, FeatureKind.EDGE)
    actual = {f: n for i, n in totals if (f := Feature.from_id(i)).kind in kinds}
    expected = Counter()
    for trace in log:
        codes = [space.names.index(name) for name in trace]
        padded = [space.boundary, *codes, space.boundary]
        expected.update({Feature(FeatureKind.EDGE, *edge) for edge in pairwise(padded)})
        for code, count in Counter(codes).items():
            levels = np.flatnonzero(count >= REPEAT_COUNTS)
            expected.update([Feature(FeatureKind.EVENT, code)])
            expected.update(Feature(FeatureKind.REPEAT, code, 0, level) for level in levels)
    assert actual == expected


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1), st.data())
def test_counts_by_cell_match_python(traces, data):
    trace_rows, cells = np.array(traces).T
    pairs = data.draw(st.sets(st.tuples(st.integers(0, trace_rows.max()), st.integers(5, 8))))
    rows, features = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
    counts = Occurrences(trace_rows, rows, features, rows).count_by_cell(cells)
    expected = Counter((f, cell) for row, cell in traces for own, f in pairs if own == row)
    assert sorted(zip(*counts, strict=True)) == sorted((*key, n) for key, n in expected.items())
