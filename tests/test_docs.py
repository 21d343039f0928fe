"""The manual's code blocks run and give the documented results, and its links resolve.

A shell command must exit with 0, unless its line ends with the comment `# exit status N`.
A `text` block directly after an `sh` block must occur in its output; `...` stands for any lines.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from logdiff.cli.reference_docs import render_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(
    r"^```(sh|python)\n(.*?)^```$(?:\n+```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL
)
STATUS_COMMENT = re.compile(r" +# exit status (\d+)\b.*")
# In a pipeline, 141 is the status of a writer whose reader has exited, as in `yes | head`.
SHELL_PRELUDE = """
set -o pipefail
check_status() { [ $1 = $2 ] || { echo "exit status $1 instead of $2: $3" >&2; failed=1; }; }
trap 'status=$?; [ $status = 141 ] || check_status $status 0 "$BASH_COMMAND"' ERR
failed=0
"""


def run_shell(code, directory, environment):
    checks = r" && status=0 || status=$?; check_status $status \1 'a commented command'"
    script = f"{SHELL_PRELUDE}{STATUS_COMMENT.sub(checks, code)}\nexit $failed"
    return run_process(["bash", "-c", script], directory, environment)


def run_process(command, directory, environment):
    return subprocess.run(
        command,
        cwd=directory,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
    )


def contains_lines(output, expected):
    lines = (
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + r" *\n"
        for line in expected.splitlines()
    )
    return re.search("^" + "".join(lines), output, re.MULTILINE) is not None


@pytest.mark.parametrize(
    "page", [p for p in PAGES if CODE_BLOCK.search(p.read_text())], ids=lambda page: page.stem
)
def test_code_blocks_give_documented_statuses_and_output(page, tmp_path, request):
    blocks = CODE_BLOCK.findall(page.read_text())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    if any("LOGDIFF_DATA" in code for _, code, _ in blocks):
        environment["LOGDIFF_DATA"] = str(request.getfixturevalue("data"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    failures = []
    for code, expected in (block[1:] for block in blocks if block[0] == "sh"):
        process = run_shell(code, tmp_path, environment)
        if process.returncode or not contains_lines(process.stdout, expected):
            failures.append(f"{code}\n{process.stdout[-2000:] * bool(expected)}\n{process.stderr}")
    assert not failures, "\n".join(failures)
    if python := "".join(code for language, code, _ in blocks if language == "python"):
        process = run_process([sys.executable, "-c", python], tmp_path, environment)
        assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("code", "expected_status"),
    [("false\ntrue", 1), ("true  # exit status 1", 1), ("false  # exit status 1\nyes | head", 0)],
)
def test_run_shell_with_undocumented_status_fails(tmp_path, code, expected_status):
    assert run_shell(code, tmp_path, os.environ).returncode == expected_status


def test_contains_lines_with_changed_or_reordered_line_is_false():
    assert contains_lines("a\nb\nc\nd\n", "b\n...\nd\n")
    assert not any(contains_lines("a\nb\nc\n", text) for text in ("a\nc\n", "c\n...\na\n", "x\n"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_relative_links_resolve_to_file_and_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)$", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_reference_page_matches_generated_text():
    assert (ROOT / "docs/reference.md").read_text() == render_reference(), "run `make docs`"
