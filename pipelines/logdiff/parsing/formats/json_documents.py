"""Stream the records of a JSON document: an array, indented objects, or an API response."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import Int64s, build_string_column
from logdiff.errors import InputError, LimitError
from logdiff.parsing import line_reader
from logdiff.parsing.columns import is_message_column
from logdiff.parsing.line_reader import Lines, normalize_text

_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)"(\s*:\s*(?=[^\s{\[]))?|[][{}]')
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"{[")], _DEPTH_STEPS[list(b"}]")] = 1, -1
_IS_TOKEN = (_DEPTH_STEPS != 0) | (np.arange(256) == ord('"'))
_STRING = r'"(?:[^"\\]|\\.)*"'
# CloudWatch Logs Insights writes each record as an array of these.
_FIELD = rf'\{{\s*"field"\s*:\s*({_STRING})\s*,\s*"value"\s*:\s*({_STRING})\s*\}}'
_NON_ASCII = bytes(range(128, 256))


@dataclass(frozen=True)
class RecordPath:
    """Where the records are: `depth` brackets deep, in the arrays named `key` if there is one."""

    depth: int
    key: str | None = None
    has_field_arrays: bool = False


def find_record_path(head: str) -> RecordPath | None:
    """Return where the document that starts with `head` has its records; None for JSON Lines."""
    if not re.match(r'\s*(?:\[\s*(?:\]\s*$|\{\s*["}])|\{\s*")', head):
        return None
    if head.lstrip().startswith("["):
        return RecordPath(1)
    if re.match(r'[^\[]*"results"\s*:\s*\[\s*\[\s*\{\s*"field"', head):
        return RecordPath(2, "results", has_field_arrays=True)
    if path := _find_record_array(head):
        return path
    return RecordPath(0) if re.match(r'\s*\{\s*\n|\s*\{[^\n]*["\d}\]]\}\{"', head) else None


def _find_record_array(head: str) -> RecordPath | None:
    """Return the array with the messages of the first object, if it has no message of its own."""
    stack: list[tuple[str, str]] = []  # Each open bracket, with the key before it.
    key, path = "", None
    for token in _TOKEN.finditer(head):
        if token[1] is not None:
            key = token[1]
            if token[2] and is_message_column(key):
                arrays = [index for index, (bracket, _) in enumerate(stack) if bracket == "["]
                if not arrays:
                    return None
                path = path or RecordPath(arrays[0] + 1, stack[arrays[0]][1])
        elif token[0] in "{[":
            stack.append((token[0], key))
        elif len(stack) <= 1:
            break
        else:
            stack.pop()
    return path


def split_document(blocks: Iterator[bytes], path: RecordPath, label: str) -> Iterator[Lines]:
    """Yield each record as one row, whose `line` is that of its opening brace."""
    array_start = re.compile(rb'"%s"\s*:\s*\[' % re.escape((path.key or "").encode()))
    buffer, line, depth, is_selected = b"", 1, 0, path.key is None
    for block in _normalize_blocks(blocks):
        buffer += block
        positions, steps = _find_brackets(buffer)
        depths = depth + steps.cumsum()  # After each bracket.
        boundaries = np.flatnonzero(depths <= path.depth)
        if len(boundaries):
            positions, steps, depths = (x[: boundaries[-1] + 1] for x in (positions, steps, depths))
            starts = positions[(steps > 0) & (depths == path.depth + 1)]
            ends = positions[(steps < 0) & (depths == path.depth)] + 1
            if depths.min() < 0:
                break
            if path.key is not None:
                parents = positions[(steps > 0) & (depths == path.depth)]
                named = [match.end() - 1 for match in array_start.finditer(buffer)]
                selected = np.append(is_selected, np.isin(parents, named))
                keep_mask, is_selected = selected[np.searchsorted(parents, starts)], selected[-1]
                starts, ends = starts[keep_mask], ends[keep_mask]
            consumed, buffer = buffer[: positions[-1] + 1], buffer[positions[-1] + 1 :]
            breaks = np.flatnonzero(np.frombuffer(consumed, np.uint8) == ord("\n"))
            if len(starts):
                texts = build_string_column(
                    consumed, np.column_stack([starts, ends]).ravel()
                ).gather_every(2)
                if path.has_field_arrays:
                    pairs = texts.str.slice(1).str.head(-1).str.replace_all(_FIELD, "${1}:${2}")
                    texts = "{" + pairs.str.strip_chars() + "}"
                lines = (line + np.searchsorted(breaks, starts)).astype(np.int32)
                yield Lines(pl.DataFrame({"line": lines, "text": texts}), is_truncated=False)
            line, depth = line + len(breaks), int(depths[-1])
        if len(buffer) > line_reader.MAX_RECORD_BYTES:
            raise LimitError(
                f"{label} line {line}: no JSON object ends within "
                f"{line_reader.MAX_RECORD_BYTES:,} bytes."
            )
    if depth or buffer.strip(b" \t\r\n,\x1a"):
        line += re.match(rb"[\s,]*", buffer)[0].count(b"\n")  # type: ignore[index]
        raise InputError(f"{label} line {line}: the JSON is broken or cut off.")


def _normalize_blocks(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Apply `normalize_text` to `blocks` without splitting a multi-byte character."""
    remainder = b""
    for block in blocks:
        block = remainder + block
        end = len(block.rstrip(_NON_ASCII)) or len(block)
        yield normalize_text(block[:end])
        remainder = block[end:]
    yield normalize_text(remainder)


def _find_brackets(content: bytes) -> tuple[Int64s, Int64s]:
    """Return the positions of the brackets outside strings, and their steps in depth."""
    data = np.frombuffer(content.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    positions = np.flatnonzero(_IS_TOKEN[data])
    steps = _DEPTH_STEPS[data[positions]]
    keep_mask = (steps != 0) & ~np.logical_xor.accumulate(steps == 0)
    return positions[keep_mask], steps[keep_mask].astype(np.int64)
