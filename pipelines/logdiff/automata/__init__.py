"""The automaton types that all packages use."""

from logdiff.automata.automaton import Automaton
from logdiff.automata.concurrency import Concurrency
from logdiff.automata.mealy import Mealy
from logdiff.automata.model import Model
from logdiff.automata.specification import Specification

__all__ = ["Automaton", "Concurrency", "Mealy", "Model", "Specification"]
