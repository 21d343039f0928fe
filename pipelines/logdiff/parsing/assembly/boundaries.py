"""Trace ids, start and end markers, outcomes and header attributes in the text of records."""

from functools import cached_property

import numpy as np
import polars as pl

from logdiff.arrays import Bools, Int64s, encode_column
from logdiff.parsing.assembly.fragments import scatter_values
from logdiff.parsing.columns import map_attribute_names
from logdiff.parsing.formats.pos import POS_ID, is_digit_insensitive
from logdiff.parsing.records import ATTRIBUTE_PREFIX, get_group_names, get_id_group
from logdiff.parsing.templates.keywords import ENDING
from logdiff.parsing.templates.masking import MaskedMessages
from logdiff.settings.input import InputOptions

_OUTCOME = ATTRIBUTE_PREFIX + "outcome"

# For each pattern, whether it matches the message group with a given hash.
MatchCache = dict[str, dict[int, bool]]


class BoundaryMatcher:
    """Matches patterns in one block; one that ignores digits is tested once per message group."""

    def __init__(self, texts: pl.Series, shaped: MaskedMessages, match_cache: MatchCache) -> None:
        self._match_cache = match_cache
        self._texts = texts
        self._masked_messages = shaped
        self._matches: dict[str, Bools] = {}

    @cached_property
    def _stripped_texts(self) -> pl.Series:
        return self._texts.str.strip_chars()

    @cached_property
    def _shapes(self) -> pl.Series:
        return pl.Series(self._masked_messages.masked_texts, dtype=pl.String)

    def find_boundaries(
        self, existing_columns: list[str], options: InputOptions, headers: dict[str, str | None]
    ) -> dict[str, pl.Series]:
        """Return the boundary and attribute columns to add to `existing_columns`.

        `headers` holds the latest value of each header attribute, and is updated.
        """
        columns = {}
        if options.trace_pattern and "trace_id" not in existing_columns:
            rows, ids = self._extract_group(
                options.trace_pattern, get_id_group(options.trace_pattern)
            )
            # An id of only asterisks is redacted, and counts as null.
            unmasked_mask = _match_pattern(ids, r"[^*]")
            columns["trace_id"] = scatter_values(
                ids.filter(unmasked_mask), rows[unmasked_mask], len(self._texts)
            )
        if options.start:
            columns["starts"] = pl.Series(self.match_texts(options.start))
        else:
            closes = self.match_texts(options.end) if options.end else self._match_shapes(ENDING)
            columns["closes"] = pl.Series(closes)
        if options.end:
            columns["ends"] = pl.Series(self.match_texts(options.end))
            if _OUTCOME not in existing_columns:
                columns[_OUTCOME] = self._extract_outcomes(options.end)
        if options.headers:
            columns |= self._extract_header_columns(options, headers)
        return columns

    def match_texts(self, pattern: str) -> Bools:
        """Return a mask of the records whose text matches `pattern`."""
        if pattern not in self._matches:
            if is_digit_insensitive(pattern):
                matches = self._match_groups(pattern).take(self._masked_messages.groups)
            else:
                matches = _match_pattern(self._stripped_texts, pattern)
            self._matches[pattern] = matches
        return self._matches[pattern]

    def match_ignored(self, pattern: str) -> Bools:
        """Return a mask of the records whose text or shape matches or equals `pattern`."""
        literal = f"^{pl.escape_regex(pattern)}$"
        return self.match_texts(pattern) | self._match_shapes(pattern) | self._match_shapes(literal)

    def _match_groups(self, pattern: str) -> Bools:
        cached, hashes = self._match_cache.setdefault(pattern, {}), self._masked_messages.hashes
        if not all(map(cached.__contains__, hashes)):
            matches = _match_pattern(self._masked_messages.examples, pattern)
            cached.update(zip(hashes, matches.tolist(), strict=True))
        return np.fromiter(map(cached.__getitem__, hashes), bool, len(hashes))

    def _match_shapes(self, pattern: str) -> Bools:
        return _match_pattern(self._shapes, pattern).take(self._masked_messages.groups)

    def _extract_group(self, pattern: str, group: int) -> tuple[Int64s, pl.Series]:
        """Return the indices of the records that match `pattern`, and their capture `group`."""
        rows = np.flatnonzero(self.match_texts(pattern))
        texts = self._texts[rows]
        if pattern == POS_ID:  # This pattern is unaffected by surrounding whitespace.
            return rows, texts.str.extract(pattern, group)
        # The other patterns usually match few distinct texts.
        distinct, codes = encode_column(texts)
        return rows, distinct.str.strip_chars().str.extract(pattern, group)[codes]

    def _extract_outcomes(self, pattern: str) -> pl.Series:
        """Return the first group of `pattern`, or else the shape, for each matching record."""
        if get_group_names(pattern):
            rows, outcomes = self._extract_group(pattern, 1)
        else:
            rows = np.flatnonzero(self.match_texts(pattern))
            outcomes = self._shapes[self._masked_messages.groups[rows]]
        return scatter_values(outcomes, rows, len(self._texts))

    def _extract_header_columns(
        self, options: InputOptions, latest_values: dict[str, str | None]
    ) -> dict[str, pl.Series]:
        """Return the mask `header`, and the header attributes that apply to each record."""
        matches: dict[str, list[pl.DataFrame]] = {}
        patterns = options.headers
        for pattern in patterns:
            groups = get_group_names(pattern)
            for name, group in map_attribute_names(groups, options).items():
                if not group.isdigit():
                    rows, values = self._extract_group(pattern, groups.index(group) + 1)
                    part = pl.DataFrame({"row": rows, "value": values})
                    matches.setdefault(ATTRIBUTE_PREFIX + name, []).append(part)
        columns = {
            "header": pl.Series(np.logical_or.reduce([self.match_texts(p) for p in patterns]))
        }
        for name, parts in matches.items():
            assignments = pl.concat(parts).sort("row") if len(parts) > 1 else parts[0]
            values = pl.Series([latest_values.get(name)], dtype=pl.String).append(
                assignments["value"]
            )
            run_lengths = np.diff(assignments["row"].to_numpy(), prepend=0, append=len(self._texts))
            value_indices = np.repeat(np.arange(len(run_lengths), dtype=np.uint32), run_lengths)
            columns[name], latest_values[name] = (
                values.rechunk()[pl.Series(value_indices)],
                values[-1],
            )
        return columns


def _match_pattern(texts: pl.Series, pattern: str) -> Bools:
    matches = texts.str.contains(pattern)
    return (matches.fill_null(False) if matches.has_nulls() else matches).to_numpy()
