"""Card numbers and IBANs, which are recognized by their check digits."""

import re
from itertools import groupby

import polars as pl

from logdiff.parsing.string_buffers import get_string_buffers

CARD_DIGITS = r"[0-9](?:(?:[ +.\-_\u00a0]|%20)?[0-9]){11,}"
IBAN_CANDIDATE = r"[A-Z]{2}[0-9]{2}(?:[ -]?[A-Z0-9]{4}){2,7}(?:[ -]?[A-Z0-9]{1,4})?"
_MIN_IBAN_LENGTH = 15


def redact_card_numbers(texts: pl.Series, placeholder: str) -> pl.Series:
    """Replace each card number in `texts` with `placeholder`."""
    from logdiff.parsing.redaction.card_kernel import find_card_numbers

    replacements = {}
    matches = find_card_numbers(*get_string_buffers(texts)).tolist()
    for row, spans in groupby(matches, key=lambda match: match[0]):
        text = texts[row]
        content, parts, position = text.encode(), [], 0
        for _, start, end in spans:
            if start >= position:
                parts.append(content[position:start].decode())
            position = max(position, end)
        replacements[text] = placeholder.join([*parts, content[position:].decode()])
    return texts.replace(replacements) if replacements else texts


def redact_ibans(texts: pl.Series, placeholder: str) -> pl.Series:
    """Replace each IBAN in `texts` with `placeholder`."""
    if (candidates := texts.filter(texts.str.contains(IBAN_CANDIDATE))).is_empty():
        return texts
    from stdnum import iban

    def replace_match(match: re.Match[str]) -> str:
        # The last groups of a candidate may be the next words.
        for word in reversed(list(re.finditer(r"\w+", match[0]))):
            number = match[0][: word.end()]
            if len(number) >= _MIN_IBAN_LENGTH and iban.is_valid(number, check_country=False):
                return placeholder + match[0][word.end() :]
        return match[0]

    return texts.replace(
        {text: re.sub(IBAN_CANDIDATE, replace_match, text) for text in candidates.unique()}
    )
