"""Choose the reader for a file's format. Each yields batches of records and counts its lines."""

import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from logdiff.errors import InputError
from logdiff.parsing.formats import delimited, json_documents, otlp, pos, sequences, tables, xes
from logdiff.parsing.formats.nested_messages import unwrap_messages
from logdiff.parsing.formats.payloads import read_payloads
from logdiff.parsing.line_reader import decode_blocks, normalize_text, split_lines
from logdiff.parsing.record_order import restore_record_order
from logdiff.parsing.records import FileParseContext
from logdiff.parsing.sources import COMPRESSION_SUFFIX
from logdiff.parsing.trace_ids import normalize_trace_ids
from logdiff.settings.input import Format

_HEAD_BYTES = 1 << 16
_EXTENSIONS: dict[str, Format] = {
    "csv": "csv",
    "tsv": "csv",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "jsonl",
    "logfmt": "logfmt",
    "parquet": "parquet",
    "pq": "parquet",
    "xes": "xes",
    "xml": "xes",
    "dat": "abbadingo",
    "abbadingo": "abbadingo",
    "pos": "pos",
    "lines": "lines",
}
_BLOCK_READERS = {"xes": xes.read_xes, "otlp": otlp.read_otlp}
_LINE_READERS = {
    "csv": delimited.read_delimited,
    "abbadingo": sequences.read_abbadingo,
    "lines": sequences.read_lines,
}


def read_records(context: FileParseContext) -> Iterator[pl.DataFrame]:
    """Yield the records of `context.file`, which comes from `unpack_file`.

    From the first batch on, `context.options` has the settings that the format implies.
    """
    file, options = context.file, context.options
    extension = re.search(
        rf"\.([a-z]+?)(\.\d+|[.-][\d_-]{{8,}})?{COMPRESSION_SUFFIX}$", file.path.lower()
    )
    format_name = options.format or _EXTENSIONS.get(extension[1] if extension else "")
    blocks = file.blocks or iter(())
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if file.table is not None or format_name == "parquet" or first.startswith(b"PAR1"):
        yield from _finish_records(tables.read_table(blocks, context), context)
        return
    blocks = decode_blocks(blocks, options.encoding)
    first = next(blocks, b"")
    if not first or (first.isspace() and all(map(bytes.isspace, blocks))):
        return
    if first.isspace():
        raise InputError(f"{context.label}: it starts with {len(first):,} bytes of white space.")
    head = normalize_text(first[:_HEAD_BYTES]).decode()
    blocks = chain([first], blocks)
    if not options.format and otlp.is_otlp(head):
        format_name = "otlp"
    format_name = format_name or _detect_format(head, context)
    if format_name == "pos":
        yield from pos.read_pos(blocks, context)
    else:
        yield from _finish_records(_read_text(blocks, head, format_name, context), context)


def _read_text(
    blocks: Iterator[bytes], head: str, format_name: Format | None, context: FileParseContext
) -> Iterator[pl.DataFrame]:
    if format_name in _BLOCK_READERS:
        return _BLOCK_READERS[format_name](blocks, context)
    if format_name in _LINE_READERS:
        return _LINE_READERS[format_name](split_lines(blocks), context)
    may_be_json = format_name == "jsonl" or not (format_name or context.options.pattern)
    if may_be_json and (path := json_documents.find_record_path(head)):
        context.has_header = True
        objects = json_documents.split_document(blocks, path, context.label)
        return read_payloads(objects, context, "jsonl")
    return read_payloads(split_lines(blocks), context, format_name)


def _finish_records(
    batches: Iterator[pl.DataFrame], context: FileParseContext
) -> Iterator[pl.DataFrame]:
    """Apply the steps that all formats share."""
    unwrapped = (unwrap_messages(records, context) for records in batches if records.height)
    return restore_record_order(normalize_trace_ids(unwrapped, context), context)


def _detect_format(head: str, context: FileParseContext) -> Format | None:
    """Return the format of a file that starts with `head`; None for a log, decided by line."""
    options = context.options
    if options.columns:
        return "csv"
    if options.pattern or options.trace_pattern or re.match(r'\s*(\[\s*)?\{\s*"', head):
        return None
    if re.search(r"(?m)^\d{14}([.,]\d+)?(\t| +Starting TX)", head):
        return "pos"
    if re.match(r"\s*(<\?xml|<log\b)", head):
        return "xes"
    if delimited.has_header(head, context):
        return "csv"
    if options.start or options.end:
        return None
    if re.match(r"\d+ \d+\s*\n-?\d+\s", head):
        return "abbadingo"
    if options.separator or re.search(r"(?m)^--\s*$", head):
        return "lines"
    return None
