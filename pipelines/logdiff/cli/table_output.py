"""Prints a query's result to standard output."""

import csv
import json
import re
import shutil
import sys
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import takewhile
from math import isfinite
from typing import TYPE_CHECKING, Any

from logdiff.cli.console import escape_control_characters, print_json, print_message, print_output
from logdiff.cli.signals import has_stdout_reader

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_MAX_TABLE_ROWS = 1_000
_MIN_COLUMN_WIDTH = 12
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def print_json_lines(rows: DuckDBPyRelation) -> None:
    names = _deduplicate_names(rows.columns)
    for row in _iter_json_rows(rows):
        print_json(dict(zip(names, row, strict=True)))


def print_csv(rows: DuckDBPyRelation) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_format_csv_cell, rows.columns))
    writer.writerows(map(_format_csv_cell, row) for row in _iter_json_rows(rows))


def print_table(rows: DuckDBPyRelation) -> None:
    """Print `rows`. A terminal wraps long values, and gets wide rows with one field per line."""
    is_query_plan = rows.columns == ["explain_key", "explain_value"]
    # DuckDB materializes the whole result, so limit it to the rows that are printed.
    fetched_rows = list(_iter_json_rows(rows if is_query_plan else rows.limit(_MAX_TABLE_ROWS + 1)))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 1_000_000
    if is_query_plan:
        print_output("\n".join(plan for _, plan in fetched_rows))
    elif fetched_rows and len(rows.columns) * _MIN_COLUMN_WIDTH > width:
        _print_vertical(rows.columns, fetched_rows[:_MAX_TABLE_ROWS])
    else:
        _print_grid(rows.columns, fetched_rows[:_MAX_TABLE_ROWS], width)
    if len(fetched_rows) > _MAX_TABLE_ROWS:
        print_message(f"These are the first {_MAX_TABLE_ROWS:,} rows; --csv and --json print all.")


def _print_vertical(names: list[str], rows: list[list[Any]]) -> None:
    name_width = max(map(len, names))
    for row in rows:
        for name, value in zip(names, row, strict=True):
            print_output(f"{name:>{name_width}}  {_format_table_cell(value)}")
        print_output()


def _print_grid(names: list[str], rows: list[list[Any]], width: int) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(names):
        numeric = any(type(row[index]) in (int, float) for row in rows)
        table.add_column(
            Text(_format_table_cell(name)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(_format_table_cell(value)) for value in row))
    Console(width=width).print(table)


def _iter_json_rows(rows: DuckDBPyRelation) -> Iterator[list[Any]]:
    remaining_rows = takewhile(lambda _: has_stdout_reader(), rows.iter_rows())
    return ([_to_json_value(value) for value in row] for row in remaining_rows)


def _to_json_value(value: Any) -> Any:
    """Convert `value` to a type that JSON supports."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _to_json_value(item) for key, item in value.items()}
    return value.isoformat() if isinstance(value, date) else str(value)


def _format_csv_cell(value: Any) -> str:
    """Format `value`, with an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return (
            ""
            if value is None
            else escape_control_characters(json.dumps(value, ensure_ascii=False))
        )
    return ("'" if _FORMULA.match(value) else "") + escape_control_characters(value)


def _format_table_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e6 else f"{value:.0f}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return escape_control_characters(text).replace("\n", "\\n").replace("\t", "\\t")


def _deduplicate_names(names: list[str]) -> list[str]:
    """Append `_` to repeated `names`, which a JSON object could hold only once."""
    unique_names: list[str] = []
    for name in names:
        while name in unique_names:
            name += "_"
        unique_names.append(name)
    return unique_names
