"""Random models and mutants of them whose true patch is known."""

from dataclasses import dataclass
from random import Random

from logdiff.automata import Automaton
from logdiff.comparison.metrics import ConfusionMatrix
from logdiff.comparison.patch import Patch

type Triple = tuple[int, str, int]

PAPER_MUTATIONS = ("add_transition", "add_state", "remove_transition", "remove_state")
TRANSITION_MUTATIONS = ("add_transition", "remove_transition", "redirect")


def generate_forest_fire_model(states: int, event_count: int, rng: Random) -> Automaton:
    """Generate a deterministic model with hubs, chains and loops, like STAMINA's generator.

    This is the forest-fire model: each new state is entered from a random existing one, and is
    linked to the neighbours of that state that a random spreading process reaches.
    """
    outgoing: list[dict[int, int]] = [{}]
    incoming: list[list[int]] = [[]]

    def add_transition(source: int, target: int) -> None:
        if unused_events := [
            event for event in range(event_count) if event not in outgoing[source]
        ]:
            outgoing[source][rng.choice(unused_events)] = target
            incoming[target].append(source)

    for new in range(1, states):
        burning = [rng.choice([s for s in range(new) if len(outgoing[s]) < event_count])]
        outgoing.append({})
        incoming.append([])
        add_transition(burning[0], new)
        for state in burning:
            for neighbours, spread in (
                (list(outgoing[state].values()), 0.31),
                (incoming[state], 0.12),
            ):
                unburnt = [s for s in dict.fromkeys(neighbours) if s != new and s not in burning]
                while unburnt and rng.random() < spread and len(burning) < event_count - 2:
                    burning.append(unburnt.pop(rng.randrange(len(unburnt))))
                    add_transition(new, burning[-1])
        if rng.random() < 0.2:
            add_transition(new, new)
        if rng.random() < 0.2:
            add_transition(new, rng.randrange(new))
    triples = [(s, f"e{e}", t) for s, row in enumerate(outgoing) for e, t in row.items()]
    return Automaton.of(triples, 0, states=range(states))


@dataclass(frozen=True)
class ModelMutant:
    """`automaton` has its states shuffled and unnamed, so that only structure can match them."""

    automaton: Automaton
    removed: set[Triple]  # In the original's states.
    added: set[Triple]  # In the mutant's states.

    @property
    def changes(self) -> int:
        return len(self.removed) + len(self.added)

    def score_patch(self, patch: Patch) -> float:
        """Return the F-measure of `patch` against the true changes."""
        correct_count = len(self.removed & set(patch.removed)) + len(self.added & set(patch.added))
        incorrect_count = len(patch.removed) + len(patch.added) - correct_count
        return ConfusionMatrix.from_counts(
            correct_count, incorrect_count, self.changes - correct_count, 0
        ).f_measure


def mutate_model(
    model: Automaton, mutation_count: int, rng: Random, kinds: tuple[str, ...] = PAPER_MUTATIONS
) -> ModelMutant:
    original = set(model.iter_triples())
    steps = {(source, event): target for source, event, target in model.iter_triples()}
    states, next_state = list(range(model.states)), model.states
    while mutation_count:
        kind, state = rng.choice(kinds), rng.choice(states)
        if kind in ("add_transition", "add_state"):
            if (step := (state, rng.choice(model.names))) in steps:
                continue
            steps[step] = next_state if kind == "add_state" else rng.choice(states)
            if kind == "add_state":
                states.append(next_state)
                next_state += 1
        elif kind == "remove_state":
            if state == model.initial:
                continue
            states.remove(state)
            steps = {step: to for step, to in steps.items() if state not in (step[0], to)}
        elif kind == "redirect":
            steps[rng.choice(list(steps))] = state
        elif steps:
            del steps[rng.choice(list(steps))]
        mutation_count -= 1
    used_states = sorted({model.initial, *steps.values(), *(source for source, _ in steps)})
    rng.shuffle(used_states)
    new_indices = {state: i for i, state in enumerate(used_states)}
    mutated = [(source, event, target) for (source, event), target in steps.items()]
    automaton = Automaton.build(
        [event for _, event, _ in mutated],
        [new_indices[source] for source, _, _ in mutated],
        range(len(mutated)),
        [new_indices[target] for _, _, target in mutated],
        [state >= model.states or model.final[state] for state in used_states],
        initial=new_indices[model.initial],
    )
    added = {(new_indices[s], event, new_indices[t]) for s, event, t in set(mutated) - original}
    return ModelMutant(automaton, original - set(mutated), added)
