"""The JSON format of logdiff, which stores a model without loss."""

import base64
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from logdiff.arrays import compute_offsets, encode_dictionary
from logdiff.automata import Automaton, Concurrency, Mealy, Model, Specification
from logdiff.automata.formats.source_text import MAX_COUNT, ModelSource
from logdiff.automata.model import as_specification
from logdiff.settings.learn import LearnOptions
from logdiff.traces import Variants

FORMAT = "logdiff-model"
VERSION = 1
# The second branch is for a file whose keys a tool has sorted.
SIGNATURE = re.compile(rf'"format"\s*:\s*"{FORMAT}"|\A\s*\{{\s*"automaton"\s*:\s*\{{')

_Index = Annotated[int, Field(ge=0, lt=2**31)]
_Count = Annotated[int, Field(ge=0, lt=MAX_COUNT)]
_Cell = Annotated[int, Field(ge=-1, lt=2**31)]


class _NativeSchema(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class _AutomatonSchema(_NativeSchema):
    names: list[str]
    initial: _Index
    state_names: list[str] | None = None
    final: list[bool]
    final_counts: list[_Count]
    source: list[_Index]
    event: list[_Index]
    target: list[_Index]
    counts: list[_Count]


class _MealySchema(_NativeSchema):
    inputs: list[str]
    outputs: list[str]
    initial: _Index
    state_names: list[str] | None = None
    successor: list[list[_Cell]]
    output: list[list[_Cell]]


class _ReferenceSchema(_NativeSchema):
    names: list[str]
    counts: list[_Count]
    lengths: list[_Index]
    events: str
    merchants: list[str | None] = Field(default_factory=list)
    merchant: list[_Index] = Field(default_factory=list)  # Per trace, in order of variant.


class ModelHeader(_NativeSchema):
    """The kind and the provenance of a model. The DOT files of logdiff contain it too."""

    format: Literal["logdiff-model"]
    version: int
    kind: Literal["specification", "automaton", "mealy"]
    concurrency: Concurrency = Field(default_factory=Concurrency)
    options: LearnOptions | None = None
    false_alarm_rate: float | None = Field(None, ge=0, le=1)
    naming: dict[str, Any] = Field(default_factory=dict)

    def build_specification(
        self, automaton: Automaton, reference: Variants | None
    ) -> Specification:
        return Specification(
            automaton=as_specification(automaton).automaton,
            concurrency=self.concurrency,
            options=self.options,
            false_alarm_rate=self.false_alarm_rate,
            reference=reference,
            naming=self.naming,
        )


class _ModelFileSchema(ModelHeader):
    automaton: _AutomatonSchema | None = None
    mealy: _MealySchema | None = None
    reference: _ReferenceSchema | None = None


def build_header(model: Model) -> dict[str, Any]:
    header = {"format": FORMAT, "version": VERSION}
    if not isinstance(model, Specification):
        return {**header, "kind": "mealy" if isinstance(model, Mealy) else "automaton"}
    return {
        **header,
        "kind": "specification",
        "false_alarm_rate": model.false_alarm_rate,
        "options": None if model.options is None else model.options.model_dump(mode="json"),
        "concurrency": asdict(model.concurrency),
        "naming": dict(model.naming),
    }


def to_json(model: Model) -> str:
    document = build_header(model)
    if isinstance(model, Mealy):
        document["mealy"] = _dump_fields(model, _MealySchema)
    elif isinstance(model, Automaton):
        document["automaton"] = _dump_fields(model, _AutomatonSchema)
    else:
        document["automaton"] = _dump_fields(model.automaton, _AutomatonSchema)
        if model.reference is not None:
            document["reference"] = _pack_reference(model.reference) | _pack_merchants(
                model.merchants
            )
    return _format_document(document) + "\n"


def from_json(text: str, origin: str) -> Specification:
    source = ModelSource(text, origin)
    return as_specification(read_model(source, source.parse_json()))


def read_model(source: ModelSource, data: Any) -> Model:
    check_version(source, data)
    file = source.validate_data(_ModelFileSchema, data)
    if file.kind == "mealy" and file.mealy is not None:
        return _build_mealy(source, file.mealy)
    if file.kind == "mealy" or file.automaton is None:
        raise source.build_key_error(("kind",), f"the file holds no {file.kind}")
    automaton = _build_automaton(source, file.automaton)
    if file.kind == "automaton":
        return automaton
    if file.reference is None:
        return file.build_specification(automaton, None)
    specification = file.build_specification(automaton, _unpack_reference(source, file.reference))
    return replace(specification, merchants=_unpack_merchants(source, file.reference))


def check_version(source: ModelSource, data: Any) -> None:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise source.build_error(0, "this JSON is not a model of logdiff or of FlexFringe")
    if isinstance(version := data.get("version"), int) and version != VERSION:
        raise source.build_key_error(
            ("version",),
            f"the model has format {version} and this logdiff reads {VERSION}; "
            "upgrade logdiff or learn the model again",
        )


def _dump_fields(model: Automaton | Mealy, part: type[_NativeSchema]) -> dict[str, Any]:
    values = {name: getattr(model, name) for name in part.model_fields}
    return {
        name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        for name, value in values.items()
    }


def _format_document(document: Mapping[str, Any], indent: str = "") -> str:
    """Format `document` with one key a line, two levels deep, so that errors have a useful line."""
    lines = [
        f"{indent}  {json.dumps(key)}: "
        + (
            _format_document(value, "  ")
            if not indent and value and isinstance(value, dict)
            else json.dumps(value, separators=(",", ":"))
        )
        for key, value in document.items()
    ]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _get_code_dtype(names: Sequence[str]) -> np.dtype:
    return np.min_scalar_type(max(len(names) - 1, 0)).newbyteorder("<")


def _pack_reference(variants: Variants) -> dict[str, Any]:
    codes = variants.events.astype(_get_code_dtype(variants.names))
    return {
        "names": variants.names,
        "counts": variants.counts.tolist(),
        "lengths": np.diff(variants.offsets).tolist(),
        "events": base64.b64encode(zlib.compress(codes.tobytes(), 1)).decode(),
    }


def _unpack_reference(source: ModelSource, part: _ReferenceSchema) -> Variants:
    _check_lengths(source, "reference", part, ("counts", "lengths"))
    if part.names != sorted(set(part.names)):
        raise source.build_key_error(("reference", "names"), "must be sorted and distinct")
    offsets = compute_offsets(np.array(part.lengths, np.int64))
    code_dtype = _get_code_dtype(part.names)
    decompressor = zlib.decompressobj()
    try:
        size = int(offsets[-1]) * code_dtype.itemsize
        events = np.frombuffer(
            decompressor.decompress(base64.b64decode(part.events), size + 1), code_dtype
        )
        is_intact = (
            decompressor.eof and events.nbytes == size and not np.any(events >= len(part.names))
        )
    except ValueError, zlib.error:
        is_intact = False
    if not is_intact:
        raise source.build_key_error(("reference", "events"), "damaged; learn the model again")
    counts = np.array(part.counts, np.int64)
    return Variants(tuple(part.names), events.astype(np.int32), offsets, counts)


def _pack_merchants(merchants: pl.Series | None) -> dict[str, Any]:
    if merchants is None:
        return {}
    names, codes = encode_dictionary(merchants)
    return {"merchants": names, "merchant": codes.tolist()}


def _unpack_merchants(source: ModelSource, part: _ReferenceSchema) -> pl.Series | None:
    if not part.merchant:
        return None
    if len(part.merchant) != sum(part.counts):
        raise source.build_key_error(("reference", "merchant"), "needs an entry for every trace")
    _check_range(source, "reference", part, ("merchant",), len(part.merchants))
    return pl.Series("merchant", part.merchants, pl.String).gather(part.merchant)


def _build_automaton(source: ModelSource, part: _AutomatonSchema) -> Automaton:
    _check_lengths(source, "automaton", part, ("final", "final_counts", "state_names"))
    _check_lengths(source, "automaton", part, ("source", "event", "target", "counts"))
    _check_range(source, "automaton", part, ("initial", "source", "target"), len(part.final))
    _check_range(source, "automaton", part, ("event",), len(part.names))
    return Automaton.build(**dict(part))


def _build_mealy(source: ModelSource, part: _MealySchema) -> Mealy:
    _check_lengths(source, "mealy", part, ("successor", "output", "state_names"))
    for key in ("successor", "output"):
        if any(len(row) != len(part.inputs) for row in getattr(part, key)):
            raise source.build_key_error(("mealy", key), "each row needs an entry for every input")
    _check_range(source, "mealy", part, ("initial", "successor"), len(part.successor))
    _check_range(source, "mealy", part, ("output",), len(part.outputs))
    successor, output = np.array(part.successor, np.int32), np.array(part.output, np.int32)
    if np.any((successor < 0) != (output < 0)):
        raise source.build_key_error(("mealy", "output"), "must be -1 exactly where successor is")
    return Mealy(
        inputs=tuple(part.inputs),
        outputs=tuple(part.outputs),
        successor=successor,
        output=output,
        initial=part.initial,
        state_names=None if part.state_names is None else tuple(part.state_names),
    )


def _check_lengths(
    source: ModelSource, name: str, part: _NativeSchema, keys: Sequence[str]
) -> None:
    expected = len(getattr(part, keys[0]))
    for key in keys[1:]:
        if (values := getattr(part, key)) is not None and len(values) != expected:
            cause = f"has {len(values)} entries, but {keys[0]} has {expected}"
            raise source.build_key_error((name, key), cause)


def _check_range(
    source: ModelSource, name: str, part: _NativeSchema, keys: Sequence[str], size: int
) -> None:
    for key in keys:
        if (max_index := np.max(np.array(getattr(part, key), np.int64), initial=-1)) >= size:
            raise source.build_key_error(
                (name, key), f"refers to index {max_index}, but the size is {size}"
            )
