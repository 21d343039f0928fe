"""Reads and writes model files, in the format of their extension."""

from os import PathLike
from pathlib import Path

from logdiff.atomic_files import write_atomically
from logdiff.automata import Mealy, Model, Specification
from logdiff.automata.formats import dot, registry
from logdiff.automata.formats.source_text import ModelSource
from logdiff.automata.model import as_specification
from logdiff.errors import LogdiffError, ModelError

ModelPath = str | PathLike[str]

_HEAD_BYTES = 65536


def is_model_file(path: ModelPath) -> bool:
    """Return whether `path` is a model and not a log. For .json, the first bytes decide."""
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix != ".json" or not file.is_file():
        return suffix in registry.WRITERS.keys() - {".json"} and not file.is_dir()
    with file.open("rb") as stream:
        head = stream.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    return registry.is_json_model_prefix(head)


def read_model(path: ModelPath, *, guess_mealy: bool = True) -> Model:
    """Read the model file `path`, in the format that its extension and content indicate.

    Without `guess_mealy`, a DOT label such as `GET /pay` is always one event name.
    """
    return registry.parse_model(
        _read_source(path), Path(path).suffix.lower(), guess_mealy=guess_mealy
    )


def read_specification(path: ModelPath) -> Specification:
    return as_specification(read_model(path, guess_mealy=False))


def read_mealy(path: ModelPath) -> Mealy:
    """Read `path` as `read_model` does; raise ModelError with the cause if it is not Mealy."""
    model = read_model(path)
    if isinstance(model, Mealy):
        return model
    if Path(path).suffix.lower() in (".dot", ".gv"):
        return dot.read_mealy(_read_source(path))
    raise ModelError(f"{path}: not a Mealy machine; its transitions have no outputs.")


def write_model(model: Model, path: ModelPath, *, flexfringe: bool = False) -> None:
    """Write `model` to `path` in the format of its extension, or in FlexFringe's dialect of it."""
    writers = registry.FLEXFRINGE_WRITERS if flexfringe else registry.WRITERS
    if (writer := writers.get(Path(path).suffix.lower())) is None:
        raise ModelError(f"{path}: a model file's name must end in one of {', '.join(writers)}.")
    write_text_file(writer(model), path)


def write_text_file(text: str, path: ModelPath) -> None:
    """Replace `path` with `text` atomically; raise LogdiffError on failure."""
    try:
        write_atomically(Path(path), text.encode())
    except OSError as error:
        raise LogdiffError(f"{path}: cannot be written: {error.strerror}.") from None


def _read_source(path: ModelPath) -> ModelSource:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ModelError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8.") from None
    if not text.strip():
        raise ModelError(f"{path}: the file is empty.")
    return ModelSource(text, str(path))
