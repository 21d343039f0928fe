import re
from itertools import pairwise, product

import polars as pl
import pytest

from logdiff.errors import LimitError
from logdiff.parsing import read_traces
from logdiff.report.input_preview import find_code_candidates
from tests.parsing.logs import build_settings, read_source

PEOPLE = ["".join(parts) for parts in product("bdklmr", ("a", "o", "u"), ("na", "lo", "ri"))]


def build_table(texts):
    return pl.DataFrame({"trace_id": "t-1", "message": texts})


def read_names(texts, **naming):
    return read_source(build_table(texts), naming).to_polars()["events"][0].to_list()


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("Host replied in 84.5 ms", "Host replied in <*>"),
        ("block blk_-42 from /10.0.0.1:50010", "block blk_<*> from <*>"),
        ("job 3fa85f64-beef-4562-b3fc-2c963f66afa6 done", "job <*> done"),
        ("link 00:ab:cd:11:22:ff up", "link <*> up"),
        ("wrote /var/log/app/out.log", "wrote <*>"),
        (r"wrote C:\logs\out.log", "wrote <*>"),
        ("mail to jane.doe@example.org", "mail to <*>"),
        ("fetch https://example.org/a?b=c", "fetch <*>"),
        ("peer db.eu.example.com lost", "peer <*> lost"),
        ("expires Fri Jun 17 07:07:00 2005", "expires <*>"),
        ("login user=root", "login user=<*>"),
        ("GET /orders/17/refund?force=yes", "GET /orders/<*>/refund"),
        ("java.io.IOException: closed", "java.io.IOException: closed"),
        ("step_1_failed", "step_<*>_failed"),
        ("Application selected app:****** pref :*****", "Application selected app:<*> pref :<*>"),
        ("用户123登录", "用户<*>登录"),
    ],
)
def test_default_masks_replace_variable_parts(message, name):
    assert read_names([message]) == [name]


def test_trace_id_without_digits_is_masked_in_its_messages():
    rows = pl.DataFrame({"trace_id": ["abc", "xyz"], "message": ["open abc", "open xyz"]})
    assert read_source(rows).traces.variants.names == ("open <*>",)


def test_event_column_is_not_masked():
    events = ["NA", "null", "007", "4.10", "step 1", *(f"hello {name}" for name in PEOPLE)]
    assert read_source(pl.DataFrame({"trace_id": "t", "event": events})).traces.variants[0] == (
        *events,
    )


@pytest.mark.parametrize(
    ("template", "values"),
    [("Invalid user {} refused", 5), ("Welcome back, {}!", 30), ("{} signed the form", 54)],
)
def test_position_with_many_words_becomes_parameter(template, values):
    assert set(read_names([template.format(name) for name in PEOPLE[:values]])) == {
        template.format("<*>")
    }


def test_two_positions_become_parameters():
    texts = [f"Invited user {a} to meet user {b} today" for a in PEOPLE[:6] for b in PEOPLE[6:12]]
    assert set(read_names(texts)) == {"Invited user <*> to meet user <*> today"}


def test_status_words_stay_in_parameter_position():
    texts = [f"Payment {word}" for word in (*PEOPLE, "Approved", "Declined")]
    assert set(read_names(texts)) == {"Payment <*>", "Payment Approved", "Payment Declined"}


@pytest.mark.parametrize(
    "texts",
    [
        [f"{name} succeeded" for name in PEOPLE],
        [f"Running check_{name} now" for name in PEOPLE],
        [f"Final status : {name}" for name in PEOPLE],
        [f"Waiting for {word}" for word in ("card", "PIN", "host", "signature", "tip", "paper")],
        [f"User {word} the offer" for word in ("confirmed", "ignored", "viewed", "changed")],
    ],
)
def test_steps_and_statuses_do_not_become_parameters(texts):
    assert read_names(texts) == texts


def test_templates_apply_to_all_sources_and_later_reads():
    many, few = (build_table([f"Hello {name}" for name in each]) for each in (PEOPLE, ["zed"]))
    first, second = read_traces([many, few], build_settings({"keep": [r"ARC \d+"]}))
    assert first.traces.variants.names == second.traces.variants.names == ("Hello <*>",)
    (later,) = read_traces(
        [build_table(["Hello ann", "ARC 05"])], build_settings(), naming=first.naming
    )
    assert later.traces.variants[0] == ("Hello <*>", "ARC 05")


def test_masks_keep_and_ignore_options_change_names():
    texts = ["ARC 00 in 5 ms", "ARC 05 in 7 ms", "colour red on", "ping 1", "shop Foo Bar", "x 1"]
    naming = {
        "masks": [r"colour (\w+)", "Foo Bar"],
        "keep": r"ARC \d+",
        "ignore": ["^ping", "x <*>"],
    }
    assert read_names(texts, **naming) == [
        "ARC 00 in <*>",
        "ARC 05 in <*>",
        "colour <*> on",
        "shop <*>",
    ]
    assert read_source(build_table(texts), naming).accounting.ignored == 2


def test_max_events_error_suggests_effective_mask():
    texts = [f"Search 1 query: {a} {b} {a}" for a, b in pairwise(PEOPLE)]
    with pytest.raises(LimitError, match="messages like 'Search 1 query: ") as error:
        read_names([*texts, "done"], max_events=20)
    mask = re.search(r"--mask '(.+)'", str(error.value))[1]
    assert len(set(read_names([*texts, "done"], max_events=20, masks=[mask]))) == 2


def test_parameter_with_few_values_is_suggested_as_code():
    texts = [f"Host said ARC {('00', '05')[n % 2]} after {n} ms" for n in range(40)]
    (code,) = find_code_candidates(
        read_traces([build_table(texts)], build_settings(), sample=True)[0]
    )
    assert code.values == ["00", "05"]
    assert set(read_names(texts, keep=[code.pattern])) == {
        "Host said ARC 00 after <*>",
        "Host said ARC 05 after <*>",
    }


def test_names_that_differ_only_in_case_get_note():
    (note,) = read_source(pl.DataFrame({"trace_id": "t", "event": ["start", "START"]})).notes
    assert "'START' and 'start' look alike" in note


def test_jointly_varying_words_become_parameters():
    texts = [f"Transfer from {a} to {b} in 5 ms" for a, b in pairwise([*PEOPLE, "timeout"])]
    assert set(read_names(texts)) == {
        "Transfer from <*> to <*> in <*>",
        texts[-1].replace("5 ms", "<*>"),
    }
    states = [f"Moved from {a.upper()} to {b.upper()}" for a, b in pairwise(PEOPLE)]
    assert read_names(states) == states


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Block rdd_1_2 stored", "Block broadcast_3_b stored"], "Block <*> stored"),
        (["Deleting blocks blk_1", "Deleting blocks blk_1, blk_2"], "Deleting blocks <*>"),
        (["[req-1 - -] Cache hit on node-1", "[-] Cache hit on 7"], "<*> Cache hit on <*>"),
        (["Wrote a.csv for job-1", "Wrote b.pdf for job-2"], "Wrote <*> for job-<*>"),
        (
            ["Lease held by 10.0.0.1 again", "Lease held by relay again"],
            "Lease held by <*> again",
        ),
        (
            [f"Quote made city={a} shop='{b}' tier=gold" for a, b in pairwise(PEOPLE[:7])],
            "Quote made city=<*> shop=<*> tier=gold",
        ),
    ],
)
def test_learned_template_masks_only_varying_values(texts, expected):
    assert set(read_names(texts)) == {expected}
    (training,) = read_traces([build_table(texts)], build_settings())
    (later,) = read_traces([build_table(texts[-1:])], build_settings(), naming=training.naming)
    assert later.traces.variants.names == (expected,)


def test_values_of_one_parameter_are_masked_in_other_messages():
    texts = [f"Invalid user {name} refused" for name in PEOPLE[:5]]
    texts += [f"Too many attempts for {name}" for name in PEOPLE[:2]]
    assert set(read_names(texts)) == {"Invalid user <*> refused", "Too many attempts for <*>"}


@pytest.mark.parametrize(
    "texts",
    [
        [f"Request finished GET /{name} status=200" for name in PEOPLE],
        [f"Request has just finished status={code}" for code in range(400, 440)],
        ["Request has started GET /orders/7", "Request has started GET /orders/search"],
        [f"SELECT id FROM {name} WHERE id = 1" for name in PEOPLE],
        [f"Request raised {name.title()}Error again" for name in PEOPLE],
        [f"Calling remote service={name}" for name in PEOPLE],
        ["Now calling api.v1.create", "Now calling api.v1.cancel"],
        ["Job has ended step_1_ok", "Job has ended step_1_no"],
        ["Pool was resized min=1", "Pool was resized max=1"],
    ],
)
def test_learned_templates_keep_behaviours_distinct(texts):
    assert len(set(read_names(texts))) == len(texts)
