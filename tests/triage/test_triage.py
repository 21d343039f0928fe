import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logdiff
from logdiff.errors import ConfigError
from logdiff.settings.triage import TriageOptions
from logdiff.store import Store
from logdiff.triage.acceptances import Acceptance, TriageFile
from tests.triage.batches import get_statuses, get_verdicts, publish_batch


def write_traces(name, skip_count):
    Path(name).write_text("start pin end\n" * (200 - skip_count) + "start end\n" * skip_count)


def test_accepted_diff_passes_until_rate_exceeds_acceptance(cli):
    def run_diff(observed):
        process = cli("diff", "old", observed, "--format", "lines", "--json")
        (finding,) = json.loads(process.stdout)["findings"]
        return process.returncode, finding["status"], finding["finding_id"]

    for name, skip_count in {"old": 0, "new": 30, "worse": 120}.items():
        write_traces(name, skip_count)
    exit_code, finding_status, name = run_diff("new")
    assert (exit_code, finding_status) == (1, "new")
    assert name in cli("triage", "list").stdout
    assert cli("triage", "accept", name, "--reason", "No PIN under 50.").returncode == 0
    assert run_diff("new") == (0, "accepted", name)
    stored = logdiff.sql(
        "SELECT raised, accepted_reason FROM findings WHERE finding_id = ?", [name]
    )
    assert stored.rows() == [(True, "No PIN under 50.")]
    assert json.loads(cli("triage", "list", "--json").stdout)["reason"] == "No PIN under 50."
    assert run_diff("worse") == (1, "regressed", name)
    assert cli("triage", "reopen", name).returncode == 0
    assert get_verdicts(Store("logdiff-store")) == ["fail", "fail"]
    cli("triage", "accept", name, "--reason", "For a while.", "--expires", "2020-01-01")
    assert run_diff("new") == (1, "new", name)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store")
    publish_batch(store, 0, "a", "b")
    publish_batch(store, 1, "a")
    return store


def test_accept_with_external_file_updates_published_runs(store, tmp_path):
    file = tmp_path / "accepted.toml"
    file.write_bytes("\ufeff# Ask Support first.\r\n".encode())
    config = logdiff.Settings(store=store.root, triage={"file": str(file)})
    logdiff.accept("a", "Meant.", scope="releases:2.0", expires="30d", config=config)
    logdiff.accept("a", "Really meant.", scope="releases:2.0", config=config)
    assert (get_statuses(store, "a"), get_verdicts(store)) == (["accepted"] * 2, ["fail", "pass"])
    assert file.read_text().startswith("# Ask Support first.")
    assert logdiff.list_findings(config=config)["reason"].to_list() == ["Really meant."]
    assert logdiff.reopen("a", config=config) == 1
    assert (get_statuses(store, "a"), get_verdicts(store)) == (["new", "ongoing"], ["fail", "fail"])


def test_invalid_arguments_are_reported_and_write_nothing(store, cli):
    for arguments, message in [
        (("accept", "zzz", "--reason", "x"), "no run has raised"),
        (("accept", "a", "--reason", " "), "say why"),
        (("accept", "a", "--reason", "x", "--scope", "shop-1"), "merchants:shop-17"),
        (("accept", "a", "--reason", "x", "--scope", "merchants"), "no run of merchants"),
        (("accept", "a", "--reason", "x", "--expires", "1/2/2027"), "30d"),
        (("reopen", "a"), "does not accept"),
    ]:
        process = cli("triage", *arguments, "--store", store.root)
        assert (process.returncode, message in process.stderr) == (2, True), process.stderr
    assert store.read_file("triage.toml") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[accepted]]\nfinding = "a"\nreason = "x"\nexpiry = 2026-01-01', "entry 1: expiry"),
        ('[[accepted]]\nfinding = "a"', "entry 1: reason"),
        ('[accepted]\nfinding = "a"', r"\[\[accepted\]\]"),
        ("accepted = [1]", "entry 1"),
        ("<<<<<<< HEAD", "line 1"),
    ],
)
def test_malformed_triage_file_raises_config_error(tmp_path, text, message):
    (tmp_path / "triage.toml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        _ = TriageFile(Store(tmp_path), TriageOptions()).acceptances


@settings(max_examples=40)
@given(st.text(min_size=1), st.text())
def test_triage_file_round_trips_any_text(tmp_path_factory, name, text):
    triage = TriageFile(Store(tmp_path_factory.mktemp("triage")), TriageOptions())
    acceptance = Acceptance(finding=name, reason=f"a{text}", summary=text)
    triage.update_acceptances(lambda old: False, acceptance)
    assert triage.acceptances == {name: [acceptance]}
