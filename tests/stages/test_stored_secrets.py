"""A planted secret of each kind is in no file of the store and in no output."""

import json
import logging

import polars as pl
from stdnum import luhn

import logdiff
from logdiff.settings import Settings
from tests.alerts.test_alerts import hook  # noqa: F401

CARD = "4111111111111111"
# Each secret, and the text around it in a message. Most have no digit, so no other mask hides them.
MESSAGE_SECRETS = {
    "correcthorse": "password={}",
    "batterystaple": '{{"api_key": "{}"}}',
    "QWxhZGRpbjpvcGVu": "Authorization: Basic {}",
    "opensesame": "postgres://app:{}@db/shop",
    "dBjftJeZ-CVPmBKuhbUJU": "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.{}",
    "AKIA" + "IOSFODNNXEXAMPLE": "as {}",
    "jane.doe": "to {}@example.org",
    "NL91ABNA0417164300": "to {}",
    "cvv=7391": "{}",
    "041225EEEEEEEEEE": "PIN block {}",
    "5555555555554444": "paid%20{}",
    "Rumpelstiltskin": "nickname {}",
}
COLUMN_SECRETS = {"password": "columnsecret", "contact": "john.roe@example.org", "pan": CARD}
ROW_SECRET = "rejectedsecret"
MERCHANTS = [f"40000000000000{n}{luhn.calc_check_digit(f'40000000000000{n}')}" for n in range(2)]


def write_logs(directory, day, messages):
    """Write 30 traces of each merchant, whose ids contain a card number, and two rejected rows."""
    (directory := directory / f"release=1.{day}").mkdir()
    for merchant in MERCHANTS:
        records = [
            {"trace_id": f"{day}x{index}:{CARD}", "timestamp": f"2026-03-0{day}T10:{index:02}:00Z"}
            | {"merchant": merchant, "message": message, **COLUMN_SECRETS}
            for index in range(30)
            for message in ("Started", *messages, "Finished")
        ]
        records.append(records[0] | {"timestamp": "never", "message": " ".join(messages)})
        (directory / f"{merchant}.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    (directory / "a.csv").write_text(f"trace_id,timestamp,event,password\nt,never,a,{ROW_SECRET}\n")
    return directory


def read_stored_text(path):
    if path.suffix == ".parquet":
        return repr(pl.read_parquet(path).rows())
    return path.read_bytes().decode(errors="replace")


def test_planted_secrets_are_in_no_stored_file_or_output(tmp_path, caplog, hook):  # noqa: F811
    caplog.set_level(logging.DEBUG, "logdiff")
    store = tmp_path / "store"
    alerts = hook.settings("team").alerts
    settings = Settings(store=str(store), naming={"masks": [r"nickname (\w+)"]}, alerts=alerts)
    messages = [f"ERROR Sent {text.format(secret)}" for secret, text in MESSAGE_SECRETS.items()]
    reference, observed = write_logs(tmp_path, 2, []), write_logs(tmp_path, 3, messages)
    outputs = [logdiff.ingest([reference, observed], config=settings)]
    results = [
        logdiff.run("releases", "2026-03-03", config=settings),
        logdiff.diff(reference, observed, config=settings),
    ]
    assert [result.verdict for result in results] == ["fail", "fail"]
    texts = {path: read_stored_text(path) for path in store.rglob("*") if path.is_file()}
    texts["output"] = repr(outputs) + "".join(map(str, results)) + caplog.text
    texts["alert"] = "".join(message for _, message in hook.messages)
    assert "Sent" in texts["alert"]
    assert "Sent password=<secret>" in "".join(texts.values())
    for secret in (*MESSAGE_SECRETS, *COLUMN_SECRETS.values(), ROW_SECRET, *MERCHANTS):
        assert [path for path, text in texts.items() if secret in text] == [], secret
    query = (
        "SELECT count(*), count(DISTINCT merchant), count(DISTINCT trace_id), count(DISTINCT file) "
        "FROM traces WHERE environment = 'live'"
    )
    assert logdiff.sql(query, config=settings).rows() == [(120, 2, 60, 4)]
