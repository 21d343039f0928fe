import polars as pl
import pytest

from logdiff.learning import learn_baseline
from logdiff.settings import load_settings
from logdiff.simulate import CHANGES, Change, simulate
from logdiff.stages.rules import mine_watched_rules
from logdiff.store.tables.rules import RULE_CHECKS
from logdiff.store.tables.runs import FINDINGS
from logdiff.traces import Traces
from tests.findings.order_process import build_replacement, evaluate_tables, generate_orders

SETTINGS = load_settings(None, {})


class RuleWatcher:
    def __init__(self, reference):
        self.reference = reference
        self.baseline = learn_baseline(reference.complete().variants, SETTINGS.learn)
        self.rules = [record.rule for record in mine_watched_rules(reference, SETTINGS)]

    def evaluate(self, observed, *require, mined=False):
        options = {"baseline": self.baseline, "require": require, "mined_rules": self.rules * mined}
        return evaluate_tables(self.reference, observed, **options)

    def list_raised(self, *arguments, **options):
        return self.evaluate(*arguments, **options).rows[FINDINGS].filter("raised").to_dicts()


@pytest.fixture(scope="module")
def shop():
    return RuleWatcher(Traces.from_lists(generate_orders(2000, 1)))


@pytest.fixture(scope="module")
def fleet():
    return RuleWatcher(simulate(5000, seed=1, merchants=4).traces)


def edit_first_trace(change, table):
    first = table.head(1).with_columns(
        events=pl.Series([change(table["events"][0].to_list())]), gaps_ms=None
    )
    return pl.concat([first, table[1:]], how="vertical_relaxed")


@pytest.mark.parametrize(
    "rule",
    [
        'precedence("tax", "charge")',
        'G("charge" -> O "tax")',
        '!"charge" W "tax"',
        '[^"stock"]*.("stock"."tax".[^"stock"]*)*',
    ],
)
def test_a_written_rule_is_raised_on_one_violation(shop, rule):
    assert shop.list_raised(generate_orders(1000, 2), rule) == []
    (finding,) = shop.list_raised(
        edit_first_trace(build_replacement("tax", ""), generate_orders(1000, 2)), rule
    )
    assert (finding["kind"], finding["traces"]) == ("rule", 1)
    assert finding["examples"][0]["trace_id"] == "shop-2-0"


def test_two_written_rules_that_one_trace_breaks_are_one_finding(shop):
    observed = edit_first_trace(build_replacement("tax", ""), generate_orders(1000, 2))
    (finding,) = shop.list_raised(
        observed, 'response("stock", "tax")', 'precedence("tax", "verify")'
    )
    assert "is preceded by “tax”" in finding["evidence"][0]


@pytest.mark.parametrize(
    ("kind", "rule", "changes", "options"),
    [
        ("skipped", "response(stock, tax)", [(0.05, build_replacement("tax", ""))], {}),
        ("skipped", "precedence(tax, mail)", [(1, build_replacement("tax", ""))], {}),
        ("renamed", "response(stock, tax)", [(1, build_replacement("tax", "vat"))], {}),
        ("renamed", "G !vat", [(1, build_replacement("tax", "vat"))], {}),
        ("added", "chain-response(stock, tax)", [(1, build_replacement("tax", "audit,tax"))], {}),
        ("slower", "response(address, verify) within 3s", [], {"slow": {"tax": 12}}),
    ],
)
def test_a_change_that_has_a_finding_gains_the_rule_as_evidence(shop, kind, rule, changes, options):
    (finding,) = shop.list_raised(generate_orders(1000, 2, *changes, **options), rule, mined=True)
    assert finding["kind"] == kind
    assert "required rule" in finding["evidence"][0]


@pytest.mark.parametrize(
    "change", [build_replacement("mail", "post"), build_replacement("mail", "log,mail")]
)
def test_a_change_in_every_trace_does_not_swallow_another_violation(shop, change):
    observed = edit_first_trace(build_replacement("tax", ""), generate_orders(1000, 2, (1, change)))
    assert "rule" in [f["kind"] for f in shop.list_raised(observed, "response(stock, tax)")]


def test_a_trace_that_never_ends_breaks_a_written_rule_but_a_cut_one_does_not(shop):
    observed = edit_first_trace(lambda events: events[:3], generate_orders(1000, 2))
    for state, expected in (("incomplete", ["rule"]), ("open", [])):
        states = pl.Series("completeness", [state] + ["complete"] * 999)
        raised = shop.list_raised(observed.with_columns(states), "response(open, mail)")
        assert [finding["kind"] for finding in raised] == expected


def test_an_event_that_neither_side_logs_is_pointed_out(shop):
    output = shop.evaluate(generate_orders(100, 2), 'response("stok", "tax")')
    assert "“stok”, which neither side logs; did you mean “stock”?" in output.statistics.notes[-1]
    assert output.rows[RULE_CHECKS]["status"].to_list() == ["unused"]


def test_mined_rules_find_once_what_no_step_shows():
    """Each step is 1.3 times slower, which is too little for `slower`; together they are late."""

    def generate_steady_traces(size, pace):
        events = ["hold", *(f"step {n}" for n in range(6)), "release"]
        table = pl.DataFrame({"trace_id": range(size)}).cast(pl.String)
        held = pl.int_range(pl.len()) % 3 == 0
        return table.with_columns(
            events=pl.when(held).then(events).otherwise(["open", *events[1:-1], "close"]),
            gaps_ms=pl.lit([0.0] + [105.0 * pace] * 7),
        )

    watch = RuleWatcher(Traces.from_lists(generate_steady_traces(600, 1)))
    assert (
        watch.list_raised(generate_steady_traces(600, 1.38))
        == watch.list_raised(generate_steady_traces(600, 1), mined=True)
        == []
    )
    (finding,) = watch.list_raised(generate_steady_traces(600, 1.38), mined=True)
    assert (finding["kind"], finding["reference_rate"]) == ("rule", 0)


def test_a_slower_step_does_not_swallow_a_deadline_that_it_lies_outside(shop):
    observed = generate_orders(1000, 2, slow={"mail": 12})
    raised = shop.list_raised(observed, "response(stock, tax) within 550ms")
    assert [finding["kind"] for finding in raised] == ["rule", "slower"]


def test_a_lost_link_between_distant_events_is_one_finding():
    def generate_payments(size, mixed):
        for n in range(size):
            first, last = n % 2, (n + (mixed and n % 20 < 2)) % 2
            yield ["open", ("card", "cash")[first], *"abcdefgh", ("slip", "change")[last], "close"]

    watch = RuleWatcher(Traces.from_sequences(generate_payments(2000, False)))
    forgetful = learn_baseline(
        Traces.from_sequences(generate_payments(2000, True)).variants, SETTINGS.learn
    )
    watch.baseline = forgetful
    (finding,) = watch.list_raised(Traces.from_sequences(generate_payments(2000, True)), mined=True)
    assert (finding["kind"], finding["traces"]) == ("rule", 200)


@pytest.mark.parametrize("kind", [None, *CHANGES])
def test_mined_rules_add_no_finding_to_a_planted_change_or_to_none(fleet, kind):
    observed = simulate(4000, seed=2, merchants=4, changes=[Change(kind)] if kind else []).traces
    raised = fleet.list_raised(observed, mined=True)
    assert [finding["kind"] != "rule" for finding in raised] == [True] * bool(kind)
    if kind == "skipped_pin":
        assert any("mined rule" in sentence for sentence in raised[0]["evidence"])
