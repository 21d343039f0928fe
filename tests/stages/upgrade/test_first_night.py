"""After an upgrade, workflows and saved models raise real changes and nothing else."""

import shutil

import pytest

import logdiff
from tests.stages.upgrade.service_logs import write_day
from tests.stages.upgrade.test_upgrade import FIXTURE, SETTINGS


@pytest.mark.parametrize(("skips_check", "expected"), [(False, "pass"), (True, "fail")])
def test_first_night_and_saved_model_raise_only_real_change(tmp_path, skips_check, expected):
    shutil.unpack_archive(FIXTURE, tmp_path)
    logs = write_day(tmp_path / "new", 3, "1.1", skips_check)
    options = {"store": tmp_path / "store", "config": SETTINGS}
    logdiff.ingest(logs, **options)
    assert logdiff.run("releases", "2026-03-03", **options).verdict == expected
    assert logdiff.diff(tmp_path / "model.json", logs, **options).verdict == expected
