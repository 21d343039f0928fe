"""Generalizes strict paths by merging each with its nearest neighbours in edit distance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, prod
from typing import NamedTuple

import numpy as np

from logdiff.arrays import Bools, Int32s
from logdiff.jit import jit_entry_point
from logdiff.rules.bayspec.paths import TOLERANCE, MiningGraph, VertexPath


class Symbol(NamedTuple):
    """One of these vertices; if `optional`, perhaps none."""

    choices: frozenset[int]
    optional: bool = False


@dataclass(frozen=True)
class Pattern:
    """The paper's regular expression: literals, alternations and the ?-quantifier."""

    symbols: tuple[Symbol, ...]

    @classmethod
    def from_path(cls, path: VertexPath) -> Pattern:
        return cls(tuple(Symbol(frozenset({vertex})) for vertex in path))

    @property
    def literal_ratio(self) -> float:
        literals = sum(len(s.choices) == 1 and not s.optional for s in self.symbols)
        return literals / len(self.symbols)

    @property
    def combinations(self) -> int:
        return prod(len(symbol.choices) + symbol.optional for symbol in self.symbols)

    def trim_optional(self) -> Pattern:
        """Return the pattern without optional symbols at either end, which constrain nothing."""
        required = [i for i, symbol in enumerate(self.symbols) if not symbol.optional]
        return Pattern(self.symbols[required[0] : required[-1] + 1] if required else ())

    def compute_edit_matrix(self, path: VertexPath) -> Int32s:
        equal = [[vertex in symbol.choices for vertex in path] for symbol in self.symbols]
        return _compute_levenshtein_matrix(np.array(equal, np.bool_))

    def merge_path(self, path: VertexPath) -> Pattern:
        """Merge `path` by backtracking the edit matrix, with the rules of the paper's table 1."""
        matrix, symbols = self.compute_edit_matrix(path).tolist(), []
        i, j = len(self.symbols), len(path)
        while i or j:
            choices, optional = self.symbols[i - 1]
            if i and j and matrix[i][j] == matrix[i - 1][j - 1] + (path[j - 1] not in choices):
                symbols.append(Symbol(choices | {path[j - 1]}, optional))
                i, j = i - 1, j - 1
            elif i and matrix[i][j] == matrix[i - 1][j] + 1:
                symbols.append(Symbol(choices, optional=True))
                i -= 1
            else:
                symbols.append(Symbol(frozenset({path[j - 1]}), optional=True))
                j -= 1
        return Pattern(tuple(reversed(symbols)))


def merge_by_metrics(
    paths: Sequence[VertexPath], literal_ratio: tuple[float, float]
) -> list[Pattern]:
    """Generalize each of `paths` until both metrics are in range (the paper's algorithm 2)."""
    low, high = literal_ratio
    return _merge_paths(
        paths,
        is_too_general=lambda p: (
            p.literal_ratio < low or p.combinations > 2 ** (len(p.symbols) / 2)
        ),
        is_done=lambda p: p.literal_ratio <= high and p.combinations >= 2 ** (len(p.symbols) / 5),
    )


def merge_by_comparison(
    paths: Sequence[VertexPath],
    graph: MiningGraph,
    validation: Sequence[MiningGraph],
    min_likelihood: float,
    min_literal_ratio: float,
) -> list[Pattern]:
    """Generalize each of `paths` until a `validation` graph has a match of `min_likelihood`."""
    vertex_indices = {vertex: index for index, vertex in enumerate(graph.vertices)}
    surplus = {
        (vertex_indices.get(other.vertices[a]), vertex_indices.get(other.vertices[b])): weight
        - 1
        + min_likelihood
        for other in validation
        for a, edges in enumerate(other.edges)
        for b, weight in edges.items()
    }

    def is_confirmed(pattern: Pattern) -> bool:
        # For each vertex at which a match can end, the minimal weight in excess of the limit.
        reached: dict[int, float] = {}
        for symbol_index, symbol in enumerate(pattern.symbols):
            next_weights = {
                b: min(
                    (path_weight + surplus.get((a, b), inf) for a, path_weight in reached.items()),
                    default=inf,
                )
                for b in symbol.choices
            }
            for vertex, path_weight in reached.items() if symbol.optional else ():
                next_weights[vertex] = min(path_weight, next_weights.get(vertex, inf))
            reached = next_weights if symbol_index else dict.fromkeys(symbol.choices, 0.0)
        return min(reached.values(), default=inf) <= TOLERANCE

    return _merge_paths(
        paths,
        is_too_general=lambda p: (
            p.literal_ratio < min_literal_ratio or p.combinations > 2.5 ** (len(p.symbols) / 2)
        ),
        is_done=lambda p: is_confirmed(p.trim_optional()),
    )


def _merge_paths(
    paths: Sequence[VertexPath],
    is_too_general: Callable[[Pattern], bool],
    is_done: Callable[[Pattern], bool],
) -> list[Pattern]:
    """Merge `paths`, most probable first. A pattern with all paths of another is redundant."""
    table = np.full((len(paths), max(map(len, paths), default=0) + 1), -1, np.int32)
    for row, path in zip(table, paths, strict=True):
        row[: len(path)] = path
    patterns: dict[frozenset[int], Pattern] = {}
    # Per path, the keys that contain it.
    keys_by_path: list[list[frozenset[int]]] = [[] for _ in paths]
    for index, path in enumerate(paths):
        pattern, members = Pattern.from_path(path), frozenset[int]()
        for other in np.argsort(_compute_distances(table, index), kind="stable").tolist():
            members |= {other}
            if any(key <= members for key in keys_by_path[other]):
                break
            if is_too_general(
                pattern := pattern if other == index else pattern.merge_path(paths[other])
            ):
                break
            if len(pattern.trim_optional().symbols) > 1 and is_done(pattern):
                for superset_key in (key for key in keys_by_path[index] if members <= key):
                    patterns.pop(superset_key, None)
                patterns[members] = pattern.trim_optional()
                for member in members:
                    keys_by_path[member].append(members)
                break
    return list(dict.fromkeys(patterns.values()))


@jit_entry_point
def _compute_levenshtein_matrix(equal: Bools) -> Int32s:
    matrix = np.empty((equal.shape[0] + 1, equal.shape[1] + 1), np.int32)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            if i == 0 or j == 0:
                matrix[i, j] = i + j
            else:
                diagonal = matrix[i - 1, j - 1] + (not equal[i - 1, j - 1])
                matrix[i, j] = min(diagonal, matrix[i - 1, j] + 1, matrix[i, j - 1] + 1)
    return matrix


@jit_entry_point
def _compute_distances(table: Int32s, index: int) -> Int32s:
    """Return the edit distance from row `index` of `table` to each row. Rows end with -1."""
    distances, length = np.empty(len(table), np.int32), table[index].argmin()
    for other in range(len(table)):
        equal = np.empty((length, table[other].argmin()), np.bool_)
        for i in range(length):
            for j in range(equal.shape[1]):
                equal[i, j] = table[index, i] == table[other, j]
        distances[other] = _compute_levenshtein_matrix(equal)[-1, -1]
    return distances
