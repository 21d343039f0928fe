"""The numbers that stay in an event name: statuses, exit codes and API versions."""

import polars as pl

from logdiff.parsing.regex_classes import simplify_classes
from logdiff.traces.event_names import (
    EXIT_CODE_PREFIX,
    GRPC_CODE_PREFIX,
    HTTP_METHOD,
    HTTP_STATUS_CONTEXTS,
)

PLACEHOLDER = "\x00"  # Stands for `<*>` while the masks run.
KEEP_START, KEEP_END = "\x01", "\x02"  # Enclose text whose digits are not masked.
UNIT = r"(?:[KMGT]i?B|kB|[Bb]ytes?|B|[mnuµ]s|s|secs?|seconds?|mins?|minutes?|hours?)"
# Every text with a code contains one of these.
CODE_KEYWORD = simplify_classes(
    rf"(?i-u:status|code|exit|errno|responded|returned: )|\b(?i-u:rc)\b|HTTP|/api/|{HTTP_METHOD}"
    rf"|(?:{HTTP_STATUS_CONTEXTS[1][0]})[0-9A-Za-z]+{HTTP_STATUS_CONTEXTS[1][1]}"
)

_OTHER_CODE_PREFIX = (
    r"(?i-u:status(?:[ _.-]?code)?|(?:error|err|response|result|with)[ _.-]?code)"
    r"""\\?["']? ?[:=]? ?\\?["'(\[]?-?|\breturned: -?"""
)
# Each code pattern also matches a placeholder, so it finds the positions of codes in a masked text.
_CODE_PATTERNS = (
    *(
        f"({prefix})(\\b[1-5][0-9]{{2}}\\b|{PLACEHOLDER})({suffix})"
        for prefix, suffix in HTTP_STATUS_CONTEXTS
    ),
    f"({EXIT_CODE_PREFIX}|{GRPC_CODE_PREFIX}|{_OTHER_CODE_PREFIX})"
    f"(\\b[0-9]{{1,3}}\\b|{PLACEHOLDER})()",
    rf"""((?:\b{HTTP_METHOD} +"?(?:https?://[^/\s]+)?|/api)(?:/[A-Za-z_-]+)*/)"""
    rf"(v[0-9]{{1,2}}\b|{PLACEHOLDER})([/.])",
)
# A number with a fraction or a unit is a measurement.
_MEASUREMENT = rf"{KEEP_START}([0-9]+){KEEP_END}([.:/_-][A-Za-z]*[0-9]| {UNIT}\b|%)"


def mark_codes(texts: pl.Series) -> pl.Series:
    """Enclose each code in `texts` in `KEEP_START` and `KEEP_END`."""
    for pattern in _CODE_PATTERNS:
        texts = texts.str.replace_all(
            simplify_classes(pattern), f"${{1}}{KEEP_START}${{2}}{KEEP_END}${{3}}"
        )
    return texts.str.replace_all(_MEASUREMENT, "${1}${2}")


def find_code_positions(masked_texts: pl.Series) -> list[int]:
    """Return a bit mask for each text: bit `i` is set if its `i`th placeholder may be a code."""
    bits = (
        mark_codes(masked_texts)
        .str.replace_all(f"[^{PLACEHOLDER}{KEEP_START}]+", " ")
        .str.replace_many(
            {KEEP_START + PLACEHOLDER: "1", PLACEHOLDER: "0", " ": "", KEEP_START: ""},
            leftmost=True,
        )
    )
    return (bits.str.head(62) + "0").str.reverse().str.to_integer(base=2).to_list()
