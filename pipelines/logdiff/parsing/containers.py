"""Step 1 of reading: open a file or S3 object, decompress it, and list an archive's members."""

import io
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from logdiff.errors import InputError, LimitError
from logdiff.parsing import line_reader
from logdiff.parsing.sources import (
    S3_SCHEME,
    STDIN,
    FileStatus,
    LogFile,
    connect_s3,
    get_file_sort_key,
    is_excluded,
)
from logdiff.progress import Advance

MAX_CONTAINER_DEPTH = 5
# A zip has its index at the end, so one that is not seekable is buffered.
MAX_BUFFERED_ZIP_BYTES = 256 << 20

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": lambda stream: pa.CompressedInputStream(stream, "gzip"),
    rb"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": lambda stream: pa.CompressedInputStream(stream, "bz2"),
    rb"\x04\x22\x4d\x18": lambda stream: pa.CompressedInputStream(stream, "lz4"),
    rb"\xfd7zXZ": lzma.LZMAFile,
}
_ZIP_SIGNATURE = rb"PK(?:\x03\x04|\x05\x06)"
_TAR_SIGNATURE = rb"(?s).{257}ustar(?:\x00| {2}\x00)"
_UNSUPPORTED_SIGNATURES = {
    rb"\xd0\xcf\x11\xe0": "a spreadsheet or document; save it as CSV",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive; use zip or tar",
    rb"LPKSHHRH": "a binary journal; export it with journalctl -o json",
    rb"ElfFile\x00": "a Windows event log; export it as CSV or JSON",
}
_READ_ERRORS = (
    OSError,
    EOFError,
    pa.ArrowException,
    lzma.LZMAError,
    zlib.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    NotImplementedError,  # A compression method that zipfile lacks.
)

type _Member = tuple[str, int, float, IO[bytes]]  # Name, size, modification time, content.


def unpack_file(file: LogFile, advance: Advance) -> Iterator[LogFile]:
    """Yield `file`, or each member if it is an archive, with `blocks` set.

    Archives are streamed, so a member's blocks must be consumed before the next member.
    `advance` receives the number of bytes consumed of `file` itself.
    """
    if file.table is not None:
        yield file
        return
    position = 0
    with _translate_errors(file), _open_file(file) as raw:

        def report_progress() -> None:
            nonlocal position
            if file.status and not raw.closed:
                previous, position = position, max(position, raw.tell())
                advance(position - previous)

        yield from _unpack_stream(file, raw, report_progress, depth=0)
    advance(max(0, file.size - position))


def _open_file(file: LogFile) -> AbstractContextManager[Any]:
    if file.path == STDIN:
        return nullcontext(sys.stdin.buffer)
    if file.path.startswith(S3_SCHEME):
        raw = connect_s3().open_input_file(file.path.removeprefix(S3_SCHEME))
        return io.BufferedReader(raw, line_reader.BLOCK_BYTES)
    return Path(file.path).open("rb")


@contextmanager
def _translate_errors(file: LogFile) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"cannot be unpacked ({error})"
        raise InputError(f"{file.label}: {cause}.") from None


def _unpack_stream(
    file: LogFile, stream: Any, report_progress: Callable[[], None], depth: int
) -> Iterator[LogFile]:
    if depth > MAX_CONTAINER_DEPTH:
        raise LimitError(f"{file.label}: over {MAX_CONTAINER_DEPTH} nested containers.")
    head = stream.peek(512)
    for signature, cause in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head):
            raise InputError(f"{file.label}: not text, but {cause}.")
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, head):
            content = io.BufferedReader(decompress(stream))
            yield from _unpack_stream(file, content, report_progress, depth + 1)
            return
    if re.match(_ZIP_SIGNATURE, head):
        members = _read_zip(file, stream, is_seekable=not depth and stream.seekable())
    elif re.match(_TAR_SIGNATURE, head):
        members = _read_tar(stream)
    else:
        blocks = _read_blocks(file, stream, report_progress)
        yield replace(file, blocks=blocks, is_compressed=depth > 0)
        return
    member = None
    for name, size, modified_s, member_stream in members:
        path = f"{file.path}/{str(PurePosixPath(name)).lstrip('/')}"
        status = FileStatus(size, int(modified_s * 1e9), (path,))
        member = LogFile(path, is_only_file=False, known_status=status)
        with _translate_errors(member):
            yield from _unpack_stream(member, member_stream, report_progress, depth + 1)
    if member is None:
        raise InputError(f"{file.label}: the archive holds no log files.")


def _read_blocks(
    file: LogFile, stream: IO[bytes], report_progress: Callable[[], None]
) -> Iterator[bytes]:
    with _translate_errors(file):
        while block := stream.read(line_reader.BLOCK_BYTES):
            yield block
            report_progress()


def _read_tar(stream: IO[bytes]) -> Iterator[_Member]:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 20) as archive:
        for info in archive:
            if info.isfile() and not is_excluded(info.name) and (data := archive.extractfile(info)):
                yield info.name, info.size, info.mtime, data


def _read_zip(file: LogFile, stream: IO[bytes], is_seekable: bool) -> Iterator[_Member]:
    if not is_seekable:
        content = stream.read(MAX_BUFFERED_ZIP_BYTES + 1)
        if len(content) > MAX_BUFFERED_ZIP_BYTES:
            raise LimitError(
                f"{file.label}: a zip in a pipe or in another container may have at most "
                f"{MAX_BUFFERED_ZIP_BYTES >> 20} MB; save it as a file."
            )
        stream = io.BytesIO(content)
    with zipfile.ZipFile(stream) as archive:
        if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
            raise InputError(
                f"{file.label}: not text, but a spreadsheet or document; save it as CSV."
            )
        for info in sorted(archive.infolist(), key=lambda info: get_file_sort_key(info.filename)):
            if info.is_dir() or is_excluded(info.filename):
                continue
            if info.flag_bits & 1:
                raise InputError(f"{file.label}: the zip is encrypted; unpack it first.")
            year, month, *_ = info.date_time  # Only these matter, for logs without a year.
            modified = datetime(year, min(max(month, 1), 12), 1, tzinfo=UTC)
            with archive.open(info) as data:
                yield info.filename, info.file_size, modified.timestamp(), data
