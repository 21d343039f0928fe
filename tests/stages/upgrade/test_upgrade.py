"""A store and a model of naming version 1 are compared with logs that are named differently.

`python -m tests.stages.upgrade.test_upgrade COMMAND` writes the fixture with the `logdiff` COMMAND
of release 0.1.0.
"""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import logdiff
from logdiff.parsing.templates.event_templates import EventTemplates
from logdiff.parsing.templates.legacy_names import find_name_aliases
from logdiff.settings import Settings
from logdiff.settings.naming import NamingOptions
from logdiff.stages.model_reading import read_traces_for_model
from logdiff.store import Store
from logdiff.store.legacy_names import load_legacy_names
from logdiff.store.traces import load_traces
from logdiff.traces.renaming import rename_trace_events
from tests.stages.upgrade.service_logs import TRACE_PATTERN, write_day

FIXTURE = Path(__file__).with_name("naming-1.tar.xz")
SETTINGS = Settings.model_validate({"input": {"trace_pattern": TRACE_PATTERN}})


@pytest.fixture
def store(tmp_path):
    """The store with 2 March and, beside it, its `model.json`; the raw logs are gone."""
    shutil.unpack_archive(FIXTURE, tmp_path)
    return Store(tmp_path / "store")


def count_sequences(variants):
    return Counter({variants[index]: count for index, count in enumerate(variants.counts)})


def test_ingest_after_upgrade_keeps_legacy_day_and_aliases_new_names(store, tmp_path):
    expected = load_traces(store, ["live-2026-03-02"])
    logdiff.ingest(write_day(tmp_path / "new", 3, "1.1"), store=store.root, config=SETTINGS)
    legacy, current = (load_traces(store, [f"live-2026-03-0{day}"]) for day in (2, 3))
    assert count_sequences(legacy.variants) == count_sequences(expected.variants)
    assert len(set(current.variants.names) - set(legacy.variants.names)) > 50
    aliases = load_legacy_names(store).aliases
    legacy, current = (rename_trace_events(each, aliases).variants for each in (legacy, current))
    assert current.names == legacy.names
    assert count_sequences(current) == count_sequences(legacy)
    assert all(len(set(sequence)) == len(sequence) for sequence in count_sequences(current))


def test_legacy_model_gets_same_sequences_as_new_logs(store, tmp_path):
    model = logdiff.read_model(tmp_path / "model.json")
    reading, model = read_traces_for_model(write_day(tmp_path / "new", 3, "1.1"), model, SETTINGS)
    assert count_sequences(reading.traces.variants) == count_sequences(model.reference)


@pytest.mark.parametrize(
    ("legacy", "current"),
    [
        (["Card read"], ["Card read", "Card read twice"]),
        (["Card read"], ["Card read failed"]),
        (["Card read", "Card read twice"], ["Card read"]),
        (["INFO Charged"], ["ERROR Charged"]),
        (["Order <*> created"], ["Order <*> cancelled"]),
        (["GET /shop/checkout"], ["GET /shop/cancel"]),
        (["step 1", "step 2"], ["step 1", "step 3"]),
    ],
)
def test_changed_behaviour_gets_no_alias(legacy, current):
    assert find_name_aliases(legacy, current, EventTemplates(NamingOptions())) == {}


def write_fixture(command):
    with TemporaryDirectory() as logs, TemporaryDirectory() as output:
        write_day(Path(logs), 2, "1.0")
        for name, option, path in (
            ("ingest", "--store", "store"),
            ("learn", "--out", "model.json"),
        ):
            arguments = [name, ".", "--trace-pattern", TRACE_PATTERN, option, Path(output, path)]
            subprocess.run([command, *arguments], cwd=logs, check=True)
        (Path(output) / "store/catalog.duckdb").unlink()  # It has absolute paths, and is rebuilt.
        shutil.make_archive(str(FIXTURE).removesuffix(".tar.xz"), "xztar", output)


if __name__ == "__main__":
    write_fixture(sys.argv[1])
