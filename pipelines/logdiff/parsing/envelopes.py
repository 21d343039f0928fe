"""Step 2 of reading: remove what a container runtime or a log collector puts around each line.

The envelope's own fields stay with the line, as record columns named `ENVELOPE_PREFIX + name`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl

from logdiff.parsing.formats.json_cells import INVALID_JSON, IS_VALID, parse_json_cells
from logdiff.parsing.formats.keyed_records import extract_fields
from logdiff.parsing.formats.line_prefixes import REMAINDER, compile_matcher, split_prefixes
from logdiff.parsing.line_reader import mark_last, normalize_text
from logdiff.parsing.records import (
    ENVELOPE_PREFIX,
    FileParseContext,
    fill_nulls,
    find_id,
    join_cells,
)
from logdiff.parsing.timestamps import TimestampParser

SYSLOG_LEVELS = ("emerg", "alert", "crit", "err", "warning", "notice", "info", "debug")

_SAMPLE_LINE_COUNT = 50
_MAX_ENVELOPE_DEPTH = 3
_TEXT = pl.col("text")


@dataclass(frozen=True)
class Envelope:
    """`pattern` matches the start of its lines.

    A JSON envelope has the payload under `payload_key`. In any other, the payload follows the
    groups of `pattern`, of which `partial` marks a line that the next one continues.
    """

    name: str
    pattern: str
    sample: str
    payload_key: str | None = None
    ignored_keys: str = "^$"
    # Each entry is a whole record, and entries may come from many programs.
    has_whole_records: bool = False
    # Further evidence that detection needs in the payload.
    payload_pattern: str = ""


_RFC_3339 = r"(?P<timestamp>\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))"
_STRUCTURED_START = r'(?:\{"|(?:time|ts|level)=|\[?\d{4}-\d\d-\d\d[T ]\d\d:)'

ENVELOPES = (
    Envelope(
        "CRI",
        rf"{_RFC_3339} (?P<stream>stdout|stderr) (?:F|(?P<partial>P))(?: |$)",
        "2026-03-14T09:00:00.000000001Z stdout F Stock low",
    ),
    Envelope(
        "Docker",
        r'(?s:\{.*(?:"log": ?".*"(?:stream|kubernetes|container_id)":|"stream":.*"log": ?"))',
        r'{"log":"Stock low\n","stream":"stdout","time":"2026-03-14T09:00:00.000000001Z"}',
        payload_key="log",
    ),
    Envelope(
        "journald",
        r'(?s:\{.*)"__REALTIME_TIMESTAMP" *:',
        '{"__REALTIME_TIMESTAMP":"1773478800000000","_HOSTNAME":"web","MESSAGE":"Stock low"}',
        payload_key="MESSAGE",
        ignored_keys=r"^__(?!REALTIME)|^_SOURCE_|^SYSLOG_(?:TIMESTAMP|RAW)|^CODE_",
        has_whole_records=True,
    ),
    Envelope(
        "CloudWatch",
        r'(?s:\{.*)(?:"(?:logStreamName|ingestionTime)" *:|"id" *: *"\d{50})',
        '{"logStreamName":"web","timestamp":1773478800000,"message":"Stock low","eventId":"1"}',
        payload_key="message",
        ignored_keys="^(?:id|eventId|ingestionTime)$",
        has_whole_records=True,
    ),
    Envelope(
        "Docker Compose",
        r"(?P<service>[a-z][\w.-]*?)[-_]\d+ +\|(?: |$)",
        "shop-1  | Stock low",
    ),
    Envelope(
        "kubectl logs --prefix",
        r"\[pod/(?P<pod>[^/\s]+)/(?P<service>[^\]\s]+)\] ",
        "[pod/shop-5d4f/shop] Stock low",
    ),
    Envelope(
        "timestamp prefix (kubectl logs --timestamps, CloudWatch export)",
        f"{_RFC_3339} ",
        '2026-03-14T09:00:00.000000001Z {"msg":"Stock low"}',
        payload_pattern=_STRUCTURED_START,
    ),
)


def unwrap_envelopes(
    batches: Iterator[pl.DataFrame], context: FileParseContext
) -> tuple[Iterator[pl.DataFrame], list[Envelope]]:
    """Return `batches` with the payload in `text`, and the envelopes removed, outermost first."""
    envelopes: list[Envelope] = []
    while (first := next(batches, None)) is not None:
        batches = chain([first], batches)
        envelope = _detect_envelope(first["text"], context)
        if envelope is None or len(envelopes) == _MAX_ENVELOPE_DEPTH:
            break
        envelopes.append(envelope)
        batches = _unwrap_batches(batches, envelope, context)
    return batches, envelopes


def convert_syslog_priority(priority: pl.Expr) -> pl.Expr:
    severity = priority.cast(pl.Int64, strict=False) % len(SYSLOG_LEVELS)
    return severity.replace_strict(dict(enumerate(SYSLOG_LEVELS)), default=None)


def _detect_envelope(texts: pl.Series, context: FileParseContext) -> Envelope | None:
    sample = texts.head(20 * _SAMPLE_LINE_COUNT)
    sample = sample.filter(sample != "").head(_SAMPLE_LINE_COUNT)
    options = context.options
    # Options that describe the lines as they are take precedence.
    if options.pattern and sample.str.contains(options.pattern).any():
        return None
    named_keys = [f'"{name}"' for name in (*options.event, options.message) if name]
    any_envelope = "|".join(envelope.pattern + envelope.payload_pattern for envelope in ENVELOPES)
    if not sample.str.contains(compile_matcher(any_envelope)).any():
        return None
    for envelope in ENVELOPES:
        if envelope.payload_key and named_keys and sample.str.contains_any(named_keys).any():
            continue
        is_match = sample.str.contains(compile_matcher(envelope.pattern + envelope.payload_pattern))
        if envelope.payload_key:
            is_match &= sample.str.contains(f'"{envelope.payload_key}"', literal=True)
        if is_match.sum() * 2 > len(sample):
            return envelope
    return None


def _unwrap_batches(
    batches: Iterator[pl.DataFrame], envelope: Envelope, context: FileParseContext
) -> Iterator[pl.DataFrame]:
    timestamp_parser, pending = context.create_timestamp_parser(time_format=None), None
    for rows, is_last in mark_last(batches):
        rows = _unwrap_rows(rows, envelope, context, timestamp_parser)
        if pending is not None:
            rows = pl.concat([pending, rows], how="diagonal")
        rows, pending = _join_partial_lines(rows, context, is_last)
        if rows.height:
            yield rows


def _unwrap_rows(
    rows: pl.DataFrame,
    envelope: Envelope,
    context: FileParseContext,
    timestamp_parser: TimestampParser,
) -> pl.DataFrame:
    """Replace `text` by the payload, and add `is_partial`, `stream` and the envelope's fields."""
    texts = rows["text"]
    if envelope.payload_key:
        cells, payloads, partial_mask = _split_json_envelope(texts, envelope)
        is_broken = pl.lit(~cells[IS_VALID]) & _TEXT.str.contains(r"[^\s\x1a]")
        rows = rows.with_columns(
            cause=pl.coalesce("^cause$", pl.when(is_broken).then(pl.lit(INVALID_JSON)))
        )
    else:
        cells = split_prefixes(texts, envelope.pattern, re.compile(envelope.pattern).groupindex)
        payloads = cells[REMAINDER]
        partial_mask = cells.get_column("partial", default=texts.clear(len(texts))).is_not_null()
        cells = cells.drop(REMAINDER, "partial", strict=False)
    extracted, columns = extract_fields(cells, context)
    fields = extracted.to_dict()
    if columns.time:
        times = cells.select(join_cells(columns.time)).to_series()
        fields["time"] = timestamp_parser.parse_timestamps(times, rows["line"])
    if "PRIORITY" in cells.columns:
        # Standard output has the priority `info`, whatever level its lines state.
        level = convert_syslog_priority(pl.col("PRIORITY")).replace("info", None)
        fields["level"] = cells.select(level).to_series()
    if envelope.payload_key and (id_pattern := context.options.trace_pattern):
        fields["trace_id"] = rows.select(find_id(_TEXT, id_pattern)).to_series()
    streams = cells.get_column("stream", default=texts.clear(len(texts)))
    prefixed = pl.DataFrame({ENVELOPE_PREFIX + name: values for name, values in fields.items()})
    return fill_nulls(rows, prefixed).with_columns(
        text=payloads.fill_null(texts), is_partial=partial_mask, stream=streams
    )


def _split_json_envelope(
    texts: pl.Series, envelope: Envelope
) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    """Return the envelope's other cells, the payloads, and which of them are partial lines."""
    key = envelope.payload_key or ""
    cells = parse_json_cells(texts.str.strip_chars(" \t\r,"), extra_keys=(key,))
    payloads = cells[key]
    # journald writes a message with control characters as an array of bytes.
    if len(indices := texts.str.contains(rf'"{key}" *: *\[\s*\d').arg_true()):
        arrays = payloads[indices].str.extract_all(r"\d+").cast(pl.List(pl.UInt8), strict=False)
        content = arrays.list.drop_nulls().cast(pl.Binary).to_list()
        payloads = payloads.scatter(indices, [normalize_text(data).decode() for data in content])
    # Docker splits a long line, and only the last part ends with a line break. Collectors
    # that strip all line breaks have joined the parts already.
    has_break = payloads.str.ends_with("\n").fill_null(True)
    may_be_partial = not envelope.has_whole_records and payloads.str.ends_with("\n").any()
    partial_mask = ~has_break & bool(may_be_partial)
    payloads = payloads.str.strip_chars_end("\r\n")
    if payloads.str.contains(r"[\x00\u00a0\ufeff\u0300-\u036f]").any():
        payloads = payloads.str.replace_many(
            {"\0": "", "\u00a0": " ", "\ufeff": ""}
        ).str.normalize()
    ignored = [name for name in cells.columns if re.search(envelope.ignored_keys, name)]
    return cells.drop(key, *ignored), payloads, partial_mask


def _join_partial_lines(
    rows: pl.DataFrame, context: FileParseContext, is_last: bool
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Join the parts of each line within its stream; also return the lines still unfinished."""
    if not rows["is_partial"].any():
        return rows.drop("is_partial", "stream"), None
    is_first_part = ~pl.col("is_partial").shift(fill_value=False)
    last_part_columns = [name for name in ("is_partial", "torn") if name in rows.columns]
    joined = rows.group_by(
        "stream", is_first_part.cum_sum().over("stream").alias("part"), maintain_order=True
    ).agg(
        pl.exclude("text", "stream", *last_part_columns).first(),
        pl.col(last_part_columns).last(),
        # The excess is enough to have the line rejected.
        _TEXT.str.join().str.head(context.options.max_line_bytes + 1),
    )
    context.continuation += rows.height - joined.height
    joined = joined.drop("part")
    if is_last:
        is_truncated = pl.any_horizontal(last_part_columns)
        return joined.with_columns(is_truncated.alias("torn")).drop("is_partial", "stream"), None
    complete = joined.filter(~pl.col("is_partial")).drop("is_partial", "stream")
    return complete, joined.filter("is_partial")
