"""Records from lines of text, by a layout or by the user's `--pattern`."""

import re

import polars as pl

from logdiff.errors import LimitError
from logdiff.parsing.columns import FIELD_ALIASES, find_columns
from logdiff.parsing.envelopes import convert_syslog_priority
from logdiff.parsing.formats.keyed_records import CELL_PARSERS, extract_fields
from logdiff.parsing.formats.text_layout import Layout, split_texts
from logdiff.parsing.records import (
    ATTRIBUTE_PREFIX,
    UNREADABLE_TIME,
    FileParseContext,
    build_records,
    fill_nulls,
    find_id,
    get_group_names,
)
from logdiff.parsing.timestamps import TimestampParser

_TEXT = pl.col("text")
# A time that states its year, and leaves no doubt about the order of day and month.
_FULL_DATE = re.compile(r"\d{4}[-/.]\d\d[-/.]|\d{6}\d*[ T-]?\d|[A-Za-z]{3}.*[-/ ]\d{4}\b")
_REPEATED_MESSAGE = r"^(\S+: )message repeated (\d{1,9}) times: \[ ?(.*?) ?\]$"
_REPEATED_PREVIOUS = r"^(?:\S+: )?last message repeated (\d{1,9}) times?$"


class TextRecordReader:
    """Parses the lines of one file by their layouts."""

    def __init__(self, context: FileParseContext) -> None:
        self._context = context
        self._timestamp_parsers: dict[Layout, TimestampParser] = {}
        # The first layout with times, and whether they are full dates.
        self._reference: tuple[Layout | None, bool] | None = None

    def set_dated_reference(self) -> None:
        """Record that the file has keyed lines, unless a text layout came first."""
        self._reference = self._reference or (None, True)

    def read_rows(self, rows: pl.DataFrame, layout: Layout, is_multiline: bool) -> pl.DataFrame:
        context, options = self._context, self._context.options
        if "details" in rows.columns:
            details = pl.col("details")
            if is_multiline and not layout.is_multiline:
                details = " " + details.str.strip_chars_start()
            else:
                details = "\n" + details
            rows = rows.with_columns(_TEXT + details.fill_null("")).drop("details")
        groups = split_texts(rows["text"], layout, (*options.trace, *options.id_scope))
        context.has_preamble |= layout.is_generic and "timestamp" in groups.columns
        attribute_names = {"host", "service", *options.id_scope}
        records = rows.with_columns(
            groups["message"],
            *(column for column in groups if column.name in FIELD_ALIASES and column.count()),
            *(
                column.alias(ATTRIBUTE_PREFIX + column.name)
                for column in groups
                if column.name in attribute_names and column.count()
            ),
        )
        if "priority" in groups.columns:
            records = records.with_columns(
                level=convert_syslog_priority(pl.lit(groups["priority"]))
            )
        records = self._add_trace_ids(records, groups, layout)
        for name, parse_cells in CELL_PARSERS.items():
            if name in groups.columns and groups[name].count():
                records = fill_nulls(records, extract_fields(parse_cells(groups[name]), context)[0])
        records = self._add_times(records, groups.get_column("timestamp", default=None), layout)
        if "cause" in records.columns:
            records = context.reject_records(records, pl.col("cause"), _TEXT)
        records = records.drop("text", "cause", strict=False)
        return _expand_repeats(records, context) if layout.name == "syslog" else records

    def _add_trace_ids(
        self, records: pl.DataFrame, groups: pl.DataFrame, layout: Layout
    ) -> pl.DataFrame:
        options = self._context.options
        if options.trace_pattern:
            return records.with_columns(trace_id=find_id(_TEXT, options.trace_pattern))
        if options.trace and set(options.trace) <= set(groups.columns):
            ids = groups.select(pl.concat_str(options.trace, separator="/")).to_series()
        elif options.trace or options.start or options.end:
            return records
        elif layout.id_pattern:
            ids = records["text"].str.extract(layout.id_pattern)
        else:
            ids = groups.get_column("trace_id", default=pl.Series())
        return records.with_columns(trace_id=ids) if ids.count() else records

    def _add_times(
        self, records: pl.DataFrame, timestamps: pl.Series | None, layout: Layout
    ) -> pl.DataFrame:
        """Add `time`, unless the envelope gave it.

        A time that cannot be compared with those of the file's main layout stays null, so that
        its record keeps its position.
        """
        context = self._context
        if "time" in records.columns:
            return records
        if timestamps is None or not timestamps.count():
            return records.with_columns(time=pl.lit(None, pl.Int64))
        is_dated = bool(_FULL_DATE.search(timestamps.drop_nulls()[0]))
        self._reference = self._reference or (layout, is_dated)
        is_reference = layout == self._reference[0]
        if not (is_reference or (is_dated and self._reference[1])):
            return records.with_columns(time=pl.lit(None, pl.Int64))
        if layout not in self._timestamp_parsers:
            given_format = context.options.time_format if is_reference else None
            self._timestamp_parsers[layout] = context.create_timestamp_parser(
                given_format or layout.time_format
            )
        records = records.with_columns(
            time=self._timestamp_parsers[layout].parse_timestamps(timestamps, records["line"])
        )
        if records["time"].null_count() == timestamps.null_count():
            return records
        is_unreadable = pl.col("time").is_null() & timestamps.is_not_null()
        cause = pl.when(is_unreadable).then(pl.lit(UNREADABLE_TIME))
        return records.with_columns(cause=pl.coalesce("^cause$", cause))


def _expand_repeats(records: pl.DataFrame, context: FileParseContext) -> pl.DataFrame:
    """Replace syslog's `message repeated N times` by N records, which count as lines read."""
    message = pl.col("message")
    if not records["message"].str.contains("message repeated ", literal=True).any():
        return records
    previous_count = message.str.extract(_REPEATED_PREVIOUS)
    count = pl.coalesce(message.str.extract(_REPEATED_MESSAGE, 2), previous_count)
    records = records.with_columns(
        message.str.replace(_REPEATED_MESSAGE, "${1}${3}"),
        count=count.cast(pl.Int64).fill_null(1).clip(1),
        source=pl.when(previous_count.is_null()).then(pl.int_range(pl.len())).forward_fill(),
    )
    source = pl.col("source").fill_null(pl.int_range(pl.len()))
    records = records.with_columns(pl.col("^(message|trace_id)$").gather(source))
    extra_count = int(records["count"].sum()) - records.height
    if extra_count > (limit := context.options.max_trace_events):
        line = records["line"][records["count"].arg_max() or 0]
        raise LimitError(
            f"{context.label} line {line}: messages are repeated {extra_count:,} times, more than "
            f"input.max_trace_events={limit:,}."
        )
    context.read += extra_count
    indices = records.select(pl.int_range(pl.len()).repeat_by("count").explode()).to_series()
    return records.drop("count", "source")[indices]


class PatternRecordReader:
    """Parses lines by `pattern`, whose named groups are the columns."""

    def __init__(self, context: FileParseContext, pattern: str) -> None:
        self.pattern = pattern
        self._context = context
        names = [name for name in get_group_names(pattern) if not name.isdigit()]
        self._has_message = bool({"event", "message"} & set(names) or context.options.event)
        if not self._has_message:
            names.append("message")
        self._columns = find_columns(names, context.options, "--pattern")
        self.is_timed = bool(self._columns.time)

    def read_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        groups = _extract_groups(rows["text"], self.pattern)
        if not self._has_message:
            remainders = rows["text"].str.replace(self.pattern, "").str.strip_chars()
            groups = groups.with_columns(
                message=remainders.zip_with(remainders != "", rows["text"])
            )
        if "details" in rows.columns and "message" in groups.columns:
            groups = groups.with_columns(pl.col("message") + ("\n" + rows["details"]).fill_null(""))
        cells = groups.hstack(rows.rename(lambda name: f"#{name}"))
        return build_records(cells, self._columns, self._context)


def _extract_groups(texts: pl.Series, pattern: str) -> pl.DataFrame:
    # Capturing costs by the byte, so a last group that takes the remainder is sliced off instead.
    tail = re.fullmatch(r"(.*[^\\])\(\?P?<(\w+)>\.\*\)\$?", pattern, re.DOTALL)
    if tail and _is_separable_prefix(texts, pattern, tail[1]):
        head = texts.str.extract_groups(f"^(?P<__head>{tail[1]})").struct.unnest()
        remainder = pl.lit(texts).str.slice(pl.col("__head").str.len_chars()).alias(tail[2])
        return head.with_columns(pl.when(pl.col("__head").is_not_null()).then(remainder))
    return texts.str.extract_groups(f"(?P<__head>{pattern})").struct.unnest()


def _is_separable_prefix(texts: pl.Series, pattern: str, prefix: str) -> bool:
    """Return whether `prefix`, at the start of `texts`, matches just as it does in `pattern`."""
    bare = re.sub(r"\\.|\[[^\]]*\]", "", prefix)
    if re.search(r"\||\(\?[a-zA-Z]+\)", bare) or bare.count("(") != bare.count(")"):
        return False
    return texts.str.contains(f"^{prefix}").equals(texts.str.contains(pattern))
