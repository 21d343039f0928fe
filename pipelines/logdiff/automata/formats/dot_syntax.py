"""The DOT language: text to nodes, edges and attributes, each with its position in the text."""

import html.entities
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

from logdiff.automata.formats.source_text import ModelSource, format_excerpt
from logdiff.errors import ModelError

Attributes = dict[str, str]  # Values are as written between the quotes; see `unescape`.

_MAX_DEPTH = 50
# Edges that `{a b} -> {c d}` may add beyond one per arrow; their number grows quadratically.
MAX_EXPANDED_EDGE_COUNT = 500_000
_KEYWORDS = {"strict", "graph", "digraph", "subgraph", "node", "edge"}
_TOKEN = re.compile(
    r"""(?:\s+|//[^\n]*|\#[^\n]*|/\*.*?\*/)*+
    (?: "(?P<quoted>(?:[^"\\]+|\\.)*+)"
      | (?P<mark>->|--|[][{}=;,:+])
      | (?P<word>-?[\w.]+)
      | <(?P<html>(?:[^<>]+|<[^<>]*>)*+)>
      | (?P<end>\Z)
      | (?P<stray>.))""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r'\\(\r?\n|["\\nlr])|&#([0-9]{1,6});|&\w+;')
_ESCAPED = {'"': '"', "\\": "\\", "n": "\n", "l": "\n", "r": "\n"}
_UNSAFE = re.compile(r'["\\\x00-\x1f\x7f-\x9f\ud800-\udfff]|&(?=#?\w+;)|\A\s|\s\Z')
_SAFE = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "&": "&amp;"}


def escape_string(text: str) -> str:
    """Escape `text` for a quoted DOT string; `unescape` is the inverse."""
    return _UNSAFE.sub(lambda match: _SAFE.get(match[0]) or f"&#{ord(match[0])};", text)


def unescape_string(text: str) -> str:
    def decode_character(match: re.Match[str]) -> str:
        if match[1]:
            return _ESCAPED.get(match[1], "")
        if match[2]:
            return chr(int(match[2]))
        return html.entities.html5.get(match[0][1:], match[0])

    return _ESCAPE.sub(decode_character, text.strip())


class Node(NamedTuple):
    attributes: Attributes
    position: int


class Edge(NamedTuple):
    source: str
    target: str
    attributes: Attributes
    position: int


@dataclass
class DotGraph:
    name: str = ""
    attributes: Attributes = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)  # In order of first mention.
    edges: list[Edge] = field(default_factory=list)
    is_closed: bool = False  # Whether the last brace was there.


class _Token(NamedTuple):
    kind: str  # "id", "end", or the keyword or mark itself.
    text: str
    position: int


def parse_graph(source: ModelSource) -> DotGraph:
    return _Parser(source).parse_graph()


def _tokenize_source(source: ModelSource) -> Iterator[_Token]:
    for match in _TOKEN.finditer(source.text):
        kind = match.lastgroup or "stray"
        text, position = match[kind], match.start(kind)
        if kind == "mark" or (kind == "word" and text.lower() in _KEYWORDS):
            yield _Token(text.lower(), text, position)
        elif kind == "html":
            yield _Token("id", re.sub(r"<[^<>]*>", "", text).replace("\\", "\\\\"), position)
        elif kind == "end":
            yield _Token(kind, text, len(source.text.rstrip()))
        elif kind != "stray":
            yield _Token("id", text, position)
        elif text == '"':
            raise source.build_error(
                _find_unclosed_quote(source.text, position), "a quote is never closed"
            )
        else:
            cause = (
                f'unexpected {format_excerpt(text)}; put names and labels in straight quotes: "..."'
            )
            raise source.build_error(_find_unclosed_quote(source.text, position), cause)


def _find_unclosed_quote(text: str, position: int) -> int:
    """Return the start of a line before `position` that lacks a quote, else `position`."""
    for line in re.finditer(r"(?m)^(?!\s*(?://|#)).+", text[:position].rpartition("\n")[0]):
        if re.sub(r"\\.", "", line[0]).count('"') % 2 and line[0].rstrip().endswith(("]", ";")):
            return line.start()
    return position


class _Parser:
    def __init__(self, source: ModelSource) -> None:
        self.source = source
        self.tokens = _tokenize_source(source)
        self.next = next(self.tokens)
        self.graph = DotGraph()
        self.expanded_edge_count = 0

    def parse_graph(self) -> DotGraph:
        self.accept_token("strict")
        if self.next.kind == "graph":
            raise self.source.build_error(
                self.next.position, "a model must be a digraph, not a graph"
            )
        self.expect_token("digraph", "'digraph'")
        if self.next.kind == "id":
            self.graph.name = self.parse_identifier()
        self.expect_token("{", "'{'")
        self.parse_statements({}, {}, 0)
        self.graph.is_closed = self.accept_token("}")
        self.accept_token(";")
        if self.next.kind != "end":
            raise self.build_syntax_error("nothing after the graph's closing brace")
        return self.graph

    def accept_token(self, kind: str) -> bool:
        if self.next.kind != kind:
            return False
        self.next = next(self.tokens)
        return True

    def expect_token(self, kind: str, description: str) -> str:
        text = self.next.text
        if not self.accept_token(kind):
            raise self.build_syntax_error(description)
        return text

    def build_syntax_error(self, description: str) -> ModelError:
        position = _find_unclosed_quote(self.source.text, self.next.position)
        if position != self.next.position:
            return self.source.build_error(position, "a quote is never closed")
        actual = (
            "the end of the file" if self.next.kind == "end" else format_excerpt(self.next.text)
        )
        return self.source.build_error(position, f"expected {description}, but found {actual}")

    def parse_identifier(self, description: str = "a name") -> str:
        text = self.expect_token("id", description)
        while self.accept_token("+"):
            text += self.expect_token("id", "text after '+'")
        return text

    def parse_attributes(self) -> Attributes:
        attributes = {}
        while self.accept_token("["):
            while not self.accept_token("]"):
                key = self.parse_identifier("an attribute or ']'")
                self.expect_token("=", f"'=' after {format_excerpt(key)}, or a ']' before it")
                attributes[key] = self.parse_identifier(f"a value for {format_excerpt(key)}")
                _ = self.accept_token(",") or self.accept_token(";")
        return attributes

    def parse_statements(self, nodes: Attributes, edges: Attributes, depth: int) -> list[str]:
        """Read up to a closing brace under the given defaults; return the nodes mentioned."""
        node_names = []
        while self.next.kind not in ("}", "end"):
            if self.accept_token("node"):
                nodes = nodes | self.parse_attributes()
            elif self.accept_token("edge"):
                edges = edges | self.parse_attributes()
            elif self.accept_token("graph"):
                self.graph.attributes |= self.parse_attributes()
            elif not self.accept_token(";"):
                node_names += self.parse_statement(nodes, edges, depth)
        return list(dict.fromkeys(node_names))

    def parse_statement(self, nodes: Attributes, edges: Attributes, depth: int) -> list[str]:
        position = self.next.position
        groups = [self.parse_endpoint(nodes, edges, depth)]
        while self.accept_token("->"):
            groups.append(self.parse_endpoint(nodes, edges, depth))
        if self.next.kind == "--":
            raise self.build_syntax_error("'->'")
        attributes = self.parse_attributes()
        if len(groups) == 1:
            for name in groups[0]:
                self.graph.nodes[name].attributes.update(attributes)
        for sources, targets in pairwise(groups):
            self.expanded_edge_count += max(0, len(sources) * len(targets) - 1)
            if self.expanded_edge_count > MAX_EXPANDED_EDGE_COUNT:
                raise self.source.build_error(
                    position,
                    f"an arrow from {len(sources):,} to {len(targets):,} nodes brings the edges "
                    f"between node lists over the limit of {MAX_EXPANDED_EDGE_COUNT:,}",
                )
            for source, target in product(sources, targets):
                self.graph.edges.append(Edge(source, target, edges | attributes, position))
        return [name for group in groups for name in group]

    def parse_endpoint(self, nodes: Attributes, edges: Attributes, depth: int) -> list[str]:
        if self.next.kind in ("subgraph", "{"):
            return self.parse_subgraph(nodes, edges, depth + 1)
        names: list[str] = []
        while not names or self.accept_token(","):
            position, name = self.next.position, self.parse_identifier("a state")
            if self.accept_token("="):
                self.graph.attributes[name] = self.parse_identifier(
                    f"a value for {format_excerpt(name)}"
                )
                return names
            while self.accept_token(":"):
                self.parse_identifier("a port")
            if name not in self.graph.nodes:
                self.graph.nodes[name] = Node(dict(nodes), position)
            names.append(name)
        return names

    def parse_subgraph(self, nodes: Attributes, edges: Attributes, depth: int) -> list[str]:
        if depth > _MAX_DEPTH:
            raise self.source.build_error(self.next.position, f"braces nest over {_MAX_DEPTH} deep")
        if self.accept_token("subgraph"):
            self.accept_token("id")
        self.expect_token("{", "'{'")
        node_names = self.parse_statements(nodes, edges, depth)
        self.expect_token("}", "'}'")
        return node_names
