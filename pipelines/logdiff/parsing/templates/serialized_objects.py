"""Objects that a message prints, as JSON or by `toString`: only their behaviour fields stay."""

import polars as pl

from logdiff.parsing.templates.keywords import BEHAVIOUR_KEY, STATUS_WORDS
from logdiff.parsing.templates.status_codes import KEEP_START, PLACEHOLDER
from logdiff.traces.event_names import EXCEPTION_TYPE, SQL_STATEMENT

_MAX_DEPTH = 6
_START, _END = "\x05", "\x06"
# Balanced brackets; a logger may have truncated the message before they close.
_CONTENT = r"[^(){}\[\]]*"
for _ in range(_MAX_DEPTH):
    _CONTENT = rf"(?:[^(){{}}\[\]]|[({{\[]{_CONTENT}(?:[)}}\]]|$))*"
_KEY = rf"""(?:u?\\?["'])?[0-9A-Za-z_.{PLACEHOLDER}-]+(?:\\?["'])? ?(?:=>|[=:]) ?"""
_OBJECT = rf"[({{] ?{_KEY}{_CONTENT}(?:[)}}]|$)"
_OBJECT_OR_LIST = rf"\[[0-9A-Za-z_.]*{_OBJECT}{_CONTENT}(?:\]|$)|{_OBJECT}"
_FIELD = rf"""{_KEY}(?:"[^"]*"|'[^']*'|[^,;=:(){{}}\[\]]*[,;)}}\]]|[^\s,;(){{}}\[\]]*)"""
_OUTCOMES = "|".join(sorted(set(STATUS_WORDS) - {"null", "none", "true", "false"}))
_BEHAVIOUR_VALUE = (
    rf"""[=:>] ?\\?["']?(?:[A-Z][A-Z_]{{3,}}|(?i-u:{_OUTCOMES}))\\?["']?$|{EXCEPTION_TYPE}"""
    f"|{KEEP_START}"
)
_OTHER_BEHAVIOUR_KEY = r"^(?:success|ok|level|route|path|uri|url)$"


def mask_serialized_objects(texts: pl.Series) -> pl.Series:
    """Replace each object in `texts` that has several fields with its behaviour fields."""
    is_candidate = texts.str.contains(rf"[({{] ?{_KEY}") & ~texts.str.starts_with("{")
    if not is_candidate.any():
        return texts
    rows = (is_candidate & ~texts.str.contains(SQL_STATEMENT)).arg_true()
    parts = (
        texts[rows]
        .str.replace_all(_OBJECT_OR_LIST, f"{_START}${{0}}{_END}")
        .str.extract_all(f"{_START}[^{_END}]*{_END}|[^{_START}]+")
    )
    part = pl.element()
    text = part.str.strip_chars(_START + _END)
    fields = text.str.extract_all(_FIELD)
    summary = (
        text.str.head(1)
        + fields.list.eval(_select_behaviour_fields(pl.element())).list.join("")
        + PLACEHOLDER
        + text.str.head(1).replace({"(": ")", "{": "}", "[": "]"})
    )
    is_object = part.str.starts_with(_START) & (fields.list.len() > 1)
    masked = parts.list.eval(pl.when(is_object).then(summary).otherwise(text)).list.join("")
    return texts.clone().scatter(rows, masked)


def _select_behaviour_fields(field: pl.Expr) -> pl.Expr:
    """Return each distinct `field` that states behaviour, followed by a comma."""
    field = field.str.strip_chars_end(",;)}] ")
    key = field.str.extract(r"""([A-Za-z_.]+)\\?["']? ?[=:]""").str.to_lowercase()
    is_behaviour = key.str.contains(f"{BEHAVIOUR_KEY}|{_OTHER_BEHAVIOUR_KEY}").fill_null(False)
    is_behaviour |= field.str.contains(_BEHAVIOUR_VALUE)
    return (field + ", ").filter(is_behaviour).unique(maintain_order=True)
