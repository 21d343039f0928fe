import json
import subprocess
import sys
from pathlib import Path

import pytest

import logdiff
from logdiff.errors import LogdiffError
from logdiff.stages.runs.local_executor import run_workflow
from logdiff.stages.runs.pretrain_models import learn_partition
from logdiff.store import Store
from logdiff.workflows.periods import Workflow
from tests.stages.runs import store_builders


def write_log(name, slow=0):
    rows = ["trace_id,timestamp,event"]
    for n in range(50):
        rows.append(f'{n},2026-03-02T10:{n:02}:00Z,"ask ""host"" <*>"')
        rows.append(f"{n},2026-03-02T10:{n:02}:0{5 if n < slow else 2}Z,answer")
    Path(name).write_text("\n".join(rows) + "\n")
    return name


def test_mine_json_matches_python_result(cli):
    done = cli(
        "mine", write_log("a.csv", slow=2), "--template", "response", "--within", "3s", "--json"
    )
    (row,) = map(json.loads, done.stdout.splitlines())
    assert (row["events"], row["support"], row["confidence"]) == (
        ['ask "host" <*>', "answer"],
        48,
        0.96,
    )
    assert row["sentence"] == 'Every “ask "host" <*>” is followed by “answer” within 3 s.'
    assert logdiff.mine("a.csv", "response", within="3s").to_dicts() == [row]
    assert logdiff.mine("a.csv", within="3s", confidence=0.99).is_empty()
    assert logdiff.mine("a.csv", "bayspec", min_likelihood=0.9)["support"].to_list() == [50]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--template", "respnse"], "did you mean response?"),
        (["--template", "P.(S"], "column 5"),
        (["--template", 'P."anser"'], 'did you mean "answer"?'),
        (["--within", "3"], "give the unit"),
        (["--template", "<P.S>[0,1]", "--within", "3s"], "no interval to bound"),
        (["--template", "bayspec", "--group-by", "shop"], "no trace has the attribute"),
        (["--confidence", "90"], "rules.confidence is 90"),
    ],
)
def test_mine_with_invalid_option_names_cause(cli, options, message):
    done = cli("mine", write_log("a.csv"), *options)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_mined_rule_required_in_diff_is_checked(cli):
    rule = json.loads(cli("mine", write_log("a.csv"), "--json").stdout)["rule"]
    assert cli("diff", "a.csv", write_log("b.csv", slow=1)).returncode == 0
    assert cli("learn", "a.csv", "--out", "model.json").returncode == 0
    Path("logdiff.toml").write_text(f"[rules]\nrequire = ['{rule}']\n")
    for reference in ("a.csv", "model.json"):
        assert cli("diff", reference, "a.csv").returncode == 0
        done = cli("diff", reference, "b.csv")
        assert (done.returncode, "1 of 50 traces breaks a required rule" in done.stdout) == (
            1,
            True,
        )
    with pytest.raises(LogdiffError, match="rule 1: column 7"):
        logdiff.diff("a.csv", "b.csv", require=["G(a ->)"])


def test_diff_without_rules_imports_no_rule_module(cli):
    script = "import logdiff, sys; logdiff.diff('a.csv', 'a.csv'); print(*sys.modules)"
    write_log("a.csv")
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not [name for name in done.stdout.split() if name.startswith("logdiff.rules")]


def test_workflow_checks_rules_mined_with_weekly_model(tmp_path):
    store, settings = Store(tmp_path / "store"), store_builders.build_workflow_settings()
    store_builders.add_traces(
        store,
        store_builders.build_uniform_traces(0, 50, "abcd"),
        store_builders.build_uniform_traces(7, 50, "abcd"),
        store_builders.build_uniform_traces(7, 30, "abd"),
    )
    learn_partition(store, store_builders.get_day(6), 0, 1, settings)
    mined = store_builders.query_rows(
        store, "SELECT rule FROM rules WHERE scope = 'release' ORDER BY rule"
    )
    assert ('response("b", "c")',) in mined
    run_workflow(store, Workflow.RELEASES, store_builders.get_day(7), settings, alerts=False)
    assert store_builders.query_rows(store, "SELECT rule FROM rule_checks ORDER BY rule") == mined
    assert store_builders.query_rows(store, "SELECT kind FROM findings WHERE raised") == [
        ("skipped",)
    ]
    assert store_builders.query_rows(
        store,
        "SELECT DISTINCT c.status, violations, kind FROM rule_checks c "
        "JOIN findings USING (run_id, finding_id)",
    ) == [("explained", 30, "skipped")]
