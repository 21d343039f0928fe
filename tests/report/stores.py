"""Small published stores with known results."""

import json
import re
from datetime import date, datetime, time, timedelta

import polars as pl

import logdiff
from logdiff.store import Store
from logdiff.store.tables.ingested import get_day_partition
from logdiff.store.traces import save_traces
from logdiff.traces import Traces

STARTUP_EVENTS = ["start", *(f"boot {name}" for name in "abcdef"), "read card"]
PAID = [*STARTUP_EVENTS, "ask pin", "check pin", "call host", "approve", "print", "end"]
REFUSED = [*STARTUP_EVENTS, "ask pin", "check pin", "call host", "decline", "print", "end"]
UNCHECKED = [event for event in PAID if event != "check pin"]
RETRIED = [*PAID[:-3], *["time out", "redial"] * 4, *PAID[-3:]]
ODD = [*PAID[:-1], "paper low", "end"]

SPECIAL_TEXTS = [
    "</script><img src onerror=alert(1)>",
    "<!-- \"quoted\" & 'too' ]]>",
    "=SUM(A1:A9)|x",
    "{{ 7 * 7 }} ${x} `tick` [a](b) **bold** @someone",
]

MONDAY = date(2026, 3, 2)


def build_event_table(*kinds):
    """Build an event table from `kinds`, which are (count, events, attributes) triples."""
    traces = [(events, attributes) for count, events, attributes in kinds for _ in range(count)]
    rows = [
        {"trace_id": f"t{number:04}", "event": events, **attributes}
        for number, (events, attributes) in enumerate(traces)
    ]
    return pl.DataFrame(rows).explode("event")


def build_attributes(merchant, payment_type, outcome="Approved"):
    return {"merchant": merchant, "payment_type": payment_type, "outcome": outcome}


def publish_shop_diff(directory):
    """Publish a diff with two changes, in 60 and 30 traces, and one non-significant difference."""
    reference_kinds = [
        (300, PAID, build_attributes("north", "chip")),
        (300, PAID, build_attributes("south", "tap")),
        (60, REFUSED, build_attributes("south", "chip", "Declined")),
    ]
    changed_kinds = [
        (40, UNCHECKED, build_attributes("north", "chip")),
        (15, UNCHECKED, build_attributes("north", "tap")),
        (5, UNCHECKED, build_attributes("south", "chip")),
        (30, RETRIED, build_attributes("south", "tap")),
        (1, ODD, build_attributes("north", "chip")),
    ]
    for name, kinds in (("before", reference_kinds), ("after", changed_kinds + reference_kinds)):
        build_event_table(*kinds).write_csv(directory / f"{name}.csv")
    return logdiff.diff(
        directory / "before.csv", directory / "after.csv", store=directory / "store"
    )


def publish_special_text_diff(directory):
    """Publish a diff whose event names, attributes and ids are markup, quotes or formulas."""
    script, comment, formula, template = SPECIAL_TEXTS
    reference_kinds = [
        (
            100,
            ["open", comment, "work", "close"],
            {"merchant": m, script: m, "^.*$": m, "outcome": m},
        )
        for m in (script, formula)
    ]
    changed_kinds = (
        60,
        ["open", "work", script, formula, template, "close"],
        reference_kinds[0][2],
    )
    observed = build_event_table(changed_kinds, *reference_kinds).with_columns(
        trace_id=script + pl.col("trace_id")
    )
    return logdiff.diff(
        build_event_table(*reference_kinds), observed, store=directory / "it's a store"
    )


def publish_workflow_runs(directory):
    """Publish each workflow's run on two weeks of the merchants `north` and `south`.

    In the second week `north` gets a release that skips a check, and `south` has more declines. On
    that Saturday only, `north` also redials.
    """
    store, partitions = Store(directory), {}
    for offset in range(14):
        day, second_week = MONDAY + timedelta(offset), offset >= 7
        north = {"merchant": "north", "release": "1.10" if second_week else "1.9"}
        redials = 20 if offset == 12 else 0
        kinds = [
            (60 - redials, PAID, north | {"outcome": "Approved"}),
            (redials, RETRIED, north | {"outcome": "Approved"}),
            (20 * second_week, UNCHECKED, north | {"outcome": "Approved"}),
            (
                30 - 10 * second_week,
                PAID,
                {"merchant": "south", "release": "1.9", "outcome": "Approved"},
            ),
            (
                10 + 10 * second_week,
                REFUSED,
                {"merchant": "south", "release": "1.9", "outcome": "Declined"},
            ),
        ]
        partitions[get_day_partition("live", day)] = _build_traces(kinds, "live", day)
    tests = [(200, PAID, {"release": release}) for release in ("1.9", "1.10")]
    partitions[get_day_partition("test", MONDAY)] = _build_traces(tests, "test", MONDAY)
    save_traces(store, partitions)
    sunday = MONDAY + timedelta(13)
    logdiff.run("releases", sunday - timedelta(1), store=directory)
    workflows = ("releases", "coverage", "merchants")
    return {workflow: logdiff.run(workflow, sunday, store=directory) for workflow in workflows}


def _build_traces(kinds, environment, day):
    table = (
        build_event_table(*kinds)
        .group_by(pl.exclude("event"), maintain_order=True)
        .agg(events="event")
    )
    return Traces.from_lists(
        table.with_columns(
            trace_id=f"{environment}-{day}-" + pl.col("trace_id"),
            environment=pl.lit(environment),
            day=day,
            started_at=datetime.combine(day, time(12)),
        )
    )


def parse_page_data(page):
    """Return the data that `page` embeds."""
    return json.loads(re.search(r'id="report">(.*?)</script>', page, re.DOTALL)[1])


def find_finding(result, event):
    return result.findings.filter(pl.col("events").list.contains(event)).row(0, named=True)
