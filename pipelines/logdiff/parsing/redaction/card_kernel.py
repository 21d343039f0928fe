"""The search for card numbers in runs of digits."""

import numpy as np
from numpy.typing import NDArray

from logdiff.arrays import Int64s
from logdiff.jit import jit_entry_point

_MAX_LENGTH = 19
# First and last four-digit prefix, and the lengths that are issued in that range.
_ISSUER_RANGES = (
    (1000, 1399, (15,)),  # UATP; higher prefixes are also epoch times.
    (2200, 2205, range(16, 20)),  # Mir, Borica
    (2221, 2720, (16,)),  # Mastercard
    (3000, 3099, range(14, 20)),  # Diners Club
    (3100, 3199, (19,)),  # China T-Union
    (3400, 3499, (15,)),  # American Express
    (3500, 3599, range(16, 20)),  # JCB, RuPay
    (3600, 3699, range(14, 20)),  # Diners Club
    (3700, 3799, (15,)),  # American Express
    (3800, 3999, range(14, 20)),  # Diners Club
    (4000, 4999, (13, 16, 18, 19)),  # Visa
    (5000, 5099, range(12, 20)),  # Maestro, RuPay, Verve, Dankort
    (5100, 5599, (16,)),  # Mastercard
    (5600, 5899, range(12, 20)),  # Maestro
    (5900, 5999, (16,)),
    (6000, 6999, range(13, 20)),  # Discover, UnionPay, RuPay, Maestro, Troy
    (8100, 8299, range(16, 20)),  # UnionPay, RuPay
    (8600, 8600, (16,)),  # UzCard
    (9704, 9704, (16, 19)),  # Napas
    (9792, 9792, (16,)),  # Troy
    (9860, 9860, (16,)),  # Humo
)
# Bit `n` of an entry is set if cards with that prefix have `n` digits.
_LENGTHS_BY_PREFIX = np.zeros(10_000, np.int32)
for _first, _last, _lengths in _ISSUER_RANGES:
    _LENGTHS_BY_PREFIX[_first : _last + 1] = sum(1 << length for length in _lengths)


@jit_entry_point
def find_card_numbers(data: NDArray[np.uint8], offsets: Int64s) -> Int64s:
    """Return the row, start byte and end byte of the longest card number at each digit group.

    A card number is a sequence of whole digit groups with an issued prefix and length that
    passes the Luhn check. Matches are in order of their starts and may overlap.
    """
    matches = [0][:0]  # An empty list of integers, which numba can type.
    for row in range(len(offsets) - 1):
        first, last = offsets[row], offsets[row + 1]
        for start in range(first, last - 11):
            if not 48 <= data[start] <= 57:
                continue
            follows_escape = start - 3 >= first and data[start - 3] == 37  # As in "%20".
            if start > first and 48 <= data[start - 1] <= 57 and not follows_escape:
                continue
            # `checksum` is the Luhn sum so far; `shifted` has the other digits doubled.
            index, length, prefix, checksum, shifted, end = start, 0, 0, 0, 0, 0
            while index < last and 48 <= data[index] <= 57 and length < _MAX_LENGTH:
                digit = data[index] - 48
                checksum, shifted = shifted + digit, checksum + 2 * digit - 9 * (digit > 4)
                prefix = prefix * 10 + digit if length < 4 else prefix
                index, length = index + 1, length + 1
                if index < last and 48 <= data[index] <= 57:
                    continue
                if checksum % 10 == 0 and _LENGTHS_BY_PREFIX[prefix] >> length & 1:
                    end = index
                index += _measure_separator(data, index, last)
            if end:
                matches.extend([row, start - first, end - first])
    return np.array(matches, np.int64).reshape(-1, 3)


@jit_entry_point
def _measure_separator(data: NDArray[np.uint8], index: int, last: int) -> int:
    """Return the byte length of the digit group separator at `index`, or 0."""
    if index + 2 < last and data[index] == 37 and data[index + 1] == 50 and data[index + 2] == 48:
        return 3  # "%20"
    if index + 1 < last and data[index] == 0xC2 and data[index + 1] == 0xA0:
        return 2  # No-break space
    return 1 if index < last and data[index] in (32, 43, 45, 46, 95) else 0  # One of " +-._"
