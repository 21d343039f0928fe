"""The loop that distinguishes messages by their status codes."""

import numpy as np
from numpy.typing import NDArray

from logdiff.arrays import Int32s, Int64s
from logdiff.jit import jit_entry_point

_MAX_CODE_LENGTH = 3
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@jit_entry_point
def hash_codes(
    data: NDArray[np.uint8], offsets: Int64s, groups: Int32s, code_positions: Int64s
) -> NDArray[np.uint64]:
    """Return a hash of each message's short words at the `code_positions` of its group, or 0.

    Bit `i` of `code_positions` selects the `i`th placeholder: a word with a digit outside the
    bytes 1 and 2 (kept text), or the byte 0.
    """
    hashes = np.zeros(len(groups), np.uint64)
    for row in range(len(groups)):
        positions, end = code_positions[groups[row]], offsets[row + 1]
        index, word, length, has_digit, is_kept = offsets[row], 0, 0, False, False
        while positions and index <= end:
            byte = data[index] if index < end else 32
            index += 1
            if 48 <= byte <= 57 or 97 <= byte | 32 <= 122:
                word, length, has_digit = word << 8 | byte, length + 1, has_digit or byte <= 57
                continue
            if has_digit and not is_kept:
                if positions & 1:
                    code = word if length <= _MAX_CODE_LENGTH else 1
                    hashes[row] = (hashes[row] + np.uint64(code)) * _MULTIPLIER
                positions >>= 1
            if byte == 0:
                positions >>= 1
            elif byte <= 2:
                is_kept = byte == 1
            word, length, has_digit = 0, 0, False
    return hashes
