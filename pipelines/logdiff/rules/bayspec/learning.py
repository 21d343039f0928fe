"""Learning networks from traces: variables, structure, parameters and histograms.

Events named like `lamp=on` and `lamp=off` are the values of one source, as in the paper. Any other
event is a source of its own. A variable is the first, second, ... event of a source in a trace.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from math import prod

import networkx as nx
import numpy as np
import polars as pl
from scipy.special import chdtrc, xlogy

from logdiff.arrays import Bools, Floats, Int32s, Int64s, compute_row_indices
from logdiff.errors import LimitError
from logdiff.rules.bayspec.network import Network, NetworkVariable, Vertex
from logdiff.settings.rules import BayspecOptions
from logdiff.traces import Variants

_SIGNAL = re.compile(r"([\w.-]+(?: [\w.-]+)?) ?= ?[^=]+")
_MAX_VALUES = 12
_MAX_INSTANCES = 12
_MAX_VARIABLES = 600
_MAX_CELLS = 20_000  # The size of one variable's probability table.
_MIN_INSTANCE_RATE = 0.05  # A fraction of the traces that contain the source.
_MIN_TRACE_COUNT = 3
_MIN_ORDERED_RATE = 0.98  # A parent comes first in this fraction of the traces that have both.
_MIN_DOMINANT_RATE = 0.8
_BIN_COUNT = 8  # The last bin counts all larger distances too.


@dataclass(frozen=True, eq=False)
class _Observations:
    """The events of each variable, and its value and position in each variant."""

    events: list[tuple[str, ...]]
    instance: list[int]
    values: Int32s
    positions: Int32s  # -1 where it has no event.
    weights: Floats

    def get_cardinality(self, variable: int) -> int:
        return len(self.events[variable]) + 1

    def count(self, variable: int) -> float:
        return float(self.weights[self.positions[variable] >= 0].sum())

    def combine_values(self, variables: Sequence[int]) -> tuple[Int64s, tuple[int, ...]]:
        """Return the values of `variables` as one code, and the cardinality of each."""
        code = np.zeros(len(self.weights), np.int64)
        for variable in variables:
            code = code * self.get_cardinality(variable) + self.values[variable]
        return code, tuple(map(self.get_cardinality, variables))


def filter_matching(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Return the `names` that match any of `patterns`, in which only `*` is special."""
    escaped = [re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in patterns]
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in escaped)]


def learn_networks(
    variants: Variants, events: Sequence[str], options: BayspecOptions
) -> list[Network]:
    """Learn a network for each connected component (a function) among `events`."""
    observations = _build_observations(variants, events)
    forbidden = [
        (set(filter_matching(events, [first])), set(filter_matching(events, [second])))
        for first, second in options.forbidden_edges
    ]
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(observations.events)))
    for child in range(len(observations.events)):
        forbidden_parents = set[str]().union(
            *(a for a, b in forbidden if not b.isdisjoint(observations.events[child]))
        )
        allowed_mask = np.array(
            [forbidden_parents.isdisjoint(names) for names in observations.events]
        )
        allowed_mask[[child, *nx.descendants(graph, child)]] = False
        _add_parents(graph, observations, child, allowed_mask, options)
    parts = sorted(nx.weakly_connected_components(graph), key=min)
    return [_build_network(graph, part, observations) for part in parts if len(part) > 1]


def _group_sources(events: Sequence[str]) -> list[tuple[str, ...]]:
    values = defaultdict(list)
    for name in events:
        values[(match := _SIGNAL.fullmatch(name)) and match[1]].append(name)
    return sorted(
        source
        for key, names in values.items()
        for source in ([tuple(names)] if key and len(names) <= _MAX_VALUES else zip(names))
    )


def _build_observations(variants: Variants, events: Sequence[str]) -> _Observations:
    sources = _group_sources(events)
    coded = {name: (s, v) for s, names in enumerate(sources) for v, name in enumerate(names)}
    source, value = np.array([coded.get(name, (-1, 0)) for name in variants.names]).T
    variant_indices = compute_row_indices(variants.offsets)
    items = pl.DataFrame(
        {
            "row": variant_indices,
            "source": source[variants.events],
            "value": value[variants.events],
            "position": np.arange(len(variant_indices)) - variants.offsets[variant_indices],
            "weight": variants.counts[variant_indices],
        }
    ).filter(pl.col("source") >= 0)
    items = items.with_columns(instance=pl.int_range(pl.len()).over("row", "source"))
    traces = pl.col("weight")
    variables = (
        items.filter(pl.col("instance") < _MAX_INSTANCES)
        .group_by("source", "instance")
        .agg(traces.sum())
        .filter(
            traces >= _MIN_TRACE_COUNT, traces >= _MIN_INSTANCE_RATE * traces.max().over("source")
        )
        .sort("source", "instance")
        .with_row_index("variable")
    )
    if variables.height > _MAX_VARIABLES:
        raise LimitError(
            f"a network may have at most {_MAX_VARIABLES} variables, and this one would have "
            f"{variables.height:,}; split the events with rules.bayspec.functions."
        )
    items = items.join(variables, on=["source", "instance"])
    named = [sources[index] for index in variables["source"]]
    absent = np.array([len(names) for names in named], np.int32)
    values = np.repeat(absent[:, None], len(variants), axis=1)
    positions = np.full_like(values, -1)
    cells = items["variable"].to_numpy(), items["row"].to_numpy()
    values[cells], positions[cells] = items["value"].to_numpy(), items["position"].to_numpy()
    weights = variants.counts.astype(np.float64)
    return _Observations(named, variables["instance"].to_list(), values, positions, weights)


def _add_parents(
    graph: nx.DiGraph,
    observations: _Observations,
    child: int,
    allowed_mask: Bools,
    options: BayspecOptions,
) -> None:
    """Add the sequence edge into `child`, then its dependence edges by grow-shrink."""
    rows = np.flatnonzero(observations.positions[child] >= 0)
    positions, weights = observations.positions[:, rows], observations.weights[rows]
    earlier = (positions >= 0) & (positions < positions[child])
    earlier_counts, joint_counts = earlier @ weights, (positions >= 0) @ weights
    allowed_mask = allowed_mask & (
        earlier_counts >= np.maximum(_MIN_ORDERED_RATE * joint_counts, _MIN_TRACE_COUNT)
    )
    if len(observations.events[child]) > 1:
        parents = [child - 1] if observations.instance[child] and allowed_mask[child - 1] else []
    else:
        distance = (
            ((positions[child] - positions) * earlier) @ weights / np.maximum(earlier_counts, 1)
        )
        dominant = np.flatnonzero(
            allowed_mask & (earlier_counts >= _MIN_DOMINANT_RATE * weights.sum())
        )
        parents = dominant[np.argsort(distance[dominant], kind="stable")[:1]].tolist()
    fixed, significance = list(parents), options.significance / len(observations.events) ** 2
    for parent in fixed:
        graph.add_edge(
            parent,
            child,
            is_dominant=earlier_counts[parent] >= _MIN_DOMINANT_RATE * observations.count(parent),
        )
    while len(parents) < options.max_parents:
        others = np.setdiff1d(np.flatnonzero(allowed_mask), parents).astype(np.int64)
        max_cardinality = _MAX_CELLS // prod(map(observations.get_cardinality, [*parents, child]))
        others = others[
            [observations.get_cardinality(int(other)) <= max_cardinality for other in others]
        ]
        strength, p = _test_dependence(observations, child, others, parents)
        if not (p < significance).any():
            break
        parents.append(int(others[np.where(p < significance, strength, -np.inf).argmax()]))
    for parent in parents[len(fixed) :]:
        rest = [other for other in parents if other != parent]
        if _test_dependence(observations, child, np.array([parent]), rest)[1][0] < significance:
            graph.add_edge(parent, child, is_dominant=False)
        else:
            parents = rest


def _test_dependence(
    observations: _Observations, child: int, others: Int64s, given: Sequence[int]
) -> tuple[Floats, Floats]:
    """G-test `child` against each of `others`; return the excess statistics and the p-values."""
    code, sizes = observations.combine_values([*given, child])
    cells, max_cardinality = prod(sizes), max(map(observations.get_cardinality, others), default=1)
    counts: Floats = np.zeros((len(others), cells * max_cardinality))
    for row, other in enumerate(others):
        counts[row] = np.bincount(
            code * max_cardinality + observations.values[other],
            observations.weights,
            cells * max_cardinality,
        )
    counts = counts.reshape(len(others), cells // sizes[-1], sizes[-1], max_cardinality)
    margins = counts.sum(3), counts.sum(2)
    joint, child_term, other_term, total = (
        xlogy(part, part).sum(tuple(range(1, part.ndim)))
        for part in (counts, *margins, counts.sum((2, 3)))
    )
    statistic = np.maximum(2 * (joint - child_term - other_term + total), 0)
    rows, columns = (np.maximum((margin > 0).sum(2) - 1, 0) for margin in margins)
    degrees_of_freedom = np.maximum((rows * columns).sum(1), 1)
    return statistic - 2 * degrees_of_freedom, chdtrc(degrees_of_freedom, statistic)


def _build_network(graph: nx.DiGraph, part: set[int], observations: _Observations) -> Network:
    order = list(nx.lexicographical_topological_sort(graph.subgraph(part)))
    variables, histograms = [], dict[tuple[Vertex, Vertex], Int64s]()
    for child in order:
        parents, events, instance = (
            list(graph.pred[child]),
            observations.events[child],
            observations.instance[child],
        )
        if len(events) > 1:
            first, last = (
                not instance,
                bool(instance) and events not in observations.events[child + 1 :],
            )
        else:  # A path continues while each event usually leads to the next.
            first = not any(edge["is_dominant"] for edge in graph.pred[child].values())
            last = not any(edge["is_dominant"] for edge in graph.succ[child].values())
        table = _estimate_table(observations, parents, child)
        numbers = tuple(map(order.index, parents))
        variables.append(NetworkVariable(events, instance, numbers, table, first, last))
        for parent in parents:
            histograms |= _build_histograms(observations, parent, child)
    return Network(tuple(variables), histograms)


def _estimate_table(observations: _Observations, parents: Sequence[int], child: int) -> Floats:
    """Estimate by maximum likelihood; unobserved parent values back off to fewer parents."""
    code, sizes = observations.combine_values([*parents, child])
    counts = np.bincount(code, observations.weights, prod(sizes)).reshape(sizes)
    totals = counts.sum(-1, keepdims=True)
    if totals.all():
        return counts / totals
    coarser = np.expand_dims(_estimate_table(observations, parents[:-1], child), -2)
    return np.where(totals > 0, counts / np.maximum(totals, 1), coarser)


def _build_histograms(
    observations: _Observations, a: int, b: int
) -> dict[tuple[Vertex, Vertex], Int64s]:
    code, sizes = observations.combine_values([a, b])
    gap = observations.positions[b] - observations.positions[a] - 1
    bins = np.where((gap < 0) | (gap >= _BIN_COUNT), _BIN_COUNT - 1, gap)
    counts = np.bincount(code * _BIN_COUNT + bins, observations.weights, prod(sizes) * _BIN_COUNT)
    table = counts.reshape(*sizes, _BIN_COUNT).astype(np.int64)
    return {
        (Vertex(first, observations.instance[a]), Vertex(second, observations.instance[b])): table[
            i, j
        ]
        for i, first in enumerate(observations.events[a])
        for j, second in enumerate(observations.events[b])
    }
