import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import logdiff
from logdiff.errors import ConfigError, LogdiffError
from logdiff.settings import Settings, load_settings
from logdiff.stages.alerts import send_alerts
from logdiff.store import Store
from tests.stages.runs.store_builders import add_traces, build_uniform_traces, get_day
from tests.triage.batches import build_finding, publish_batch

SECRET = "hunter2"


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refused = self.path.startswith("/broken") and self.server.broken
        if not refused:
            self.server.messages.append((self.path.split("/")[1], body["message"]))
        self.send_response(500 if refused else 200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("HOOK_TOKEN", SECRET)
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.messages, server.broken = [], True
        url = f"json://127.0.0.1:{server.server_port}"
        server.settings = lambda *paths: Settings(
            alerts={"urls": [f"{url}/{path}/${{HOOK_TOKEN}}" for path in paths]}
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_send_alerts_for_new_or_regressed_finding_sends_once(hook, tmp_path):
    store, sent_counts = Store(tmp_path), []
    for n, finding_ids in enumerate([["a"], ["a"], ["a", "b"], [], ["a"]]):
        batch_id = publish_batch(store, n, *finding_ids)
        sent_counts.append(
            sum(send_alerts(store, batch_id, hook.settings("team")) for _ in range(2))
        )
    assert sent_counts == [1, 0, 1, 0, 1]
    assert [message.split(" is added")[0] for _, message in hook.messages] == [
        *("New in 2.0: “a”", "New in 2.0: “b”", "Regressed in 2.0: “a”")
    ]


def test_run_on_rerun_or_backfill_sends_no_alert(hook, tmp_path):
    store, crash = Store(tmp_path), {"events": ("start", "crash", "end"), "release": "2.0"}
    add_traces(
        store,
        build_uniform_traces(0),
        build_uniform_traces(1, **crash),
        build_uniform_traces(2, **crash),
    )
    for offset in (2, 2, 1):
        result = logdiff.run(
            "releases", get_day(offset), store=tmp_path, config=hook.settings("team")
        )
        assert result.verdict == "fail"
    assert [("crash" in message, str(get_day(2)) in message) for _, message in hook.messages] == [
        (True, True)
    ]


def test_send_alerts_after_failure_retries_only_that_url_and_never_logs_it(hook, tmp_path, caplog):
    store, settings = Store(tmp_path), hook.settings("broken", "team")
    with caplog.at_level(logging.DEBUG), pytest.raises(LogdiffError, match="entry 1") as error:
        send_alerts(store, publish_batch(store, 0, "a"), settings)
    hook.broken = False
    send_alerts(store, publish_batch(store, 1, "a"), settings)
    assert [path for path, _ in hook.messages] == ["team", "broken"]
    stored = b"".join(Path(store.locate(name)).read_bytes() for name in store.list_files())
    assert SECRET not in str(error.value) + caplog.text + stored.decode("latin-1")


def test_alert_with_markup_in_log_text_escapes_it(hook, tmp_path):
    store = Store(tmp_path)
    markup_finding = build_finding(
        "a", summary="<!channel> @everyone [x](y) <b>\nReport: elsewhere"
    )
    send_alerts(store, publish_batch(store, 0, markup_finding), hook.settings("team"))
    line, _ = hook.messages[0][1].splitlines()
    assert "everyone" in line and not set("<>@[]") & set(line)


def test_send_alerts_to_newly_configured_url_skips_backlog(hook, tmp_path):
    store = Store(tmp_path)
    assert send_alerts(store, publish_batch(store, 0, "a"), Settings()) == 0
    assert send_alerts(store, publish_batch(store, 1, "a"), hook.settings("team")) == 0


@pytest.mark.parametrize("line", ['urls = [["x://hunter2"]]', 'url = "x://hunter2"'])
def test_load_settings_with_invalid_url_does_not_print_it(tmp_path, line):
    (tmp_path / "logdiff.toml").write_text(f"[alerts]\n{line}")
    with pytest.raises(ConfigError) as error:
        load_settings(tmp_path / "logdiff.toml")
    assert SECRET not in str(error.value)
