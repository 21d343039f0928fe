"""Secrets and personal data, removed from any text that is stored or shown."""

from logdiff.parsing.redaction.pseudonyms import Pseudonymizer
from logdiff.parsing.redaction.texts import redact_attribute, redact_rows, redact_text, redact_texts

__all__ = ["Pseudonymizer", "redact_attribute", "redact_rows", "redact_text", "redact_texts"]
