"""The query cache on disk: a line of JSON for each query, written as soon as it is answered."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from logdiff.errors import InputError

_FORMAT = {"format": "logdiff queries", "version": 1}

type Query = tuple[list[str], list[str]]


class QueryCache:
    """A query file whose first line identifies the system, so that no other system uses it."""

    def __init__(self, path: Path, system: str, inputs: Sequence[str]) -> None:
        self.path, self._inputs = path, set(inputs)
        self._header = json.dumps(_FORMAT | {"system": system})
        self._file: TextIO | None = None
        self._valid_byte_count = 0
        self.queries = 0

    def read(self) -> list[Query]:
        """Return the queries over this cache's inputs. A truncated last line is dropped."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if not content:
            return []
        header, *lines = content.split(b"\n")
        if header.rstrip() != self._header.encode() or not lines:
            raise InputError(
                f"{self.path}: not the query cache of this system. Delete it, or name another "
                "with --cache."
            )
        self._valid_byte_count = len(content) - len(lines.pop())
        queries = [self._parse_line(line, line_number) for line_number, line in enumerate(lines, 2)]
        self.queries = len(queries)
        return [query for query in queries if self._inputs.issuperset(query[0])]

    def append(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        file = self._file or self._open()
        file.write(json.dumps({"inputs": inputs, "outputs": outputs}) + "\n")
        self.queries += 1

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _open(self) -> TextIO:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("a", buffering=1, encoding="ascii", newline="\n")
        self._file.truncate(self._valid_byte_count)
        if not self._valid_byte_count:
            self._file.write(self._header + "\n")
        return self._file

    def _parse_line(self, line: bytes, line_number: int) -> Query:
        if (query := parse_query(line)) is None:
            raise InputError(f"{self.path}, line {line_number}: not a query; delete the line.")
        return query


def parse_query(line: bytes | str) -> Query | None:
    """Parse `line`: a JSON object with equally many text `inputs` and `outputs`, or else None."""
    try:
        row = json.loads(line)
    except ValueError, RecursionError:
        return None
    match row:
        case {"inputs": list(inputs), "outputs": list(outputs)} if len(inputs) == len(outputs):
            if all(isinstance(symbol, str) for symbol in inputs + outputs):
                return inputs, outputs
    return None
