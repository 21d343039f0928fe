import random
from itertools import accumulate, permutations

import polars as pl
import pytest

from logdiff.errors import ConfigError, LimitError
from logdiff.rules.expression import parse_expression
from logdiff.rules.kernels import SATISFIED, VIOLATED
from logdiff.rules.mining import mine_template
from logdiff.rules.rule import check_rules, parse_rule
from logdiff.rules.templates import TEMPLATE_NAMES, parse_template
from logdiff.settings.rules import RuleOptions
from logdiff.simulate import RULES, simulate
from logdiff.traces import Traces
from tests.rules import reference_implementation


def build_timed_traces(*traces):
    """Build `traces`: lists of (event, gap in ms), or text whose events are 1 ms apart."""
    traces = [[(e, 1) for e in t.split()] if isinstance(t, str) else t for t in traces]
    rows = [(str(n), [e for e, _ in t], [float(g) for _, g in t]) for n, t in enumerate(traces)]
    return Traces.from_lists(pl.DataFrame(rows, ["trace_id", "events", "gaps_ms"], orient="row"))


def mine_rules(text, traces, within=None, keep_implied=True, **options):
    template, options = parse_template(text), RuleOptions(**options)
    return mine_template(template, traces, options, within=within, keep_implied=keep_implied)


def mine_statistics(*arguments, **options):
    return {m.rule.events: (m.support, m.confidence) for m in mine_rules(*arguments, **options)}


def generate_expression(rng, depth=3):
    if not depth or rng.random() < 0.15:
        return rng.choice([*"PQPQPQR", "^P", "^Q", "[^P,Q]", "[^Q]*", "_", '"a"'])
    a, b, low = *(generate_expression(rng, depth - 1) for _ in "ab"), rng.choice([0, 0, 0, 2])
    forms = [f"{a}.{b}", f"{a}.{b}", f"({a}|{b})", f"({a}){rng.choice('*+?')}"]
    return rng.choice([*forms, f"<{a}.{b}>[{low},{low + rng.randint(1, 4)}]"])


def assert_matches_naive_matcher(text, rng, within=None):
    lists = [
        [(rng.choice(events), rng.randint(0, 2)) for _ in range(rng.randint(1, 8))]
        for events in ("abcd", "abc", "ab", "bcd")
    ]
    lists.append([("a", 0)])
    template, traces = parse_template(text), build_timed_traces(*lists)
    actual = {m.rule.events: m for m in mine_rules(text, traces, within, confidence=0.2)}
    expression, names, expected = template.expression, traces.variants.names, {}
    if template.name:
        bound_text = expression.format_text(["P", "S"], [within]).replace('"', "")
        expression = parse_expression(bound_text)
    timestamped = [
        list(zip([e for e, _ in t], accumulate(1000 * g for _, g in t), strict=True)) for t in lists
    ]
    if template.backward:
        timestamped = [[(event, -time) for event, time in reversed(trace)] for trace in timestamped]
    free = [name for name in names if name not in expression.constants]
    for variable_events in permutations(free, len(expression.variables)):
        events = (*variable_events, *expression.constants)
        binding = dict(zip(expression.terms, events, strict=True))
        trace_counts = [
            reference_implementation.count_matches(expression, binding, trace)
            for trace in timestamped
        ]
        support, failures = map(sum, zip(*trace_counts, strict=True))
        if support and support / (support + failures) >= 0.2:
            expected[events] = (support, support / (support + failures))
            reread = parse_rule(actual[events].rule.text)
            if type(reread) is type(actual[events].rule):
                checked = check_rules(
                    [reread], traces.variants, traces.variant, traces.table["gaps_ms"]
                )
                assert checked[0].tolist() == [
                    VIOLATED if f else SATISFIED * bool(s) for s, f in trace_counts
                ]
    assert {events: (m.support, m.confidence) for events, m in actual.items()} == expected, text


def test_mining_random_expressions_is_sound_and_complete():
    rng, ambiguous = random.Random(1), 0
    for _ in range(150):
        try:
            assert_matches_naive_matcher(generate_expression(rng), rng)
        except ConfigError as error:
            assert "at which event an interval begins" in str(error)
            ambiguous += 1
    assert ambiguous < 20


@pytest.mark.parametrize("name", TEMPLATE_NAMES)
def test_mining_named_templates_is_sound_and_complete(name):
    rng = random.Random(name)
    for _ in range(3):
        assert_matches_naive_matcher(name, rng, within=3000)


def test_support_counts_satisfied_instances():
    traces = build_timed_traces(
        "a x b a b", "a x", [("a", 0), ("b", 3000)], [("a", 0), ("b", 3001)], "b x"
    )
    assert mine_statistics("response", traces, 3_000_000, confidence=0)["a", "b"] == (3, 3 / 5)
    assert mine_statistics("precedence", traces, 3_000_000, confidence=0)["a", "b"] == (3, 3 / 5)
    assert mine_statistics("alternating", traces, 3_000_000, confidence=0)["a", "b"] == (3, 3 / 6)
    assert ("a", "b") not in mine_statistics("response", traces, 3_000_000, confidence=0, support=4)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("response", "[-P]*; ((P; [-S]*; S⟨0, 3⟩); [-P]*)*"),
        ("response", "(~P)* .(((P.(~S)* .S)[0, 3]).(~P)*)+"),
        ("response", "(^(0))*.(<0.(^(1))*.1>[0,3].(^(0))*)+"),
        ("response", "(¬P)^*·(⟨P·(¬S)^*·S⟩_[0,0.003s]·(¬P)^*)^*"),
        ("alternating", "[-P, S]*; (P; [-P, S]*; S; [-P, S]*<0, 3>)*"),
        ("alternating", "(~P, S)* .(((P.(~P, S)* .S)[0, 3ms]).(~P, S)*)*"),
    ],
)
def test_paper_notations_equal_named_templates(name, text):
    rng = random.Random(2)
    traces = build_timed_traces(
        *([(rng.choice("abcd"), rng.randint(0, 2)) for _ in range(9)] for _ in range(30))
    )
    assert mine_statistics(text, traces, confidence=0) == mine_statistics(
        name, traces, 3000, confidence=0
    )


def test_learned_deadline_ignores_one_outlier():
    typical = [[("ask", 0), ("answer", 100 + n % 50)] for n in range(2000)]
    (rule,) = mine_rules("response", build_timed_traces(*typical, [("ask", 0), ("answer", 90_000)]))
    assert (rule.rule.text, rule.support) == ('response("ask", "answer") within 200ms', 2000)


def test_learned_deadline_allows_for_coarse_clock():
    (rule,) = mine_rules("response", build_timed_traces(*[[("ask", 0), ("answer", 0)]] * 50))
    assert rule.within_ms == 1000


def test_mining_without_timestamps_gives_no_deadlines():
    traces = Traces.from_sequences([["a", "b"]])
    assert [m.rule.text for m in mine_rules("response", traces)] == ['response("a", "b")']
    with pytest.raises(ConfigError, match="no times"):
        mine_rules("response", traces, 1000)


def test_implied_rule_is_omitted_unless_stronger():
    def mine_unimplied(traces, within=None):
        return {"".join(events) for events in mine_statistics("response", traces, within, False)}

    assert mine_unimplied(build_timed_traces(*["a b c d"] * 20)) == {"ab", "bc", "cd"}
    assert "ac" in mine_unimplied(build_timed_traces(*["a b c"] * 930, *["a c"] * 70))
    assert "ac" in mine_unimplied(build_timed_traces(*["a b c"] * 20), within=5000)
    assert mine_unimplied(build_timed_traces("a b c " * 100)) == {"ab", "bc", "ca"}


def test_mining_too_many_bindings_raises_with_count():
    with pytest.raises(LimitError, match="4 variables over 100 events make 100,000,000 bindings"):
        mine_rules("P.Q.R.S", build_timed_traces(" ".join(map(str, range(100)))))


def test_true_rules_are_mined_despite_dropped_lines():
    traces = simulate(4000, seed=1, dropped_lines=0.02).traces
    actual = {name: mine_statistics(name, traces) for name in ("response", "alternating")}
    assert [rule for rule in RULES if rule.events not in actual[rule.template]] == []
