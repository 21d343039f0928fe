import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# The first call of a kernel compiles it; a fixed seed keeps failures reproducible.
settings.register_profile("logdiff", deadline=None, derandomize=True, database=None)
settings.load_profile("logdiff")


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def data():
    """The directory of public logs and models, which the project does not ship."""
    directory = os.environ.get("LOGDIFF_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("LOGDIFF_DATA does not name a directory of the public data")
    return Path(directory).resolve()


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Run a command in this process, in an empty directory: `cli("diff", a, b).returncode`."""
    from logdiff.cli import main

    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["logdiff", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return subprocess.CompletedProcess(
            arguments, exit_info.value.code or 0, *capfd.readouterr()
        )

    return run_command
