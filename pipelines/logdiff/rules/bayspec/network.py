"""The Bayesian network of one function."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from logdiff.arrays import Floats, Int64s


class Vertex(NamedTuple):
    """A variable with one of its values: the `instance`th event of its source is `event`."""

    event: str
    instance: int


@dataclass(frozen=True, eq=False)
class NetworkVariable:
    """`table[*values of the parents, own value]` is a probability.

    A value is an index into `events`; one more, if the table has it, means that no event came.
    """

    events: tuple[str, ...]
    instance: int
    parents: tuple[int, ...]
    table: Floats
    first: bool  # Whether a path may begin here,
    last: bool  # and end.

    @property
    def vertices(self) -> list[Vertex]:
        return [Vertex(event, self.instance) for event in self.events]


@dataclass(frozen=True, eq=False)
class Network:
    variables: tuple[NetworkVariable, ...]  # Each after its parents.
    # For two vertices on an edge: how often 0, 1, 2, ... other events came between them.
    distance_histograms: Mapping[tuple[Vertex, Vertex], Int64s] = field(default_factory=dict)

    @cached_property
    def marginals(self) -> list[Floats]:
        """The paper's equation 2, which takes parents to be independent."""
        marginals: list[Floats] = []
        for variable in self.variables:
            table = variable.table
            for parent in reversed(variable.parents):
                table = marginals[parent] @ table
            marginals.append(table)
        return marginals

    def compute_conditional(self, child: int, kept_parents: tuple[int, ...]) -> Floats:
        """Compute equation 1: the table of `child` conditioned only on `kept_parents`."""
        variable = self.variables[child]
        table = variable.table
        for axis, parent in reversed(list(enumerate(variable.parents))):
            if parent not in kept_parents:
                shape = (-1,) + (1,) * (table.ndim - axis - 1)
                table = (table * self.marginals[parent].reshape(shape)).sum(axis)
        return table
