"""The `[input]` section."""

import codecs
from datetime import timedelta
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from logdiff.settings.patterns import Duration, Names, Pattern, Patterns
from logdiff.settings.section import Section

Format = Literal[
    "text", "pos", "csv", "jsonl", "logfmt", "otlp", "parquet", "xes", "abbadingo", "lines"
]


def parse_dimensions(dimensions: object) -> dict[str, object]:
    """Return `dimensions`, a table or a list of `NAME=COLUMN`, as a table; raise ValueError."""
    if isinstance(dimensions, str):
        dimensions = [dimensions]
    if isinstance(dimensions, list | tuple):
        dimensions = dict(str(pair).partition("=")[::2] for pair in dimensions)
    if not isinstance(dimensions, dict):
        raise ValueError('write each dimension as merchant = "tenant"')
    for name, column in dimensions.items():
        if not name or not column:
            raise ValueError(f"{name or column!r} needs a name and a column, as in merchant=tenant")
    return dimensions


class InputOptions(Section):
    """How lines become traces."""

    format: Format | None = Field(
        default=None,
        description="The format of every file. By default, from each file's extension.",
    )
    encoding: str | None = Field(
        default=None, description="The text encoding, such as cp1252. By default, Unicode."
    )
    separator: str | None = Field(
        default=None,
        min_length=1,
        description="In csv, what stands between fields. In lines, the line between two traces "
        "of one event a line.",
    )
    columns: Names = Field(
        default=(),
        description="The column names of a csv file without a header, in order. Columns named _ "
        "and further ones are left out.",
    )
    trace: Names = Field(default=(), description="The column, or columns, of the trace id.")
    time: Names = Field(
        default=(), description="The column of the time, or those of date and time."
    )
    event: Names = Field(
        default=(), description="The column, or columns, of the event, taken as it is."
    )
    message: str | None = Field(
        default=None, description="The column of the message, which is masked."
    )
    pattern: Pattern | None = Field(
        default=None,
        description="For text: a regular expression whose named groups are the columns trace_id, "
        "timestamp, event or message, and any attributes.",
    )
    trace_pattern: Pattern | None = Field(
        default=None,
        description="Finds the trace id anywhere in a line: its first group, or all of it.",
    )
    start: Pattern | None = Field(
        default=None, description="Matches the message that starts a trace."
    )
    end: Pattern | None = Field(
        default=None,
        description="Matches the message that ends a trace; its first group is the outcome.",
    )
    headers: Patterns = Field(
        default=(),
        description="Each matches a line that is no event; its named groups become attributes "
        "of the traces that follow in the file.",
    )
    path_pattern: Pattern | None = Field(
        default=None, description="Its named groups take attributes from a file's path."
    )
    attributes: dict[str, str] = Field(
        default_factory=dict, description="Attributes for every trace that lacks them."
    )
    dimensions: dict[str, str] = Field(
        default_factory=dict,
        description="Maps an attribute, such as merchant or release, to its input column. "
        "It may be written as the section [dimensions].",
    )
    time_format: str | None = Field(
        default=None,
        description="A strftime format, or one of dmy, mdy, epoch, epoch_ms, epoch_us, epoch_ns "
        "and spreadsheet. By default, any common format.",
    )
    timezone: str = Field(default="UTC", description="The zone of times without an offset.")
    year: int | None = Field(
        default=None,
        ge=1970,
        le=9999,
        description="The year in which a log without years starts. By default, from the date "
        "of the file.",
    )
    id_scope: Names = Field(
        default=("merchant", "terminal"),
        description="Attributes within which trace ids are unique; equal ids under different "
        "values are different traces.",
    )
    idle_gap: Duration | None = Field(
        default=None,
        gt=timedelta(0),
        description="After this long a silence, an id names a new trace.",
    )
    open_for: Duration = Field(
        default=timedelta(minutes=10),
        gt=timedelta(0),
        description="A trace without its end is open until the input goes on for this long; "
        "then it is incomplete.",
    )
    max_rejected: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The share of rejected lines above which reading fails. By default 0.05, "
        "or up to 10 lines if most others are good.",
    )
    max_line_bytes: int = Field(default=1 << 20, ge=100, description="Longer lines are rejected.")
    max_trace_events: int = Field(default=1_000_000, ge=1, description="A longer trace is refused.")

    @field_validator("format", mode="before")
    @classmethod
    def _normalize_format(cls, name: object) -> object:
        if not isinstance(name, str):
            return name
        return {"tsv": "csv", "ndjson": "jsonl", "json": "jsonl"}.get(name.lower(), name.lower())

    @field_validator("dimensions", mode="before")
    @classmethod
    def _parse_dimensions(cls, dimensions: object) -> object:
        return parse_dimensions(dimensions)

    @field_validator("columns", mode="before")
    @classmethod
    def _split_columns(cls, names: object) -> object:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @field_validator("timezone")
    @classmethod
    def _validate_timezone(cls, name: str) -> str:
        try:
            return "UTC" if name.upper() == "UTC" else ZoneInfo(name).key
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise ValueError(f"{name!r} is no time zone; write it as Europe/Amsterdam") from None

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name!r} is no encoding; write it as cp1252") from None
