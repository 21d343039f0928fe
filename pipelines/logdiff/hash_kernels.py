"""The compiled loop of `hashing.hash_strings`."""

import numpy as np
from numpy.typing import NDArray

from logdiff.jit import jit_entry_point


@jit_entry_point
def hash_byte_ranges(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], hashes: NDArray[np.uint64]
) -> None:
    """Fill `hashes` with FNV-1a of each range of `data`, mixed by SplitMix64's finalizer."""
    for row in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for index in range(offsets[row], offsets[row + 1]):
            state = (state ^ np.uint64(data[index])) * np.uint64(0x100000001B3)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        hashes[row] = state ^ (state >> np.uint64(31))
