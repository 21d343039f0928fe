"""Masked messages: a message without its variable parts, independent of every other message."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logdiff.arrays import Int32s, Int64s, encode_column
from logdiff.parsing.redaction.texts import mask_secrets, redact_texts
from logdiff.parsing.string_buffers import get_string_buffers
from logdiff.parsing.templates.default_masks import MASK, apply_default_masks
from logdiff.parsing.templates.record_fields import NAME_FIELDS, build_requests, compose_names
from logdiff.parsing.templates.status_codes import (
    CODE_KEYWORD,
    KEEP_END,
    KEEP_START,
    PLACEHOLDER,
    find_code_positions,
    mark_codes,
)
from logdiff.settings.naming import NamingOptions
from logdiff.traces import hash_events

WORD_WITH_DIGIT = r"[A-Za-z]*[0-9][A-Za-z0-9]*"

SHAPE_SCHEMA = pl.Schema(
    {
        "shape_id": pl.Int64(),
        "shape": pl.String(),  # The masked message.
        "verbatim": pl.Boolean(),  # From an `event` column, so no template applies to it.
        "example": pl.String(),
        "merchant": pl.String(),  # The merchant of the example's record.
    }
)


@dataclass(frozen=True)
class MaskedMessages:
    """Record `i` is in group `groups[i]`, whose masked message is `shapes[groups[i]]`."""

    groups: Int32s
    first_rows: Int32s  # The index of the first record of each group.
    hashes: list[int]  # Equal for groups, of any block, whose messages differ only in digits.
    examples: pl.Series  # The stripped text of each first record.
    shape_ids: Int64s
    masked_texts: list[str]  # None for a record without an event.
    digests: NDArray[np.int16]


class MessageMasker:
    """Masks each distinct group of messages once, across blocks and files."""

    def __init__(self, options: NamingOptions) -> None:
        self._options = options
        self._code_positions: dict[int, int] = {}
        # The id and masked message by group hash or by text, without and with a preamble.
        self._cache: tuple[dict[str | int, tuple[int, str]], ...] = ({}, {})
        # The result of `compose_names` by its columns and then by its row.
        self._composed_names: dict[tuple, dict[tuple, str]] = defaultdict(dict)

    def mask_records(self, records: pl.DataFrame, has_preamble: bool) -> MaskedMessages:
        """Mask the `event` or else the `message` of `records`, and add their level and status."""
        is_verbatim = "event" in records.columns
        if is_verbatim:
            masked = self._mask_events(records["event"])
        else:
            trace_ids = records.get_column("trace_id", default=None)
            masked = self._mask_messages(records["message"], trace_ids, has_preamble)
        fields = {
            name: encode_column(records[name]) for name in NAME_FIELDS if name in records.columns
        }
        if (requests := build_requests(records)) is not None:
            masked_requests = self._mask_messages(requests, None, has_preamble=False)
            request_names = pl.Series(masked_requests.masked_texts).replace("(empty)", None)
            fields["request"] = request_names, masked_requests.groups
        return self._add_fields(masked, fields, is_verbatim) if fields else masked

    def _add_fields(
        self, masked: MaskedMessages, fields: dict[str, tuple[pl.Series, Int32s]], is_verbatim: bool
    ) -> MaskedMessages:
        """Split the groups of `masked` by `fields`, each the distinct values and the row codes."""
        groups, group_count = masked.groups, len(masked.first_rows)
        for values, codes in fields.values():
            if len(values) > 1:
                distinct, groups = encode_column(
                    pl.Series(groups.astype(np.int64) * len(values) + codes)
                )
                group_count = len(distinct)
        first_rows = _find_first_rows(groups, group_count)
        message_groups = masked.groups[first_rows]
        columns = {name: values[codes[first_rows]] for name, (values, codes) in fields.items()}
        columns["name"] = pl.Series(masked.masked_texts, dtype=pl.String)[message_groups]
        rows = pl.DataFrame(columns).cast(pl.String)
        cache, keys = self._composed_names[is_verbatim, *columns], rows.rows()
        if uncached := {key: group for group, key in enumerate(keys) if key not in cache}:
            composed = compose_names(rows[list(uncached.values())], is_verbatim)
            cache.update(zip(uncached, composed, strict=True))
        names = [cache[key] for key in keys]
        return replace(
            masked,
            groups=groups,
            first_rows=first_rows,
            hashes=[masked.hashes[group] for group in message_groups],
            examples=masked.examples[message_groups],
            shape_ids=_hash_names(names, is_verbatim),
            masked_texts=names,
        )

    def _mask_events(self, events: pl.Series) -> MaskedMessages:
        distinct, groups = encode_column(events)
        names = redact_texts(apply_user_masks(distinct, self._options)).to_list()
        return MaskedMessages(
            groups,
            _find_first_rows(groups, len(distinct)),
            distinct.hash().to_list(),
            distinct.str.strip_chars(),
            _hash_names(names, is_verbatim=True),
            names,
            np.zeros(len(groups), np.int16),
        )

    def _mask_messages(
        self, messages: pl.Series, trace_ids: pl.Series | None, has_preamble: bool
    ) -> MaskedMessages:
        from logdiff.parsing.kernels import group_messages

        texts = messages.fill_null("") if messages.has_nulls() else messages
        texts = apply_user_masks(texts, self._options, PLACEHOLDER)
        for pattern in self._options.keep:
            texts = texts.str.replace_all(pattern, f"{KEEP_START}${{0}}{KEEP_END}")
        buffers = get_string_buffers(texts)
        groups, first_rows, hashes, digests = group_messages(*buffers)
        code_positions = self._get_code_positions(texts, first_rows, hashes.tolist())
        if code_positions.any():
            from logdiff.parsing.templates.code_kernel import hash_codes

            row_hashes = hashes[groups] ^ hash_codes(*buffers, groups, code_positions)
            distinct, groups = encode_column(pl.Series(row_hashes))
            first_rows, hashes = _find_first_rows(groups, len(distinct)), distinct.to_numpy()
        cache, keys = self._cache[has_preamble], hashes.tolist()
        first_texts = texts[first_rows]
        if trace_ids is not None and (edited := _mask_own_ids(first_texts, trace_ids[first_rows])):
            # The masked message depends on the trace id too, so the hash does not determine it.
            first_texts = first_texts.scatter(list(edited), list(edited.values()))
            for group, text in edited.items():
                keys[group] = text
        if uncached := {key: group for group, key in enumerate(keys) if key not in cache}:
            names = _mask_texts(first_texts[list(uncached.values())], has_preamble).to_list()
            entries = zip(hash_events(names).tolist(), names, strict=True)
            cache.update(zip(uncached, entries, strict=True))
        return MaskedMessages(
            groups,
            first_rows,
            hashes.tolist(),
            messages[first_rows].str.strip_chars(),
            np.array([cache[key][0] for key in keys], np.int64),
            [cache[key][1] for key in keys],
            digests,
        )

    def _get_code_positions(
        self, texts: pl.Series, first_rows: Int32s, hashes: list[int]
    ) -> Int64s:
        """Return the result of `find_code_positions` for each group of `texts`."""
        cache = self._code_positions
        if uncached := {key: group for group, key in enumerate(hashes) if key not in cache}:
            first_texts = texts[first_rows[list(uncached.values())]]
            positions = np.zeros(len(uncached), np.int64)
            if len(rows := first_texts.str.contains(CODE_KEYWORD).arg_true()):
                positions[rows] = find_code_positions(_mask_digits(first_texts[rows]))
            cache.update(zip(uncached, positions.tolist(), strict=True))
        return np.array([cache[key] for key in hashes], np.int64)


def apply_user_masks(texts: pl.Series, options: NamingOptions, mask: str = MASK) -> pl.Series:
    """Replace the matches of `options.masks` in `texts`, or only their one group, with `mask`."""
    for pattern in options.masks:
        if split_pattern := _split_around_group(pattern):
            texts = texts.str.replace_all(split_pattern, f"${{before}}{mask}${{after}}")
        else:
            texts = texts.str.replace_all(pattern, mask)
    return texts


def _mask_texts(texts: pl.Series, has_preamble: bool) -> pl.Series:
    texts = mask_secrets(texts, PLACEHOLDER)
    if len(rows := texts.str.contains(CODE_KEYWORD).arg_true()):
        # Only a code with digits is kept; `mark_codes` also marks placeholders.
        marked = mark_codes(texts[rows]).str.replace_all(
            KEEP_START + PLACEHOLDER + KEEP_END, PLACEHOLDER, literal=True
        )
        texts = texts.clone().scatter(rows, marked)
    return apply_default_masks(_mask_digits(texts), has_preamble)


def _mask_digits(texts: pl.Series) -> pl.Series:
    """Replace each word with a digit, except in kept text, with a placeholder."""
    # Kept text matches whole, and the placeholder that is appended to it is removed again.
    kept_text = f"({KEEP_START}[^{KEEP_END}]*{KEEP_END})"
    return texts.str.replace_all(
        f"{kept_text}|{WORD_WITH_DIGIT}", f"${{1}}{PLACEHOLDER}"
    ).str.replace_all(KEEP_END + PLACEHOLDER, KEEP_END, literal=True)


def _hash_names(names: list[str], is_verbatim: bool) -> Int64s:
    return hash_events("=" * is_verbatim + (name or "") for name in names)


def _find_first_rows(groups: Int32s, group_count: int) -> Int32s:
    first_rows = np.empty(group_count, np.int32)
    first_rows[groups[::-1]] = np.arange(len(groups) - 1, -1, -1, dtype=np.int32)
    return first_rows


def _split_around_group(pattern: str) -> str | None:
    """Return `pattern` with the groups `before` and `after`, if it has one top-level group."""
    depth, spans, group_start = 0, [], None
    for token in re.finditer(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\((?:\?(?!P?<))?|[)|]", pattern):
        if token[0].startswith("("):
            group_start = token.start() if not depth and token[0] == "(" else group_start
            depth += 1
        elif token[0] == ")":
            depth -= 1
            if not depth and group_start is not None:
                spans.append((group_start, token.end()))
                group_start = None
        elif token[0] == "|" and not depth:
            return None
    if len(spans) != 1 or pattern[spans[0][1] :].startswith(("*", "+", "?", "{")):
        return None
    flags = re.match(r"(?:\(\?[a-zA-Z]+\))?", pattern)[0]  # type: ignore[index]
    start, end = spans[0]
    before, group, after = pattern[len(flags) : start], pattern[start:end], pattern[end:]
    return f"{flags}(?P<before>{before}){group}(?P<after>{after})"


def _mask_own_ids(texts: pl.Series, trace_ids: pl.Series) -> dict[int, str]:
    """Return, by row, the texts whose trace id has no digit, with that id masked."""
    rows = trace_ids.str.contains(r"^\D+$").arg_true()
    return {
        row: re.sub(rf"(?<![^\W_]){re.escape(trace_id)}(?![^\W_])", PLACEHOLDER, text)
        for row, text, trace_id in zip(rows, texts[rows], trace_ids[rows], strict=True)
    }
