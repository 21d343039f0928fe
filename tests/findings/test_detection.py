"""One change, one finding."""

from functools import cache
from itertools import combinations

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from logdiff.learning import learn_baseline
from logdiff.settings.learn import LearnOptions
from logdiff.store.tables.runs import FINDING_TRACES, FINDINGS
from logdiff.traces import Traces
from tests.findings.order_process import (
    build_replacement,
    evaluate_tables,
    generate_orders,
    list_raised,
)

SKIP_BLOCK = build_replacement("password,code", "")
NEW_PATH = build_replacement("charge,answer", "charge,gateway down,second gateway,answer")
RENAME = build_replacement("address", "delivery address")
SWAP = build_replacement("stock,tax", "tax,stock")
CHANGES = {
    "skipped block": (SKIP_BLOCK, "skipped", "password"),
    "skipped event": (build_replacement("tax", ""), "skipped", "tax"),
    "skipped first event": (build_replacement("open", ""), "skipped", "open"),
    "cut short": (build_replacement("mail,shipped", ""), "skipped", "mail"),
    "new path": (NEW_PATH, "added", "gateway down"),
    "new loop": (
        build_replacement("charge,answer", "charge,down,wait,charge,answer"),
        "replaced",
        "down",
    ),
    "new line": (build_replacement("basket", "basket,tracking"), "added", "tracking"),
    "logged twice": (build_replacement("tax", "tax,tax"), "added", "tax"),
    "known event elsewhere": (build_replacement("stock", "stock,mail"), "added", "mail"),
    "rename": (RENAME, "renamed", "address"),
    "rename of an alternative": (build_replacement("app", "apps"), "renamed", "app"),
    "rename of the outcome": (build_replacement("shipped", "sent"), "renamed", "shipped"),
    "rename in a loop": (
        lambda e: ["bill" if x == "charge" else x for x in e],
        "renamed",
        "charge",
    ),
    "replaced block": (build_replacement("stock,tax", "quote,check,total"), "replaced", "quote"),
    "swap": (SWAP, "moved", "stock"),
    "far move": (lambda e: [e[0], "tax", *(x for x in e[1:] if x != "tax")], "moved", "tax"),
}


@cache
def get_reference():
    return generate_orders(3000, 0)


@cache
def get_baseline():
    return learn_baseline(Traces.from_lists(get_reference()).variants, LearnOptions())


@pytest.mark.parametrize("share", [0.04, 1.0])
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_in_structure_is_one_finding(name, share):
    change, kind, event = CHANGES[name]
    (finding,) = list_raised(get_reference(), generate_orders(3000, 1, (share, change)))
    assert finding["kind"] == kind
    assert event in finding["events"]


@pytest.mark.parametrize(
    ("rates", "kind", "event"),
    [
        ({"refused": 0.12}, "shifted", "refused"),
        ({"refused": 0.01}, "shifted", "refused"),
        ({"gift": 0}, "vanished", "gift note"),
        ({"retry": 0.5}, "shifted", "timeout"),
        ({"slow": {"answer": 2}}, "slower", "answer"),
        ({"slow": {"gift wrap": 2}}, "slower", "gift wrap"),
        ({"slow": {"verified": 2}}, "slower", "verified"),
    ],
)
def test_a_change_that_aligns_perfectly_is_one_finding(rates, kind, event):
    (finding,) = list_raised(get_reference(), generate_orders(3000, 1, **rates))
    assert finding["kind"] == kind
    assert event in finding["events"]


def test_all_changes_together_are_one_finding_each():
    changes = [(0.05, SKIP_BLOCK), (0.03, NEW_PATH), (1, RENAME), (0.03, SWAP)]
    observed = generate_orders(4000, 1, *changes, refused=0.12, gift=0, slow={"reserve": 2})
    kinds = sorted(finding["kind"] for finding in list_raised(get_reference(), observed))
    assert kinds == ["added", "moved", "renamed", "shifted", "skipped", "slower", "vanished"]


def test_a_swap_in_every_trace_hides_no_share_or_time():
    swap = build_replacement("basket,address", "address,basket")
    observed = generate_orders(
        3000, 1, (1, SWAP), (1, swap), refused=0.12, gift=0, slow={"reserve": 2}
    )
    assert {"shifted", "vanished", "slower"} < {
        f["kind"] for f in list_raised(get_reference(), observed)
    }


def test_two_changes_that_favour_the_same_traces_stay_two():
    def apply_both(events):
        if "app" in events:
            events = NEW_PATH(events)
        return (
            build_replacement("tax", "")(events)
            if "app" in events or "coupon" in events
            else events
        )

    kinds = sorted(
        finding["kind"]
        for finding in list_raised(get_reference(), generate_orders(3000, 1, (1, apply_both)))
    )
    assert kinds == ["added", "skipped"]


def test_a_new_outcome_is_no_rename():
    referred = build_replacement("reserve,mail,shipped", "ask bank,mail,referred")
    (finding,) = list_raised(get_reference(), generate_orders(3000, 1, (0.03, referred)))
    assert (finding["kind"], finding["new_events"]) == ("replaced", ["ask bank", "referred"])


@pytest.mark.parametrize(
    ("rates", "kind"),
    [
        ({"refused": 0.3}, "shifted"),
        ({"retry": 0}, "vanished"),
        ({"slow": {"answer": 2}}, "slower"),
    ],
)
def test_a_change_at_one_merchant_names_it(rates, kind):
    before = pl.concat([get_reference(), generate_orders(300, 2, merchant="kiosk")])
    after = pl.concat(
        [generate_orders(3000, 1), generate_orders(300, 3, merchant="kiosk", **rates)]
    )
    (finding,) = list_raised(before, after)
    assert finding["kind"] == kind
    assert finding["summary"].startswith("For merchant kiosk: ")


def test_a_new_line_in_every_trace_hides_nothing_beside_it():
    changes = [
        (1, build_replacement("verify", "verify,risk")),
        (0.05, SKIP_BLOCK),
        (1, build_replacement("answer", "answer,parsed")),
    ]
    kinds = sorted(
        f["kind"]
        for f in list_raised(get_reference(), generate_orders(3000, 1, *changes, refused=0.12))
    )
    assert kinds == ["added", "added", "shifted", "skipped"]


def test_two_faults_at_one_merchant_are_two_findings():
    before = pl.concat([get_reference(), generate_orders(400, 2, merchant="kiosk")])
    faults = [(1, build_replacement("tax", "")), (0.3, build_replacement("mail", "mail,sms"))]
    after = pl.concat(
        [generate_orders(3000, 1), generate_orders(400, 3, *faults, merchant="kiosk")]
    )
    findings = list_raised(before, after)
    assert [finding["kind"] for finding in findings] == ["skipped", "added"]
    assert {finding["concentration"][0]["value"] for finding in findings} == {"kiosk"}


@pytest.mark.parametrize("name", ["skipped block", "skipped event", "new line", "swap"])
def test_bug_in_few_reference_traces_is_found_when_common(name):
    change, kind, event = CHANGES[name]
    before = pl.concat([get_reference(), generate_orders(3, 2, (1, change))])
    (finding,) = list_raised(before, generate_orders(3000, 1, (0.05, change)))
    assert finding["kind"] == kind
    assert event in finding["events"]
    assert 0 < finding["reference_rate"] <= 0.001


def test_a_step_that_is_very_slow_in_a_few_traces_is_found():
    observed = pl.concat([generate_orders(2900, 1), generate_orders(100, 2, slow={"answer": 20})])
    (finding,) = list_raised(get_reference(), observed)
    assert finding["kind"] == "slower"
    assert 80 <= finding["traces"] <= 150


def test_everything_slower_is_one_finding():
    everything = dict.fromkeys(get_reference()["events"].explode().unique(), 2)
    (finding,) = list_raised(get_reference(), generate_orders(3000, 1, slow=everything))
    assert "steps are slower" in finding["summary"]


def test_more_incomplete_traces_are_a_finding():
    lost = generate_orders(60, 2, (1, lambda events: events[: events.index("answer")]))
    observed = pl.concat(
        [
            generate_orders(3000, 1).with_columns(completeness=pl.lit("complete")),
            lost.with_columns(completeness=pl.lit("incomplete")),
        ]
    )
    (finding,) = list_raised(get_reference(), observed)
    assert (finding["kind"], finding["traces"], finding["events"]) == ("incomplete", 60, ["charge"])


def test_a_finding_lists_just_the_traces_that_changed():
    observed = generate_orders(3000, 1, (0.05, SKIP_BLOCK))
    rows = evaluate_tables(get_reference(), observed).rows
    finding = rows[FINDINGS].row(0, named=True)
    changed = observed.filter(pl.col("events").list.join(",").str.contains("verify,verified"))
    listed = rows[FINDING_TRACES].filter(finding_id=finding["finding_id"])
    assert sorted(listed["trace_id"]) == sorted(changed["trace_id"])
    assert finding["rate_low"] < finding["rate"] == len(changed) / 3000 < finding["rate_high"]
    assert [way["event"] for way in finding["expected"]] == ["password", "passkey", "link sent"]
    assert finding["outcomes"][0]["outcome"] == "shipped"


@pytest.mark.parametrize("name", CHANGES)
def test_ids_survive_relearning(name):
    change = CHANGES[name][0]
    first = list_raised(get_reference(), generate_orders(1500, 1, (0.1, change)))
    second = list_raised(generate_orders(1000, 5), generate_orders(1000, 6, (0.4, change)))
    assert first[0]["finding_id"] == second[0]["finding_id"]


def test_the_order_of_traces_does_not_matter():
    observed = generate_orders(2000, 1, (0.05, SKIP_BLOCK), (0.05, NEW_PATH), slow={"answer": 2})
    rows = evaluate_tables(get_reference(), observed).rows[FINDINGS]
    reversed_rows = evaluate_tables(get_reference().reverse(), observed.reverse()).rows[FINDINGS]
    assert_frame_equal(rows, reversed_rows)


@cache
def generate_changed_orders(name):
    return generate_orders(100, 2 + list(CHANGES).index(name), (1, CHANGES[name][0]))


@pytest.mark.parametrize(("first", "second"), list(combinations(CHANGES, 2)))
def test_two_changes_in_disjoint_traces_are_two_findings(first, second):
    observed = pl.concat([get_reference()[:800], *map(generate_changed_orders, (first, second))])
    assert len(list_raised(get_reference(), observed.drop("gaps_ms"), baseline=get_baseline())) == 2


def test_three_nested_edits_are_at_most_three_findings():
    changes = [(0.3, SWAP), (0.3, build_replacement("tax", "tax,audit")), (0.3, SKIP_BLOCK)]
    assert 2 <= len(list_raised(get_reference(), generate_orders(3000, 1, *changes))) <= 3


@pytest.mark.parametrize("bucket_count", [2, 9])
def test_findings_are_identical_for_any_number_of_buckets(bucket_count):
    changes = [(0.05, SKIP_BLOCK), (0.03, NEW_PATH), (1, RENAME), (0.002, SWAP)]
    observed = generate_orders(2000, 1, *changes, refused=0.15, slow={"reserve": 2})
    options = {"baseline": get_baseline(), "require": ["response(stock, tax) within 1s"]}
    whole, split = (
        evaluate_tables(get_reference(), observed, bucket_count=count, **options)
        for count in (1, bucket_count)
    )
    assert whole.statistics == split.statistics
    assert whole.statistics.raised_findings >= 5
    assert_frame_equal(whole.rows[FINDINGS], split.rows[FINDINGS])
    assert_frame_equal(
        whole.rows[FINDING_TRACES], split.rows[FINDING_TRACES], check_row_order=False
    )
