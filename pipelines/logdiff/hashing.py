"""Hashes that are stable across library versions, for ids, buckets and samples.

Their values are stored, so changing a function needs a new store format. Polars' `hash()` may
change between releases: use it only for values that never leave one process.
"""

from hashlib import blake2b

import numpy as np
import polars as pl
import pyarrow as pa


def compute_digest(content: str | bytes, byte_count: int) -> str:
    """Return the BLAKE2b digest of `content` as `2 * byte_count` hexadecimal digits."""
    data = content.encode() if isinstance(content, str) else content
    return blake2b(data, digest_size=byte_count).hexdigest()


def hash_strings(strings: pl.Series) -> pl.Series:
    """Return a uniformly distributed UInt64 for each of `strings`; null hashes like ""."""
    # Importing numba takes 0.4 s, which callers of `compute_digest` must not pay.
    from logdiff.hash_kernels import hash_byte_ranges

    hashes = np.empty(len(strings), np.uint64)
    if len(strings):
        array = strings.cast(pl.String).fill_null("").to_arrow().cast(pa.large_string())
        _, offset_buffer, data_buffer = array.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64)[array.offset :]
        data = np.frombuffer(data_buffer, np.uint8)
        # One signature is compiled for each combination of flags.
        offsets.flags.writeable = data.flags.writeable = False
        hash_byte_ranges(data, offsets, hashes)
    return pl.Series(strings.name, hashes)


def hash_column(column: str | pl.Expr) -> pl.Expr:
    """Return the expression that applies `hash_strings` to `column`."""
    expression = pl.col(column) if isinstance(column, str) else column
    return expression.map_batches(hash_strings, pl.UInt64, is_elementwise=True)
