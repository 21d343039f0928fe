"""Records, which every format is parsed into, and the state of parsing one file."""

import os
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property

import polars as pl

from logdiff.parsing.columns import Columns, map_attribute_names
from logdiff.parsing.line_counts import REJECTED_SCHEMA, LineCounts
from logdiff.parsing.redaction import Pseudonymizer, redact_attribute, redact_rows
from logdiff.parsing.sources import LogFile
from logdiff.parsing.templates.masking import apply_user_masks
from logdiff.parsing.timestamps import TimestampParser
from logdiff.settings.input import InputOptions
from logdiff.settings.naming import NamingOptions

# A record has `line`, `time` (null if unknown) and `message` or `event`. It may have:
# `trace_id`; `lost`, if it was rejected and stands only to mark its trace; `torn`, if it is
# the file's unfinished last line; `whole`, the number of a trace that the format delimits;
# the keys of `columns.FIELD_ALIASES`, as text, except `end_timestamp` (microseconds, like `time`);
# and attributes, whose names start with this:
ATTRIBUTE_PREFIX = "@"
# Before a line is parsed, the record columns of its envelope have this prefix.
ENVELOPE_PREFIX = "envelope:"

UNREADABLE_TIME = "an impossible date or unknown time format (see --time-format)"
INVALID_ENCODING = "bytes that are not UTF-8 (see --encoding)"

_DIMENSIONS = ("merchant", "release", "environment", "terminal")
_MAX_REJECTED_TEXT_LENGTH = 500
_MAX_STORED_REJECTIONS = 100_000


@dataclass(eq=False)
class FileParseContext:
    """The state of parsing one file: its options, line counts, notes and rejected lines."""

    file: LogFile
    options: InputOptions
    naming: NamingOptions = field(default_factory=NamingOptions)
    pseudonymizer: Pseudonymizer = field(default_factory=Pseudonymizer)
    read: int = 0
    continuation: int = 0
    ignored: int = 0
    rejected: int = 0
    has_header: bool = False  # A table that names its columns is not empty, even without rows.
    has_preamble: bool = False  # Messages start with a level, a thread and the like.
    lines_are_records: bool = True  # Else lines are counted by the trace.
    has_positional_ids: bool = False  # An id is only the position of a trace in this file.
    notes: list[str] = field(default_factory=list)
    ignored_by_cause: dict[str, tuple[int, int]] = field(
        default_factory=dict
    )  # Cause: count, first line.
    _timestamp_parsers: dict[tuple[str, ...], TimestampParser] = field(default_factory=dict)
    _rejections: list[pl.DataFrame] = field(default_factory=list)

    @cached_property
    def label(self) -> str:
        """The file's label, with a pseudonym if redaction could merge it with another's."""
        if "<" not in self.file.label:
            return self.file.label
        return self.pseudonymizer.pseudonymize_text(
            os.fsencode(self.file.path).decode(errors="replace")
        )

    def get_timestamp_parser(self, time_columns: tuple[str, ...] = ()) -> TimestampParser:
        """Return the timestamp parser of `time_columns`, which keeps its state between blocks."""
        if time_columns not in self._timestamp_parsers:
            self._timestamp_parsers[time_columns] = self.create_timestamp_parser(
                self.options.time_format
            )
        return self._timestamp_parsers[time_columns]

    def create_timestamp_parser(self, time_format: str | None) -> TimestampParser:
        status = self.file.status
        modified_s = status.modified_ns / 1e9 if status else 0
        return TimestampParser(
            self.options.model_copy(update={"time_format": time_format}),
            self.label,
            datetime.fromtimestamp(modified_s, UTC) if 0 < modified_s < 1e11 else None,
            self.add_note,
        )

    @cached_property
    def attributes(self) -> dict[str, str]:
        values = self.file.get_attributes(self.options)
        return {
            name: self.redact_values(name, pl.Series([values[key]])).item()
            for name, key in map_attribute_names(list(values), self.options).items()
        }

    def redact_values(self, attribute: str, values: pl.Series) -> pl.Series:
        """Redact the `values` of `attribute`, with pseudonyms if it identifies or groups traces."""
        if attribute == "trace_id":
            # The input column or the pattern tells whether every id is a secret.
            source = "".join(self.options.trace[-1:]) or self.options.trace_pattern or ""
            return self.pseudonymizer.pseudonymize(values, re.sub(r"\W*\(.*", "", source))
        if attribute in (*_DIMENSIONS, *self.options.id_scope, *self.options.dimensions):
            return self.pseudonymizer.pseudonymize(values)
        return redact_attribute(attribute, values)

    @property
    def accounting(self) -> LineCounts:
        ignored = self.ignored + sum(count for count, _ in self.ignored_by_cause.values())
        used = self.read - self.continuation - ignored - self.rejected
        return LineCounts(self.read, used, self.continuation, ignored, 0, self.rejected)

    @property
    def rejections(self) -> pl.DataFrame:
        return pl.concat([REJECTED_SCHEMA.to_frame(), *self._rejections]).sort("line")

    def add_note(self, text: str) -> None:
        if (note := f"{self.label}: {text}") not in self.notes:
            self.notes.append(note)

    def ignore_records(self, records: pl.DataFrame, cause: str) -> None:
        """Count as ignored the events among `records`, which belong to no trace."""
        lines = records["line"].filter(records["shown"])
        if len(lines):
            count, first = self.ignored_by_cause.get(cause, (0, lines[0]))
            self.ignored_by_cause[cause] = (count + len(lines), first)

    def reject_records(self, records: pl.DataFrame, cause: pl.Expr, text: pl.Expr) -> pl.DataFrame:
        """Reject the records for which `cause` is not null, and mark them as `lost`."""
        causes = records.with_columns(cause.alias("cause"))["cause"]
        if not causes.count():
            return records
        lost = causes.is_not_null()
        merchant = pl.coalesce(
            f"^{ATTRIBUTE_PREFIX}merchant$", pl.lit(self.attributes.get("merchant"))
        )
        rows = records.filter(lost).select(
            file=pl.lit(self.label),
            line="line",
            cause=causes.drop_nulls(),
            text=text.str.head(20 * _MAX_REJECTED_TEXT_LENGTH),
            merchant=merchant.cast(pl.String),
        )
        stored = rows.head(max(0, _MAX_STORED_REJECTIONS - self.rejected))
        self.rejected += rows.height
        # Redaction precedes truncation, which could leave most of a secret unrecognizable.
        attributes = (name[1:] for name in records.columns if name.startswith(ATTRIBUTE_PREFIX))
        texts = redact_rows(apply_user_masks(stored["text"], self.naming), attributes)
        stored = stored.with_columns(
            texts.str.head(_MAX_REJECTED_TEXT_LENGTH),
            self.redact_values("merchant", stored["merchant"]),
        )
        # Polars' strings are views that would keep each whole block alive; Arrow copies them.
        self._rejections.append(pl.DataFrame(stored.cast(REJECTED_SCHEMA).to_arrow()))
        return records.with_columns(lost=lost | records.get_column("lost", default=False))


def build_records(rows: pl.DataFrame, columns: Columns, context: FileParseContext) -> pl.DataFrame:
    """Build records from the `columns` of `rows`.

    `rows` also has `#line`. It may have `#text`, `#torn`, `#whole`, `#row`, `#time` (from an
    envelope) and `#cause`, a reason for rejection that the reader already found.
    """
    message = join_cells(columns.message)
    event = _build_event(columns) if columns.event else None
    if event is not None and columns.message and {"span_id", "end_timestamp"} <= {*columns.fields}:
        # A table of both spans and log records names the spans by `event`.
        is_span = _get_cell(columns.fields["end_timestamp"][0]).is_not_null()
        event, message = None, pl.coalesce(pl.when(is_span).then(event), message, event)
    text_column = "message" if event is None else "event"
    records = rows.select(
        pl.col("^#(line|text|torn|whole|row|cause)$").name.map(lambda name: name[1:]),
        (message if event is None else event).alias(text_column),
        *select_optional_columns(columns),
    )
    if end_columns := columns.fields.get("end_timestamp"):
        end_times = _parse_times(rows, (end_columns[0],), context)
        records = records.with_columns(end_timestamp=end_times)
    checks = [pl.col("cause")] if "cause" in records.columns else []
    if "text" not in records.columns:
        text_columns = (*columns.trace, *columns.time, *columns.event, *columns.message)
        records = records.with_columns(rows.select(text=join_cells(text_columns, ", ")))
    if columns.trace:
        records = records.with_columns(rows.select(trace_id=join_cells(columns.trace, "/")))
        is_rounded = pl.col("trace_id").str.contains(r"^\d(?:[.,]\d+)?E\+\d\d$")
        checks.append(pl.when(is_rounded).then(pl.lit("an id that a spreadsheet rounded")))
        # A log has lines outside its traces, but each row of an event table needs an id.
        if not context.options.start and text_column == "event":
            checks.append(pl.when(pl.col("trace_id").is_null()).then(pl.lit("no trace_id")))
    elif pattern := context.options.trace_pattern:
        records = records.with_columns(trace_id=find_id(pl.col("text"), pattern))
        if records["trace_id"].has_nulls():  # The raw line has the quotes of a message escaped.
            unescaped = pl.when(pl.col("trace_id").is_null()).then(text_column)
            records = records.with_columns(pl.coalesce("trace_id", find_id(unescaped, pattern)))
    checks.append(pl.when(pl.col(text_column).is_null()).then(pl.lit(f"no {text_column}")))
    is_undecodable = pl.any_horizontal(
        pl.col(f"^(event|trace_id|{ATTRIBUTE_PREFIX}merchant)$").str.contains(
            "\ufffd", literal=True
        ),
        False,
    )
    checks.append(pl.when(is_undecodable).then(pl.lit(INVALID_ENCODING)))
    has_envelope_time = "#time" in rows.columns
    times = rows["#time"] if has_envelope_time else _parse_times(rows, columns.time, context)
    records = records.with_columns(time=times)
    if columns.time and not has_envelope_time:
        stamped = rows.select(join_cells(columns.time).is_not_null()).to_series()
        records = records.with_columns(stamped=stamped)
        is_unparsed = pl.col("time").is_null() & pl.col("stamped")
        checks.append(pl.when(is_unparsed).then(pl.lit(UNREADABLE_TIME)))
        if stamped.any() and "whole" not in records.columns:
            checks.append(pl.when(~pl.col("stamped")).then(pl.lit("no timestamp")))
    records = context.reject_records(records, pl.coalesce(checks), pl.col("text"))
    if "lost" in records.columns and columns.trace:
        records = _recover_ids(records)
    return records.drop("text", "cause", "stamped", strict=False)


def _recover_ids(records: pl.DataFrame) -> pl.DataFrame:
    """Give a rejected line without an id the id of the only valid trace that it mentions."""
    valid_ids = records.filter(~pl.col("lost"))["trace_id"].unique().implode()
    words = pl.when("lost").then("text").str.extract_all(r"""[^\s"',;|=\[\](){}]+""")
    mentioned = words.list.filter(pl.element().is_in(valid_ids)).list.unique()
    only_id = pl.when(mentioned.list.len() == 1).then(mentioned.list.first())
    return records.with_columns(pl.coalesce("trace_id", only_id))


def find_id(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.extract(pattern, get_id_group(pattern)).replace("", None)


def get_id_group(pattern: str) -> int:
    """Return the group `trace_id` of `pattern`, else its first group, else all that it matches."""
    groups = get_group_names(pattern)
    return groups.index("trace_id") + 1 if "trace_id" in groups else min(1, len(groups))


@cache
def get_group_names(pattern: str) -> tuple[str, ...]:
    """Return the names of the groups of `pattern`; an unnamed group is named by its number."""
    groups = pl.Series([""]).str.extract_groups(f"({pattern})").struct.fields[1:]
    return tuple(str(int(name) - 1) if name.isdigit() else name for name in groups)


def select_optional_columns(columns: Columns) -> list[pl.Expr]:
    """Return the expressions for the attributes and fields of `columns`."""
    sources = {ATTRIBUTE_PREFIX + name: names for name, names in columns.attributes.items()}
    return [
        pl.coalesce(map(_get_cell, names)).alias(name)
        for name, names in (sources | columns.fields).items()
    ]


def fill_nulls(records: pl.DataFrame, defaults: pl.DataFrame) -> pl.DataFrame:
    """Fill the nulls and the missing columns of `records` from the same rows of `defaults`."""
    return records.with_columns(
        records[column.name].fill_null(column) if column.name in records.columns else column
        for column in defaults
    )


def _parse_times(
    rows: pl.DataFrame, names: tuple[str, ...], context: FileParseContext
) -> pl.Series | pl.Expr:
    if not names:
        return pl.lit(None, pl.Int64)
    is_temporal = len(names) == 1 and rows.schema[names[0]].is_temporal()
    values = rows[names[0]] if is_temporal else rows.select(join_cells(names)).to_series()
    return context.get_timestamp_parser(names).parse_timestamps(values, rows["#line"])


def _build_event(columns: Columns) -> pl.Expr:
    """Return the event name, with its lifecycle transition unless that is `complete`."""
    event = join_cells(columns.event)
    if not columns.lifecycle:
        return event
    stage = _get_cell(columns.lifecycle[0]).str.to_lowercase()
    return pl.when(stage != "complete").then(event + "+" + stage).otherwise(event)


def _get_cell(name: str) -> pl.Expr:
    text = pl.selectors.by_name(name).as_expr().cast(pl.String).str.strip_chars()
    return pl.when(text != "").then(text)


def join_cells(names: tuple[str, ...], separator: str = " ") -> pl.Expr:
    if len(names) == 1:
        return _get_cell(names[0])
    cells = [pl.lit(None, pl.String), *map(_get_cell, names)]
    return pl.concat_str(cells, separator=separator, ignore_nulls=True).replace("", None)
