"""The subset construction."""

from collections import Counter, defaultdict

from logdiff.automata.automaton import Automaton
from logdiff.errors import LimitError

# Bounds the time and the memory, which can otherwise be exponential in the number of states.
MAX_STEPS = 2_000_000


def determinise_automaton(automaton: Automaton) -> Automaton:
    """Return a deterministic automaton with the language of `automaton`; counts are summed."""
    if automaton.deterministic:
        return automaton
    offsets, counts = automaton.offsets.tolist(), automaton.counts.tolist()
    events, targets = automaton.event.tolist(), automaton.target.tolist()
    subsets: list[tuple[int, ...]] = [(automaton.initial,)]
    index = {subsets[0]: 0}
    rows = []
    step_count = 0
    for source, subset in enumerate(subsets):
        outgoing = [t for state in subset for t in range(offsets[state], offsets[state + 1])]
        step_count += len(subset) + len(outgoing)
        if step_count > MAX_STEPS:
            raise LimitError(
                f"determinizing the non-deterministic model exceeded the limit of "
                f"{MAX_STEPS:,} steps; give each state one transition per event."
            )
        targets_by_event: defaultdict[int, set[int]] = defaultdict(set)
        counts_by_event: Counter[int] = Counter()
        for t in outgoing:
            targets_by_event[events[t]].add(targets[t])
            counts_by_event[events[t]] += counts[t]
        for event in sorted(targets_by_event):
            successor = tuple(sorted(targets_by_event[event]))
            if successor not in index:
                index[successor] = len(subsets)
                subsets.append(successor)
            rows.append((source, event, index[successor], counts_by_event[event]))
    final, final_counts = automaton.final.tolist(), automaton.final_counts.tolist()
    return Automaton.build(
        automaton.names,
        [row[0] for row in rows],
        [row[1] for row in rows],
        [row[2] for row in rows],
        [any(final[state] for state in subset) for subset in subsets],
        counts=[row[3] for row in rows],
        final_counts=[sum(final_counts[state] for state in subset) for subset in subsets],
        state_names=["+".join(map(automaton.get_state_name, subset)) for subset in subsets],
    )
