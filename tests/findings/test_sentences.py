"""Every sentence and figure of a finding is held against the raw traces."""

import re
from itertools import pairwise

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from logdiff.formatting import format_duration, format_percent
from logdiff.store.tables.runs import FINDING_TRACES, FINDINGS
from tests.findings.order_process import evaluate_tables, generate_orders
from tests.findings.test_detection import CHANGES, get_reference

NAME = "“([^”]*)”"
RATE = r"([<\d.]+%)"


def has_edge(events, source, target):
    return (source, target) in pairwise(events)


def compute_rate(traces, is_exposed, is_hit):
    exposed = [trace for trace in traces if is_exposed(trace)]
    return format_percent(sum(map(is_hit, exposed)) / len(exposed))


def list_durations(table, source, target):
    return [
        gaps[list(pairwise(events)).index((source, target)) + 1]
        for events, gaps in table.select("events", "gaps_ms").iter_rows()
        if has_edge(events, source, target)
    ]


def check_sentence(text, members, reference, observed):
    """Assert each claim in `text` that has a known form; return how many there were."""
    sides = [side["events"].to_list() for side in (observed, reference)]

    def is_typical(predicate):
        return np.mean([predicate(events) for events in members]) >= 0.85

    def check_rates(rates, is_exposed, is_hit):
        return [compute_rate(side, is_exposed, is_hit) for side in sides] == list(rates)

    def check_slower(target, threshold, source, observed_rate, reference_rate, *means):
        durations = [
            np.array(list_durations(side, source, target)) for side in (observed, reference)
        ]
        threshold_ms = float(threshold.split()[0]) * (1 if "ms" in threshold else 1000)
        rates = [float(rate.strip("<%")) / 100 for rate in (observed_rate, reference_rate)]
        actual = [(side > threshold_ms).mean() for side in durations]
        return np.allclose(actual, rates, atol=0.02) and means == tuple(
            format_duration(side.mean()) for side in durations
        )

    claims = {
        rf"{NAME} is no longer logged; {RATE}": lambda name, rate: check_rates(
            ("0%", rate), lambda _: True, lambda events: name in events
        ),
        rf"{NAME} is now logged as {NAME}": lambda old, new: (
            not any(old in events for events in sides[0])
            and all(new in events for events in members)
        ),
        rf"{NAME} is logged in the place of {NAME}": lambda new, old: (
            all(new in events for events in members) and not any(new in e for e in sides[1])
        ),
        rf"[Aa]fter {NAME}, {NAME} comes next in {RATE} .*? from {RATE}": lambda a, b, *rates: (
            check_rates(rates, lambda events: a in events, lambda events: has_edge(events, a, b))
        ),
        rf"{NAME} no longer comes after {NAME}, as it did in {RATE}": lambda b, a, rate: (
            check_rates(("0%", rate), lambda e: a in e, lambda e: has_edge(e, a, b))
        ),
        rf"{NAME} is the last event in {RATE} .*? from {RATE}": lambda name, *rates: check_rates(
            rates, lambda _: True, lambda events: events[-1] == name
        ),
        rf"{NAME} is logged in {RATE} of traces, .*? from {RATE}": lambda name, *rates: check_rates(
            rates, lambda _: True, lambda events: name in events
        ),
        rf"{NAME} occurs (\d+) times or more in {RATE} .*? from {RATE}": lambda name, n, *rates: (
            check_rates(rates, lambda e: name in e, lambda e: e.count(name) >= int(n))
        ),
        rf"{NAME} occurred at most (once|\d+ times) .*? up to (\d+)": lambda name, before, now: (
            [max(events.count(name) for events in side) for side in sides]
            == [int(now), int(before.replace("once", "1").split()[0])]
        ),
        rf"{NAME} takes over (.+?) after {NAME} in {RATE} .*? from {RATE}. Its mean is (.+?), "
        r"against (.+? m?s)": check_slower,
        rf"{NAME} now comes directly after {NAME}": lambda b, a: is_typical(
            lambda events: has_edge(events, a, b)
        ),
        rf"{NAME} now comes before {NAME}, not after it": lambda a, b: is_typical(
            lambda events: has_edge(events, a, b)
        ),
        rf"^{NAME}.*? (?:added|the place of .*?|now comes) after {NAME}": lambda b, a: is_typical(
            lambda events: has_edge(events, a, b)
        ),
        rf"^{NAME} is skipped after {NAME}": lambda b, a: is_typical(
            lambda events: a in events and not has_edge(events, a, b)
        ),
        rf"The trace ends early, after {NAME}": lambda a: is_typical(lambda e: e[-1] == a),
    }
    matches = [
        (check, match) for pattern, check in claims.items() for match in re.finditer(pattern, text)
    ]
    for check, match in matches:
        assert check(*match.groups()), match[0]
    return len(matches)


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.sampled_from([0.05, 0.5, 1]), st.sampled_from(list(CHANGES))), max_size=2
    ),
    st.sampled_from([{"refused": 0.15}, {"gift": 0}, {"retry": 0.5}, {"slow": {"discount": 2}}]),
)
def test_sentences_and_figures_hold_in_the_raw_traces(changes, rates):
    edits = [(rate, CHANGES[name][0]) for rate, name in changes]
    reference, observed = get_reference(), generate_orders(1500, 1, *edits, **rates)
    rows, claim_count = evaluate_tables(reference, observed).rows, 0
    members = rows[FINDING_TRACES].join(observed, "trace_id")
    # Rates are stated with renamed events under their old names, and without never-seen ones.
    is_plain = set(observed["events"].explode()) <= set(reference["events"].explode())
    for finding in rows[FINDINGS].iter_rows(named=True):
        own = members.filter(finding_id=finding["finding_id"])["events"].to_list()
        assert (finding["traces"], finding["rate"]) == (len(own), len(own) / 1500)
        if is_plain or finding["new_events"]:
            for text in (finding["summary"], *finding["evidence"] * is_plain):
                claim_count += check_sentence(text, own, reference, observed)
    assert claim_count or not is_plain or rows[FINDINGS].filter("raised").is_empty()


def test_slower_step_has_a_reference_rate_from_the_reference():
    observed = generate_orders(3000, 1, slow={"discount": 2})
    (finding,) = (
        evaluate_tables(get_reference(), observed).rows[FINDINGS].filter("raised").to_dicts()
    )
    threshold_ms = float(re.search(r"takes over (\d+) ms", finding["summary"])[1])
    slow_count = (
        np.array(list_durations(get_reference(), "coupon", "discount")) > threshold_ms
    ).sum()
    assert abs(finding["reference_rate"] * 3000 - slow_count) <= 5 < slow_count


def test_event_that_is_still_logged_is_not_called_gone():
    observed = pl.concat([generate_orders(2990, 1, gift=0), generate_orders(2, 2, gift=1)])
    reference = generate_orders(3000, 0, gift=0.3)
    (finding,) = evaluate_tables(reference, observed).rows[FINDINGS].filter("raised").to_dicts()
    assert finding["kind"] == "vanished"
    assert "no longer" not in finding["summary"]
