"""The limits on what becomes a template parameter, for words and for values alike."""

import polars as pl

from logdiff.settings.naming import NamingOptions
from logdiff.traces.event_names import HTTP_METHOD, SERVICE_SEPARATOR

SERVICE_PREFIX = f"^.*?{SERVICE_SEPARATOR}"
ROUTE = (
    rf"""(?:\b{HTTP_METHOD} "?(?:<\*>)?|\b(?i:route|endpoint|path|uri|url)="?)/[^\s"]*"""
    r"""|/api/[^\s"]*"""
).join(("(?:", ")"))
# A position that seems to hold steps or states needs this many times `naming.slot_values`.
STEP_FACTOR = 10
# A position holds steps if a larger fraction of its values match `STEP_WORD`.
MAX_STEP_WORD_RATE = 0.3


def is_kept(token: pl.Expr, options: NamingOptions) -> pl.Expr:
    """Return whether `token` overlaps a match of `options.keep` in the column `text`."""
    matches = [pl.col("text").str.extract_all(pattern).list.join(" ") for pattern in options.keep]
    return pl.any_horizontal(
        pl.lit(False),
        *(match.str.contains(token.str.strip_chars("\"'"), literal=True) for match in matches),
        *(token.str.contains(pattern) for pattern in options.keep),
    )
