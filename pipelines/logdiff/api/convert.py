"""Converts a model file, for `logdiff convert`."""

from dataclasses import dataclass
from pathlib import Path

from logdiff.automata import Automaton, Specification
from logdiff.automata.minimise import minimise_model
from logdiff.automata.model import as_automaton
from logdiff.model_files import read_model, write_model


@dataclass(frozen=True)
class ConversionResult:
    automaton: Automaton
    has_lost_concurrency: bool  # The output format cannot store the model's concurrent pairs.


def convert_model(
    input_path: Path, output_path: Path, *, minimise: bool = False, flexfringe: bool = False
) -> ConversionResult:
    """Write the model of `input_path` to `output_path`, in the format of its extension."""
    model = read_model(input_path)
    converted = minimise_model(model) if minimise else model
    write_model(converted, output_path, flexfringe=flexfringe)
    is_sequential_format = flexfringe or output_path.suffix.lower() in (".aut", ".mcrl2")
    has_concurrency = isinstance(model, Specification) and bool(model.concurrency.pairs)
    return ConversionResult(as_automaton(converted), is_sequential_format and has_concurrency)
