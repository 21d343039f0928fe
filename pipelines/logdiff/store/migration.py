"""Migration of a store of an older format, which its first write starts.

Until the migration has finished, readers see nulls in the columns that a file lacks.
"""

import logging
from collections.abc import Callable

from logdiff.store.catalog import refresh_catalog
from logdiff.store.store import FORMAT_VERSION, Store
from logdiff.store.tables import TABLES

logger = logging.getLogger(__name__)

# The steps that convert data to each format, run in order after the new columns were added.
# A killed migration starts again, so every step must be idempotent.
DATA_MIGRATIONS: dict[int, tuple[Callable[[Store], None], ...]] = {2: ()}


def migrate_store(store: Store, source_format: int) -> None:
    """Convert the tables and files of `store` from `source_format` to `FORMAT_VERSION`."""
    logger.warning(
        "Migrating the store %s from format %d to %d.", store.root, source_format, FORMAT_VERSION
    )
    for table in TABLES:
        store.add_missing_columns(table)
    for version in range(source_format + 1, FORMAT_VERSION + 1):
        for migrate_data in DATA_MIGRATIONS[version]:
            migrate_data(store)
    refresh_catalog(store)
