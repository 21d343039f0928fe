"""Loads two models, from files or Python objects, for a comparison."""

from os import PathLike
from typing import TYPE_CHECKING

from logdiff.automata import Mealy, Model
from logdiff.automata.model import as_automaton
from logdiff.errors import ModelError
from logdiff.model_files import read_model

if TYPE_CHECKING:
    from networkx import DiGraph

type ModelSource = "str | PathLike[str] | Model | DiGraph"


def load_model_pair(reference: ModelSource, subject: ModelSource) -> tuple[Model, Model]:
    reference_model, subject_model = _load_model(reference), _load_model(subject)
    return _reinterpret_labels(subject_model, reference_model, reference), _reinterpret_labels(
        reference_model, subject_model, subject
    )


def _load_model(source: ModelSource) -> Model:
    if isinstance(source, str | PathLike):
        return read_model(source)
    if isinstance(source, Model):
        return source
    from networkx import Graph

    from logdiff.automata.formats.graphs import from_networkx

    if not isinstance(source, Graph):
        kind = type(source).__name__
        raise ModelError(f"expected a model, its path or a networkx graph, but got a {kind}.")
    return from_networkx(source)


def _reinterpret_labels(other: Model, model: Model, source: ModelSource) -> Model:
    """Read a label `a/b` of `model` as input and output or as one event, whichever fits `other`."""
    if (
        isinstance(model, Mealy)
        and isinstance(source, str | PathLike)
        and not isinstance(other, Mealy)
    ):
        names = set(as_automaton(other).names)
        candidates = (read_model(source, guess_mealy=False), model)
        return max(
            candidates, key=lambda candidate: len(names.intersection(as_automaton(candidate).names))
        )
    return model
