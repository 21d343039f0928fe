import os
import shutil
import threading
import time
from pathlib import Path

import pytest

import logdiff
from infra.s3 import start_s3
from infra.services import Services
from logdiff.errors import ConfigError, StoreError
from logdiff.store import Store, lease
from logdiff.store.file_storage import FileStorage
from tests.stages.runs.store_builders import get_day
from tests.store.contents import find_differing_views, read_all_views
from tests.store.logs import write_day


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Services(tmp_path_factory.mktemp("s3"), os.environ) as services:
        yield start_s3(services, "bucket")


@pytest.fixture
def s3(server, monkeypatch, tmp_path):
    """The URL of a store that does not exist yet."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in server.items():
        monkeypatch.setenv(name, value)
    return f"s3://bucket/{tmp_path.name}/a store"


def test_store_on_s3_has_same_views_as_local_store(s3, tmp_path, cli):
    for offset, release in enumerate(["1.0", "2.0"]):
        write_day(tmp_path / "logs", offset, release)
    for store in (s3, tmp_path / "local"):
        logdiff.ingest(tmp_path / "logs", store=store)
        result = logdiff.run("releases", get_day(1), store=store)
        logdiff.accept(result.raised["finding_id"][0], "Meant.", store=store)
        logdiff.upkeep(store=store, config=logdiff.Settings(upkeep={"grace_hours": 0}))
    assert find_differing_views(s3, read_all_views(tmp_path / "local")) == []
    assert (
        cli("sql", "--store", s3, "--csv", "SELECT verdict FROM runs").stdout == "verdict\npass\n"
    )
    assert b"2.0" in Store(s3).read_file(f"reports/{result.batch_id}.html")
    assert Store(s3).list_files("locks") == {}


def test_format_1_store_on_s3_is_migrated_with_same_views(s3, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("formats") / "1.tar.xz", tmp_path)
    source, target = FileStorage(tmp_path), FileStorage(s3)
    for name in source.list_files():
        target.write_file(name, source.read_file(name))
    Store(s3).write_file("first", b"")
    assert not Store(s3).needs_migration
    assert find_differing_views(s3, read_all_views(tmp_path)) == []


def test_lock_on_s3_excludes_other_threads(s3):
    def count_up():
        store = Store(s3)
        for _ in range(3):
            with store.lock("counter"):
                store.write_file("count", b"%d" % (int(store.read_file("count") or 0) + 1))

    threads = [threading.Thread(target=count_up) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Store(s3).read_file("count") == b"9"


def test_lease_of_killed_holder_expires(s3, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.5)
    store, start_time = Store(s3), time.monotonic()
    store.write_file("locks/ingest/killed", b"claimed")
    with store.lock("ingest"):
        assert time.monotonic() - start_time > 1
        assert "locks/ingest/killed" not in store.list_files("locks")


def test_write_with_expired_lease_raises_and_writes_nothing(s3, monkeypatch):
    store = Store(s3)
    with store.lock("ingest"):
        monkeypatch.setattr(lease, "LEASE_SECONDS", 0)
        with pytest.raises(StoreError, match="lease on a lock expired"):
            store.write_file("late", b"")
    assert store.read_file("late") is None


def test_ingest_with_missing_bucket_names_cause(s3, tmp_path):
    with pytest.raises(StoreError, match="bucket does not exist"):
        logdiff.ingest(write_day(tmp_path, 0, "1.0"), store="s3://absent/store")


@pytest.mark.parametrize("url", ["s3://key:hunter2@bucket/x", "gs://bucket", "s3://b/x?k=hunter2"])
def test_store_with_unsupported_url_raises_without_quoting_it(url):
    with pytest.raises(ConfigError, match="s3://BUCKET") as error:
        Store(url)
    assert "hunter2" not in str(error.value)
