"""Match a pattern at the start of many lines, and extract its groups."""

import re
from collections.abc import Collection
from functools import cache

import numpy as np
import polars as pl

from logdiff.arrays import build_string_column, encode_column
from logdiff.parsing.string_buffers import get_string_buffers

REMAINDER = "remainder"

_ASCII_CLASSES = {
    r"\d": "[0-9]",
    r"\w": "[[:word:]]",
    r"\s": "[[:space:]]",
    r"\S": "[^[:space:]]",
    r"\b": r"(?-u:\b)",
}
# Prefixes that differ only in hexadecimal digits have their groups at the same offsets.
_FOLD_DIGITS = bytes.maketrans(b"123456789abcdef", b"0" * 15)
# Python matches one prefix in about the time that Polars needs for this many.
_MIN_ROWS_PER_PREFIX = 20


@cache
def compile_pattern(pattern: str) -> str:
    """Return `pattern` anchored and with ASCII classes, which Polars compiles and runs faster."""
    converted = re.sub(r"\\.", lambda match: _ASCII_CLASSES.get(match[0], match[0]), pattern)
    return f"^(?:{converted})"


@cache
def compile_matcher(pattern: str) -> str:
    """As `compile_pattern`, without the named groups."""
    return compile_pattern(re.sub(r"\(\?P<\w+>", "(?:", pattern))


def split_prefixes(texts: pl.Series, pattern: str, names: Collection[str]) -> pl.DataFrame:
    """Return the groups `names` of `pattern` in `texts`, and the `REMAINDER` after the match.

    A text that does not match has null groups, and is its own remainder.
    """
    prefixes = texts.str.extract(compile_matcher(pattern), 0)
    widths = prefixes.str.len_chars().fill_null(0)
    columns = [_slice_texts(texts, widths).alias(REMAINDER)]
    if not names:
        return pl.DataFrame(columns)
    if len(names) == 1 and _is_one_group(pattern, *names):
        return pl.DataFrame([*columns, prefixes.alias(*names)])
    data, offsets = get_string_buffers(prefixes.fill_null(""))
    _, codes = encode_column(build_string_column(data.tobytes().translate(_FOLD_DIGITS), offsets))
    if (codes.max(initial=0) + 1) * _MIN_ROWS_PER_PREFIX > len(texts):
        groups = prefixes.str.extract_groups(compile_pattern(pattern)).struct.unnest()
        return pl.DataFrame([*columns, *(groups[name] for name in names)])
    first_indices = np.empty(codes.max() + 1, np.int64)
    first_indices[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    matches = [re.match(pattern, text or "", re.ASCII) for text in prefixes[first_indices]]
    for name in names:
        spans = np.array([match.span(name) if match else (-1, -1) for match in matches])
        starts, lengths = pl.Series(spans[:, 0]), pl.Series(spans[:, 1] - spans[:, 0])
        starts = starts.replace(-1, None)
        if not starts.count():
            columns.append(texts.clear(len(texts)).alias(name))
        else:
            columns.append(_slice_texts(prefixes, starts[codes], lengths[codes]).alias(name))
    return pl.DataFrame(columns)


@cache
def _is_one_group(pattern: str, name: str) -> bool:
    """Return whether the group `name` is all of `pattern`."""
    brackets = re.sub(r"\\.|\[(?:\\.|[^\]])*\]", "", pattern)
    depths = np.cumsum([(character == "(") - (character == ")") for character in brackets])
    return pattern.startswith(f"(?P<{name}>") and bool(depths[:-1].all())


def _slice_texts(
    texts: pl.Series, starts: pl.Series, lengths: pl.Series | None = None
) -> pl.Series:
    def simplify_values(values: pl.Series) -> pl.Series | int:
        # One value for all rows is sliced several times faster.
        is_uniform = len(values) and not values.has_nulls() and values.min() == values.max()
        return values[0] if is_uniform else values

    length = None if lengths is None else simplify_values(lengths)
    return texts.str.slice(simplify_values(starts), length)
