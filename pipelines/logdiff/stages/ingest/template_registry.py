"""The store's event names, learned from all the masked messages that it has ever ingested."""

import json
from dataclasses import dataclass
from typing import Any

import polars as pl

from logdiff.parsing.redaction import redact_texts
from logdiff.parsing.templates.event_templates import (
    PATTERN_KEYS,
    EventTemplates,
    check_event_count,
    is_legacy_record,
    select_examples,
)
from logdiff.parsing.templates.legacy_names import find_name_aliases
from logdiff.settings.naming import NamingOptions
from logdiff.store import Store
from logdiff.store.legacy_names import (
    LegacyNames,
    find_legacy_partitions,
    list_event_names,
    load_legacy_names,
    save_legacy_names,
)
from logdiff.store.table import PARTITION
from logdiff.store.tables.ingested import EXAMPLES, INGESTED, SHAPES
from logdiff.store.traces import NAMING_FILE, load_naming


@dataclass(frozen=True)
class TemplateRegistry:
    naming: EventTemplates
    named: pl.DataFrame  # Every masked message, with its name.
    renamed: list[str]  # The names in stored traces that a new template changes.
    notes: list[str]
    _new_shapes: pl.DataFrame
    _examples: pl.DataFrame | None  # None if the stored examples are unchanged.
    _legacy: LegacyNames

    @classmethod
    def from_store(
        cls, store: Store, ingested: pl.DataFrame, options: NamingOptions
    ) -> TemplateRegistry:
        """Name the stored and the `ingested` masked messages, without writing anything.

        Raises LimitError if `ingested` has more than `options.max_events` names.
        """
        stored = store.scan(SHAPES, [INGESTED]).drop(PARTITION).collect()
        new_shapes = ingested.select(stored.columns).unique("shape_id")
        new_shapes = new_shapes.join(stored, on="shape_id", how="anti")
        shapes = pl.concat([stored, new_shapes])
        naming, record = EventTemplates.learn(shapes, options), load_naming(store)
        named = naming.add_names(shapes)
        # The limit applies to one ingest; a store may accumulate more names.
        check_event_count(
            ingested.join(named.select("shape_id", "name"), on="shape_id"), options.max_events
        )
        legacy = _update_legacy_names(store, record, ingested["shape_id"], named, naming)
        return cls(
            naming,
            named,
            _find_renamed(record, named, naming),
            _check_patterns(record, naming),
            new_shapes,
            _update_examples(store, ingested, named, legacy),
            legacy,
        )

    def save_shapes(self, store: Store) -> None:
        """Write the new masked messages; call it before writing a fragment that refers to one."""
        if self._legacy.names:
            save_legacy_names(store, self._legacy)
        store.append(SHAPES, self._new_shapes.with_columns(pl.lit(INGESTED).alias(PARTITION)))

    def save_naming(self, store: Store) -> None:
        """Write the templates; call it after renaming the traces, so that a rerun renames them."""
        if self._examples is not None:
            store.replace_partition(EXAMPLES, self._examples, INGESTED)
        store.write_file(NAMING_FILE, json.dumps(self.naming.to_record(), indent=1).encode())


def _find_renamed(record: dict[str, Any], named: pl.DataFrame, naming: EventTemplates) -> list[str]:
    """Return the names under `record` that `naming` changes. An upgrade renames nothing."""
    if not record or is_legacy_record(record) or tuple(record["slots"]) == naming.templates:
        return []
    previous = EventTemplates.from_record(record, NamingOptions.model_construct()).add_names(named)[
        "name"
    ]
    return previous.filter(previous != named["name"]).unique().to_list()


def _check_patterns(record: dict[str, Any], naming: EventTemplates) -> list[str]:
    """Return a note if the patterns of `naming` differ from those of `record`."""
    current = naming.to_record()
    if not record or all(record[key] == current[key] for key in PATTERN_KEYS):
        return []
    return [
        "The masks, kept codes or ignored events differ from those of the last ingest; "
        "ingest the earlier logs again, so that their events are named alike."
    ]


def _update_examples(
    store: Store, ingested: pl.DataFrame, named: pl.DataFrame, legacy: LegacyNames
) -> pl.DataFrame | None:
    """Return an example for each current and legacy name, or None if none has changed."""
    stored = store.scan(EXAMPLES, [INGESTED]).drop(PARTITION).collect().sort("name")
    # Naming version 1 redacted only card numbers.
    redacted = stored.with_columns(redact_texts(stored["example"])) if legacy.names else stored
    candidates = pl.concat([redacted.drop("name"), ingested.select(stored.columns[1:])])
    examples = select_examples(candidates.join(named, on="shape_id"))
    legacy_examples = redacted.filter(pl.col("name").is_in(legacy.names))
    examples = pl.concat([examples, legacy_examples]).unique("name", keep="first").sort("name")
    return None if examples.equals(stored) else examples


def _update_legacy_names(
    store: Store,
    record: dict[str, Any],
    shape_ids: pl.Series,
    named: pl.DataFrame,
    naming: EventTemplates,
) -> LegacyNames:
    """Return the store's legacy names, with aliases for every name ingested since the upgrade."""
    legacy = load_legacy_names(store)
    names = legacy.names
    if not names and is_legacy_record(record):
        names = list_event_names(store, find_legacy_partitions(store))
    if not names:
        return legacy
    all_shape_ids = sorted({*legacy.shape_ids, *shape_ids})
    current_names = set(named.filter(pl.col("shape_id").is_in(all_shape_ids))["name"])
    return LegacyNames(names, all_shape_ids, find_name_aliases(names, current_names, naming))
