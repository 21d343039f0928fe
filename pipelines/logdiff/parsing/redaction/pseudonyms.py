"""Keyed pseudonyms: redacted identifiers that stay distinct."""

import hmac
import os
from base64 import b32encode
from collections.abc import Callable
from functools import cached_property

import polars as pl

from logdiff.parsing.redaction.patterns import PLACEHOLDERS, SECRET
from logdiff.parsing.redaction.texts import is_secret_column, redact_texts

KEY_VARIABLE = "LOGDIFF_REDACTION_KEY"

_DIGEST_LENGTH = 13  # 65 bits
# Random ids contain digits that pass the Luhn check by chance: UUIDs, trace ids of 128 bits,
# and 64-bit integers after a type prefix such as "blk_".
_RANDOM_ID = (
    r"^(?:[A-Za-z]+[_-])?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
    r"|^[0-9a-f]{32}$|^[a-z]+_-?[0-9]{17,19}$"
)


class Pseudonymizer:
    """Replaces an identifier that contains a secret with its redacted text and a keyed digest.

    The key is the variable LOGDIFF_REDACTION_KEY, or else the result of `load_key`, which is
    called only if an identifier contains a secret.
    """

    def __init__(self, load_key: Callable[[], bytes] = bytes) -> None:
        self._load_key = load_key

    @cached_property
    def _key(self) -> bytes:
        return os.environ.get(KEY_VARIABLE, "").encode() or self._load_key()

    def pseudonymize(self, identifiers: pl.Series, column: str = "") -> pl.Series:
        """Return `identifiers`, the values of `column`, with pseudonyms such as `<card>~k3fq…`."""
        originals = identifiers.filter(~identifiers.str.contains(_RANDOM_ID))
        redacted = redact_texts(originals)
        if is_secret_column(column):
            originals = identifiers.drop_nulls()
            redacted = pl.repeat(PLACEHOLDERS[SECRET], len(originals), eager=True)
        if not (is_changed := originals != redacted).any():
            return identifiers
        changed = pl.DataFrame({"original": originals, "redacted": redacted})
        changed = changed.filter(is_changed).unique()
        digests = pl.Series([self._compute_digest(value) for value in changed["original"]])
        return identifiers.replace(changed["original"], changed["redacted"] + "~" + digests)

    def pseudonymize_text(self, identifier: str, column: str = "") -> str:
        """Return the result of `pseudonymize` for the single `identifier`."""
        return self.pseudonymize(pl.Series([identifier]), column).item()

    def _compute_digest(self, identifier: str) -> str:
        digest = hmac.digest(self._key, identifier.encode(), "sha256")
        return b32encode(digest)[:_DIGEST_LENGTH].decode().lower()
