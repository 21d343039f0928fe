"""JSON objects as text columns. A nested key is the column `outer.inner`."""

import json
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import polars as pl

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

IS_VALID = "#valid"
INVALID_JSON = "JSON that is broken or cut off"
MAX_KEY_COUNT = 200

_MAX_KEY_DEPTH = 8
# A JSON parser would turn the release 4.10 into 4.1, and round a long id.
_LOSSY_NUMBER = r'(\w"\s*:\s*)(-?\d+\.\d*0|-?[\d.]{17,})(\s*[,}])'
# ANSI color codes and NUL padding. The first branch passes over an escaped backslash.
_ESCAPED_CONTROL = r"(\\\\)|\\u001[bB]\[[0-9;]*[mK]|\\u0000"
_OBJECTS = "(SELECT CASE WHEN text ^@ '{' AND json_valid(text) THEN text END AS o FROM lines)"
_ALL_TEXTS = "(SELECT text AS o FROM lines)"


def parse_json_cells(texts: pl.Series, extra_keys: tuple[str, ...] = ()) -> pl.DataFrame:
    """Return `IS_VALID`, and a text column for each key that has a scalar in some of `texts`.

    The top-level `extra_keys` become columns whatever their type.
    """
    texts = texts.str.replace_all(_LOSSY_NUMBER, '${1}"${2}"${3}')
    if texts.str.contains(r"\\u00(?:1[bB]|00)").any():
        texts = texts.str.replace_all(_ESCAPED_CONTROL, "${1}")
    with _connect_database().cursor() as connection:
        connection.register("lines", texts.to_frame("text").to_arrow())
        structures = connection.execute(
            f"SELECT json_structure(o) AS s, count(*) FROM {_OBJECTS} WHERE o IS NOT NULL "
            "GROUP BY s ORDER BY count(*) DESC, s LIMIT 10000"
        ).fetchall()
        paths: dict[str, tuple[str, ...]] = {key: (key,) for key in extra_keys}
        for structure, _ in structures:
            for path in _list_paths(_decode_structure(structure)):
                paths[".".join(path).lstrip("#")] = path
        names = [name for name in paths if name][:MAX_KEY_COUNT]
        pointers = [
            "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in paths[name])
            for name in names
        ]
        # Validation parses each text once more, so it is skipped if all passed it above.
        source = _ALL_TEXTS if sum(count for _, count in structures) == len(texts) else _OBJECTS
        values = connection.sql(
            f"SELECT json_extract_string(o, $1::VARCHAR[]) AS v FROM {source}",
            params=[pointers or ["/"]],
        ).to_arrow_table()
    return pl.DataFrame(values).select(
        pl.col("v").is_not_null().alias(IS_VALID),
        *(pl.col("v").list.get(index).alias(name) for index, name in enumerate(names)),
    )


@cache
def _connect_database() -> DuckDBPyConnection:
    """Return an empty in-memory database; opening one takes longer than parsing a small file."""
    import duckdb

    # Each query runs in its caller's thread, so readers stay parallel and a fork is safe.
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def _decode_structure(structure: str) -> dict[str, Any]:
    try:
        decoded = json.loads(structure)
    except RecursionError:  # Its line is still read, by the keys that other lines have.
        return {}
    return decoded if isinstance(decoded, dict) else {}  # The structure of `{}` is "JSON".


def _list_paths(
    structure: dict[str, Any], parents: tuple[str, ...] = ()
) -> Iterator[tuple[str, ...]]:
    for key, value in structure.items():
        if isinstance(value, dict):
            if len(parents) < _MAX_KEY_DEPTH:
                yield from _list_paths(value, (*parents, key))
        elif not isinstance(value, list):
            yield (*parents, key)
