"""The options of every command that reads logs."""

from typing import Annotated

import typer

from logdiff.cli.options import SettingOverride

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="Files, archives, directories, globs or s3:// URLs; - is standard input.",
    ),
]

INPUT_OPTIONS: tuple[SettingOverride, ...] = (
    SettingOverride(
        "--format",
        "input.format",
        "text, pos, csv, jsonl, logfmt, otlp, parquet, xes, abbadingo or lines. "
        "[default: detected]",
        metavar="NAME",
    ),
    SettingOverride(
        "--columns",
        "input.columns",
        "Column names of a CSV file that has no header.",
        metavar="NAME,NAME",
    ),
    SettingOverride("--trace", "input.trace", "The column of the trace id.", list[str], "COLUMN"),
    SettingOverride("--time", "input.time", "The column of the time.", list[str], "COLUMN"),
    SettingOverride("--event", "input.event", "The column of the event name.", list[str], "COLUMN"),
    SettingOverride(
        "--message",
        "input.message",
        "The column of the log message, which is masked to an event name.",
        str,
        "COLUMN",
    ),
    SettingOverride(
        "--dimension",
        "input.dimensions",
        "The column of an attribute, such as merchant=tenant.",
        list[str],
        "NAME=COLUMN",
    ),
    SettingOverride(
        "--pattern",
        "input.pattern",
        "For text logs: a regular expression with the named groups trace_id, "
        "timestamp, message or event, and any attributes.",
        metavar="REGEX",
    ),
    SettingOverride(
        "--trace-pattern",
        "input.trace_pattern",
        "Regular expression that extracts the trace id from a line.",
        str,
        "REGEX",
    ),
    SettingOverride(
        "--start",
        "input.start",
        "Regular expression for the message that starts a trace.",
        str,
        "REGEX",
    ),
    SettingOverride(
        "--end", "input.end", "Regular expression for the message that ends a trace.", str, "REGEX"
    ),
    SettingOverride(
        "--time-format",
        "input.time_format",
        "The strftime format of timestamps, such as %d/%m/%Y %H:%M.",
        str,
        "FORMAT",
    ),
    SettingOverride(
        "--timezone",
        "input.timezone",
        "Time zone of timestamps that have no offset. [default: UTC]",
        str,
        "ZONE",
    ),
    SettingOverride(
        "--idle-gap",
        "input.idle_gap",
        "Idle time after which an id starts a new trace, such as 30m.",
        str,
        "TIME",
    ),
    SettingOverride(
        "--separator",
        "input.separator",
        "The separator between fields (csv) or between traces (lines).",
    ),
    SettingOverride(
        "--encoding",
        "input.encoding",
        "Text encoding, such as cp1252. [default: Unicode]",
        str,
        "NAME",
    ),
    SettingOverride(
        "--mask",
        "naming.masks",
        "Regular expression for further text to mask in messages. Repeatable.",
        list[str],
        "REGEX",
    ),
    SettingOverride(
        "--keep",
        "naming.keep",
        "Regular expression for text, such as a status code, to keep in event names. Repeatable.",
        list[str],
        "REGEX",
    ),
    SettingOverride(
        "--ignore",
        "naming.ignore",
        "Regular expression for events to ignore. Repeatable.",
        list[str],
        "REGEX",
    ),
    SettingOverride(
        "--max-rejected",
        "input.max_rejected",
        "Fail if more than this fraction of the lines is rejected. [default: 0.05]",
        float,
        "SHARE",
    ),
)
