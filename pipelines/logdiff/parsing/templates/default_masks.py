"""The default masks, applied in order to a message whose words with digits are masked already."""

import polars as pl

from logdiff.hashing import compute_digest
from logdiff.parsing.redaction.texts import redact_cards
from logdiff.parsing.regex_classes import simplify_classes
from logdiff.parsing.templates.serialized_objects import mask_serialized_objects
from logdiff.parsing.templates.sql_statements import SQL_DOT, mask_sql_statements
from logdiff.parsing.templates.status_codes import KEEP_END, KEEP_START, PLACEHOLDER, UNIT
from logdiff.traces.event_names import EXCEPTION_TYPE, HTTP_METHOD, LEVEL

MASK = "<*>"

_P = PLACEHOLDER
_MAX_NAME_LENGTH = 600
ROUTE_MARKER = "\x03"  # Precedes a path that is not masked.
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_VALUE_START = r"""(^|[\s=:,;(\[{<"'])"""
_SEGMENT = rf"[\w{_P}{KEEP_START}{KEEP_END}.~%+@*$#-]+"
_URL_CHARACTER = r"""[\x00-\x7f--\s"'<>,;)\]]"""
_LABEL = rf"[A-Za-z{_P}-]+"
_DOMAIN = r"(?:com|net|org|edu|gov|mil|biz|local|internal|localdomain|localhost|lan|arpa)"
_HOST_END = rf"($|[^\w{_P}(.-]|\.(?:$|\s))"
_SOURCE_FILE = r"(?:java|py|go|rs|rb|js|ts|cs|cc|cpp|kt|php|scala)"
_HEX = r"(?:[a-fA-F]{2}|[a-fA-F]{4})"
_ROUTE_KEY = (
    r"(?i-u:route|endpoint|uri|url|request(?:_?path|ed| to| for| started| finished)?|handling"
    r"""|redirect(?:ed|ing)? to)["']?(?:[:=] ?| )["']?"""
)

# Process ids, thread names and request contexts differ between runs of the same code.
PREAMBLE_RULES = (
    (rf"^[\s\]|:,{_P}-]+", ""),
    (rf"^(\[?{LEVEL}\]?\s+){_P} -+ (?:\[[^\]]*\]+ ?)+", "${1}"),
    (rf"^(\[?{LEVEL}\]?\s+)\[[^\]]*\]+ ?", "${1}"),
    (rf"^\[[^\]]*\]+\s*(\[?{LEVEL}\b)", "${1}"),
    (rf"^({LEVEL} \S+ )\[(?:req-[^\]]*|-)\] ?", "${1}"),
    (rf"^(\S+)\[{_P}\]:", "${1}:"),
)
RULES = (
    (r"\s+", " "),
    (r"(tender_reference) ?= ?[^/\s,;]+", f"${{1}}={_P}"),
    (r"\*{3,}", _P),
    (rf"%?{_P}\^[^^]{{0,40}}\^[^?\s]*\??", _P),  # The first track of a card names its holder.
    (r"\b((?i-u:r?user|user_?name|logname|rhost|hostname))=[^\s,;)\]]+", f"${{1}}={_P}"),
    (r"\b(\w+_(?:ref|reference|id|token)|auth_code)([:=])[A-Z]{4,}\b", f"${{1}}${{2}}{_P}"),
    # The referrer and user agent of an access log, and the parameters of a SQL statement.
    (r"""( HTTP/[^"]*" \S+ \S+) "[^"]*" "[^"]*\"""", "${1}"),
    (
        r"""(?i)(user[_ -]?agent["']?[:=] ?)(?:"[^"]*"|'[^']*'|[^\s"]+)|"Mozilla/[^"]*\"""",
        f"${{1}}{_P}",
    ),
    (r"\[(?:generated in|cached since|no key|raw sql)[^\]]*\] [(\[{].*", f"[parameters] {_P}"),
    (r"(?i)(parameters: )[$(\[].*", f"${{1}}{_P}"),
    # URLs, paths and hosts. The route of a request identifies the operation, so it stays.
    (rf"""(\b{HTTP_METHOD} "?)https?://[^/\s"]+/""", f"${{1}}{_P}{ROUTE_MARKER}/"),
    (rf"\b[a-z][a-z+.]*://{_URL_CHARACTER}+", _P),
    (rf"[\w{_P}.+-]+@[\w{_P}-]+(?:\.[\w{_P}-]+)+", _P),
    (rf"""(/{_SEGMENT}/?|{HTTP_METHOD} /)\?[^\s"']+""", "${1}"),
    (
        rf"""(\b{HTTP_METHOD}(?: "?|"? path="?)|{_ROUTE_KEY})/|{_VALUE_START}/(api/)""",
        f"${{1}}${{2}}{ROUTE_MARKER}/${{3}}",
    ),
    (rf"""(path="?)(/\S* method="?{HTTP_METHOD})""", f"${{1}}{ROUTE_MARKER}${{2}}"),
    (rf"{_VALUE_START}(?:~|\.\.?)?(?:/+{_SEGMENT}){{2,}}/?", f"${{1}}{_P}"),
    (rf"\b[A-Za-z]:(?:\\+{_SEGMENT})+", _P),
    (rf"(?:{_LABEL}\.)+{_DOMAIN}(?:\.[a-z]{{2}})?{_HOST_END}", f"{_P}${{1}}"),
    (rf"(?:[a-z{_P}-]+\.){{2,}}(?:[a-hj-np-z][a-z]|i[elnost]){_HOST_END}", f"{_P}${{1}}"),
    # A dotted name before a port is a host, unless it is a source file before a line number.
    (rf"\.({_SOURCE_FILE}:{_P})", f"{SQL_DOT}${{1}}"),
    (rf"(^|[\s=@(\[])(?:[a-z{_P}-]+\.)+[a-z]{{2,}}:{_P}", f"${{1}}{_P}"),
    (r"([:=] ?\[)[^\s,\[\]]+(?:, ?[^\s,\[\]]+)+\]", f"${{1}}{_P}]"),  # A list after a key.
    # Dates.
    (rf"\b(?:{_WEEKDAY},? )?(?:{_P}[ /-])?{_MONTH}[ /-]{_P}(?:[ :,]+{_P})*", _P),
    (rf"{_P} (?:UTC|GMT|[A-Z]{{1,2}}[SD]T|CET|[AP]M)\b", _P),
    # A part of a hexadecimal id may have no digit.
    (r"\b[a-f]{8,}\b|\b[A-F]{8,}\b", _P),
    (rf"{_P}(?:[-:]{_HEX})+([-:]{_P})", f"{_P}${{1}}"),
    (rf"\b(?:{_HEX}:)+({_P}:{_P})|({_P}:{_P})(?::{_HEX}\b)+", "${1}${2}"),
    (
        rf"{_P}-[a-f]{{2}}\b|[A-Za-z/{_P}]*{_P}[A-Za-z/{_P}]*\+[A-Za-z/+{_P}]*{_P}[A-Za-z/+{_P}]*=*",
        _P,
    ),
    # A placeholder includes the number's sign and unit, and adjacent placeholders are one.
    (rf"(^|[^\w{_P}{ROUTE_MARKER}{KEEP_END}])[-+/#]{_P}|(_)-{_P}", f"${{1}}${{2}}{_P}"),
    (rf"{_P} {UNIT}\b", _P),
    (rf" [<>~]{_P}( |$)", f" {_P}${{1}}"),
    (rf"{_P}(?:[-.:,_/+% ]*{_P})+", _P),
    (rf"{_P} \({_P}?\)", _P),
    (rf"([\w-]+{_P})(?:,? [\w-]+{_P}){{5,}}", "${1}"),  # A long list of identifiers.
)


def apply_default_masks(texts: pl.Series, has_preamble: bool) -> pl.Series:
    """Return the masked messages for `texts`, whose words with digits are placeholders.

    If `has_preamble`, each text starts with what a logger writes after the timestamp.
    """
    masked = _select_first_line(mask_sql_statements(texts).str.strip_chars())
    masked = mask_serialized_objects(masked)
    expression = pl.first()
    for pattern, replacement in (*(PREAMBLE_RULES if has_preamble else ()), *RULES):
        expression = expression.str.replace_all(simplify_classes(pattern), replacement)
    markers = {KEEP_START: "", KEEP_END: "", ROUTE_MARKER: "", SQL_DOT: ".", _P: MASK}
    masked = masked.to_frame().select(expression.str.replace_many(markers)).to_series()
    return _truncate_names(redact_cards(masked.str.strip_chars()).replace("", "(empty)"))


def _select_first_line(texts: pl.Series) -> pl.Series:
    """Return the first line of each text, with the exception type of its stack trace."""
    if not texts.str.contains("\n", literal=True).any():
        return texts
    first_line = pl.first().str.replace(r"(?s)\s*\n.*", "")
    # The last type is the one that Python raised, and the root cause in Java.
    exception_type = pl.first().str.extract(
        rf"(?s).*\n(?:Caused by: )?[\w{_P}.]*?({EXCEPTION_TYPE})(?:$|[:\s])"
    )
    is_new = ~first_line.str.contains(exception_type, literal=True)
    name = pl.when(is_new).then(first_line + " [" + exception_type + "]").otherwise(first_line)
    return texts.to_frame().select(name).to_series()


def _truncate_names(names: pl.Series) -> pl.Series:
    """Replace the middle of each long name with its digest, so that names stay distinct."""
    head, tail = _MAX_NAME_LENGTH * 2 // 3, _MAX_NAME_LENGTH // 3
    truncated = {
        name: f"{name[:head]} …{compute_digest(name[head:-tail], 4)}… {name[-tail:]}"
        for name in names.filter(names.str.len_chars() > _MAX_NAME_LENGTH)
    }
    return names.replace(truncated) if truncated else names
