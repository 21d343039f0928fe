"""Locates `sql` and `dags`: inside the package in a wheel, and beside it in a checkout."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent


def get_resource_directory(name: str) -> Path:
    installed = _PACKAGE / name
    return installed if installed.is_dir() else _PACKAGE.parents[1] / name


@cache
def load_query(name: str) -> str:
    """Return the text of `sql/queries/<name>.sql`."""
    return (get_resource_directory("sql") / "queries" / f"{name}.sql").read_text(encoding="utf-8")
