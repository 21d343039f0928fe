"""The views of sql/views, with the comments that describe them."""

import re
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter

from logdiff.resources import get_resource_directory

_COLUMN_COMMENT = re.compile(r"^--   (\w+): (.+)$", re.MULTILINE)
_VIEW_COMMENT = re.compile(r"\A(?:-- \S.*\n)+")


@dataclass(frozen=True)
class View:
    """A view, whose file starts with its grain and a line `--   column: meaning` per column."""

    name: str
    sql: str
    comment: str
    columns: dict[str, str]


@cache
def load_views() -> tuple[View, ...]:
    """Return all views, each after those that it selects from."""
    views_by_name = {}
    for path in sorted((get_resource_directory("sql") / "views").glob("*.sql")):
        sql = path.read_text(encoding="utf-8")
        header = _VIEW_COMMENT.match(sql)
        comment = " ".join(line[3:] for line in header[0].splitlines()) if header else ""
        views_by_name[path.stem] = View(path.stem, sql, comment, dict(_COLUMN_COMMENT.findall(sql)))
    dependencies = {
        name: sorted(
            set(re.findall(r"(?:FROM|JOIN)\s+(\w+)", view.sql)) & views_by_name.keys() - {name}
        )
        for name, view in views_by_name.items()
    }
    return tuple(views_by_name[name] for name in TopologicalSorter(dependencies).static_order())
