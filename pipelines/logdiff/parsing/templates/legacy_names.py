"""Links between current event names and those of naming version 1, for the same messages.

Version 1 masked statuses and routes, ignored level columns and kept SQL literals, and its readers
left more of a line in the message. The raw lines may be gone, so the links rest on the names alone.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby

import networkx as nx
import polars as pl

from logdiff.parsing.redaction.texts import mask_secrets
from logdiff.parsing.templates.default_masks import MASK, apply_default_masks
from logdiff.parsing.templates.event_templates import EventTemplates
from logdiff.parsing.templates.status_codes import PLACEHOLDER
from logdiff.traces.event_names import (
    HTTP_METHOD,
    LEVEL_SEVERITIES,
    SERVICE_SEPARATOR,
    SQL_STATEMENT,
    Severity,
    parse_level,
)

type Link = tuple[str, str]  # A legacy name and a current name.
type Tokens = tuple[str, ...]

_MAX_CANDIDATES = 50
# The edits that remove, one after another, what version 1 did not put into a name.
_ADDITIONS = (
    (r" \[[\w.:$]+\]$", ""),
    (r" status=\S+$", ""),
    (rf"^({HTTP_METHOD} \S+) [0-9]{{3}}$", r"\1"),
    (r"(?<![\w>])/[^\s\"/]+/[^\s\"]+|<\*>/[^\s\"]*", MASK),
    (rf" (?:{HTTP_METHOD}(?: \S+)?|route=\S+)$", ""),
    (rf"({HTTP_METHOD}) /\S*$", r"\1"),
)


def find_name_aliases(
    legacy_names: Collection[str], current_names: Collection[str], naming: EventTemplates
) -> dict[str, str]:
    """Map the names that differ only by naming version to one legacy name for each event.

    `naming` made `current_names`. A name that needs no alias is omitted.
    """
    legacy = pl.Series(sorted(legacy_names), dtype=pl.String)
    current = sorted(current_names)
    texts = mask_secrets(legacy.str.replace_all(MASK, PLACEHOLDER, literal=True), PLACEHOLDER)
    remasked = dict(
        zip(legacy, _apply_templates(apply_default_masks(texts, False), naming), strict=True)
    )
    names = pl.Series([*legacy, *current], dtype=pl.String)
    levels = dict(
        zip(names, names.to_frame().select(parse_level(pl.first())).to_series(), strict=True)
    )
    links = [
        (name, each)
        for name, text in remasked.items()
        for each in {name, text}
        if each in current_names
    ]
    links += _link_equal_words(remasked, _exclude_linked(current, links, 1), levels)
    unlinked = {name: remasked[name] for name in _exclude_linked(list(remasked), links, 0)}
    links += _link_similar_words(unlinked, _exclude_linked(current, links, 1), levels)
    # A legacy day that is rebuilt gets the current templates.
    links += zip(legacy, _apply_templates(legacy, naming), strict=True)
    aliases: dict[str, str] = {}
    for component in nx.connected_components(nx.Graph(links)):
        alias = min(component & remasked.keys())
        aliases |= {name: alias for name in component if name != alias}
    return dict(sorted(aliases.items()))


def _apply_templates(texts: pl.Series, naming: EventTemplates) -> pl.Series:
    return naming.add_names(texts.to_frame("shape").with_columns(verbatim=False))["name"]


def _exclude_linked(names: list[str], links: list[Link], side: int) -> list[str]:
    linked = {link[side] for link in links}
    return [name for name in names if name not in linked]


def _link_equal_words(
    remasked: dict[str, str], current: list[str], levels: dict[str, int | None]
) -> Iterator[Link]:
    """Link each current name to the legacy names with its words, less the fewest additions."""
    index = defaultdict(list)
    for name, text in remasked.items():
        index[_get_words(text)].append(name)
    for name in current:
        for text in _remove_additions(name):
            candidates = index.get(_get_words(text), ())
            if matches := [each for each in candidates if _has_same_level(each, name, levels)]:
                yield from ((match, name) for match in matches)
                break


def _link_similar_words(
    remasked: dict[str, str], current: list[str], levels: dict[str, int | None]
) -> list[Link]:
    """Link each name that has no link yet to its most similar counterpart that has none."""
    legacy_tokens = {name: _split_tokens(text) for name, text in remasked.items()}
    current_tokens = {name: _split_tokens(name) for name in current}
    pairs = set(_find_candidates(legacy_tokens, current_tokens))
    pairs |= {(legacy, name) for name, legacy in _find_candidates(current_tokens, legacy_tokens)}
    statements = pl.Series(current, dtype=pl.String)
    sql_names = set(statements.filter(statements.str.contains(SQL_STATEMENT)))
    scores = {
        (legacy, name): max(
            _score_match(legacy_tokens[legacy], _split_tokens(text), name in sql_names)
            for text in _remove_additions(name)
        )
        for legacy, name in sorted(pairs)
        if _has_same_level(legacy, name, levels)
    }
    links = _select_best_links(scores, side=0)
    linked = {name for _, name in links}
    remaining = {link: score for link, score in scores.items() if link[1] not in linked}
    return links + _select_best_links(remaining, side=1)


def _select_best_links(scores: dict[Link, float], side: int) -> list[Link]:
    """Return the links with the highest positive score for each name at index `side`."""
    best_scores: dict[str, float] = defaultdict(float)
    for link, score in scores.items():
        best_scores[link[side]] = max(best_scores[link[side]], score)
    return [link for link, score in scores.items() if 0 < score == best_scores[link[side]]]


def _find_candidates(sources: dict[str, Tokens], targets: dict[str, Tokens]) -> Iterator[Link]:
    """Pair each of `sources` with the `targets` that share its rarest words."""
    index = defaultdict(list)
    for name, tokens in targets.items():
        for word in set(tokens) - {MASK}:
            index[word].append(name)
    for name, tokens in sources.items():
        postings = sorted((index[word] for word in dict.fromkeys(tokens)), key=len)
        candidates = [each for posting in postings for each in posting[:_MAX_CANDIDATES]]
        yield from ((name, each) for each in candidates[:_MAX_CANDIDATES])


def _score_match(legacy: Tokens, current: Tokens, is_sql: bool) -> float:
    """Return the number of common words if `current` occurs in `legacy`, and otherwise 0.

    A parameter of `legacy` matches any token. `current` may continue after `legacy` with the
    further lines of a statement or a header. Other tokens of `legacy` lower the score slightly.
    """
    may_continue = is_sql or legacy[-1:] == (MASK,)
    best_score = 0.0
    for start in range(
        len(legacy) if is_sql else max(may_continue, len(legacy) - len(current) + 1)
    ):
        pairs = list(zip(legacy[start:], current, strict=False))
        if all(old in (new, MASK) for old, new in pairs):
            word_count = sum(old != MASK for old, _ in pairs)
            if word_count > sum(old != new for old, new in pairs):
                best_score = max(best_score, word_count + len(pairs) / len(legacy) / 2)
    return best_score


def _remove_additions(name: str) -> Iterator[str]:
    """Yield `name` without its service and with more and more of `_ADDITIONS` removed."""
    text = name.rpartition(SERVICE_SEPARATOR)[2]
    texts = [text]
    for pattern, replacement in _ADDITIONS:
        texts.append(re.sub(pattern, replacement, texts[-1]))
    for each in dict.fromkeys(texts):
        yield each
        yield re.sub(r"\bv?[0-9]{1,3}\b", MASK, each)


def _has_same_level(legacy: str, current: str, levels: dict[str, int | None]) -> bool:
    """A legacy name without a level matches any; a current name without one is INFO."""
    level = Severity.INFO if levels[current] is None else levels[current]
    return levels[legacy] in (None, level)


def _split_tokens(text: str) -> Tokens:
    """Return the words and parameters of `text`, without levels and repeated parameters."""
    tokens = re.findall(r"<\*>|\w+", re.sub(r"…(?:\w+…)?", MASK, text))
    kept = (
        each for each in tokens if each.upper() not in LEVEL_SEVERITIES or _is_word(each, tokens)
    )
    return tuple(token for token, _ in groupby(kept))


def _is_word(level: str, tokens: list[str]) -> bool:
    """Return whether `level` is a word of the message: not in upper case, and not its first."""
    return not level.isupper() and level != tokens[0]


def _get_words(text: str) -> Tokens:
    return tuple(token for token in _split_tokens(text) if token != MASK)
