"""The bytes of a string column, as input for a kernel."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logdiff.arrays import Int64s


def get_string_buffers(texts: pl.Series) -> tuple[NDArray[np.uint8], Int64s]:
    """Return the concatenated UTF-8 bytes of `texts` and their offsets, both read-only."""
    array = texts.rechunk().to_arrow()
    _, offset_buffer, data_buffer = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[array.offset : array.offset + len(array) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)
    data.flags.writeable = offsets.flags.writeable = False
    return data, offsets
