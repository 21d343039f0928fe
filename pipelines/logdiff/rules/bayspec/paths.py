"""The mining graph of a network, and its paths of least average weight."""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from logdiff.rules.bayspec.network import Network, Vertex

type VertexPath = tuple[int, ...]

TOLERANCE = 1e-9
_TERMINAL = -1


@dataclass(frozen=True, eq=False)
class MiningGraph:
    """Edges lead to later vertices. A path runs from one of `starts` to one of `ends`.

    These stand for the paper's edges from s and to t, which count for nothing in an average.
    """

    vertices: tuple[Vertex, ...]
    # Per vertex: 1 minus the probability of each successor.
    edges: tuple[dict[int, float], ...]
    starts: frozenset[int]
    ends: frozenset[int]

    @classmethod
    def from_network(cls, network: Network) -> MiningGraph:
        variables = network.variables
        vertices = tuple(vertex for variable in variables for vertex in variable.vertices)
        vertex_indices = {vertex: index for index, vertex in enumerate(vertices)}
        variable_vertices = [
            [vertex_indices[vertex] for vertex in variable.vertices] for variable in variables
        ]
        edges: tuple[dict[int, float], ...] = tuple({} for _ in vertices)
        for child, variable in enumerate(variables):
            for parent in variable.parents:
                weights = (1 - network.compute_conditional(child, (parent,))).tolist()
                for source, row in zip(variable_vertices[parent], weights, strict=False):
                    edges[source].update(zip(variable_vertices[child], row, strict=False))
        starts = (
            v
            for i, variable in enumerate(variables)
            if variable.first
            for v in variable_vertices[i]
        )
        ends = (
            v for i, variable in enumerate(variables) if variable.last for v in variable_vertices[i]
        )
        return cls(vertices, edges, frozenset(starts), frozenset(ends))

    def iter_paths(
        self, min_likelihood: float, starts: Collection[int] = ()
    ) -> Iterator[tuple[float, VertexPath]]:
        """Yield (mean weight, path) in increasing order, by Yen's algorithm, to `min_likelihood`.

        Each path is the best one that deviates from an earlier one at a given vertex.
        """
        initial_paths = (self._find_best_path((start,), 0.0, ()) for start in starts or self.starts)
        heap: list[tuple[float, VertexPath, int, VertexPath]] = [
            (*best, 1, ()) for best in initial_paths if best
        ]
        heapq.heapify(heap)
        while heap and heap[0][0] <= 1 - min_likelihood + TOLERANCE:
            average, path, root_length, previously_excluded = heapq.heappop(heap)
            yield average, path
            weight = 0.0
            for length, successor in enumerate((*path[1:], _TERMINAL), 1):
                if length >= root_length:
                    excluded = (successor, *(previously_excluded if length == root_length else ()))
                    if best := self._find_best_path(path[:length], weight, excluded):
                        heapq.heappush(heap, (*best, length, excluded))
                weight += self.edges[path[length - 1]].get(successor, 0.0)

    def _find_best_path(
        self, root: VertexPath, weight: float, excluded: Collection[int]
    ) -> tuple[float, VertexPath] | None:
        """Return the best extension of `root`, of `weight`, whose next vertex is not `excluded`."""
        steps, vertex = len(root) - 1, root[-1]
        options = [
            (
                (weight + step + remaining_weight) / (steps + 1 + remaining_edges),
                successor,
                remaining_edges,
            )
            for successor, step in self.edges[vertex].items()
            if successor not in excluded
            for remaining_edges, (remaining_weight, _) in self._labels[successor].items()
        ]
        if steps and vertex in self.ends and _TERMINAL not in excluded:
            options.append((weight / steps, _TERMINAL, 0))
        if not options:
            return None
        (average, vertex, remaining_edges), path = min(options), list(root)
        while vertex != _TERMINAL:
            path.append(vertex)
            vertex, remaining_edges = self._labels[vertex][remaining_edges][1], remaining_edges - 1
        return average, tuple(path)

    @cached_property
    def _labels(self) -> list[dict[int, tuple[float, int]]]:
        """The modified Dijkstra: per vertex and edge count, the minimal weight and its successor.

        One best path per vertex is not enough, because a mean depends on the whole path. Computed
        from the ends, the labels serve every root of Yen's algorithm.
        """
        labels: list[dict[int, tuple[float, int]]] = [{} for _ in self.vertices]
        for vertex in reversed(range(len(labels))):
            vertex_labels = labels[vertex]
            if vertex in self.ends:
                vertex_labels[0] = (0.0, _TERMINAL)
            for successor, step in self.edges[vertex].items():
                for edges, (remaining_weight, _) in labels[successor].items():
                    label = (step + remaining_weight, successor)
                    vertex_labels[edges + 1] = min(label, vertex_labels.get(edges + 1, label))
        return labels
