"""The days that naming version 1 named, and the aliases that make later days comparable."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field

import polars as pl

from logdiff.store.store import Store
from logdiff.store.tables.ingested import FILES, INGESTED, VARIANTS, get_day_partition

LEGACY_NAMES_FILE = "legacy_names.json"
# Starts the `settings` of each file that the current naming version has read.
CURRENT_SETTINGS_PREFIX = "2-"


@dataclass(frozen=True)
class LegacyNames:
    names: list[str] = field(default_factory=list)  # The stored names before the upgrade.
    shape_ids: list[int] = field(default_factory=list)  # The masked messages ingested since.
    aliases: dict[str, str] = field(default_factory=dict)


def load_legacy_names(store: Store) -> LegacyNames:
    """Return the record of `store`, which is empty unless it was upgraded."""
    return LegacyNames(**json.loads(store.read_file(LEGACY_NAMES_FILE) or "{}"))


def save_legacy_names(store: Store, legacy: LegacyNames) -> None:
    store.write_file(LEGACY_NAMES_FILE, json.dumps(asdict(legacy), indent=1).encode())


def delete_unused_legacy_names(store: Store) -> None:
    """Remove the names that no stored trace has any more."""
    if (legacy := load_legacy_names(store)).names:
        used = set(list_event_names(store, store.list_partition_files(VARIANTS)))
        aliases = {name: alias for name, alias in legacy.aliases.items() if {name, alias} <= used}
        names = [name for name in legacy.names if name in used]
        save_legacy_names(store, LegacyNames(names, legacy.shape_ids, aliases))


def find_legacy_partitions(store: Store) -> set[str]:
    """Return the day partitions that have lines of a file that naming version 1 read."""
    days = (
        store.scan(FILES, [INGESTED])
        .filter(~pl.col("settings").str.starts_with(CURRENT_SETTINGS_PREFIX))
        .select("environment", "days")
        .explode("days")
        .unique()
    )
    return {get_day_partition(environment, day) for environment, day in days.collect().iter_rows()}


def list_event_names(store: Store, partitions: Collection[str]) -> list[str]:
    """Return the sorted names of the events in the traces of `partitions`."""
    names = store.scan(VARIANTS, partitions).select("events").explode("events").drop_nulls()
    return names.unique().collect().to_series().sort().to_list()
