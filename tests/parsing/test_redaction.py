import random
import re

import polars as pl
import pytest
from stdnum import luhn

from logdiff.errors import InputError
from logdiff.parsing.redaction import Pseudonymizer, redact_attribute, redact_text, redact_texts
from tests.parsing.logs import build_csv, build_pos_log, get_events, read_source, write_file

VISA = "4111111111111111"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJqYW5lIn0.dBjftJeZ-CVPmBKuhbUJU_wWgFWFOEjXk"


def build_card_number(prefix, length):
    digits = prefix.ljust(length - 1, "7")
    return digits + luhn.calc_check_digit(digits)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"paid with {VISA}.", "paid with <card>."),
        ("5555 5555 5555 4444", "<card>"),
        ("3782-822463-10005", "<card>"),
        (f"é{VISA}y", "é<card>y"),
        (f"1250 {VISA} 978", "1250 <card> 978"),
        (f"q=paid%20{VISA}", "q=paid%20<card>"),
        ("q=4111%201111%201111%201111&r=4111+1111+1111+1111", "q=<card>&r=<card>"),
        (";378282246310005=30121010000?", "<card>"),
        (f"%B{VISA}^DOE/JANE^30121010000?", "<card>"),
        (f"5713{VISA}D30121010000F", "571<card>"),
        (f"5A08{VISA}", "5A08<card>"),
        ("pan=4111111111111112", "pan=<card>"),
        ("login password=hunter ok", "login password=<secret> ok"),
        ("pass=abc auth=a1b2 auth=ldap", "pass=<secret> auth=<secret> auth=ldap"),
        ("DB_PASSWORD: s3;cr,et! next", "DB_PASSWORD: <secret> next"),
        ('{"password": "two words", "n": 1}', '{"password": <secret>, "n": 1}'),
        (r"body={\"clientSecret\":\"a b\",\"n\":1}", r"body={\"clientSecret\":<secret>,\"n\":1}"),
        ("{'api_key': 'abc'}", "{'api_key': <secret>}"),
        (
            "/a?token=x&secret=y&pwd=z&passwd=w&n=1",
            "/a?token=<secret>&secret=<secret>&pwd=<secret>&passwd=<secret>&n=1",
        ),
        ("Server=db;Pwd=abc;Timeout=5", "Server=db;Pwd=<secret>;Timeout=5"),
        ("<Password>a b</Password>", "<Password><secret></Password>"),
        ("run --db-password abc --fast", "run --db-password <secret> --fast"),
        ("the password is hunter2.", "the password is <secret>."),
        ("ALTER USER a WITH PASSWORD 'abc'", "ALTER USER a WITH PASSWORD <secret>"),
        (
            "INSERT INTO users (name, password) VALUES ('jane', 'abc')",
            "INSERT INTO users (name, password) VALUES ('<secret>', '<secret>')",
        ),
        ("[generated in 0.1s] ('abc', 5)", "[generated in 0.1s] ('<secret>', 5)"),
        ("Authorization: Basic amFuZTphYmM=", "Authorization: <secret>"),
        ("{'authorization': 'Bearer abcdef'}", "{'authorization': '<secret>'}"),
        ("sent Bearer a1b2c3 twice", "sent Bearer <secret> twice"),
        ("Cookie: sid=abc; theme=dark sent", "Cookie: <secret> sent"),
        ("postgres://jane:p@ss@db:5432/shop", "postgres://<secret>@db:5432/shop"),
        ("redis://:abc@cache", "redis://<secret>@cache"),
        ("curl -u jane:abc x", "curl -u <secret> x"),
        (f"got {JWT} back", "got <secret> back"),
        ("as AKIA" + "IOSFODNN7EXAMPLE", "as <secret>"),
        ("as ghp_" + "a1" * 18, "as <secret>"),
        ("as sk_live_" + "aB1" * 20, "as <secret>"),
        ("-----BEGIN PRIVATE KEY-----\nMIIE\n-----END PRIVATE KEY----- read", "<secret> read"),
        ("to jane.doe+a@example.co.uk, jane%40example.org", "to <email>, <email>"),
        ("to NL91ABNA0417164300", "to <iban>"),
        ("to DE89 3704 0044 0532 0130 00 EUR", "to <iban> EUR"),
        ("to BE68 5390 0754 7034 DONE", "to <iban> DONE"),
        ('cvv=123 "cvc2": "1234" CVV 737', 'cvv=<secret> "cvc2": "<secret>" CVV <secret>'),
        ("PIN block: 041225EEEEEEEEEE, pin=1234", "PIN block: <secret>, pin=<secret>"),
    ],
)
def test_redact_text_replaces_secret(text, expected):
    assert redact_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "8800000000000005",
        "20260302180001",
        "4111111111111112",
        "1773493509000",
        "shop@4.10.2",
        "Failed password for root",
        "Authorization: approved",
        "Invalid token: expired",
        "token_count=5 password_reset=true",
        "PIN entered after 3 tries, shipping 1234",
        "NL91ABNA0417164301",
        "http://example.org:8080/a",
    ],
)
def test_redact_text_keeps_other_text(text):
    assert redact_text(text) == text


@pytest.mark.parametrize(
    ("prefix", "length"),
    [
        *[("4", 13), ("4", 19), ("2221", 16), ("37", 15), ("36", 14), ("3528", 19), ("62", 19)],
        *[("81", 16), ("81", 19), ("82", 16), ("508", 16), ("9792", 16), ("2200", 19), ("50", 12)],
    ],
)
def test_redact_text_replaces_card_of_each_issuer(prefix, length):
    assert redact_text(f"a {build_card_number(prefix, length)} b") == "a <card> b"


def test_card_kernel_matches_reference_luhn_check():
    rng = random.Random(1)
    numbers = [f"4{rng.randrange(10**15):015}" for _ in range(500)]
    spaced = [" ".join(re.findall("....", number)) for number in numbers]
    expected = [luhn.is_valid(number) for number in numbers]
    for texts in (numbers, spaced):
        assert (redact_texts(pl.Series(texts)) == "<card>").to_list() == expected


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("user.password", ["abc", None, "null"], ["<secret>", None, "null"]),
        ("cardCvv", ["123"], ["<secret>"]),
        ("Authorization", ["a1b2", "approved"], ["<secret>", "approved"]),
        ("card_number", ["4111111111111112"], ["<card>"]),
        ("token_count", ["12"], ["12"]),
    ],
)
def test_redact_attribute_uses_column_name(column, values, expected):
    assert redact_attribute(column, pl.Series(values)).to_list() == expected


def test_pseudonyms_are_distinct_and_depend_on_key(monkeypatch):
    identifiers = pl.Series([f"order-{build_card_number(f'4{n}', 16)}" for n in range(10)])
    first, again, other = (
        Pseudonymizer(key.encode).pseudonymize(identifiers).to_list() for key in "aab"
    )
    assert first == again
    assert len({*first, *other}) == 20
    assert all(re.fullmatch(r"order-<card>~\w{13}", pseudonym) for pseudonym in first)
    monkeypatch.setenv("LOGDIFF_REDACTION_KEY", "b")
    assert Pseudonymizer("a".encode).pseudonymize(identifiers).to_list() == other


def test_pseudonymize_keeps_random_ids_without_loading_key():
    identifiers = [f"blk_-{build_card_number('4', 19)}", f"abcdefab{VISA}abcdefab", "t1", None]
    pseudonymizer = Pseudonymizer(lambda: pytest.fail("The key was loaded."))
    assert pseudonymizer.pseudonymize(pl.Series(identifiers)).to_list() == identifiers


def test_event_names_contain_no_secret(tmp_path):
    messages = (f"Swiped %B{VISA}^DOE/JANE^30121010000?", f"Read {VISA}", f"Got {JWT} secret=abc")
    reading = read_source(
        write_file(tmp_path, "a.log", build_pos_log(">A", *messages, "<Approved")),
        {"keep": [r"Read \d+"]},
    )
    assert get_events(reading)["A"][1:4] == ["Swiped <*>", "Read <card>", "Got <*> secret=<*>"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", build_csv(f"t1,never,{VISA}"), {}),
        ("a.csv", f"{VISA},b\n", {}),
        ("a.log", f"{VISA}\n", {"pattern": r"^(?P<trace_id>x) (?P<message>.*)"}),
    ],
)
def test_input_error_contains_no_card(tmp_path, name, content, options):
    with pytest.raises(InputError, match="<card>") as error:
        read_source(write_file(tmp_path, name, content), **options)
    assert VISA not in str(error.value)


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("headers=[(b'host', b'shop'), (b'authorization', {})]", "b'Basic abc'"),
        ("headers=[(b'cookie', {}), (b'accept', b'*/*')]", "b'sessionid=abc'"),
        ("params=[('password', {})]", "'two words'"),
        ("form=[('cvv', {}), ('spin', 'left')]", "123"),
        ('[["X-Api-Key",{}],["Accept","*/*"]]', '"abc"'),
        (r'body="[[\"db_pwd\", {}]]"', r"\"abc\""),
        ('{{"name": "Set-Cookie", "value": {}}}', '"id=abc"'),
    ],
)
def test_secret_in_key_value_pair_is_redacted(template, value):
    assert redact_text(template.format(value)) == template.format("<secret>")


def test_list_of_column_names_is_not_redacted():
    text = "columns=('password', 'email', 'name')"
    assert redact_text(text) == text
