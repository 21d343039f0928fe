"""The union of the model types, and conversions between them."""

from logdiff.automata.automaton import Automaton
from logdiff.automata.determinise import determinise_automaton
from logdiff.automata.mealy import Mealy
from logdiff.automata.specification import Specification

Model = Specification | Automaton | Mealy


def as_automaton(model: Model) -> Automaton:
    if isinstance(model, Specification):
        return model.automaton
    return model.to_automaton() if isinstance(model, Mealy) else model


def as_specification(model: Model) -> Specification:
    if isinstance(model, Specification):
        return model
    return Specification(automaton=determinise_automaton(as_automaton(model)))
