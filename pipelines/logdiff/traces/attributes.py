"""The attributes of traces, whether they are columns or keys of `attributes`."""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl

from logdiff.arrays import Int32s, Int64s, encode_dictionary

ATTRIBUTE_COLUMNS = ("merchant", "release", "environment", "outcome", "day")
_MAX_KEY_SAMPLE_ROWS = 200
_JSON_STRING = r'"(?:[^"\\]|\\.)*"'


def get_attribute(table: pl.DataFrame, name: str) -> pl.Series:
    if name in ATTRIBUTE_COLUMNS:
        return table[name].cast(pl.String)
    return table["attributes"].str.json_decode(pl.Struct({name: pl.String})).struct.field(name)


def list_attribute_keys(table: pl.DataFrame) -> list[str]:
    """Return the keys of the most frequent values of the column `attributes` of `table`."""
    value_counts = table["attributes"].drop_nulls().value_counts(name="n")
    texts = value_counts.sort("n", "attributes", descending=True).head(_MAX_KEY_SAMPLE_ROWS)
    return sorted({key for text in texts["attributes"] for key in json.loads(text)})


def encode_attributes(tables: Sequence[pl.DataFrame], names: Sequence[str]) -> Int32s:
    """Return a dense code for each row of `tables`, from its values of the attributes `names`."""
    codes = np.zeros(sum(table.height for table in tables), np.int64)
    for name in names:
        values, value_codes = encode_sorted(
            pl.concat([get_attribute(table, name) for table in tables])
        )
        if len(value_codes) and value_codes.min() < value_codes.max():
            codes = codes * (len(values) + 1) + value_codes
            codes = np.unique(codes, return_inverse=True)[1]
    return codes.astype(np.int32)


def encode_sorted(column: pl.Series) -> tuple[list[str], Int64s]:
    """Return the sorted values of `column` and the code of each row; null has the last code."""
    values, codes = encode_dictionary(column)
    ordered = sorted(value for value in values if value is not None)
    rank = {value: index for index, value in enumerate([*ordered, None])}
    return ordered, np.array([rank[value] for value in values], np.int64)[codes]


def set_attributes(attributes: pl.Series, values: pl.DataFrame) -> pl.Series:
    """Return the JSON objects `attributes` with each value of `values` that is not null set."""
    objects = pl.DataFrame({"new": values.to_struct().struct.json_encode(), "old": attributes})
    return objects.select(merge_attributes(pl.concat_str(pl.all(), ignore_nulls=True))).to_series()


def merge_attributes(objects: pl.Expr) -> pl.Expr:
    """Return one JSON object for the concatenated `objects`, with the first value of each key."""
    is_first = pl.element().str.extract(f"^{_JSON_STRING}", 0).is_first_distinct()
    members = objects.str.extract_all(f"{_JSON_STRING}:(?:{_JSON_STRING}|null)")
    members = members.list.filter(~pl.element().str.ends_with("null"))
    members = members.list.eval(pl.element().filter(is_first)).list.sort()
    return ("{" + members.list.join(",") + "}").replace("{}", None).alias("attributes")
