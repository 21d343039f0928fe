"""The installed package, outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "pipelines/logdiff"
UV = [sys.executable, "-m", "uv", "--quiet"]


def build_wheel_from_sdist(output_directory):
    subprocess.run([*UV, "build", "--out-dir", output_directory, ROOT], check=True)
    return next(output_directory.glob("*.whl"))


def list_expected_files():
    """Return the committed files that belong in an installation, relative to its package."""
    command = ["git", "ls-tree", "-r", "--name-only", "HEAD", PACKAGE, "sql", "dags"]
    paths = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [path.removeprefix("pipelines/logdiff/") for path in paths if (ROOT / path).exists()]


def copy_kernel_cache(installed_package):
    """Reuse the checkout's compiled kernels. numba checks the source's size and time."""
    for cache_file in PACKAGE.rglob("*.nb[ic]"):
        target = installed_package / cache_file.relative_to(PACKAGE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(cache_file, target)
    for module in PACKAGE.rglob("*.py"):
        shutil.copystat(module, installed_package / module.relative_to(PACKAGE))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_wheel_and_git_install_have_every_file_and_run_diff(tmp_path):
    sources = {"wheel": build_wheel_from_sdist(tmp_path), "git": f"git+{ROOT.as_uri()}"}
    for name, source in sources.items():
        target = tmp_path / name
        install = ["pip", "install", "--python", sys.executable, "--no-deps", "--link-mode", "copy"]
        subprocess.run([*UV, *install, "--target", target, source], check=True)
        assert [p for p in list_expected_files() if not (target / "logdiff" / p).is_file()] == []
    copy_kernel_cache(tmp_path / "wheel/logdiff")
    (tmp_path / "old.txt").write_text("start pin end\n" * 200)
    (tmp_path / "new.txt").write_text("start pin end\n" * 150 + "start end\n" * 50)
    # Without `site`, the checkout's editable install cannot be imported.
    path = os.pathsep.join([str(tmp_path / "wheel"), sysconfig.get_path("purelib")])
    process = subprocess.run(
        [sys.executable, "-S", "-m", "logdiff", "diff", "old.txt", "new.txt", "--format", "lines"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 1 and "[skipped " in process.stdout, process.stderr
    assert (tmp_path / "logdiff-store/report.html").is_file()
