"""The reader and the writer for each file extension."""

from collections.abc import Callable

from logdiff.automata import Model
from logdiff.automata.formats import aldebaran, dot, flexfringe, mcrl2, native, pautomac
from logdiff.automata.formats.source_text import ModelSource

type ModelWriter = Callable[[Model], str]

WRITERS: dict[str, ModelWriter] = {
    ".json": native.to_json,
    ".dot": dot.write_model,
    ".gv": dot.write_model,
    ".aut": aldebaran.write_model,
    ".mcrl2": mcrl2.write_model,
}
FLEXFRINGE_WRITERS: dict[str, ModelWriter] = {
    ".json": flexfringe.write_json,
    ".dot": flexfringe.write_dot,
}


def is_json_model_prefix(prefix: str) -> bool:
    """Return whether `prefix` is the start of a JSON model of logdiff or of FlexFringe."""
    return bool(native.SIGNATURE.search(prefix) or flexfringe.JSON_SIGNATURE.search(prefix))


def parse_model(source: ModelSource, suffix: str, *, guess_mealy: bool = True) -> Model:
    """Parse `source` in the format of the extension `suffix`; an unknown one means DOT."""
    if suffix == ".aut":
        return aldebaran.read_model(source)
    if suffix == ".mcrl2":
        return mcrl2.read_model(source)
    if suffix == ".json":
        data = source.parse_json()
        if isinstance(data, dict) and "nodes" in data and "alphabet" in data:
            return flexfringe.read_json(source, data)
        return native.read_model(source, data)
    if pautomac.SIGNATURE.search(source.text):
        return pautomac.read_model(source)
    drawing = dot.Drawing.from_source(source)
    if flexfringe.is_drawing(drawing):
        return flexfringe.read_drawing(drawing)
    return dot.read_model(drawing, guess_mealy=guess_mealy)
