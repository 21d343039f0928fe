import json
from pathlib import Path

import polars as pl
import pytest

import logdiff

LINES = ("--format", "lines", "--mutants", 300)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.txt"
    path.write_text("start card tip pin paid\n" * 200 + "start card pin paid\n" * 200)
    return path


def test_evaluate_summary_names_undetected_mutations(cli, log):
    done = cli("evaluate", log, *LINES)
    assert done.returncode == 0
    assert "of 1,200 mutants of 400 traces" in done.stdout
    assert "100 traces" in done.stdout
    assert done.stdout.partition("Most often undetected\n")[2].startswith('  "tip" skipped')
    assert not Path("logdiff-store").exists()


def test_evaluate_json_rows_sum_up_and_aligners_share_mutants(cli, log):
    done = cli("evaluate", log, *LINES, "--all-aligners", "--json")
    rows = pl.DataFrame(map(json.loads, done.stdout.splitlines()), infer_schema_length=None)
    whole = rows.filter(pl.col("traces") == 400)
    sums = whole.group_by("aligner", "mutation", "breakdown").agg(pl.sum("mutants", "detected"))
    assert sums.height == 4 * 4 * 4
    assert set(sums["mutants"]) == {300}
    assert sums.select("mutation", "detected").n_unique() == 4
    skips = rows.filter(aligner="exact", mutation="skipped", breakdown="event")
    assert dict(skips.select("group", "detection_rate").rows()) == {
        "start": 1, "card": 1, "tip": 0, "pin": 1,
    }  # fmt: skip


def test_evaluate_saved_model_scores_like_learned_model(log, tmp_path):
    logdiff.learn(log, out=tmp_path / "model.json", format="lines")
    learned, saved = (
        logdiff.evaluate(log, model=model, format="lines", mutants=100).scores
        for model in (None, tmp_path / "model.json")
    )
    assert saved.equals(learned.filter(pl.col("breakdown") != "model_size"))


def test_evaluate_result_depends_on_seed_but_not_trace_order(log, tmp_path):
    backwards = tmp_path / "backwards.txt"
    backwards.write_text("\n".join(reversed(log.read_text().splitlines())))
    first, same, other = (
        logdiff.evaluate(path, format="lines", mutants=100, seed=seed).scores
        for path, seed in ((log, 0), (backwards, 0), (log, 1))
    )
    assert first.equals(same)
    assert not first.equals(other)


def test_evaluate_on_short_traces_omits_inapplicable_mutations():
    scores = logdiff.evaluate(pl.DataFrame({"trace_id": ["t"], "event": ["only"]})).scores
    assert set(scores["mutation"]) == {"added"}


def test_evaluate_model_that_accepts_no_trace_fails(cli, log, cases):
    done = cli("evaluate", log, *LINES, "--model", cases / "runaway-trace/model.dot")
    assert done.returncode == 2
    assert "accepts none of these traces" in done.stderr


@pytest.mark.parametrize("option", [("--aligner", "fast"), ("--span", 0), ("--threads", 0)])
def test_evaluate_with_invalid_option_prints_one_line(cli, log, option):
    done = cli("evaluate", log, *LINES, *option)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert option[0].removeprefix("--") in done.stderr
