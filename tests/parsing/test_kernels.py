import re
from datetime import UTC, datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from logdiff.arrays import compute_offsets
from logdiff.parsing import kernels
from logdiff.parsing.line_reader import split_lines
from logdiff.parsing.templates.masking import WORD_WITH_DIGIT


@given(st.lists(st.text("ab1 _é", max_size=5), max_size=40))
def test_messages_group_as_a_regular_expression_masks_them(texts):
    encoded = [text.encode() for text in texts]
    offsets = compute_offsets(np.array([len(text) for text in encoded], np.int64))
    offsets.flags.writeable = False
    content = np.frombuffer(b"".join(encoded), np.uint8)
    groups, firsts, hashes, _ = kernels.group_messages(content, offsets)
    assert len(set(hashes)) == len(firsts)
    masked = [re.sub(WORD_WITH_DIGIT, "*", text) for text in texts]
    assert firsts[groups].tolist() == [masked.index(text) for text in masked]


@given(st.lists(st.text("aé \r", max_size=15), min_size=1, max_size=8), st.booleans())
def test_lines_split_as_python_splits_them(texts, finished):
    content = "\n".join([*texts, "last"]) + "\r\n" * finished
    (lines,) = split_lines(iter([content.encode()]))
    expected = [text.removesuffix("\r") for text in [*texts, "last"]]
    assert lines.rows.rows() == list(enumerate(expected, 1))
    assert lines.is_truncated != finished


stamps = st.datetimes(datetime(1970, 1, 1), datetime(2199, 1, 1)).map(lambda t: f"{t:%Y%m%d%H%M%S}")
heads = st.one_of(stamps, st.from_regex(r"202[68]0[1-4][23][089]1[0-9]{5}", fullmatch=True))
lines = st.one_of(
    st.builds("{}\t{}".format, heads, st.text("a1 \té", max_size=4)), st.text("ab \t", max_size=4)
)


def parse_record_naively(line):
    stamp, message = line.split("\t", 1)
    try:
        time = datetime.strptime(stamp[:12], "%Y%m%d%H%M").replace(tzinfo=UTC)
    except ValueError:
        return None
    return (
        ((int(time.timestamp()) + int(stamp[12:])) * 10**6, message) if stamp[12:] < "61" else None
    )


@given(st.lists(lines, max_size=10), st.sampled_from(["\n", "\r\n"]))
def test_pos_lines_split_as_python_splits_them(texts, ending):
    content = np.frombuffer("".join(text + ending for text in texts).encode(), np.uint8)
    count, rows, faults, times, data, offsets = kernels.split_pos(content, 1000)
    actual = {
        row: None if faults[i] else (times[i], bytes(data[offsets[i] : offsets[i + 1]]).decode())
        for i, row in enumerate(rows)
    }
    assert count == len(texts)
    assert actual == {
        row: parse_record_naively(t) for row, t in enumerate(texts) if t[:1].isdigit()
    }


def group_records(roles, keys):
    times = np.zeros(len(roles), np.int64)
    return kernels.group_by_markers(
        np.array(roles, np.int8), np.array(keys, np.int32), times, 10, True, True
    )


@given(st.data(), st.lists(st.integers(2, 4), min_size=1, max_size=5))
def test_interleaved_traces_are_correct_or_flagged(data, sizes):
    owners = data.draw(st.permutations([t for t, size in enumerate(sizes) for _ in range(size)]))
    owners = [list(dict.fromkeys(owners)).index(owner) for owner in owners]
    firsts = [owner not in owners[:index] for index, owner in enumerate(owners)]
    lasts = [owner not in owners[index + 1 :] for index, owner in enumerate(owners)]
    roles = np.array(firsts) * kernels.START + np.array(lasts) * kernels.END
    traces, flags, _, _ = group_records(roles, owners)
    assert traces.tolist() == owners
    assert (flags == kernels.OPENED | kernels.ENDED).all()

    traces, flags, _, _ = group_records(roles, np.where(firsts, owners, -1))
    for valid_trace in np.flatnonzero(flags == kernels.OPENED | kernels.ENDED):
        assert ((traces == valid_trace) == (np.array(owners) == valid_trace)).all()
