from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.errors import LogdiffError
from logdiff.rules.ltl import Formula, apply_unary, build_event, join_formulas, parse_formula
from logdiff.rules.ltl_check import FormulaEvaluator
from logdiff.rules.rule import parse_rule
from logdiff.rules.syntax import RuleSyntaxError, format_duration, parse_time, quote_event
from logdiff.rules.templates import parse_template
from logdiff.traces import Variants
from tests.rules import reference_implementation

formulas = st.recursive(
    st.sampled_from([*map(build_event, "abz"), Formula("true"), Formula("false")]),
    lambda inner: (
        st.builds(apply_unary, st.sampled_from("!GFXNYOH"), inner)
        | st.builds(join_formulas, st.sampled_from([*"&|UWRS", "->", "<->"]), inner, inner)
    ),
    max_leaves=6,
)
pieces = [*"PSab01GXU_.;|*+?^~!()[]<>,-&\"'\\ ε⟨⟩", "[0,3]", "3s", "->", "response(", "within"]


@settings(max_examples=300)
@given(formulas, st.lists(st.text("abc", max_size=5), min_size=1, max_size=6))
def test_formula_evaluator_matches_definition(formula, traces):
    variants = Variants.from_sequences(traces)
    violated = FormulaEvaluator(variants).count(formula)[1]
    assert [not n for n in violated] == [
        reference_implementation.is_satisfied(formula, variants[v]) for v in range(len(violated))
    ]
    assert parse_formula(formula.text) == formula
    assert formula.sentence.endswith(".")


def test_implication_is_counted_per_premise():
    satisfied, violated = FormulaEvaluator(Variants.from_sequences(["aabca"])).count(
        parse_formula("G(a -> XF b)")
    )
    assert (satisfied.tolist(), violated.tolist()) == ([2], [1])


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("□(a → ◇b)", "G(a -> F b)"),
        ("always (a implies eventually (b or not c))", "G(a -> F(b | !c))"),
        ("G(“a” → XF(`b` ∧ XF 'c'))", "G(a -> X(F(b & X(F(c)))))"),
        ("a -> b -> c | a & !b U c", "a -> (b -> (c | (a & ((!b) U c))))"),
    ],
)
def test_parse_rule_accepts_alternative_notations(text, plain):
    assert parse_rule(text) == parse_formula(plain)


@given(st.text(), st.integers(0, 10**14))
def test_event_names_and_durations_round_trip(name, time):
    other = f"{name}<*> | x"
    rule = parse_rule(
        f"response({quote_event(name)}, {quote_event(other)}) within {format_duration(time)}"
    )
    assert (rule.events, rule.upper_bounds) == ((name, other), (time,))
    assert parse_rule(f"G !{quote_event(name)}").events == (name,)
    assert parse_time(format_duration(time)) == time


@settings(max_examples=400)
@given(st.lists(st.sampled_from(pieces), max_size=12).map("".join) | st.text(max_size=12))
def test_arbitrary_text_parses_or_raises_logdiff_error(text):
    with suppress(LogdiffError):
        assert parse_template(text).automaton.zones
    with suppress(LogdiffError):
        rule = parse_rule(text)
        assert rule.sentence
        assert parse_rule(rule.text).events == rule.events


@pytest.mark.parametrize(
    ("parse", "text", "column", "cause"),
    [
        (parse_template, "P.(S", 5, "expected an operator or \\), found the end"),
        (parse_template, "P..S", 3, "expected a variable"),
        (parse_template, "<P.S>[5,3]", 6, "ends before it begins"),
        (parse_template, 'P."card read', 3, "never closed"),
        (parse_template, "(" * 500, 41, "levels deep"),
        (parse_rule, "G(card read -> F done)", 8, "found 'read'"),
        (parse_rule, 'response("a", "b") within 3', 27, "give the unit"),
        (parse_rule, 'respons("a", "b")', 1, "no template is called"),
        (parse_rule, '<"a".S>[0,1s]', 6, "S is a variable"),
        (parse_rule, '<"a"."b">', 10, "give each interval its bounds"),
    ],
)
def test_syntax_error_points_at_column(parse, text, column, cause):
    with pytest.raises(RuleSyntaxError, match=cause) as error:
        parse(text)
    assert str(error.value).startswith(f"column {column}: ")
    assert str(error.value).splitlines()[-1] == " " * (column + 1) + "^"
