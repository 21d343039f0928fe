"""The random Bayesian networks of BaySpec's synthetic experiment, and traces drawn from them."""

from dataclasses import replace

import numpy as np

from logdiff.rules.bayspec.network import Network, NetworkVariable
from logdiff.traces import Variants


def generate_network(
    rng: np.random.Generator, source_count: int, instance_count: int, name="f"
) -> Network:
    """Generate a network with two values per variable, one of them dominant.

    A source has 0.8 cross-edges per instance in total, from three other sources; each leads to its
    next variable. Variable `instance * source_count + source` is that instance of that source.
    """
    parents = [
        [v - source_count] if v >= source_count else []
        for v in range(source_count * instance_count)
    ]
    for source in range(source_count):
        others = rng.permutation([s for s in range(source_count) if s != source])[:3]
        causes = [
            v for v in range(len(parents) - source_count + source) if v % source_count in others
        ]
        for cause in rng.permutation(causes)[: round(0.8 * instance_count)].tolist():
            parents[cause + (source - cause) % source_count].append(cause)
    variables = []
    for index, own_parents in enumerate(parents):
        instance, source = divmod(index, source_count)
        dominant = rng.uniform(0.6, 1, (2,) * len(own_parents))
        table = np.stack([dominant, 1 - dominant], -1)[..., rng.permutation(2)]
        events = tuple(f"{name}.{source}={state}" for state in range(2))
        last = instance == instance_count - 1
        variables.append(
            NetworkVariable(events, instance, tuple(own_parents), table, not instance, last)
        )
    return Network(tuple(variables))


def remove_cross_edges(rng: np.random.Generator, network: Network, fraction: float) -> Network:
    variables = network.variables
    cross = [
        (parent, child)
        for child, variable in enumerate(variables)
        for parent in variable.parents
        if variables[parent].events != variable.events
    ]
    removed = set(map(tuple, rng.permutation(cross)[: round(fraction * len(cross))].tolist()))
    remaining_parents = [
        tuple(p for p in v.parents if (p, i) not in removed) for i, v in enumerate(variables)
    ]
    return Network(
        tuple(
            replace(
                variable,
                parents=remaining_parents[i],
                table=network.compute_conditional(i, remaining_parents[i]),
            )
            for i, variable in enumerate(variables)
        )
    )


def sample_mixed_traces(rng: np.random.Generator, networks: list[Network], count: int) -> Variants:
    """Sample `count` traces, each interleaving one time-shifted sample of each of `networks`."""
    names, events, times = [], [], []
    for network in networks:
        values, shift = [], rng.uniform(0, len(network.variables), count)
        for index, variable in enumerate(network.variables):
            probabilities = variable.table[tuple(values[parent] for parent in variable.parents)]
            values.append((rng.random(count) > probabilities[..., 0]).astype(np.int64))
            events.append(len(names) + values[-1])
            times.append(shift + index)
            names += variable.events
    ordered = np.take_along_axis(np.array(events).T, np.argsort(np.array(times).T), axis=1)
    return Variants.group(names, ordered.ravel(), np.arange(count + 1) * len(events))[0]
