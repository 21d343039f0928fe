import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from logdiff.hashing import hash_column, hash_strings


def compute_expected_hash(text):
    state = 0xCBF29CE484222325
    for byte in (text or "").encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> shift) * multiplier % 2**64
    return state ^ state >> 31


@given(st.lists(st.none() | st.text()), st.integers(0, 3))
def test_hash_strings_on_sliced_chunks_matches_reference_implementation(texts, offset):
    chunk = pl.Series(texts, dtype=pl.String)
    strings = pl.concat([chunk, chunk], rechunk=False).slice(offset)
    assert hash_strings(strings).to_list() == [compute_expected_hash(text) for text in strings]


def test_hash_column_on_sequential_ids_fills_buckets_evenly():
    ids = pl.LazyFrame({"id": [f"trace-{index}" for index in range(16_000)]})
    hashes = ids.select(hash_column("id")).collect()["id"].to_numpy()
    for buckets in (hashes % 16, hashes >> 60):
        assert np.abs(np.bincount(buckets.astype(int)) - 1000).max() < 130
