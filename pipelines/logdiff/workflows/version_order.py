"""Sorts releases in version order."""

import re
from collections.abc import Mapping
from datetime import date

_PART = re.compile(r"[0-9]+|[^\W\d_]+")
# A commit hash, unless a dotted version comes before it.
_COMMIT_HASH = re.compile(r"(?:[^\d.]*[\W_]|g)?[0-9a-f]{7,40}(?![0-9a-z.])", re.IGNORECASE)
_PRERELEASES = ("dev", "snapshot", "alpha", "beta", "pre", "preview", "rc")
_PRERELEASE, _END, _WORD, _NUMBER = range(4)


def compute_version_key(release: str) -> tuple[list[tuple[int, int, str]], str]:
    """Return the sort key of `release`: 4.9.0, 4.9.0-hotfix, 4.9.1, 4.10.0-rc2, 4.10.0, v4.11."""
    text = re.sub(r"^v(?=\d)", "", release.lower())
    # 1.0a1 comes before 1.0, and 1.0a after it.
    text = re.sub(r"(?<=\d)[ab](?=\d+$)", lambda m: "alpha" if m[0] == "a" else "beta", text)
    parts = _PART.findall(text)
    return [*map(_rank_part, parts), (_END, 0, "")], release


def list_predecessors(release: str, first_days: Mapping[str, date]) -> list[str]:
    """Return the releases of `first_days` that precede `release`, the nearest first.

    A commit hash has no order, so it follows the releases that appeared on an earlier day.
    """
    if _COMMIT_HASH.match(release):
        earlier = [name for name, day in first_days.items() if day < first_days[release]]
        return sorted(
            earlier, key=lambda name: (first_days[name], compute_version_key(name)), reverse=True
        )
    earlier = [
        name for name in first_days if compute_version_key(name) < compute_version_key(release)
    ]
    return sorted(earlier, key=compute_version_key, reverse=True)


def _rank_part(part: str) -> tuple[int, int, str]:
    if part in _PRERELEASES:
        return _PRERELEASE, _PRERELEASES.index(part), ""
    if part[0] in "0123456789":
        digits = part.lstrip("0")
        return _NUMBER, len(digits), digits
    return _WORD, 0, part
