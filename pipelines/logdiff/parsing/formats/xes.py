"""XES, streamed. Expat checks that it is well formed; the tags are then read as columns."""

import html
import re
from collections.abc import Iterator
from itertools import chain
from xml.parsers import expat

import polars as pl

from logdiff.errors import InputError, LimitError
from logdiff.parsing import line_reader
from logdiff.parsing.columns import find_columns
from logdiff.parsing.line_reader import normalize_text
from logdiff.parsing.records import FileParseContext, build_records

_TRACE_END = re.compile(rb".*</(?:[\w.-]+:)?trace\s*>", re.DOTALL)
_NO_MARKUP = re.compile(r"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>", re.DOTALL)
_MAX_TRACE_BYTES = 256 << 20
_TAG = pl.col("tag")
_ID, _NAME, _TIME = "case:concept:name", "concept:name", "time:timestamp"


def read_xes(blocks: Iterator[bytes], context: FileParseContext) -> Iterator[pl.DataFrame]:
    """Yield the records of `blocks`. Each event counts as a line, as XML has no lines."""
    context.has_header = True
    line, traces, depth, has_untraced_events = 1, 0, 0, False
    for text in _split_traces(blocks, context):
        tags = _parse_tags(text, line, depth)
        if not depth and tags.height and tags["element"][0] != "log":
            raise InputError(f"{context.label}: not XES, whose outermost element is <log>.")
        line, depth = line + text.count("\n"), 1
        rows = _build_event_rows(tags, traces)
        if rows.is_empty():
            has_untraced_events = has_untraced_events or "event" in tags["element"]
            continue
        if _TIME in rows.columns:  # A placeholder such as `?` is no time.
            rows = rows.with_columns(pl.when(pl.col(_TIME).str.contains(r"\d")).then(_TIME))
        traces = rows["#whole"][-1]
        context.read += rows.height
        names = [name for name in rows.columns if not name.startswith("#")]
        options = context.options
        overrides = {"trace": options.trace or (_ID,), "time": options.time}
        columns = find_columns(names, options.model_copy(update=overrides), context.label)
        required_attributes = {"merchant", "release", "environment", "outcome", *options.id_scope}
        for name, sources in list(columns.attributes.items()):
            if name not in required_attributes and not any(
                source.startswith("case:") for source in sources
            ):
                del columns.attributes[name]
        empty = rows["#empty"]
        records = build_records(rows.filter(~empty), columns, context)
        if empty.any():
            blank = rows.filter(empty).select(line="#line", whole="#whole", trace_id=_ID)
            if "lost" in records.columns:
                blank = blank.with_columns(lost=False)
            records = pl.concat([records, blank], how="diagonal").sort("whole", maintain_order=True)
        yield records.drop("whole") if options.trace else records
    if has_untraced_events and not traces:
        raise InputError(
            f"{context.label}: it has events but no XES traces. If it is an OCEL log, export it as "
            "CSV and name an object type's column with --trace."
        )


def _split_traces(blocks: Iterator[bytes], context: FileParseContext) -> Iterator[str]:
    first = next(blocks).lstrip()
    declared = re.match(rb"<\?xml[^>]*encoding=.((?i:iso|windows|latin|cp)[\w-]+)", first)
    encoding = declared[1].decode() if declared and not context.options.encoding else "utf-8"
    parser = expat.ParserCreate(encoding)

    def reject_entities(*_: object) -> None:
        raise InputError(f"{context.label} line {parser.CurrentLineNumber}: XES has no entities.")

    parser.EntityDeclHandler = reject_entities
    buffer, tag_bytes = bytearray(), 0
    try:
        for block in chain([first], blocks):
            tag_start = block.rfind(b"<")
            tag_bytes = len(block) + (tag_bytes if tag_start < 0 else -tag_start)
            for name, size, limit in (
                ("value", tag_bytes, line_reader.MAX_RECORD_BYTES),
                ("trace", len(buffer), _MAX_TRACE_BYTES),
            ):
                if size > limit:
                    raise LimitError(
                        f"{context.label} line {parser.CurrentLineNumber}: an XES {name} has more "
                        f"than {limit:,} bytes."
                    )
            parser.Parse(block)
            search_start = max(0, len(buffer) - 100)  # An end tag may span two blocks.
            buffer += block
            end = match.end() if (match := _TRACE_END.match(buffer, search_start)) else 0
            if end and buffer.rfind(b"<!--", 0, end) <= buffer.rfind(b"-->", 0, end):
                yield buffer[:end].decode(encoding)
                buffer = buffer[end:]
        parser.Parse(b"", True)
        yield buffer.decode(encoding)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"{context.label} line {error.lineno}: broken XML: {cause}.") from None
    except LookupError, ValueError:
        raise InputError(
            f"{context.label}: cannot be read as {encoding}; see --encoding."
        ) from None


def _parse_tags(text: str, line: int, depth: int) -> pl.DataFrame:
    """Return the start tags, with `line`, `depth` (0 for log), `element`, `key` and `value`."""
    if "<!" in text or "<?" in text:
        text = _NO_MARKUP.sub(lambda match: "\n" * match[0].count("\n"), text)
    tags = pl.Series("tag", [text]).str.split("<").explode().to_frame()
    breaks = _TAG.str.count_matches("\n", literal=True).cast(pl.Int32)
    tags = tags.with_columns(line=breaks.cum_sum() - breaks + line).slice(1)
    # Most tags repeat, so each is parsed once.
    distinct = tags.select(_TAG.unique()).with_columns(
        element=_TAG.str.extract(r"^(?:[\w.-]+:)?([\w.-]+)"),
        key=_extract_xml_attribute("key"),
        value=_extract_xml_attribute("value"),
        step=pl.when(_TAG.str.starts_with("/"))
        .then(-1)
        .when(_TAG.str.contains(r"""^!|^(?:[^>"']|"[^"]*"|'[^']*')*/>"""))
        .then(0)
        .otherwise(1),
    )
    distinct = distinct.with_columns(
        _unescape_values(distinct["key"]), _unescape_values(distinct["value"])
    )
    tags = tags.join(distinct, on="tag", how="left", maintain_order="left")
    step = pl.col("step")
    return tags.with_columns(depth=step.cum_sum() - step + depth).drop_nulls("element")


def _extract_xml_attribute(name: str) -> pl.Expr:
    assignment = _TAG.str.extract(rf"""\s{name}\s*=\s*(?:"[^"]*"|'[^']*')""", 0)
    return (
        assignment.str.strip_chars_start()
        .str.slice(len(name))
        .str.strip_chars_start("= \t\r\n")
        .str.slice(1)
        .str.head(-1)
    )


def _unescape_values(texts: pl.Series) -> pl.Series:
    escaped = texts.filter(texts.str.contains(r"&|[^\x00-\x7f]")).unique()
    unescaped = [normalize_text(html.unescape(text).encode()).decode() for text in escaped]
    return texts.replace(escaped, pl.Series(unescaped, dtype=pl.String))


def _build_event_rows(tags: pl.DataFrame, trace_offset: int) -> pl.DataFrame:
    """Return a row for each event and each empty trace; trace keys start with `case:`."""
    depth, element = pl.col("depth"), pl.col("element")
    is_trace, is_event = (depth == 1) & (element == "trace"), (depth == 2) & (element == "event")
    tags = tags.with_columns(
        whole=is_trace.cum_sum().cast(pl.Int64) + trace_offset,
        event=is_event.cum_sum(),
        in_trace=pl.when(depth == 1).then(is_trace).forward_fill(),
        in_event=pl.when(depth <= 2).then(is_event).forward_fill(),
    ).filter("in_trace")
    traces = _join_values(tags.filter(is_trace), tags.filter(depth == 2), "whole", "case:")
    events = _join_values(tags.filter(is_event), tags.filter(depth == 3, "in_event"), "event", "")
    events = events.drop(set(events.columns) & set(traces.columns) - {"#whole", "#line"})
    rows = traces.join(events, on="#whole", how="left", maintain_order="left_right")
    return rows.with_columns(
        pl.col("#line_right").is_null().alias("#empty"),
        pl.coalesce("#line_right", "#line").alias("#line"),
        pl.coalesce(f"^{_ID}$", pl.col("#whole").cast(pl.String)).alias(_ID),
        *([] if events.height else [pl.lit(None, pl.String).alias(_NAME)]),
    )


def _join_values(owners: pl.DataFrame, tags: pl.DataFrame, by: str, prefix: str) -> pl.DataFrame:
    rows = owners.select(pl.col("whole", "line").name.prefix("#"), pl.col(by).alias("#owner"))
    keyed = tags.drop_nulls(["key", "value"]).select("key", "value", pl.col(by).alias("#owner"))
    for (key,), values in keyed.partition_by("key", as_dict=True).items():
        column = values.select("#owner", pl.col("value").alias(prefix + str(key).lstrip("#")))
        rows = rows.join(
            column.unique("#owner", keep="first"), "#owner", "left", maintain_order="left"
        )
    return rows.drop("#owner")
