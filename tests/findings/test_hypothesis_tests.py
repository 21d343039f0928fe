import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from logdiff.features.kinds import Feature, FeatureKind
from logdiff.findings.aggregation import aggregate
from logdiff.findings.dispersion import BlockDesign
from logdiff.findings.hypothesis_tests import compute_log_p, compute_wilson_interval
from logdiff.findings.stratification import CountTable, compare_rates


@st.composite
def draw_side(draw):
    size = draw(st.integers(1, 300))
    return draw(st.integers(0, size)), size


def compare_cells(cells):
    """Each cell is a stratum, a side, a block, its hits and its traces."""
    rows = [
        (Feature(kind).id, stratum, is_observed, block, count)
        for stratum, is_observed, block, *counts in cells
        for kind, count in zip((FeatureKind.INCOMPLETE, FeatureKind.SETTLED), counts, strict=True)
        if count
    ]
    frame = pl.DataFrame(rows, ["feature", "stratum", "is_observed", "block", "hits"], orient="row")
    table = CountTable.from_frame(aggregate("feature_counts", [frame]))
    return compare_rates(
        table, np.zeros(table.strata.max() + 1, np.int64), BlockDesign(size_ratio=1)
    )


@given(draw_side(), draw_side())
def test_log_p_bounds_the_exact_tail_tightly(reference, observed):
    hits, sizes = np.array([reference, observed], np.float64).T
    actual = np.exp(compute_log_p(hits / sizes, sizes))
    expected = stats.hypergeom.sf(hits[1] - 1, sizes.sum(), hits.sum(), sizes[1])
    assert actual >= expected * (1 - 1e-6)
    assert expected > 1e-3 or actual <= 1.15 * expected


@given(draw_side())
def test_wilson_interval_matches_scipy(side):
    expected = stats.binomtest(*side).proportion_ci(method="wilson")
    assert compute_wilson_interval(*side) == pytest.approx(expected, abs=1e-6)


@given(st.lists(st.tuples(draw_side(), draw_side()), min_size=1, max_size=4))
def test_rates_are_mantel_haenszel_averages(strata):
    cells = [(i, side, 0, *pair[side]) for i, pair in enumerate(strata) for side in (False, True)]
    comparisons = compare_cells(cells)
    hits, sizes = np.array(strata).transpose(2, 0, 1)
    expected = np.average(hits / sizes, 0, sizes.prod(1) / sizes.sum(1))
    assert comparisons.rates.sum(0) == pytest.approx(expected)


def test_steady_reference_keeps_its_size_and_a_varying_one_does_not():
    observed = [(0, True, 0, 300, 1000)]
    steady = compare_cells([(0, False, block, 20, 100) for block in range(10)] + observed)
    varying = compare_cells([(0, False, b, 40 * (b % 2), 100) for b in range(10)] + observed)
    assert steady.sizes[0] == pytest.approx([1000, 1000])
    assert steady.reference_ranges[0] == pytest.approx([0.2, 0.2])
    pearson = stats.chi2_contingency([[40 * (b % 2), 100 - 40 * (b % 2)] for b in range(10)])
    assert varying.sizes[0, 0] == pytest.approx(1000 / (pearson.statistic / 9), rel=0.01)
    assert 0.25 < varying.reference_ranges[0, 1] < 0.4
