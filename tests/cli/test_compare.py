import json
from pathlib import Path

import polars as pl
import pytest

import logdiff
from logdiff.automata import determinise
from logdiff.automata.formats.graphs import to_networkx


@pytest.fixture
def editors(cases):
    return [cases / f"text-editor/{name}.dot" for name in ("reference", "subject")]


def parse_json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_compare_different_models_prints_differences(cli, editors):
    done = cli("compare", *editors, "--json")
    (result,) = parse_json_lines(done)
    assert (done.returncode, result["equivalent"]) == (1, False)
    assert result["counterexample"] == ["load", "edit", "close"]
    assert result["language"]["precision"] == result["language"]["specificity"] == 1
    assert result["structure"]["f_measure"] == pytest.approx(10 / 13)
    assert result["patch"]["removed"] == [["B", "edit", "B"]]
    assert "Different" in Path(result["report"]).read_text()
    assert "load → edit → close" in cli("compare", *editors).stdout
    (point,) = parse_json_lines(cli("compare", *editors, "--divergences", "--json"))
    assert (point["prefix"], point["only_reference"]) == (["load", "edit"], ["close", "saveas"])


@pytest.mark.parametrize("out", [["m.aut"], ["m.mcrl2", "--minimise"], ["m.json", "--flexfringe"]])
def test_convert_gives_equivalent_model(cli, editors, out):
    assert cli("convert", editors[1], *out).returncode == 0
    done = cli("compare", editors[1], out[0], "--json", "--report", "page.html")
    assert (done.returncode, parse_json_lines(done)[0]["counterexample"]) == (0, None)
    assert not Path("logdiff-store").exists()


def test_compare_malformed_model_prints_one_line_and_writes_nothing(cli, editors):
    Path("bad.dot").write_text("digraph {\n a -> \n}")
    done = cli("compare", editors[0], "bad.dot")
    assert done.returncode == 2
    assert done.stderr == "logdiff: bad.dot, line 3: expected a state, but found '}'.\n"
    assert not Path("logdiff-store").exists()


def test_compare_with_traffic_weights_scores(cli, editors):
    Path("used.txt").write_text("load close\n" * 3 + "load edit close\n")
    done = cli("compare", *editors, "--traffic", "used.txt", "--format", "lines", "--json")
    assert parse_json_lines(done)[0]["traffic"]["recall"] == 0.75


def test_compare_function_accepts_paths_models_and_graphs(editors):
    subject = to_networkx(logdiff.read_model(editors[1]))
    comparison = logdiff.compare(editors[0], subject, extra_states=3)
    assert (comparison.subject_in_reference, comparison.language.extra_states) == (True, 3)
    assert repr(comparison).startswith("DIFFERENT: the subject accepts fewer traces")


def test_compare_openssl_versions_finds_early_change_cipher_spec(data):
    old, new = (data / f"mealy/TLS/OpenSSL_1.0.1{v}_server_regular.dot" for v in "gj")
    comparison = logdiff.compare(old, new)
    assert comparison.only_reference[1:] == ("ChangeCipherSpec / Empty",)
    assert "Alert Fatal" in comparison.only_subject[1]


@pytest.fixture
def shops():
    traces = [(shop, ["start", "pin", "end"]) for shop in "abc" for _ in range(30)]
    traces += [("d", ["start", "end"])] * 30
    table = pl.DataFrame(traces, schema=["merchant", "event"], orient="row")
    return table.with_row_index("trace_id").with_columns(till=pl.col("merchant")).explode("event")


def test_sequences_of_two_logs_lists_differences(cli):
    Path("old.txt").write_text("a b c\na b c\n")
    Path("new.txt").write_text("a b c\na c\n")
    done = cli("sequences", "old.txt", "new.txt", "--format", "lines", "--json", "--out", "all.dot")
    (row,) = parse_json_lines(done)
    assert (row["sequence"], row["logs"], row["example_trace_id"]) == (["a", "c"], ["new.txt"], "2")
    assert "c [only in new.txt]" in logdiff.read_model("all.dot").names
    assert "only in new.txt" in cli("sequences", "old.txt", "new.txt", "--format", "lines").stdout
    assert cli("sequences", "old.txt", "--format", "lines").returncode == 2


def test_distances_by_merchant_finds_outlier(cli, shops):
    assert logdiff.distances(shops, by="till").odd == ["d"]
    shops.write_csv("shops.csv")
    assert cli("distances", "shops.csv", "--by", "merchant").stdout.startswith("Odd one out: d\n")
    assert (
        "no complete trace has a colour" in cli("distances", "shops.csv", "--by", "colour").stderr
    )
    assert cli("ingest", "shops.csv", "--environment", "live").returncode == 0
    first, second, *_ = parse_json_lines(cli("distances", "--by", "merchant", "--json"))
    assert (first["log"], first["odd"], second["distances"]["b"]) == ("d", True, 0)


def test_compare_over_determinization_limit_uses_structure_only(cli, monkeypatch):
    monkeypatch.setattr(determinise, "MAX_STEPS", 1)
    Path("a.dot").write_text("digraph { p -> {q r} [label=a] }")
    Path("b.dot").write_text("digraph { p -> {q r s} [label=a] }")
    assert cli("compare", "a.dot", "a.dot").returncode == 0
    done = cli("compare", "a.dot", "b.dot", "--json")
    (result,) = parse_json_lines(done)
    assert (done.returncode, result["language"], result["structure"]["added"]) == (3, None, 1)
