"""Formats counts, percentages, durations and event names as text."""

from collections.abc import Sequence

_MAX_NAME_LENGTH = 140  # A finding's `events` hold the untruncated names.


def quote_name(name: str | None) -> str:
    if name is None:
        return "the end of the trace"
    if len(name) > _MAX_NAME_LENGTH:
        name = f"{name[: _MAX_NAME_LENGTH - 30].rstrip()} … {name[-27:].lstrip()}"
    return f"“{name}”"


def format_after(name: str | None) -> str:
    return "at the start" if name is None else f"after {quote_name(name)}"


def format_before(name: str | None) -> str:
    return "at the end" if name is None else f"before {quote_name(name)}"


def format_list(names: Sequence[str]) -> str:
    if len(names) > 3:
        return f"{quote_name(names[0])}, {quote_name(names[1])} and {len(names) - 2} more events"
    *first, last = map(quote_name, names)
    return f"{', '.join(first)} and {last}" if first else last


def format_rename(old: str, new: str, *, partly: bool) -> str:
    """Describe the renaming of `old` to `new`; `partly` means that `old` is still logged."""
    if partly:
        return f"{quote_name(new)} is logged in the place of {quote_name(old)}"
    return f"{quote_name(old)} is now logged as {quote_name(new)}"


def choose_verb_form(names: Sequence[object], singular: str, plural: str) -> str:
    return singular if len(names) == 1 else plural


def format_percent(rate: float) -> str:
    if rate == 0 or 0.0995 <= rate <= 0.99 or rate == 1:
        return f"{rate:.0%}"
    if rate > 0.99:
        return f"{min(rate, 0.999):.1%}"
    return f"{100 * rate:.2g}%" if rate >= 0.0001 else "<0.01%"


def format_duration(ms: float) -> str:
    for unit, size in (("days", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if ms >= (size if unit == "s" else 2 * size):
            return f"{ms / size:.3g} {unit}"
    return f"{ms:.0f} ms" if ms >= 10 else f"{ms:.2g} ms"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def format_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
