"""Resolve paths, globs, S3 URLs and tables to the list of files to read."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from glob import glob, translate
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple, cast
from urllib.parse import unquote

import polars as pl
import pyarrow as pa

from logdiff.errors import InputError
from logdiff.parsing.redaction import redact_text
from logdiff.settings.input import InputOptions

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, FileSystem

type Location = str | os.PathLike[str]
type Source = Location | Sequence[Location] | pl.DataFrame | pl.LazyFrame | pa.Table

STDIN = "-"
S3_SCHEME = "s3://"
COMPRESSION_SUFFIX = r"(?:\.(?:gz|zstd?|bz2|xz|lz4))*"

_EXCLUDED_NAME = re.compile(
    r"(?i)^[._]|^~\$|^(readme|licen[sc]e|thumbs\.db|desktop\.ini)|\.(md|toml|dot|html|tmp|crc)$"
)
_GLOB_CHARACTER = re.compile(r"[*?[]")
_ROTATION_DATE = r"[._-]20\d\d-?[01]\d-?[0-3]\d(?:[T_.-]?\d+)*?"
_ROTATED_NAME = re.compile(
    rf"(?P<stem>.+?)(?P<inner_date>{_ROTATION_DATE})?(?P<extension>\.[A-Za-z]+?)??"
    rf"(?P<outer_date>{_ROTATION_DATE})?(?:\.(?P<index>\d{{1,3}}))?{COMPRESSION_SUFFIX}"
)


class FileStatus(NamedTuple):
    size: int
    modified_ns: int
    # Equal only for the same, unchanged file: its canonical path and its change markers.
    version: tuple[object, ...]


@dataclass(frozen=True, eq=False)
class LogFile:
    """A file, an S3 object, an archive member, standard input, or a table in memory."""

    path: str
    table: pl.LazyFrame | None = None
    # Ids made of line numbers need the file's name when other files are read with it.
    is_only_file: bool = True
    blocks: Iterator[bytes] | None = None  # The decompressed content; see `unpack_file`.
    is_compressed: bool = False
    known_status: FileStatus | None = None  # From a directory listing or an archive's index.

    @cached_property
    def on_disk(self) -> bool:
        return self.table is None and self.path != STDIN and Path(self.path).is_file()

    @cached_property
    def status(self) -> FileStatus | None:
        """None for a table or a pipe."""
        if self.known_status:
            return self.known_status
        if self.path.startswith(S3_SCHEME):
            return _list_s3_objects(self.path)[0].status
        if not self.on_disk:
            return None
        path = Path(self.path).resolve()
        stat = path.stat()
        version = (path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        return FileStatus(stat.st_size, stat.st_mtime_ns, version)

    @property
    def label(self) -> str:
        return "standard input" if self.path == STDIN else redact_text(_decode_path(self.path))

    @property
    def size(self) -> int:
        return self.status.size if self.status else 0

    def get_attributes(self, options: InputOptions) -> dict[str, str]:
        """Return the attributes from `options`, `key=value` directories and `path_pattern`."""
        attributes = dict(options.attributes)
        if self.status:
            is_url = self.path.startswith(S3_SCHEME)
            path = _decode_path(self.path if is_url else os.path.abspath(self.path))  # noqa: PTH100 (links keep their name)
            pairs = (re.fullmatch(r"(\w+)=(.+)", part) for part in Path(path).parent.parts)
            attributes |= {pair[1]: unquote(pair[2]) for pair in pairs if pair}
            if options.path_pattern:
                groups = pl.Series([path]).str.extract_groups(options.path_pattern).item()
                attributes |= {name: value for name, value in (groups or {}).items() if value}
        return attributes


def expand_source(source: Source) -> list[LogFile]:
    """Return the files of `source`, each once, sorted by `get_file_sort_key`."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return [LogFile("the table", source.lazy())]
    if hasattr(source, "__arrow_c_stream__"):
        return [LogFile("the table", pl.DataFrame(cast(pa.Table, source)).lazy())]
    matches = [file for location in _get_locations(source) for file in _find_files(location)]
    distinct: dict[object, LogFile] = {}
    for file in sorted(matches, key=lambda file: get_file_sort_key(file.path)):
        distinct.setdefault(file.status.version[0] if file.status else file.path, file)
    return [
        LogFile(file.path, is_only_file=len(distinct) == 1, known_status=file.status)
        for file in distinct.values()
    ]


def describe_source(source: Source) -> str:
    if isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(source, "__arrow_c_stream__"):
        return "the table"
    labels = [LogFile(location).label for location in _get_locations(source)]
    return ", ".join(labels) if len(labels) <= 3 else f"{labels[0]} and {len(labels) - 1:,} more"


def get_file_sort_key(path: str) -> tuple[object, ...]:
    """Return a sort key that puts part-2 before part-10, and a rotated set oldest first.

    A dated file precedes the undated one. A higher index is older (syslog.2.gz, syslog.1,
    syslog), except after a date, where Logback and Log4j count upwards.
    """
    directory, separator, name = path.rpartition("/")
    match = _ROTATED_NAME.fullmatch(name)
    if not match:
        return _split_numbers(path), True, [], 0, path
    base = directory + separator + match["stem"] + (match["extension"] or "")
    date, index = match["inner_date"] or match["outer_date"] or "", int(match["index"] or 0)
    return _split_numbers(base), not date, _split_numbers(date), index if date else -index, path


def is_excluded(relative_path: str) -> bool:
    """Return whether `relative_path`, inside a directory or an archive, is hidden or no log."""
    parts = PurePosixPath(relative_path).parts
    return any(_EXCLUDED_NAME.search(part) for part in parts if part != "..")


def connect_s3() -> FileSystem:
    from logdiff import s3  # Loading PyArrow's file systems would slow every start.

    return s3.create_filesystem()


def _split_numbers(text: str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _decode_path(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _get_locations(source: Source) -> list[str]:
    items = source if isinstance(source, list | tuple) else [source]
    paths = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    if not paths or len(paths) < len(items):
        raise InputError("Input must be a path, a glob, a list of those, or a table.")
    return paths


def _find_files(location: str) -> list[LogFile]:
    if location == STDIN:
        return [LogFile(location)]
    if location.startswith(S3_SCHEME):
        return _list_s3_objects(location)
    path, label = Path(location).expanduser(), LogFile(location).label
    if location and path.exists():
        matches = [str(path)]
    elif not (matches := glob(str(path), recursive=True) if location else []):  # noqa: PTH207
        is_glob = _GLOB_CHARACTER.search(location)
        raise InputError(
            f"{label}: {'no file matches' if is_glob else 'no such file or directory'}."
        )
    files = [LogFile(file) for match in matches for file in _walk_directory(Path(match))]
    if not files:
        raise InputError(f"{label}: the directory holds no log files.")
    return files


def _walk_directory(path: Path) -> list[str]:
    if not path.is_dir():
        return [str(path)]
    if (path / "store.json").exists() and (path / "tables").is_dir():
        return []  # A store inside the log directory is not input.
    children = (child for child in path.iterdir() if child.is_dir() or child.is_file())
    return [
        file for child in children if not is_excluded(child.name) for file in _walk_directory(child)
    ]


def _list_s3_objects(url: str) -> list[LogFile]:
    """Return the object at `url`, the objects under that prefix, or those that match that glob."""
    from pyarrow.fs import FileSelector

    key = url.removeprefix(S3_SCHEME).rstrip("/")
    if not re.fullmatch(r"[\w.-]+", key.partition("/")[0], re.ASCII):
        # The message omits the URL, which may hold a password.
        raise InputError("An S3 input is s3://BUCKET/KEY; credentials go in the AWS_* variables.")
    label = LogFile(url).label
    try:
        filesystem = connect_s3()
        if (info := filesystem.get_file_info(key)).is_file:
            return [_build_s3_file(info)]
        wildcard = _GLOB_CHARACTER.search(key)
        prefix = key[: wildcard.start()].rpartition("/")[0] if wildcard else key
        listing = filesystem.get_file_info(FileSelector(prefix, True, recursive=True))
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{label}: cannot be listed ({error}).") from None
    pattern = re.compile(translate(key, recursive=True) if wildcard else "")
    stores = tuple(
        info.path.removesuffix("store.json") for info in listing if info.base_name == "store.json"
    )
    files = [
        _build_s3_file(info)
        for info in listing
        if info.is_file
        and not (is_excluded(info.path[len(prefix) :]) or info.path.startswith(stores))
        and any(pattern.match(str(path)) for path in (info.path, *PurePosixPath(info.path).parents))
    ]
    if not files:
        raise InputError(f"{label}: no S3 object matches.")
    return files


def _build_s3_file(info: FileInfo) -> LogFile:
    url = S3_SCHEME + info.path
    return LogFile(
        url, known_status=FileStatus(info.size, info.mtime_ns, (url, info.size, info.mtime_ns))
    )
