"""The declaration of a stored table."""

from dataclasses import dataclass

import polars as pl

PARTITION = "partition"


@dataclass(frozen=True, eq=False)
class Table:
    """A Delta table, which SQL sees as `stored.NAME`.

    Every table has one partition key, made by the program and never from user text:
    an environment and a day, or a publication. Rows also carry it as the column `partition`.
    """

    name: str
    schema: pl.Schema
    # If set, a partition is visible only while a row of `runs` names it as its publication.
    published: bool = False
    # A short text column with one value per partition. The Delta log holds it, so reading it opens
    # no data file.
    summary: str | None = None
