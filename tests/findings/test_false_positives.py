"""No change, no finding; and the verdict."""

from dataclasses import replace

import polars as pl
import pytest

from logdiff.automata import Automaton, Specification
from logdiff.learning import Baseline, learn_specification
from logdiff.settings.learn import LearnOptions
from logdiff.store.tables.runs import FINDINGS
from logdiff.traces import Traces
from tests.findings.order_process import (
    build_replacement,
    evaluate_tables,
    generate_orders,
    list_raised,
)

LOYALTY = (0.5, build_replacement("basket", "basket,points"))
NO_TAX = build_replacement("tax", "")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("first", "second"), [(100, 3000), (1000, 1000), (3000, 100)])
def test_two_samples_of_one_source_pass(first, second, seed):
    assert (
        evaluate_tables(generate_orders(first, seed), generate_orders(second, seed + 100)).verdict
        == "pass"
    )


def test_another_mix_of_merchants_passes():
    def generate_fleet(shops, kiosks, seed):
        kiosk = generate_orders(
            kiosks, seed, LOYALTY, merchant="kiosk", refused=0.3, slow={"answer": 3}
        )
        return pl.concat([generate_orders(shops, seed + 1), kiosk])

    before, after = generate_fleet(2900, 100, 0), generate_fleet(300, 2700, 2)
    assert list_raised(before, after) == []
    assert len(list_raised(before, after, stratify_by=[])) >= 3


def test_new_merchant_with_other_rates_passes_with_a_note():
    other = generate_orders(500, 2, merchant="new", gift=0.4, retry=0)
    output = evaluate_tables(generate_orders(2000, 0), pl.concat([generate_orders(2000, 1), other]))
    assert output.verdict == "pass"
    assert "lacks the merchant of 500 observed traces" in output.statistics.notes[0]


def test_crashes_at_a_merchant_that_the_reference_lacks_are_raised():
    crashed = generate_orders(800, 2, (1, lambda events: events[:4]), merchant="new")
    (finding,) = list_raised(
        generate_orders(1000, 0), pl.concat([generate_orders(1000, 1), crashed])
    )
    assert (finding["kind"], finding["traces"]) == ("skipped", 800)


def test_a_fault_at_all_of_a_wholly_other_set_of_merchants_is_raised():
    before = pl.concat(generate_orders(200, m, merchant=f"old{m}") for m in range(8))
    after = pl.concat(
        generate_orders(200, m + 8, (0.1, NO_TAX), merchant=f"new{m}") for m in range(8)
    )
    assert [finding["kind"] for finding in list_raised(before, after)] == ["skipped"]


def test_small_shifts_and_slowdowns_are_not_worth_raising():
    observed = generate_orders(20_000, 1, retry=0.18, slow={"answer": 1.2})
    assert list_raised(generate_orders(20_000, 0), observed) == []


def test_one_odd_trace_is_stored_but_not_raised_unless_critical():
    observed = pl.concat([generate_orders(500, 1), generate_orders(1, 2, (1, NO_TAX))])
    findings = evaluate_tables(generate_orders(2000, 0), observed).rows[FINDINGS]
    assert findings.filter(pl.col("events").list.contains("tax"))["status"].to_list() == ["chance"]
    (finding,) = list_raised(generate_orders(2000, 0), observed, critical=["t*x"])
    assert (finding["kind"], finding["traces"]) == ("skipped", 1)


def test_bonferroni_correction_scales_with_run_count():
    before, after = (
        generate_orders(1000, 0),
        pl.concat([generate_orders(985, 1), generate_orders(15, 2, (1, NO_TAX))]),
    )
    assert len(list_raised(before, after)) == 1
    assert list_raised(before, after, run_count=10_000) == []


def test_coverage_ignores_shares_and_times():
    live = generate_orders(2000, 1, LOYALTY, refused=0.01, gift=0, slow={"answer": 4})
    (gap,) = list_raised(
        generate_orders(500, 0, refused=0.6, merchant="lab"), live, is_coverage=True
    )
    assert gap["events"] == ["points"]


def test_one_deviation_from_a_hand_written_model_is_raised():
    model = Specification(automaton=Automaton.of([(0, "a", 1), (1, "b", 2), (2, "c", 3)], 0, [3]))
    table = pl.DataFrame({"trace_id": ["1", "2"], "events": [["a", "b", "c"], ["a", "c"]]})
    (finding,) = list_raised(None, table, baseline=Baseline(model, ()))
    assert finding["summary"] == "“b” is skipped after “a”."
    assert evaluate_tables(None, table.head(1), baseline=Baseline(model, ())).verdict == "pass"


def test_model_only_reference_detects_skip_without_false_positives():
    learned = learn_specification(
        Traces.from_lists(generate_orders(1000, 0)).variants, LearnOptions()
    )
    model = replace(learned, reference=None)
    assert list_raised(None, generate_orders(3000, 1), baseline=Baseline(model, ())) == []
    (finding,) = list_raised(
        None, generate_orders(3000, 1, (0.2, NO_TAX)), baseline=Baseline(model, ())
    )
    assert "tax" in finding["events"]
