"""The learner's scores and settings, as users reach them."""

import json

import pytest

import logdiff
from logdiff.model_files import read_specification
from tests.learning.samples import is_conforming


def learn_model(cli, *arguments):
    done = cli("learn", *arguments, "--out", "model.json")
    assert done.returncode == 0, done.stderr
    return read_specification("model.json")


def test_learn_options_are_saved_in_model_file(cli, tmp_path):
    (tmp_path / "traces").write_text("a x b\nc x d\n")
    options = ["traces", "--format", "lines", "--score", "alergia", "--history", 1]
    assert is_conforming(learn_model(cli, *options), "axd")
    model = learn_model(cli, *options, "--final-red", "--no-extend")
    assert (model.options.final_red, model.options.extend) == (True, False)
    assert not is_conforming(model, "axd")


def test_learn_with_negative_input_rejects_its_traces(cli, tmp_path):
    (tmp_path / "good").write_text("a x b\nc x d\n")
    (tmp_path / "bad").write_text("a x d\n")
    model = learn_model(cli, "good", "--format", "lines", "--score", "support", "--negative", "bad")
    assert [is_conforming(model, trace) for trace in ("axb", "cxd", "axd")] == [True, True, False]
    assert not is_conforming(
        logdiff.learn("good", negative="bad", format="lines", score="edsm"), "axd"
    )


def test_learn_with_edsm_reads_abbadingo_labels(cli, tmp_path):
    (tmp_path / "even").write_text("5 1\n1 0\n0 1 a\n1 2 a a\n0 3 a a a\n1 4 a a a a\n")
    model = learn_model(cli, "even", "--format", "abbadingo", "--score", "edsm")
    assert [is_conforming(model, "a" * n) for n in (0, 1, 10, 11)] == [True, False, True, False]


def test_learn_with_mse_reads_event_times(cli, tmp_path):
    rows = [
        f"{first}{n},2026-03-02T09:{n:02}:{second:02}Z,{event}\n"
        for n in range(30)
        for first, last, wait in (("a", "b", 2), ("c", "d", 30))
        for event, second in ((first, 0), ("x", 1), (last, wait + n % 2))
    ]
    (tmp_path / "events.csv").write_text("trace_id,timestamp,event\n" + "".join(rows))
    assert not is_conforming(
        learn_model(cli, "events.csv", "--score", "mse", "--history", 1), "axd"
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--score", "edsm"], "needs negative traces"),
        (["--score", "mse"], "needs the time of each event"),
        (["--score", "alegria"], "alergia"),
        (["--significance", 2], "significance"),
    ],
)
def test_learn_with_invalid_setting_fails(cli, tmp_path, options, cause):
    (tmp_path / "traces").write_text("a b\n")
    done = cli("learn", "traces", "--format", "lines", "--out", "model.json", *options)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "model.json").exists()


def test_learn_with_concurrent_events_reports_them(cli, tmp_path):
    (tmp_path / "traces").write_text("s a b e\ns a b e\ns b a e\n" * 10)
    done = cli("learn", "traces", "--format", "lines", "--out", "model.json", "--json")
    assert json.loads(done.stdout)["concurrent"] == [["a", "b"]]
