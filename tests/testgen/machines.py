"""Small Mealy machines, and brute-force algorithms on them."""

from itertools import product

import numpy as np

from logdiff.automata import Mealy


def build_mealy(successor, output):
    successor, output = np.array(successor, np.int32), np.array(output, np.int32)
    return Mealy(
        inputs=tuple(f"i{i}" for i in range(successor.shape[1])),
        outputs=tuple(f"o{o}" for o in range(output.max() + 1)),
        successor=successor,
        output=output,
    )


def generate_mealy(seed, state_count, input_count=2, output_count=2, default_output_rate=0.0):
    """Generate a minimal machine; a higher `default_output_rate` lengthens separating words."""
    rng = np.random.default_rng(seed)
    while True:
        shape = (state_count, input_count)
        output = rng.integers(0, output_count, shape) * (rng.random(shape) >= default_output_rate)
        machine = build_mealy(rng.integers(0, state_count, shape), output)
        if is_minimal(machine):
            return machine


def build_lock(key, input_count=2):
    """Build a combination lock: only the last input of `key` gives o1, and a wrong one resets."""
    successor, output = np.zeros((2, len(key), input_count), np.int32)
    for state, symbol in enumerate(key):
        successor[state, symbol] = (state + 1) % len(key)
    output[-1, key[-1]] = 1
    return build_mealy(successor, output)


def is_minimal(machine):
    reached = {0}
    for _ in range(machine.states):
        reached |= set(machine.successor[sorted(reached)].ravel().tolist())
    block = np.zeros(machine.states, int)
    for _ in range(machine.states):
        rows = np.column_stack([machine.output, block[machine.successor]])
        block = np.unique(rows, axis=0, return_inverse=True)[1]
    return len(reached) == len(set(block.tolist())) == machine.states


def compute_output_names(machine, word, state=None):
    state, outputs = machine.initial if state is None else state, []
    for name in word:
        symbol = machine.inputs.index(name)
        outputs.append(machine.outputs[machine.output[state, symbol]])
        state = machine.successor[state, symbol]
    return tuple(outputs)


def is_equivalent(one, other):
    pairs = [(one.initial, other.initial)]
    for a, b in pairs:
        for x, name in enumerate(one.inputs):
            y = other.inputs.index(name)
            if one.outputs[one.output[a, x]] != other.outputs[other.output[b, y]]:
                return False
            if (pair := (one.successor[a, x], other.successor[b, y])) not in pairs:
                pairs.append(pair)
    return True


def iter_words(machine, length):
    return product(machine.inputs, repeat=length)


def find_surviving_mutant(machine, tests, state_count):
    """Find an inequivalent machine of up to `state_count` states that passes `tests`, if any.

    The search is exhaustive: it tries every target for each transition that a test takes.
    """
    steps = [
        (index == 0, symbol, output)
        for test in sorted(tests, key=lambda test: len(test.inputs))
        for index, (symbol, output) in enumerate(zip(*test, strict=True))
    ]

    def search_tables(table, used_count, start, state):
        for index in range(start, len(steps)):
            first, symbol, output = steps[index]
            key = (0 if first else state, symbol)
            if key not in table:
                for target in range(min(used_count + 1, state_count)):
                    extended = table | {key: (target, output)}
                    if result := search_tables(
                        extended, max(used_count, target + 1), index + 1, target
                    ):
                        return result
                return None
            state, actual = table[key]
            if actual != output:
                return None
        # A transition that no test takes could answer anything.
        if len(table) < used_count * len(machine.inputs):
            return table
        names = sorted({output for _, output in table.values()})
        rows = [[table[state, symbol] for symbol in machine.inputs] for state in range(used_count)]
        mutant = Mealy(
            inputs=machine.inputs,
            outputs=tuple(names),
            successor=np.array([[target for target, _ in row] for row in rows]),
            output=np.array([[names.index(output) for _, output in row] for row in rows]),
        )
        return None if is_equivalent(machine, mutant) else table

    return search_tables({}, 1, 0, 0)


def list_protocol_paths(data):
    paths = sorted((data / "mealy").glob("*/*.dot"))
    return [p for p in paths if p.parent.name != "ToyModels" and p.stem != "model2"]
