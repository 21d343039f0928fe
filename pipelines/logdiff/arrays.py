"""Array types, and the ragged-array helpers that every layer uses."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Int8s = NDArray[np.int8]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Floats = NDArray[np.float64]


def compute_offsets(lengths: NDArray[np.integer]) -> Int64s:
    """Return the start of each row of a ragged array with `lengths`, then the end of the last."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def compute_row_indices(offsets: Int64s) -> Int32s:
    """Return the row index of each item of the ragged array with `offsets`."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def take_rows(offsets: Int64s, rows: NDArray[np.integer]) -> tuple[Int64s, Int64s]:
    """Return the item indices and the new offsets that select `rows` of a ragged array."""
    lengths = offsets[rows + 1] - offsets[rows]
    new_offsets = compute_offsets(lengths)
    return np.repeat(offsets[rows] - new_offsets[:-1], lengths) + np.arange(
        new_offsets[-1]
    ), new_offsets


# PyArrow imports pandas, which takes 0.2 s, when it is passed a NumPy or Python object. These
# functions convert through Polars instead.


def build_list_column(items: pl.Series, offsets: Int64s) -> pl.Series:
    """Convert the ragged array of `items` and `offsets` to a column of lists."""
    bounds, values = pl.Series(offsets).to_arrow(), items.rechunk().to_arrow()
    return pl.Series(items.name, pa.LargeListArray.from_arrays(bounds, values))


def build_string_column(utf8: bytes | NDArray[np.uint8], offsets: Int64s) -> pl.Series:
    """Convert the ragged bytes `utf8` to a column of strings that shares their memory."""
    buffers = map(pa.py_buffer, (offsets, utf8))
    return pl.Series(pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers))


def flatten_lists(lists: pl.Series) -> pl.Series:
    """Concatenate the rows of `lists`."""
    return pl.Series(lists.rechunk().to_arrow().flatten())


def encode_column(column: pl.Series) -> tuple[pl.Series, Int32s]:
    """Return the distinct values of `column` (null included) by appearance, and each row's code."""
    encoded = column.rechunk().to_arrow().dictionary_encode(null_encoding="encode")
    return pl.Series(encoded.dictionary), pl.Series(encoded.indices).to_numpy()


def encode_dictionary(column: pl.Series) -> tuple[list[Any], Int32s]:
    """Encode `column` as `encode_column` does, and return the values as a list."""
    values, codes = encode_column(column)
    return values.to_list(), codes
