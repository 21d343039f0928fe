import os
import subprocess
import sys
from pathlib import Path

import pytest

import logdiff

COMMAND = [sys.executable, "-c", "from logdiff.cli import program; program()"]


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("process")
    (directory / "a.csv").write_text("trace_id,event\n" + "".join(f"{n},pay\n" for n in range(30)))
    logdiff.ingest(directory / "a.csv", store=directory / "logdiff-store")
    return directory


def run_with_closed_stdout(work_directory, *arguments):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as pipe:
        command = [*COMMAND, *arguments]
        return subprocess.call(command, cwd=work_directory, stdout=pipe, stderr=pipe, timeout=300)


def test_diff_with_closed_stdout_keeps_status_and_writes_files(work_directory):
    assert run_with_closed_stdout(work_directory, "diff", "a.csv", "a.csv", "--junit", "r.xml") == 0
    assert 'failures="0"' in (work_directory / "r.xml").read_text()


def test_sql_with_closed_stdout_exits_with_zero(work_directory):
    assert run_with_closed_stdout(work_directory, "sql", "--csv", "FROM range(100000)") == 0


def test_output_in_latin1_locale_is_utf8(work_directory):
    latin = os.environ | {"PYTHONIOENCODING": "latin-1"}
    command = [*COMMAND, "sql", "--csv", "SELECT '“' AS mark"]
    assert subprocess.check_output(command, cwd=work_directory, env=latin) == "mark\n“\n".encode()


def test_ctrl_c_wrapped_by_library_exits_with_130(cli, monkeypatch):
    def raise_error(*_):
        raise RuntimeError("Query interrupted") from KeyboardInterrupt()

    monkeypatch.setattr("logdiff.settings.load_settings", raise_error)
    done = cli("sql", "SELECT 1")
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_full_device_exits_with_error():
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"logdiff: [Errno 28] No space left on device\n")


@pytest.mark.parametrize("crash", [EOFError, BrokenPipeError, BaseException])
def test_unexpected_exception_exits_with_error_status(cli, monkeypatch, crash):
    def raise_error(*_):
        raise crash("the cause")

    monkeypatch.setattr("logdiff.settings.load_settings", raise_error)
    done = cli("diff", "a", "b")
    assert done.returncode == 2
    assert "the cause" in done.stderr


@pytest.mark.parametrize("store", ["file", "file/below"])
def test_store_path_that_is_file_names_cause(cli, store):
    Path("file").touch()
    done = cli("sql", "SELECT 1", "--store", store)
    assert done.returncode == 2
    assert "file is a file, and a store is a directory" in done.stderr
