"""Compression, archives, rotated sets and S3 as input."""

import bz2
import gzip
import io
import lzma
import os
import random
import sys
import tarfile
import zipfile

import polars as pl
import pyarrow as pa
import pytest

import logdiff
from infra.s3 import start_s3
from infra.services import Services
from logdiff.errors import InputError, LimitError
from logdiff.parsing.sources import connect_s3, get_file_sort_key
from tests.parsing.logs import get_column, get_events, read_source, write_file

FIRST = b"trace_id,timestamp,event\na,2026-03-14 09:00:00,open\n"
SECOND = b"trace_id,timestamp,event\na,2026-03-14 09:00:00,close\n"
MEMBERS = {
    "./merchant=acme/a.csv": SECOND,
    "./merchant=acme/a.csv.1.gz": gzip.compress(FIRST),
    "README": b"Logs of March",
    "__MACOSX/._a.csv": b"\0\5",
}


def build_tar(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def build_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ARCHIVES = {
    "a.zip": build_zip(MEMBERS),
    "a.tar": build_tar(MEMBERS),
    "a.tgz": gzip.compress(build_tar(MEMBERS)),
    "a.tar.xz": lzma.compress(build_tar(MEMBERS)),
    "nested.tar": build_tar({"inner.zip": build_zip(MEMBERS)}),
}


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("bz2", lambda data: bz2.compress(data[:9], 1) + bz2.compress(data[9:], 1)),
        ("xz", lzma.compress),
        ("lz4", lambda data: pa.compress(data, "lz4", asbytes=True)),
        ("gz.gz", lambda data: gzip.compress(gzip.compress(data))),
    ],
)
def test_compressed_file_is_read(tmp_path, suffix, compress):
    assert get_events(read_source(write_file(tmp_path, f"a.csv.{suffix}", compress(FIRST)))) == {
        "a": ["open"]
    }


@pytest.mark.parametrize("name", ARCHIVES)
def test_archive_members_are_read_like_a_directory(tmp_path, name):
    reading = read_source(write_file(tmp_path, name, ARCHIVES[name]))
    assert get_events(reading) == {"a": ["open", "close"]}
    assert get_column(reading, "merchant") == {"a": "acme"}
    assert all(report.label.startswith(f"{tmp_path / name}/") for report in reading.files)


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_archive_is_read_from_a_pipe(monkeypatch, name):
    read_end, write_end = os.pipe()
    os.write(write_end, ARCHIVES[name])
    os.close(write_end)
    with os.fdopen(read_end) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert get_events(read_source("-")) == {"a": ["open", "close"]}


def test_parquet_member_is_read(tmp_path):
    pl.read_csv(FIRST).write_parquet(buffer := io.BytesIO())
    path = write_file(tmp_path, "a.zip", build_zip({"a.parquet": buffer.getvalue()}))
    assert get_events(read_source(path)) == {"a": ["open"]}


def test_unchanged_archive_is_ingested_once(tmp_path):
    path, store = write_file(tmp_path, "a.zip", ARCHIVES["a.zip"]), tmp_path / "store"
    assert logdiff.ingest(path, store=store).accounting.used == 2
    assert logdiff.ingest(path, store=store).accounting.duplicate == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARCHIVES["a.zip"][:-30], "cannot be unpacked"),
        (ARCHIVES["a.tar.xz"][:150], "cannot be unpacked"),
        (build_zip({}), "holds no log files"),
        (build_zip({"[Content_Types].xml": ""}), "save it as CSV"),
        (b"LPKSHHRH\0", "journalctl -o json"),
    ],
    ids=["cut zip", "cut xz", "empty", "xlsx", "journal"],
)
def test_unusable_container_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_source(write_file(tmp_path, "input", content))


def test_endless_nesting_is_refused(tmp_path):
    content = FIRST
    for _ in range(9):
        content = gzip.compress(content)
    with pytest.raises(LimitError, match="nested containers"):
        read_source(write_file(tmp_path, "a.gz", content))


@pytest.mark.parametrize(
    "expected",
    [
        ["syslog.10.gz", "syslog.2.xz", "syslog.1", "syslog"],
        ["app.log.2.gz", "app.log.1", "app.log"],
        ["messages-20260307.gz", "messages-20260314", "messages"],
        ["app.log.2026-02-28", "app.log.2026-03-01", "app.log"],
        ["0.log.20260314-090000.gz", "0.log.20260314-100000", "0.log", "1.log"],
        ["app-2026-03-13.0.log.gz", "app-2026-03-13.1.log.gz", "app-2026-03-14.0.log", "app.log"],
        ["app-2026-03-14T09-00-00.000.log", "app-2026-03-14T10-00-00.000.log", "app.log"],
        ["part-2.csv", "part-10.csv"],
        ["2026-03-01-b.csv", "2026-03-02-a.csv"],
    ],
)
def test_file_order_puts_oldest_first(expected):
    assert (
        sorted(random.Random(0).sample(expected, len(expected)), key=get_file_sort_key) == expected
    )


def test_s3_input_is_an_object_a_prefix_or_a_glob(tmp_path, monkeypatch):
    with Services(tmp_path, os.environ) as services:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in start_s3(services, "bucket").items():
            monkeypatch.setenv(name, value)
        objects = {"merchant=acme/a.csv": SECOND, "merchant=acme/a.csv.1.gz": gzip.compress(FIRST)}
        objects = {f"logs/{key}": content for key, content in objects.items()}
        for key, content in {**objects, "logs/_SUCCESS": b"x", "a.zip": ARCHIVES["a.zip"]}.items():
            with connect_s3().open_output_stream(f"bucket/{key}", compression=None) as stream:
                stream.write(content)
        for url in ("s3://bucket/logs", "s3://bucket/logs/*/a.*", "s3://bucket/a.zip"):
            reading = read_source(url)
            assert get_events(reading) == {"a": ["open", "close"]}
            assert get_column(reading, "merchant") == {"a": "acme"}
        line_counts = [
            logdiff.ingest("s3://bucket/logs/", store=tmp_path / "store").accounting.used
            for _ in range(2)
        ]
        assert line_counts == [2, 0]
        with pytest.raises(InputError, match="no S3 object matches"):
            read_source("s3://bucket/absent")
        with pytest.raises(InputError, match="credentials go in") as error:
            read_source("s3://user:hunter2@bucket/logs")
        assert "hunter2" not in str(error.value)
