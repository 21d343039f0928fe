"""Whatever two logs hold, the findings are well formed and account for what deviates."""

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.automata import Specification
from logdiff.learning import Baseline, learn_specification
from logdiff.settings.learn import LearnOptions
from logdiff.store.tables.runs import FINDING_TRACES, FINDINGS, RUN_TRACES, VARIANT_ALIGNMENTS
from logdiff.traces import Traces
from tests.findings.order_process import evaluate_tables

trace_groups = st.tuples(
    st.lists(st.sampled_from("abcde"), max_size=6),
    st.sampled_from([1, 3, 60]),
    st.sampled_from([None, "x", "y"]),
    st.sampled_from([0.0, 10.0, 900.0]),
)
logs = st.lists(trace_groups, min_size=1, max_size=6)
COLUMNS = {"events": pl.List(pl.String), "merchant": pl.String, "gaps_ms": pl.List(pl.Float32)}


def build_table(log):
    rows = [(events, shop, [gap] * len(events)) for events, n, shop, gap in log for _ in range(n)]
    return pl.DataFrame(rows, COLUMNS, orient="row").with_row_index("trace_id")


def check_rows(rows):
    findings = rows[FINDINGS]
    assert findings["finding_id"].is_unique().all()
    assert findings["rank"].to_list() == list(range(1, len(findings) + 1))
    assert findings["summary"].str.ends_with(".").all()
    listed = dict(rows[FINDING_TRACES]["finding_id"].value_counts().iter_rows())
    assert listed == dict(findings.filter(pl.col("traces") > 0)["finding_id", "traces"].iter_rows())
    deviating = rows[RUN_TRACES].join(
        rows[VARIANT_ALIGNMENTS].filter(pl.col("cost") > 0), on="variant_id"
    )
    assert set(deviating["trace_id"]) <= set(rows[FINDING_TRACES]["trace_id"])
    return findings


@settings(max_examples=60)
@given(logs, logs, st.booleans())
def test_any_two_logs(reference, observed, coverage):
    check_rows(
        evaluate_tables(build_table(reference), build_table(observed), is_coverage=coverage).rows
    )


@settings(max_examples=30)
@given(logs)
def test_a_log_against_itself_has_no_finding(log):
    assert evaluate_tables(build_table(log), build_table(log)).rows[FINDINGS].is_empty()


@settings(max_examples=30)
@given(logs, logs)
def test_against_a_hand_written_model_every_finding_is_raised(reference, observed):
    learned = learn_specification(
        Traces.from_lists(build_table(reference)).variants, LearnOptions()
    ).automaton
    blank = type(learned).build(
        learned.names,
        learned.source,
        learned.event,
        learned.target,
        learned.final,
        initial=learned.initial,
    )
    rows = evaluate_tables(
        None, build_table(observed), baseline=Baseline(Specification(automaton=blank), ())
    ).rows
    assert check_rows(rows)["raised"].all()
