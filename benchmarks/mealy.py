"""The 46 protocol models of Garhewal and Damasceno, from the Automata Wiki."""

from pathlib import Path

from logdiff.automata import Mealy
from logdiff.model_files import read_mealy


def read_protocol_models(data: Path) -> dict[str, Mealy]:
    """Read the paper's models: all but the toy models and one partial Philips model."""
    paths = sorted((data / "mealy").glob("*/*.dot"))
    selected = [p for p in paths if p.parent.name != "ToyModels" and p.stem != "model2"]
    return {path.stem: read_mealy(path) for path in selected}
