"""Names keep the level, request, status, exception type and SQL structure."""

import random

import polars as pl
import pytest

from tests.parsing.logs import read_source


def read_names(messages, text_column="message", **columns):
    rows = pl.DataFrame({"trace_id": "t-1", text_column: messages, **columns})
    return read_source(rows).to_polars()["events"][0].to_list()


EXPECTED_NAMES = {
    "Finished GET /orders/90 status=500 in 115.0 ms": "Finished GET /orders/<*> status=500 in <*>",
    "Finished GET /orders/200 status=200 in 404 ms": "Finished GET /orders/<*> status=200 in <*>",
    '"POST /a/b?c=d HTTP/1.1" 404 512 "-" "curl/8.1"': '"POST /a/b HTTP/<*>" 404 <*>',
    "GET /api/v2/users/7 503 12ms": "GET /api/v2/users/<*> 503 <*>",
    "GET /api/v1/users/7 200 12ms": "GET /api/v1/users/<*> 200 <*>",
    "GET /cart 250 ms": "GET /cart <*>",
    "GET /cart 17": "GET /cart <*>",
    "GET https://pay.example.com/a/b -> 502": "GET <*>/a/b -> 502",
    "method=GET path=/shop/cart code=403": "method=GET path=/shop/cart code=403",
    "Completed 422 Unprocessable Content in 5ms": "Completed 422 Unprocessable Content in <*>",
    'reply {"statusCode": 429, "id": 429}': 'reply {"statusCode": 429, <*>}',
    "Worker 7 exited with code 137": "Worker <*> exited with code 137",
    "Worker 7 exited with code 0": "Worker <*> exited with code 0",
    "call 5 grpc.code=14 rc=-1": "call <*> grpc.code=14 rc=-1",
    "status 200.5 and status 12345": "status <*> and status <*>",
    "security code: 123": "security code: <*>",
    "Connected to example.io:443 in Main.java:12": "Connected to <*> in Main.java:<*>",
    "调用 https://pay.example.com/charge成功": "调用 <*>成功",
    "SELECT o.net \nFROM o\nWHERE o.a = 'it''s -- x' /* id='a' */ AND b IN (?, ?);": (
        "SELECT o.net FROM o WHERE o.a = <*> AND b IN (<*>)"
    ),
    "Query: INSERT INTO a (b) VALUES ('x\ny'), ('z')": "Query: INSERT INTO a (b) VALUES (<*>)",
    "SQL:\n  select a.id\n  from a\n  where a.b='c'": "SQL: select a.id from a where a.b=<*>",
    "Ran 'UPDATE a SET b = 'c''": "Ran 'UPDATE a SET b = <*>",
    "Please select Jane's card from the list": "Please select Jane's card from the list",
    "[cached since 1.5s ago] ('Utrecht', 5)": "[parameters] <*>",
    "Failed\nTraceback (most recent call last):\n  File 'a.py'\nKeyError: 'b'": "Failed [KeyError]",
    "Failed\na.BException: c\n\tat d\nCaused by: a.IOException: e": "Failed [a.IOException]",
    "Failed\ndetails": "Failed",
    "Handling /shop/cancel for /home/jane": "Handling /shop/cancel for <*>",
    "Got Reply(status=1, a=Lyon, b=[Item(c=d), Item(c=e)]) ok": "Got Reply(status=1, <*>) ok",
    'Sent {"name": "Jane Doe", "orderStatus": "paid"}': 'Sent {"orderStatus": "paid", <*>}',
    "Moved Order(name=a, from=OPEN, to=PAID, note=cut": "Moved Order(from=OPEN, to=PAID, <*>)",
    "Stops: [Lyon, Porto]": "Stops: [<*>]",
}


def test_names_keep_behaviour_and_mask_data():
    assert (
        dict(zip(EXPECTED_NAMES, read_names(list(EXPECTED_NAMES)), strict=True)) == EXPECTED_NAMES
    )


def test_name_does_not_depend_on_other_messages():
    rng = random.Random(1)
    values = ["0", "17", "200", "404", "999", "1234", "v1", "v22", "a1b"]
    layouts = ["GET /{}/a/{} {} {}", "{} rc={} status {} {} ms", "{} {} OK code={}-{}"]
    messages = [rng.choice(layouts).format(*rng.choices(values, k=4)) for _ in range(2000)]
    assert read_names(messages) == read_names(messages[::-1])[::-1]


def test_long_statements_that_differ_in_the_middle_have_distinct_names():
    columns = ", ".join(["orders.total"] * 50)
    statements = [f"SELECT {columns} FROM {table} ORDER BY {columns}" for table in "ab"]
    first, second = read_names(statements)
    assert first != second
    assert len(first) < 620


@pytest.mark.parametrize(
    ("message", "columns", "expected"),
    [
        ("Charged 5", {"level": "warn"}, "WARNING Charged <*>"),
        ("Charged", {"level": "50"}, "ERROR Charged"),
        ("Charged", {"level": "Information"}, "Charged"),
        ("Lookup failed", {"level": "info"}, "INFO Lookup failed"),
        ("Lookup failed", {"level": "error"}, "ERROR Lookup failed"),
        ("ERROR Lookup", {"level": "error"}, "ERROR Lookup"),
        (
            "done",
            {"method": "get", "path": "/a/7?b=c", "status": 500},
            "done GET /a/<*> status=500",
        ),
        ("GET /a/7 500", {"method": "GET", "path": "/a/7", "status": 500}, "GET /a/<*> 500"),
        ("done", {"route": "/a/{id}", "status": "200"}, "done route=/a/{id} status=200"),
        ("done", {"method": "GetUser", "status": "NotFound"}, "done GetUser status=NOT_FOUND"),
        ("done", {"method": "save", "path": "/src/a.py", "status": None}, "done"),
        ("done", {"status": "shipped"}, "done"),
        ("done", {"exception_type": "KeyError"}, "done [KeyError]"),
    ],
)
def test_name_includes_columns_that_message_lacks(message, columns, expected):
    assert read_names([message], **columns) == [expected]


def test_event_column_takes_only_log_levels_and_http_statuses():
    names = read_names(
        ["call 1"] * 3, "event", level=["3", "error", None], status=["2", "open", "502"]
    )
    assert names == ["call 1", "ERROR call 1", "call 1 status=502"]
