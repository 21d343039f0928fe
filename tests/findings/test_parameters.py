"""Each parameter in features/parameters.py, from just inside and just outside its value."""

from datetime import UTC, datetime

import polars as pl
import pytest

from logdiff.features.blocks import assign_reference_blocks
from logdiff.findings.contexts import Neighbours
from logdiff.findings.renames import has_vanished
from logdiff.store.tables.runs import FINDINGS
from tests.findings.order_process import evaluate_tables, list_raised
from tests.findings.test_hypothesis_tests import compare_cells
from tests.findings.test_service_changes import build_table


@pytest.mark.parametrize(("observed_count", "finding_count"), [(92, 0), (108, 1)])
def test_shift_in_few_traces_needs_the_large_ratio(observed_count, finding_count):
    sides = (build_table((2000 - n, "a,b,d"), (n, "a,c,d")) for n in (20, observed_count))
    assert len(list_raised(*sides, min_shift=0.5)) == finding_count


def test_path_has_vanished_at_the_square_of_the_large_ratio():
    assert has_vanished(0.5, 0.019)
    assert not has_vanished(0.5, 0.021)


@pytest.mark.parametrize(("reference_count", "kind"), [(9, "added"), (11, "shifted")])
def test_event_up_to_the_rare_rate_is_new(reference_count, kind):
    sides = (build_table((2000 - n, "a,b"), (n, "a,x,b")) for n in (reference_count, 400))
    assert [finding["kind"] for finding in list_raised(*sides)] == [kind]


@pytest.mark.parametrize(("count", "is_fixed"), [(84, False), (86, True)])
def test_neighbour_is_fixed_from_the_minimum_coverage(count, is_fixed):
    neighbours = Neighbours()
    neighbours.counts.update({1: count, 2: 100 - count})
    assert neighbours.is_fixed == is_fixed


def test_reference_is_cut_into_ten_time_blocks():
    started_at = datetime(2026, 3, 2, tzinfo=UTC) + pl.duration(seconds=pl.col("trace_id"))
    table = build_table((100, "a"), started_at=started_at, file=pl.lit("app.log"))
    blocks = assign_reference_blocks(table, table["trace_id"].to_numpy() * 0).trace_blocks
    assert blocks.tolist() == [index // 10 for index in range(100)]


@pytest.mark.parametrize(("hit_count", "is_outlier"), [(545, False), (558, True)])
def test_block_widens_the_reference_range_from_the_minimum_z_score(hit_count, is_outlier):
    cells = [(0, False, block, hit_count if block == 0 else 500, 1000) for block in range(10)]
    comparisons = compare_cells([*cells, (0, True, 0, 500, 1000)])
    assert (comparisons.reference_ranges[0, 1] > comparisons.rates[0, 0]) == is_outlier


@pytest.mark.parametrize(("alpha", "is_raised"), [(0.0038, False), (0.0046, True)])
def test_new_error_is_tested_at_ten_times_alpha(alpha, is_raised):
    sides = (build_table((500 - n, "a,b"), (n, "a,ERROR x,b")) for n in (0, 3))
    (finding,) = evaluate_tables(*sides, alpha=alpha).rows[FINDINGS].to_dicts()
    assert finding["p_value"] == pytest.approx(0.042, abs=0.001)
    assert finding["raised"] == is_raised


@pytest.mark.parametrize(("step_count", "finding_count"), [(2, 2), (3, 1)])
def test_slower_steps_are_a_general_slowdown_from_three(step_count, finding_count):
    gaps = ([0.0, *[20.0] * 6], [0.0, *[200.0, 20.0] * step_count, 20.0, 20.0][:7])
    sides = (build_table((200, "a,b,c,d,e,f,g"), gaps_ms=pl.lit(own)) for own in gaps)
    assert len(list_raised(*sides)) == finding_count
