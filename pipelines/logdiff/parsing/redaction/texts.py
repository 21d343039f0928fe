"""Application of the redaction rules to columns of text."""

import re
from collections.abc import Iterable
from functools import lru_cache

import polars as pl

from logdiff.parsing.redaction import patterns
from logdiff.parsing.redaction.account_numbers import CARD_DIGITS, redact_card_numbers, redact_ibans
from logdiff.parsing.redaction.patterns import CARD, EXEMPT, IBAN, PLACEHOLDERS, SECRET, RuleGroup
from logdiff.parsing.regex_classes import simplify_classes
from logdiff.parsing.templates.keywords import STATUS_WORDS


def redact_texts(texts: pl.Series) -> pl.Series:
    """Replace each secret in `texts` with a placeholder that names its kind, as `<card>` does."""
    texts = _replace_secrets(texts, PLACEHOLDERS, patterns.SQL_RULES)
    return redact_cards(texts)


def redact_cards(texts: pl.Series) -> pl.Series:
    """Replace card numbers and track data in `texts` with `<card>`."""
    if (candidates := texts.filter(texts.str.contains(CARD_DIGITS)).unique()).is_empty():
        return texts
    redacted = _apply_rules(candidates, patterns.CARD_RULES)
    return _replace_changed(texts, candidates, redact_card_numbers(redacted, PLACEHOLDERS[CARD]))


@lru_cache(maxsize=4096)
def redact_text(text: str) -> str:
    """Return `text` redacted as by `redact_texts`."""
    return redact_texts(pl.Series([text])).item()


def mask_secrets(texts: pl.Series, mask: str) -> pl.Series:
    """Replace secrets with `mask`, in `texts` whose words with digits are masked afterwards."""
    return _replace_secrets(texts, dict.fromkeys(PLACEHOLDERS, mask) | {EXEMPT: ""})


def redact_attribute(name: str, values: pl.Series) -> pl.Series:
    """Redact the `values` of the column `name`; all of them, if `name` is a key for secrets."""
    if is_secret_column(name):
        redacted = values.str.replace(r"(?s)^.+", PLACEHOLDERS[SECRET])
        return values.zip_with(values.str.to_lowercase().is_in(STATUS_WORDS), redacted)
    if key := re.search(r"(?i)(?:authorization|iban)$", name):
        return redact_texts(f"{key[0]}=" + values).str.slice(len(key[0]) + 1).rename(values.name)
    if re.search(_to_python_syntax(patterns.CARD_COLUMN), name):
        values = values.str.replace_all(patterns.CARD_RULES[0], PLACEHOLDERS[CARD])
    return redact_texts(values)


def is_secret_column(name: str) -> bool:
    """Return whether the column `name` holds secrets, as `password` and `card.cvv` do."""
    return bool(re.search(_to_python_syntax(patterns.SECRET_COLUMN), name))


def redact_rows(texts: pl.Series, columns: Iterable[str]) -> pl.Series:
    """Redact `texts`, the raw rows of a table with `columns`.

    A row is replaced whole if it has a secret column's value without that column's name.
    """
    redacted = redact_texts(texts)
    for name in columns:
        if is_secret_column(name) or re.search(r"(?i)authorization$", name):
            has_key = texts.str.contains(rf"^\s*\{{|{pl.escape_regex(name)}=")
            placeholder = texts.str.replace(r"(?s)^.+", PLACEHOLDERS[SECRET])
            redacted = redacted.zip_with(has_key, placeholder)
    return redacted


def _to_python_syntax(pattern: str) -> str:
    return pattern.replace("(?i-u:", "(?i:")


def _replace_secrets(
    texts: pl.Series, placeholders: dict[str, str], *extra_groups: RuleGroup
) -> pl.Series:
    """Replace all but card numbers in `texts` with the values of `placeholders`."""
    if (candidates := texts.filter(texts.str.contains(patterns.CANDIDATE)).unique()).is_empty():
        return texts
    redacted = _apply_rules(candidates, *patterns.get_rule_groups(), *extra_groups)
    redacted = redact_ibans(redacted, IBAN).str.replace_many(placeholders)
    return _replace_changed(texts, candidates, redacted)


def _replace_changed(texts: pl.Series, originals: pl.Series, redacted: pl.Series) -> pl.Series:
    if not (is_changed := originals != redacted).any():
        return texts
    return texts.replace(originals.filter(is_changed), redacted.filter(is_changed))


def _apply_rules(texts: pl.Series, *groups: RuleGroup) -> pl.Series:
    for guard, rules in groups:
        if len(rows := texts.str.contains(simplify_classes(guard)).arg_true()):
            redacted = texts[rows]
            for pattern, replacement in rules:
                redacted = redacted.str.replace_all(simplify_classes(pattern), replacement)
            texts = texts.clone().scatter(rows, redacted)
    return texts
