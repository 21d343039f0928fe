"""Lets DuckDB read S3 without the extension that it would have to download."""

from datetime import UTC, datetime
from typing import Any, override

from fsspec.implementations.arrow import ArrowFSWrapper


class S3Reader(ArrowFSWrapper):
    """A filesystem for the immutable files that Delta lists."""

    protocol = "s3"
    root_marker = ""

    @override
    def glob(self, path: str, *arguments: Any, **options: Any) -> list[str]:
        # Otherwise every query would first ask the server about each file of each table.
        return [self._strip_protocol(path)]

    @override
    def modified(self, path: str) -> datetime:
        return datetime(2000, 1, 1, tzinfo=UTC)
