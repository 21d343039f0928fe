"""Event templates: masked messages whose many-valued positions have become parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from logdiff.errors import LimitError, ModelError
from logdiff.hashing import hash_strings
from logdiff.parsing.templates.value_parameters import (
    PARAMETER,
    apply_value_templates,
    find_value_templates,
)
from logdiff.parsing.templates.word_parameters import apply_word_templates, find_word_templates
from logdiff.settings.naming import NamingOptions
from logdiff.traces.event_names import SQL_STATEMENT

NAMING_VERSION = 2  # A record of version 1 has no `version`.

_MAX_ROUNDS = 6
_BATCH_SIZE = 30_000
PATTERN_KEYS = ("masks", "keep", "ignore")


@dataclass(frozen=True)
class EventTemplates:
    """The `templates`, applied repeatedly, turn a masked message into its event name."""

    options: NamingOptions
    templates: tuple[str, ...] = ()

    @classmethod
    def learn(cls, shapes: pl.DataFrame, options: NamingOptions) -> EventTemplates:
        """Learn templates from the set of `shapes`; their order and counts have no effect."""
        texts = _select_maskable(shapes)
        templates: tuple[str, ...] = ()
        for _ in range(_MAX_ROUNDS):
            # Among very many texts, a sample shows the parameters that multiply them.
            sample = texts[hash_strings(texts).arg_sort().head(_BATCH_SIZE)]
            value_templates = find_value_templates(sample, options)
            sample = _apply_templates(sample, value_templates, options).unique()
            word_templates = find_word_templates(sample, options)
            if {*value_templates, *word_templates} <= set(templates):
                break
            templates = tuple(dict.fromkeys(templates + value_templates + word_templates))
            texts = _apply_templates(texts, templates, options).unique()
        return cls(options, templates)

    @classmethod
    def from_record(cls, record: Mapping[str, Any], options: NamingOptions) -> EventTemplates:
        """Return the templates of `record`, with its patterns followed by those of `options`."""
        try:
            patterns = {
                key: tuple(dict.fromkeys([*record.get(key, ()), *getattr(options, key)]))
                for key in PATTERN_KEYS
            }
            merged = NamingOptions.model_validate(options.model_dump() | patterns)
            return cls(merged, tuple(map(str, record.get("slots", ()))))
        except TypeError, ValueError:
            raise ModelError("The model's record of event naming is malformed.") from None

    def to_record(self) -> dict[str, Any]:
        patterns = {key: list(getattr(self.options, key)) for key in PATTERN_KEYS}
        return patterns | {"slots": list(self.templates), "version": NAMING_VERSION}

    def add_names(self, shapes: pl.DataFrame) -> pl.DataFrame:
        """Return `shapes` with the column `name`."""
        texts = names = _select_maskable(shapes)
        for _ in range(_MAX_ROUNDS):
            distinct = names.unique()
            masked = _apply_templates(distinct, self.templates, self.options)
            if masked.equals(distinct):
                break
            names = names.replace(distinct, masked)
        shape = pl.col("shape")
        return shapes.with_columns(
            name=pl.when("verbatim").then(shape).otherwise(shape.replace(texts, names))
        )


def is_legacy_record(record: Mapping[str, Any]) -> bool:
    """Return whether `record`, from `to_record`, was written by naming version 1."""
    return bool(record) and "version" not in record


def _select_maskable(shapes: pl.DataFrame) -> pl.Series:
    """Return the distinct masked messages, except SQL statements, whose every word is behaviour."""
    is_maskable = ~pl.col("verbatim") & ~pl.col("shape").str.contains(SQL_STATEMENT)
    return shapes.filter(is_maskable)["shape"].unique()


def _apply_templates(
    texts: pl.Series, templates: tuple[str, ...], options: NamingOptions
) -> pl.Series:
    """Apply one value template and then one word template to each of `texts`."""
    value_templates = [template for template in templates if PARAMETER in template]
    word_templates = [template for template in templates if PARAMETER not in template]
    batches = [texts.clear()]
    for start in range(0, len(texts), _BATCH_SIZE):
        batch = texts.slice(start, _BATCH_SIZE)
        if value_templates:
            batch = apply_value_templates(batch, value_templates, options)
        if word_templates:
            batch = apply_word_templates(batch, word_templates, options)
        batches.append(batch)
    return pl.concat(batches)


def select_examples(named: pl.DataFrame) -> pl.DataFrame:
    """Return the smallest example of each name, so that the order of files has no effect."""
    smallest = named.sort("example", "merchant", nulls_last=True).unique("name", keep="first")
    return smallest.select("name", "shape_id", "example", "merchant")


def check_event_count(
    named: pl.DataFrame, limit: int, description: str = "events (naming.max_events)"
) -> None:
    """Raise LimitError, with an example and a mask, if `named` has more than `limit` names."""
    distinct = named.unique("name").sort("name")
    if distinct.height <= limit:
        return
    words = distinct.with_columns(words=pl.col("name").str.split(" "))
    prefix_words: list[str] = []
    # Extend the most frequent prefix while at least a twentieth of the remaining names have it.
    while True:
        word = pl.col("words").list.get(len(prefix_words), null_on_oob=True)
        word = word.str.extract(r"^[^=:]*[=:]?", 0)
        counts = words.group_by(word.alias("word")).len().drop_nulls().sort("len", "word")
        if counts.is_empty() or counts["len"][-1] < max(2, words.height / 20):
            break
        prefix_words.append(counts["word"][-1])
        words = words.filter(word == prefix_words[-1])
        if prefix_words[-1].endswith(("=", ":")):
            break
    prefix = pl.escape_regex(" ".join(prefix_words)).replace(r"<\*>", r"\S+")
    advice = f"try --mask '{prefix}(.+)'" if prefix_words else "mask what varies with --mask"
    if words["verbatim"][0]:
        advice += ", or name that column with --message"
    raise LimitError(
        f"There are more than {limit:,} distinct {description}; "
        f"{words.height:,} come from messages like {words['example'][0][:200]!r}: {advice}."
    )
