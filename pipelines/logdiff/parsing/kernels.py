"""The numba kernels that run for every line."""

import numpy as np
from numpy.typing import NDArray

from logdiff.arrays import Bools, Int8s, Int32s, Int64s
from logdiff.jit import jit_entry_point

KEEP_FROM, KEEP_TO = "\x01", "\x02"

# The error codes of `split_pos`.
NO_TIME, BAD_DATE, TOO_LONG = 1, 2, 3
# The roles of a record in `group_by_markers`.
START, END, HEADER = 1, 2, 4
# The flags of a trace in its result.
OPENED, ENDED, INTERLEAVED, SUPERSEDED, HEAD, TAIL = 1, 2, 4, 8, 16, 32

_LETTER, _DIGIT = 1, 3
_BYTE_CLASSES = np.zeros(256, np.uint8)
_BYTE_CLASSES[ord("a") : ord("z") + 1] = _BYTE_CLASSES[ord("A") : ord("Z") + 1] = _LETTER
_BYTE_CLASSES[ord("0") : ord("9") + 1] = _DIGIT
_PRIME = np.uint64(0x9E3779B97F4A7C15)
_MAX_LOOKBACK_TRACES = 64


@jit_entry_point
def group_messages(
    data: NDArray[np.uint8], offsets: Int64s
) -> tuple[Int32s, Int32s, NDArray[np.uint64], NDArray[np.int16]]:
    """Group messages that differ only in words with a digit, outside KEEP_FROM ... KEEP_TO.

    Returns each message's group, each group's first message and hash, and each message's digest.
    The digest is stored; at 16 bits it distinguishes repeats but cannot reveal a card number.
    """
    count = len(offsets) - 1
    groups, firsts = np.empty(count, np.int32), np.empty(count, np.int32)
    digests, hashes = np.empty(count, np.int16), np.empty(count, np.uint64)
    bits = 1
    while (1 << bits) < 2 * count:
        bits += 1
    slots = np.zeros(1 << bits, np.int32)
    found_count = 0
    for row in range(count):
        exact = masked = before_word = np.uint64(1)
        word, kept = 0, False
        for position in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            byte = data[position]
            exact = (exact ^ byte) * _PRIME
            if _BYTE_CLASSES[byte]:
                word |= _BYTE_CLASSES[byte]
                masked = (masked ^ byte) * _PRIME
            else:
                if word == _DIGIT and not kept:
                    masked = (before_word ^ np.uint64(256)) * _PRIME
                if byte <= 2:
                    kept = byte == 1
                before_word = masked = ((masked ^ byte) * _PRIME) ^ (masked >> np.uint64(32))
                word = 0
        if word == _DIGIT and not kept:
            masked = (before_word ^ np.uint64(256)) * _PRIME
        digests[row] = np.int16(exact >> np.uint64(48))
        slot = np.int64((masked * _PRIME) >> np.uint64(64 - bits))
        while slots[slot] and hashes[slots[slot] - 1] != masked:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            hashes[found_count], firsts[found_count] = masked, row
            found_count += 1
            slots[slot] = found_count
        groups[row] = slots[slot] - 1
    return groups, firsts[:found_count], hashes[:found_count], digests


@jit_entry_point
def group_by_markers(
    roles: Int8s, keys: Int32s, times: Int64s, timeout_us: int, has_ends: bool, is_file_start: bool
) -> tuple[Int32s, Int8s, Bools, int]:
    """Group records into traces by their markers in `roles`; a record's key takes precedence.

    Returns each record's trace or -1, each trace's flags, a mask of the records that show an
    overlap, and the index of the last trace start at which no other trace was open.
    """
    count = len(roles)
    traces, overlaps = np.empty(count, np.int32), np.zeros(count, np.bool_)
    flags, begins = np.zeros(count, np.int8), np.empty(count, np.int32)
    latest, keyed = np.empty(count, np.int64), np.zeros(count, np.bool_)
    by_key = np.zeros(count, np.int32)  # The trace plus one.
    trace_count = split_index = first_unassigned = 0  # Later records may still join a trace.
    current = unended = last_keyless_row = header = -1
    for row in range(count):
        role, key = roles[row], keys[row]
        traces[row] = trace = -1
        if role == HEADER:
            header = row if header < 0 else header
            continue
        starts, ends = role & START > 0, role & END > 0
        if starts or (ends and key < 0 and current < 0):
            # The latest trace without an end, if it may still be running.
            unended = trace_count - 1
            while (
                unended >= 0
                and unended > trace_count - _MAX_LOOKBACK_TRACES
                and flags[unended] & ENDED
            ):
                unended -= 1
            if unended >= 0 and (
                not has_ends or flags[unended] & ENDED or times[row] - latest[unended] > timeout_us
            ):
                unended = -1
        if starts:
            if unended < 0:
                split_index = row if header < 0 else header
            first_unassigned = row if header < 0 or current >= 0 else header
        elif key >= 0:
            trace = by_key[key] - 1
            if trace < 0 and current >= 0 and not keyed[current]:
                trace = current
            if trace_count or trace >= 0:
                first_unassigned = row
        elif current >= 0:
            trace, first_unassigned = current, row
        elif ends and unended >= 0:
            trace = unended
        elif not ends and (trace_count or not is_file_start or header >= 0):
            continue
        if trace < 0:
            trace, trace_count = trace_count, trace_count + 1
            begins[trace] = row
            if starts:
                flags[trace] = OPENED
            elif is_file_start and not trace:
                flags[trace] = HEAD
            else:
                overlaps[row] = key < 0
            if starts or current < 0:
                current = trace
        if key < 0 and not starts:
            last_keyless_row = row
            if trace and trace == trace_count - 1 and not flags[trace - 1] & ENDED:
                flags[trace - 1] |= SUPERSEDED
        if (
            trace < trace_count - 1
            and not flags[trace] & ENDED
            and last_keyless_row > begins[trace + 1]
        ):
            # An older trace continues, so the records without a key since then are ambiguous.
            overlaps[begins[trace + 1]] = overlaps[row] = True
            for other in range(trace, trace_count):
                flags[other] |= INTERLEAVED
        for earlier in range(first_unassigned, row):
            if traces[earlier] < 0 and roles[earlier] != HEADER:
                traces[earlier] = trace
        traces[row], latest[trace], first_unassigned, header = trace, times[row], row + 1, -1
        if key >= 0:
            by_key[key], keyed[trace] = trace + 1, True
        if ends:
            flags[trace] |= ENDED
            current = -1 if trace == current else current
    if current >= 0:
        flags[current] |= TAIL
    return traces, flags[:trace_count], overlaps, split_index


@jit_entry_point
def split_pos(
    data: NDArray[np.uint8], max_line_bytes: int
) -> tuple[int, Int32s, Int8s, Int64s, NDArray[np.uint8], Int64s]:
    """Find the records among the lines of a `pos` log; other lines continue a record.

    Returns the number of lines, and for each record its line from 0, its error code, its
    local time, and its message as bytes with offsets. An invalid record's message is its line.
    """
    size = len(data)
    max_record_count = size // 7 + 1
    rows, error_codes, times = (
        np.empty(max_record_count, np.int32),
        np.empty(max_record_count, np.int8),
        np.empty(max_record_count, np.int64),
    )
    messages, offsets = np.empty(size, np.uint8), np.empty(max_record_count + 1, np.int64)
    offsets[0] = position = line = found_count = written_count = cached_date = midnight = 0
    while position < size:
        begin, digits = position, 0
        while position < size and position - begin < 14 and 48 <= data[np.uint64(position)] <= 57:
            digits = digits * 10 + data[np.uint64(position)] - 48
            position += 1
        has_stamp, micros = position - begin == 14, 0
        if has_stamp and position < size and data[position] in (44, 46):
            position, unit = position + 1, 100_000
            while position < size and 48 <= data[position] <= 57:
                position, micros, unit = (
                    position + 1,
                    micros + unit * (data[position] - 48),
                    unit // 10,
                )
        date, clock = divmod(digits, 1_000_000)
        if has_stamp and date != cached_date:
            cached_date, midnight = date, _count_epoch_days(date) * 86_400
        hour, minute, second = clock // 10_000, clock // 100 % 100, clock % 100
        is_valid_time = midnight >= 0 and hour < 24 and minute < 60 and second <= 60
        next_byte = data[position] if position < size else 10
        error_code = -1
        if has_stamp and is_valid_time and next_byte in (9, 32):
            error_code, position = 0, position + 1
        elif has_stamp and (next_byte == 9 or (is_valid_time and next_byte in (10, 13))):
            error_code = NO_TIME if is_valid_time else BAD_DATE
        elif position > begin:
            # A time that lost or gained a character still precedes a tab.
            while position < size and position - begin < 20 and data[position] > 32:
                position += 1
            error_code = (
                NO_TIME if position < size and data[position] == 9 and position - begin > 5 else -1
            )
        position, end = begin if error_code else position, written_count
        while position < size and data[np.uint64(position)] != 10:
            messages[np.uint64(end)] = data[np.uint64(position)]
            position, end = position + 1, end + 1
        if error_code >= 0:
            written_count = end - 1 if end > written_count and messages[end - 1] == 13 else end
            rows[found_count], error_codes[found_count] = (
                line,
                TOO_LONG if position - begin > max_line_bytes else error_code,
            )
            times[found_count] = (
                midnight + hour * 3600 + minute * 60 + second
            ) * 1_000_000 + micros
            found_count += 1
            offsets[found_count] = written_count
        position, line = position + 1, line + 1
    return (
        line,
        rows[:found_count],
        error_codes[:found_count],
        times[:found_count],
        messages[:written_count],
        offsets[: found_count + 1],
    )


@jit_entry_point
def _count_epoch_days(date: int) -> int:
    """Return the days from 1970-01-01 to `date`, given as YYYYMMDD; -1 if it is invalid."""
    year, month, day = date // 10_000, date // 100 % 100, date % 100
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    length = 28 + leap if month == 2 else 30 + (month + month // 8) % 2
    if not (1970 <= year < 2200 and 1 <= month <= 12 and 1 <= day <= length):
        return -1
    # Years that start in March have their leap day last.
    year, month = year - (month < 3), (month + 9) % 12
    return (
        year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719_469
    )
