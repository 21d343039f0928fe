"""The data dictionary, from the comments of the views. `make docs` writes it to docs/."""

import re
from tempfile import TemporaryDirectory

from logdiff.resources import load_query
from logdiff.store.catalog import connect_catalog, refresh_catalog
from logdiff.store.store import Store

_PAGE_HEADER = """# Data dictionary

The views of a store, as `logdiff sql` and `catalog.duckdb` show them. `make docs` generates
this page from the comments in `sql/views`. [SQL](sql.md) has queries to start from.
"""

ColumnDescription = tuple[str, str, str | None]  # Its name, type and comment.


def describe_views() -> list[tuple[str, str | None, list[ColumnDescription]]]:
    """Return each view's name, comment and columns, as read from a new catalog."""
    with TemporaryDirectory() as directory:
        refresh_catalog(store := Store(directory))
        with connect_catalog(store) as connection:
            return connection.execute(load_query("described_views")).fetchall()


def render_data_dictionary() -> str:
    views = describe_views()
    lines = [_PAGE_HEADER, " · ".join(f"[{name}](#{name})" for name, _, _ in views)]
    for name, comment, columns in views:
        lines += [f"\n## {name}\n\n{comment}\n", "| Column | Type | Meaning |", "|---|---|---|"]
        lines += [
            f"| `{column}` | {_format_type(sql_type)} | {meaning} |"
            for column, sql_type, meaning in columns
        ]
    return "\n".join(lines) + "\n"


def _format_type(sql_type: str) -> str:
    abbreviated = sql_type.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ").replace('"', "")
    if "STRUCT" in abbreviated:
        abbreviated = re.sub(r" [A-Z]+(?=[,)])", "", abbreviated)
    return f"`{abbreviated}`"


if __name__ == "__main__":
    print(render_data_dictionary(), end="")
