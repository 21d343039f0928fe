import json
import os
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

MODEL = """digraph {
    __start -> locked
    locked -> open [label="coin / unlock"]
    locked -> locked [label="push / blocked"]
    open -> open [label="coin / refund"]
    open -> locked [label="push / pass"]
}"""
PROGRAM = """
import os, sys, time

class Turnstile:
    inputs = ["coin", "push"]

    def reset(self):
        self.open, self.passed = False, 0

    def step(self, symbol):
        was, self.open = self.open, symbol == "coin"
        self.passed += was and not self.open
        return {"coin": ("unlock", "refund"), "push": ("blocked", "pass")}[symbol][was]

class Chatty(Turnstile):
    def reset(self):
        print("resetting")
        super().reset()

if __name__ == "__main__":
    system, fault = Turnstile(), sys.argv[1]
    system.reset()
    for line in sys.stdin:
        output = system.reset() if line == "reset\\n" else system.step(line.strip())
        if system.passed and system.open:
            if fault == "dies":
                sys.exit("out of paper")
            if fault == "hangs":
                open("pid", "w").write(str(os.getpid()))
                time.sleep(60)
            output = {"jams": "jam", "babbles": "a\\nb"}.get(fault, output)
        sys.stdout.write(f"{output}\\r\\n")
"""
QUICK = ("--method", "h", "--extra-states", 1)


@pytest.fixture(autouse=True)
def files(cli):
    Path("model.dot").write_text(MODEL)
    Path("gate.py").write_text(PROGRAM)


def build_command(fault):
    return shlex.join([sys.executable, "-S", "gate.py", fault])


def test_suite_is_printed_and_saved(cli):
    done = cli("suite", "model.dot", "--method", "wp", "--json", "--out", "suite.jsonl")
    tests = [json.loads(line) for line in done.stdout.splitlines()]
    assert {"inputs": ["coin"] * 4, "outputs": ["unlock", "refund", "refund", "refund"]} in tests
    assert Path("suite.jsonl").read_text() == done.stdout
    assert "complete for systems of up to 3 states (wp)" in done.stderr
    assert "push / blocked, coin / unlock" in cli("suite", "model.dot").stdout
    cli("suite", "model.dot", "--out", "suite.feature")
    assert (
        'When it is sent "push"\n    Then it answers "blocked"' in Path("suite.feature").read_text()
    )
    flows = cli("suite", "model.dot", "--method", "transitions")
    assert "take 6 of 6 transitions and endings" in flows.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("suite", "model.dot", "--method", "uio"), "choose w, wp"),
        (("suite", "model.dot", "--extra-states", -1), "0 to 64"),
        (("suite", "model.dot", "--extra-states", 30), "would have about"),
        (("suite", "model.dot", "--random", 0), "at least 1"),
        (("suite", "model.dot", "--out", "suite.txt"), ".jsonl or .feature"),
        (("infer", "model.dot", "--out", "out.png"), "must end in"),
        (("infer", "absent.dot", "--out", "out.dot"), "No such file"),
        (("infer", "no-such-program", "--inputs", "a", "--out", "out.dot"), "cannot be run"),
        (("infer", "cat", "--out", "out.dot"), "--inputs"),
        (("infer", "cat", "--inputs", "go,reset", "--out", "out.dot"), "--reset"),
        (("infer", "cat 'a", "--inputs", "a", "--out", "out.dot"), "closing quotation"),
        (("infer", "gate.py:Door", "--out", "out.dot"), "has no Door"),
        (("infer", "gate.py", "--out", "out.dot"), "gate.py:NAME"),
        (("infer", "absent.py:Door", "--out", "out.dot"), "cannot be loaded"),
        (("test", "model.dot", "cat", "--timeout", "nan"), "timeout"),
    ],
)
def test_invalid_arguments_print_one_line(cli, arguments, cause):
    done = cli(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize(
    "system",
    [
        ("model.dot",),
        ("gate.py:Chatty",),
        (build_command("none"), "--inputs", "coin, push"),
        (build_command("none"), "--inputs", "model.dot", "--restart", *QUICK),
    ],
)
def test_infer_each_kind_of_system_gives_equivalent_model(cli, monkeypatch, system):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    done = cli("infer", *system, "--out", "learned.dot", "--json")
    result = json.loads(done.stdout)
    assert result.keys() >= {"states", "symbols", "resets", "rounds", "apfd", "curve"}
    assert (done.returncode, result["states"]) == (0, 2)
    assert cli("compare", "model.dot", "learned.dot").returncode == 0
    assert not Path("learned.dot.queries").exists()


def test_infer_over_budget_keeps_cache_for_next_run(cli):
    done = cli("infer", "model.dot", "--out", "learned.json", "--budget", 500, "--json")
    assert (done.returncode, json.loads(done.stdout)["finished"]) == (0, False)
    assert "resumes from learned.json.queries" in done.stderr
    assert Path("learned.json.queries").stat().st_size > 500
    done = cli("infer", "model.dot", "--out", "learned.json")
    assert done.stdout.startswith("Wrote learned.json: 2 states")
    assert "exact unless the system has more than" in done.stdout
    assert not Path("learned.json.queries").exists()


def test_system_command_runs_without_shell(cli):
    done = cli("infer", "echo $HOME; touch made", "--inputs", "a", "--out", "learned.dot")
    assert (done.returncode, Path("made").exists()) == (2, False)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("dies", "ended with status 1 (out of paper)"),
        ("hangs", "gave no line within 1.5 s"),
        ("babbles", "answered one line with several"),
    ],
)
def test_infer_with_failing_program_reports_query(cli, fault, cause):
    options = ("--inputs", "coin,push", "--out", "learned.dot", "--timeout", 1.5)
    done = cli("infer", build_command(fault), *options)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "push, coin]. The answers so far are kept in learned.dot.queries" in done.stderr
    if fault == "hangs":
        with pytest.raises(ProcessLookupError):
            os.kill(int(Path("pid").read_text()), 0)


def test_suite_run_with_failure_reports_first_failing_step_and_junit(cli):
    cli("suite", "model.dot", "--out", "suite.jsonl")
    assert cli("test", "suite.jsonl", build_command("none")).stdout.startswith("PASS")
    done = cli("test", "model.dot", build_command("jams"), "--junit", "junit.xml", "--json")
    result, report = json.loads(done.stdout), ElementTree.parse("junit.xml").getroot()
    assert done.returncode == 1
    wrong = {"step": 3, "inputs": ["coin", "push", "coin"], "expected": "unlock", "actual": "jam"}
    assert result["failure"].items() >= wrong.items()
    assert 0 < len(report.findall(".//failure")) == result["failures"] < int(report.get("tests"))
    assert report.find(".//failure").get("message").endswith("with 'jam', and not with 'unlock'")


def test_suite_run_with_crashing_system_writes_junit_error(cli):
    done = cli("test", "model.dot", build_command("dies"), "--junit", "junit.xml")
    assert (done.returncode, "out of paper" in done.stdout) == (2, True)
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "1"


def test_suite_file_edited_on_other_platform_is_readable(cli):
    line = '{"inputs": ["coin"], "outputs": ["unlock"]}'
    Path("suite.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n{line}".encode())
    assert cli("test", "suite.jsonl", "model.dot").stdout.startswith("PASS: 2 tests")
    Path("suite.jsonl").write_text(f'{line}\n{{"inputs": ["coin"], "outputs": []}}')
    assert "suite.jsonl, line 2" in cli("test", "suite.jsonl", "model.dot").stderr
    Path("suite.jsonl").write_text("")
    assert cli("test", "suite.jsonl", "model.dot").returncode == 2
