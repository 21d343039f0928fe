"""SQL statements in messages: the whole structure stays, and the literals are masked."""

import polars as pl

from logdiff.parsing.templates.status_codes import PLACEHOLDER
from logdiff.traces.event_names import SQL_STATEMENT

# Stands for the dot of a qualified column, so that no mask takes `orders.net` for a host.
SQL_DOT = "\x04"

_VALUE = (
    rf"(?:(?:-?[$:@]?{PLACEHOLDER}(?:\.{PLACEHOLDER})?|\?|%s|%\([\w{PLACEHOLDER}]+\)s"
    rf"|[:@][\w{PLACEHOLDER}]+|(?i:null|true|false|default))(?:::\w+)?)"
)
_ROW = rf"\( ?{_VALUE}(?: ?, ?{_VALUE})* ?\)"
_RULES = (
    # One pass, because a literal may contain "--" and a comment may contain a quote.
    (
        r"(?s)(?:\b[ENXBb])?('(?:[^'\\]|\\.|'')*'|'.*|\$\$.*?\$\$)|/\*.*?\*/|--[^\n]*",
        "\x05${1}\x06",
    ),
    ("\x05\x06", " "),
    ("(?s)\x05.*?\x06", PLACEHOLDER),
    (r"\s+", " "),
    # The length of a list depends on the data.
    (rf"(?i)(\bIN ?){_ROW}", f"${{1}}({PLACEHOLDER})"),
    (rf"({_ROW})(?: ?, ?{_ROW})+", "${1}"),
    (r" ?; ?$", ""),
    (r"\.", SQL_DOT),
    (f"{PLACEHOLDER}{SQL_DOT}{PLACEHOLDER}", PLACEHOLDER),
)
# A statement starts in the first line of a message, or in the second after a label.
_STATEMENT_START = r"^(?P<prefix>\s*[^\n]*?(?::\s+)?)(?P<statement>" + SQL_STATEMENT + "(?s:.*))"


def mask_sql_statements(texts: pl.Series) -> pl.Series:
    """Join the lines of each SQL statement in `texts` and mask its literals."""
    rows = texts.str.contains(SQL_STATEMENT).arg_true()
    if rows.is_empty():
        return texts
    prefixes, statements = texts[rows].str.extract_groups(_STATEMENT_START).struct.unnest()
    # A quote that opens before the statement closes after it.
    is_quoted = prefixes.str.ends_with("'")
    statements = statements.str.replace(r"'[^']*$", "").zip_with(is_quoted, statements)
    for pattern, replacement in _RULES:
        statements = statements.str.replace_all(pattern, replacement)
    masked = prefixes.str.replace_all(r"\s+", " ") + statements
    return texts.clone().scatter(rows, masked.zip_with(masked.is_not_null(), texts[rows]))
