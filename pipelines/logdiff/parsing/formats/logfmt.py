"""logfmt: `key=value` pairs, with values in double quotes where needed."""

import polars as pl

from logdiff.parsing.formats.json_cells import IS_VALID, MAX_KEY_COUNT

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PAIR = rf'[[:word:].@/:-]+=(?:{_QUOTED}|[^ \t"]*)'
_ESCAPES = {r"\\": "\\", r"\"": '"', r"\n": "\n", r"\t": "\t", r"\r": "\r", r"\]": "]"}


def parse_logfmt_cells(texts: pl.Series) -> pl.DataFrame:
    """Return `IS_VALID`, and a text column for each of the most frequent keys in `texts`."""
    pairs = texts.str.extract_all(_PAIR).to_frame("pair").with_row_index("row")
    pairs = pairs.explode("pair", empty_as_null=False).drop_nulls()
    pairs = pairs.select(
        "row", pl.col("pair").str.splitn("=", 2).struct.rename_fields(["key", "value"])
    ).unnest("pair")
    by_key = pairs.partition_by("key", as_dict=True)
    keys = sorted(by_key, key=lambda key: -by_key[key].height)[:MAX_KEY_COUNT]
    columns = [texts.str.contains(rf'^(?:[^"]|{_QUOTED})*$').alias(IS_VALID)]
    for key in keys:
        rows = by_key[key].filter(pl.col("row").ne_missing(pl.col("row").shift()))
        values = rows["value"].str.strip_prefix('"').str.strip_suffix('"')
        if values.str.contains("\\", literal=True).any():
            unescaped = values.str.replace_many(_ESCAPES)
            values = unescaped.zip_with(rows["value"].str.starts_with('"'), values)
        if len(values) < len(texts):
            values = values.clear(len(texts)).scatter(rows["row"], values)
        columns.append(values.alias(str(key[0])))
    return pl.DataFrame(columns)
