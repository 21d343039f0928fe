import json
from pathlib import Path

import duckdb
import polars as pl
import pytest

import logdiff
from logdiff.simulate import Change, generate_merchant_names, simulate


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("logs")
    simulate(1500, seed=1, merchants=2).write(directory / "before")
    simulate(1500, seed=2, merchants=2).write(directory / "same")
    simulate(1500, seed=3, merchants=2, changes=[Change("skipped_pin", 0.05)]).write(
        directory / "bad"
    )
    return directory


def query_catalog(query, store="logdiff-store"):
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{store}/catalog.duckdb' AS c (READ_ONLY); USE c")
        return connection.execute(query).fetchall()


def read_files(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def test_an_unchanged_system_passes(cli, logs):
    process = cli("diff", logs / "before", logs / "same")
    assert (process.returncode, process.stdout.splitlines()[0]) == (0, "PASS: nothing raised")
    assert Path("logdiff-store/report.html").exists()


def test_change_fails_with_example_line(cli, logs):
    process = cli("diff", logs / "before", logs / "bad", "--json")
    answer = json.loads(process.stdout)
    assert (process.returncode, answer["verdict"]) == (1, "fail")
    assert [finding["kind"] for finding in answer["findings"]] == ["skipped"]
    assert query_catalog("SELECT run_id, workflow FROM runs") == [(answer["run_id"], "diff")]
    ((file, line),) = query_catalog(
        "SELECT examples[1].file, examples[1].line FROM findings WHERE raised"
    )
    assert "verify_card_holder" in Path(file).read_text().splitlines()[line - 1]
    assert query_catalog("SELECT count(*) FROM alignments JOIN traces USING (trace_id)") == [
        (1500,)
    ]
    assert query_catalog("SELECT sum(traces) FROM difference_groups") == query_catalog(
        "SELECT deviating_traces FROM runs"
    )


def test_a_rerun_replaces_its_run(cli, logs):
    first = cli("diff", logs / "before", logs / "bad", "--json").stdout
    assert cli("diff", logs / "before", logs / "bad", "--json", "--threads", 1).stdout == first
    assert query_catalog("SELECT count(*) FROM runs") == [(1,)]
    assert query_catalog("SELECT count(*) FROM alignments") == [(1500,)]


@pytest.mark.parametrize("model", ["model.json", "model.dot"])
def test_learned_model_as_reference_gives_same_verdicts(cli, logs, model):
    assert cli("learn", logs / "before", "--out", model).returncode == 0
    assert cli("diff", model, logs / "same").returncode == 0
    assert cli("diff", model, logs / "bad").returncode == 1


def test_a_saved_model_compares_merchant_with_merchant(tmp_path):
    def write_logs(seed, *weights):
        merchants = dict(zip(generate_merchant_names(3), weights, strict=True))
        simulate(3000, seed=seed, merchants=merchants).write(tmp_path / str(seed))
        return tmp_path / str(seed)

    logdiff.learn(write_logs(1, 20, 1, 1), out=tmp_path / "model.json")
    result = logdiff.diff(
        tmp_path / "model.json", write_logs(2, 1, 10, 10), store=tmp_path / "store"
    )
    assert result.verdict == "pass"


def test_very_long_trace_is_one_finding(cli, cases):
    case = cases / "runaway-trace"
    assert cli("diff", case / "model.dot", case / "events.csv").returncode == 1
    costs = query_catalog("SELECT trace_id, conforms, cost FROM alignments ORDER BY 1")
    assert costs == [("t1", True, 0), ("t2", False, 3), ("t3", False, 1200)]
    assert query_catalog("SELECT kind, events, traces FROM findings") == [("added", ["retry"], 2)]


def test_too_little_data_is_unknown_and_still_reported(cli, cases):
    case = cases / "no-data-verdict"
    for observed, reason in (("observed.csv", "too few"), ("observed-empty.csv", "no data")):
        process = cli("diff", case / "baseline.csv", case / observed, "--json")
        answer = json.loads(process.stdout)
        assert (process.returncode, answer["verdict"]) == (3, "unknown")
        assert reason in answer["reason"]
        assert Path(answer["report"]).exists()


def test_groups_name_renamed_and_relocated_events(cli):
    Path("m.dot").write_text(
        "digraph { __start0 -> 0; 0 -> 1 [label=a]; 1 -> 2 [label=b]; 2 -> 3 [label=c];"
        " 3 -> 4 [label=d]; 4 [shape=doublecircle] }"
    )
    Path("t.txt").write_text("a x c d\na x c d\nb c a d\na b c d\n")
    cli("diff", "m.dot", "t.txt", "--format", "lines")
    query = "SELECT traces, example_trace_id, renamed, relocated FROM difference_groups ORDER BY 2"
    assert query_catalog(query) == [
        (2, "1", [{"old_event": "b", "new_event": "x"}], []),
        (1, "3", [], ["a"]),
    ]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["missing.csv", "good.csv"], "missing.csv"),
        (["good.csv", "empty.csv"], "empty.csv"),
        (["good.csv", "nothing/*.csv"], "nothing/*.csv"),
        (["app.log", "app.log", "--pattern", r"(?P<trace_id>\d+)!(?P<event>.*)"], "app.log"),
        (["broken.dot", "good.csv"], "broken.dot"),
        (["good.csv", "good.csv", "--config", "typo.toml"], "findings.alpha"),
    ],
)
def test_bad_input_prints_one_line_and_leaves_store_unchanged(cli, arguments, named):
    Path("good.csv").write_text("trace_id,event\n1,a\n1,b\n")
    Path("empty.csv").touch()
    Path("app.log").write_text("nothing to match\n")
    Path("broken.dot").write_text("digraph { a -> [label")
    Path("typo.toml").write_text("[findings]\nalpah = 0.1\n")
    for _ in range(2):
        before = read_files("logdiff-store")
        process = cli("diff", *arguments)
        assert (process.returncode, process.stdout, len(process.stderr.splitlines())) == (2, "", 1)
        assert named in process.stderr
        assert read_files("logdiff-store") == before
        cli("diff", "good.csv", "good.csv")


@pytest.mark.parametrize("convert", [lambda table: table, pl.DataFrame.to_arrow])
def test_python_takes_tables(tmp_path, convert):
    def build_table(events):
        return convert(
            pl.DataFrame(
                [(t, e) for t in range(50) for e in events], ["trace_id", "event"], orient="row"
            )
        )

    result = logdiff.diff(build_table("abc"), build_table("ac"), store=tmp_path)
    assert result.verdict == "fail"
    assert repr(result).startswith("FAIL: 1 finding raised")
    assert result.raised["summary"].to_list() == ["“b” is skipped after “a”."]
    assert result.alignments["cost"].to_list() == [1] * 50
    assert result.difference_groups["traces"].to_list() == [50]
    assert len(result.finding_traces) == 50
    model = logdiff.learn(build_table("abc"))
    assert logdiff.diff(model, build_table("abc"), store=tmp_path).verdict == "pass"


def test_python_names_an_unknown_option():
    with pytest.raises(logdiff.LogdiffError, match="did you mean trace_pattern"):
        logdiff.diff("a", "b", trace_patern="x")


def test_raw_hdfs_logs_lead_to_their_anomalies(tmp_path, data):
    hdfs = data / "hdfs"
    sides = hdfs / "reference.log.gz", hdfs / "observed.log.gz"
    result = logdiff.diff(*sides, store=tmp_path, trace_pattern=r"blk_-?\d+")
    anomalies = set((hdfs / "observed_anomalies.txt").read_text().split())
    raised = set(result.finding_traces.join(result.raised, on="finding_id")["trace_id"])
    assert (result.run["reference_traces"], result.run["observed_traces"]) == (5549, 5952)
    assert len(raised & anomalies) >= 0.9 * max(len(raised), len(anomalies))
