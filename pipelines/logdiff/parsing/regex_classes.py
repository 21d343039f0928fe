"""Character classes that compile quickly.

Polars caches 32 regular expressions per thread, so each block of a file compiles its rules
again. Unicode's `\\w` and `\\b` take most of that time.
"""

from functools import cache

# ASCII word characters, and the blocks of alphabets and ideographs.
_WORD_CHARACTER = r"[0-9A-Za-z_\u00c0-\u1fff\u3040-\ud7ff]"


@cache
def simplify_classes(pattern: str) -> str:
    """Return `pattern` with a few ranges for `\\w`, and with ASCII word boundaries for `\\b`."""
    return pattern.replace(r"\w", _WORD_CHARACTER).replace(r"\b", r"(?-u:\b)")
