"""Decode blocks of bytes and split them into numbered lines."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from logdiff.arrays import build_string_column

# From 8 MB on, Polars' allocator takes fresh pages from the system for every buffer.
BLOCK_BYTES = 7 << 20
# The most bytes of one line, JSON object or XML tag that are held in memory.
MAX_RECORD_BYTES = 64 << 20

_ANSI_ESCAPE = re.compile(rb"\x1b\[[0-9;]*[mK]")


@dataclass(frozen=True)
class Lines:
    """`rows` has `line` and `text`, which is empty for a blank line."""

    rows: pl.DataFrame
    # The file ends here without a line break, so its writer may not have finished the line.
    is_truncated: bool


def decode_blocks(blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """Convert `blocks` from `encoding`, or from UTF-16 after its byte order mark, to UTF-8."""
    first = next(blocks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    if not encoding:
        return filter(None, chain([first.removeprefix(codecs.BOM_UTF8)], blocks))
    texts = codecs.iterdecode(chain([first], blocks), encoding, "replace")
    return (text.removeprefix("\ufeff").encode(errors="replace") for text in texts)


def align_blocks(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield blocks that end with a line break, except perhaps the last.

    A line is truncated after `MAX_RECORD_BYTES`; `check_line_length` then rejects it.
    """
    remainder, block = b"", next(blocks, b"")
    uses_carriage_returns = b"\n" not in block and b"\r" in block
    while block:
        next_block = next(blocks, b"")
        if uses_carriage_returns:
            block = block.replace(b"\r", b"\n")
        if len(remainder) > MAX_RECORD_BYTES:
            block = block[end:] if (end := block.find(b"\n")) >= 0 else b""
        end = block.rfind(b"\n") + 1 if next_block else len(block)
        if end or not next_block:
            yield normalize_text(b"".join((remainder, memoryview(block)[:end])))
            remainder = b""
        # NUL padding, as copytruncate leaves it, must not count towards the limit.
        remainder += block[end:].replace(b"\0", b"")
        block = next_block


def check_line_length(texts: pl.Expr, max_line_bytes: int = MAX_RECORD_BYTES) -> pl.Expr:
    """Return the cause of rejection for `texts` longer than `max_line_bytes`, else null."""
    limit = min(max_line_bytes, MAX_RECORD_BYTES)
    return pl.when(texts.str.len_bytes() > limit).then(pl.lit(f"more than {limit:,} bytes"))


def normalize_text(block: bytes) -> bytes:
    """Return `block` as valid UTF-8 in NFC, without ANSI color codes and NUL padding."""
    if not block.isascii():
        text = unicodedata.normalize("NFC", block.decode(errors="replace"))
        block = text.replace("\u00a0", " ").replace("\ufeff", "").encode()
    if b"\x1b" in block:
        block = _ANSI_ESCAPE.sub(b"", block)
    return block.replace(b"\0", b"")


def split_lines(blocks: Iterator[bytes]) -> Iterator[Lines]:
    line = 1
    for block in align_blocks(blocks):
        texts = _split_block(block)
        rows = pl.DataFrame(
            {"line": np.arange(line, line + len(texts), dtype=np.int32), "text": texts}
        )
        if rows.height:
            yield Lines(rows, is_truncated=not block.endswith(b"\n"))
        line += rows.height


def _split_block(block: bytes) -> pl.Series:
    """Return the lines without their line breaks, as views of `block` rather than copies."""
    if block and not block.endswith(b"\n"):
        block += b"\n"
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n")
    offsets = np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1)
    return build_string_column(block, offsets).str.head(-1)


def mark_last[T](items: Iterator[T]) -> Iterator[tuple[T, bool]]:
    """Yield each of `items` with whether it is the last."""
    for item in items:
        for next_item in items:
            yield item, False
            item = next_item
        yield item, True
