"""A connection for users' own SQL, which can read the store and cannot change it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
from duckdb import StatementType

from logdiff.errors import LogdiffError
from logdiff.store.catalog import connect_catalog
from logdiff.store.store import Store

Parameters = Sequence[Any] | Mapping[str, Any] | None

_QUERY_TYPES = (StatementType.SELECT, StatementType.EXPLAIN, StatementType.MULTI)  # PIVOT is MULTI.
# These can change only in-memory databases, which are never saved.
_ALLOWED_TYPES = (
    *_QUERY_TYPES,
    *(StatementType.CREATE, StatementType.DROP, StatementType.ALTER, StatementType.SET),
    *(StatementType.INSERT, StatementType.UPDATE, StatementType.DELETE, StatementType.TRANSACTION),
)
_WRITE_KEYWORDS = re.compile(rb"\bCOPY\b.*\bTO\b|\bEXPORT DATABASE\b|\bATTACH\b|\bPERSISTENT\b")
_ALLOWED_CONFIGS = "['TimeZone', 'threads', 'memory_limit', 'max_memory']"


class QueryError(LogdiffError):
    """A query is malformed, fails, or is refused."""


class ReadOnlySession:
    """A session on a snapshot of the store. Tables that it creates are dropped on `close`."""

    def __init__(self, store: Store) -> None:
        self._connection = connect_catalog(store)
        self._connection.execute(
            "SET search_path = 'memory.main,' || current_database() || '.main';"
            f"SET allowed_configs = {_ALLOWED_CONFIGS}; SET lock_configuration = true"
        )

    def run(
        self,
        text: str,
        consume: Callable[[duckdb.DuckDBPyRelation], None],
        parameters: Parameters = None,
    ) -> None:
        """Run the statements of `text`, and pass each result to `consume`."""
        with translate_query_errors():
            statements = self._connection.extract_statements(text)
            for statement in statements:
                _check_read_only(statement)
            for statement in statements:
                bound_parameters = parameters if statement.named_parameters else None
                if statement.type not in _QUERY_TYPES:
                    self._connection.execute(statement, bound_parameters)
                elif (rows := self._connection.sql(statement, params=bound_parameters)) is not None:
                    consume(rows)

    def close(self) -> None:
        self._connection.close()


def _check_read_only(statement: duckdb.Statement) -> None:
    # A statement of an allowed type can contain another, as EXPLAIN ANALYZE and WITH do.
    encoded = statement.query.encode()
    keywords = b" ".join(
        re.split(rb"\W", encoded[start : start + 20])[0].upper()
        for start, kind in duckdb.tokenize(statement.query)
        if kind == duckdb.token_type.keyword
    )
    if statement.type not in _ALLOWED_TYPES or _WRITE_KEYWORDS.search(keywords):
        raise QueryError(
            "only queries and temporary tables are allowed here; "
            "to save a result, redirect the output of --csv or --json."
        )


@contextmanager
def translate_query_errors() -> Iterator[None]:
    """Translate a DuckDB error to a one-line QueryError, without the excerpt of the query."""
    try:
        yield
    except duckdb.Error as error:
        raise QueryError(" ".join(re.split(r"\n+LINE \d+:", str(error))[0].split())) from None
