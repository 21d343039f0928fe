"""The layouts of log lines, declared as data, and their detection.

Patterns are valid in both Python's and Polars' dialect, and match at the start of a line.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import polars as pl

from logdiff.parsing.formats.line_prefixes import (
    REMAINDER,
    compile_matcher,
    compile_pattern,
    split_prefixes,
)
from logdiff.parsing.timestamps import ZONE_ABBREVIATION


@dataclass(frozen=True)
class Layout:
    """`pattern` matches a line up to its message, unless it has the group `message`.

    The groups `timestamp`, `trace_id`, `host` and the keys of `FIELD_ALIASES` become record
    columns. `priority` is a syslog priority; `json` and `logfmt` hold further fields.
    `--trace` may name any group.
    """

    name: str
    pattern: str
    sample: str = ""
    message_format: str = "{message}"  # A part with a group that did not match is left out.
    id_pattern: str | None = None  # Finds the trace id anywhere in the record.
    time_format: str | None = None
    is_multiline: bool = False  # The message is on the continuation lines.
    is_generic: bool = False  # Only the time is known; level and thread stay in the message.
    syntax: Literal["text", "json", "logfmt"] = "text"


_CLOCK = r"\d{1,2}:\d{1,2}:\d{1,2}(?:[.,:]\d+)?"
_ZONE = rf"(?:Z| ?[+-]\d{{2}}:?\d{{2}}|[ \u202f][AP]M)?(?: {ZONE_ABBREVIATION}\b)?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_LOCAL_ISO = rf"\d{{4}}[-/.]\d{{2}}[-/.]\d{{2}}[T _-]{_CLOCK}"
_ISO = _LOCAL_ISO + _ZONE
_SYSLOG = rf"{_MONTH} +\d{{1,2}} {_CLOCK}"
_CTIME = rf"[A-Z][a-z]{{2}} {_SYSLOG}(?: [A-Z]{{3,4}})? \d{{4}}"
_MONTH_FIRST = rf"{_MONTH} \d{{1,2}}, \d{{4}} {_CLOCK}{_ZONE}"
_DAY_FIRST = rf"\d{{1,2}}[-/ ]{_MONTH}[-/ ]\d{{4}}[: ]{_CLOCK}{_ZONE}"
_NUMERIC_DATE = rf"\d{{1,2}}[-/.]\d{{1,2}}[-/.]\d{{2,4}},? {_CLOCK}{_ZONE}"
_EPOCH = r"1\d{9}(?:\d{3}|\.\d+)?\b"
_UUID = r"[0-9a-f]{8}-[0-9a-f-]{27}"
_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL|SEVERE)"
_REQUEST = r'"(?:(?P<method>[A-Z]+) (?P<route>[^ "]+))?(?:[^"\\]|\\.)*" (?P<status>\d{3})\b'
_REQUEST_FORMAT = "{method} {route} {status}"
_TIME_KEY = r'"@?(?i:t|ts|time|timestamp|asctime|date)" *:'
_MESSAGE_KEY = r'"@?(?i:m|mt|msg|message|event)" *:'

# The start of a message that is a whole record: JSON, logfmt, an access log or a dated line.
NESTED_RECORD = (
    r' ?(?:\{ ?"|(?:time|timestamp|ts|level|lvl)=.* (?:msg|message)='
    r'|\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\S+ +\S|\S+ \S+ \S+ \[\d\d/\w{3}/[^\]]+\] ")'
)

ANY_JSON = Layout("JSON", r"[\s\x1e]*\{", syntax="json")
ANY_LOGFMT = Layout("logfmt", r"[\w.@/-]+=", syntax="logfmt")
UNTIMED = Layout("text without a time", r"\S", is_generic=True)

# These are tried on every line, so that a line gets the same name in any file.
LAYOUTS = (
    Layout(
        "JSON record",
        rf"\{{.*(?:{_TIME_KEY}.*{_MESSAGE_KEY}|{_MESSAGE_KEY}.*{_TIME_KEY})",
        '{"time":"2026-03-14T09:00:00Z","level":"warn","msg":"Stock low","trace_id":"a1"}',
        syntax="json",
    ),
    Layout(
        "logfmt record",
        r"(?:time|timestamp|ts|t|level|lvl)=.* (?:msg|message|event)=",
        'time=2026-03-14T09:00:00Z level=warn msg="Stock low" trace_id=a1',
        syntax="logfmt",
    ),
    Layout(
        "RFC 5424 syslog",
        r"(?:\d+ )?<(?P<priority>\d{1,3})>1 (?:-|(?P<timestamp>\S+)) (?:-|(?P<host>\S+)) "
        r"(?:-|(?P<service>\S+)) (?P<pid>\S+) \S+ "
        r'(?:-|(?P<logfmt>(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+))(?: |$)',
        '<132>1 2026-03-14T09:00:00Z web shop 812 - [ctx@1 trace_id="a1"] Stock low',
        "{service}: {message}",
    ),
    Layout(
        "syslog around another record",
        rf"(?:<\d+>)?(?P<timestamp>{_SYSLOG}|{_LOCAL_ISO}(?:Z|[+-]\d\d:?\d\d)) "
        r"(?P<host>[a-z][\w.-]*) (?P<service>[\w./-]+)(?:\[(?P<pid>\d+)\])?: (?:@cee: ?)?"
        rf"(?P<message>{NESTED_RECORD}.*)",
        'Mar 14 09:00:00 web shop[812]: {"level":"warn","msg":"Stock low","trace_id":"a1"}',
    ),
    Layout(
        "access log (nginx, Apache, Envoy, Django)",
        r"(?:(?:\S+ )?(?P<client>\S+) \S+ (?P<user>\S+) )?"
        rf"\[(?P<timestamp>{_DAY_FIRST}|{_ISO})\] {_REQUEST}",
        '192.0.2.1 - - [14/Mar/2026:09:00:00 +0000] "GET /cart HTTP/1.1" 503 12 "-" "curl/8.5"',
        _REQUEST_FORMAT,
    ),
    Layout(
        "Uvicorn access log",
        rf"(?P<level>INFO): +(?P<client>\S+):\d+ - {_REQUEST}",
        'INFO:     192.0.2.1:5150 - "GET /cart HTTP/1.1" 503 Service Unavailable',
        _REQUEST_FORMAT,
    ),
    Layout(
        "nginx error log",
        rf"(?P<timestamp>{_LOCAL_ISO}) \[(?P<level>[a-z]+)\] (?P<pid>\d+)#\d+: "
        r"(?:\*(?P<connection>\d+) )?(?P<message>.*?)(?:, client: (?P<client>[^, ]+).*)?(?:\n|$)",
        "2026/03/14 09:00:00 [warn] 812#812: *5 Stock low, client: 192.0.2.1, server: shop",
    ),
    Layout(
        "Apache error log",
        rf"\[(?P<timestamp>{_CTIME})\] \[(?P<logger>\w+)?:(?P<level>\w+)\] "
        r"\[pid (?P<pid>\d+)[^\]]*\] (?:\[client (?P<client>\S+):\d+\] )?",
        "[Sat Mar 14 09:00:00.000000 2026] [core:warn] [pid 8:tid 9] [client 192.0.2.1:5] "
        "Stock low",
        "{logger}: {message}",
    ),
    Layout(
        "Spring Boot",
        rf"(?P<timestamp>{_ISO}) +(?P<level>[A-Z]+) (?:\[[^\]]*\] )?(?P<pid>\d+) --- "
        r"(?:\[(?P<service>[\w.-]+)\] )??\[(?P<thread>.{15}|[^\]]*)\] "
        r"(?:\[(?: *|[0-9a-f]{16,32}-[0-9a-f]{16})\] )?(?P<logger>\S+) *:(?: |$)",
        "2026-03-14T09:00:00.000Z  WARN 812 --- [shop] [nio-8080-exec-1] "
        f"[{'a1' * 16}-{'b2' * 8}] c.e.Stock     : Stock low",
        "{logger} : {message}",
        id_pattern=r"[\[,]([0-9a-f]{16,32})[-,][0-9a-f]{16}[\],]",
    ),
    Layout(
        "zap console",
        rf"(?P<timestamp>{_ISO}|1\.\d+e\+09)\t(?P<level>(?i:debug|info|warn|error|d?panic|fatal))\t"
        r"(?:(?P<logger>[\w./-]+)\t)??(?:\S+:\d+\t)?(?P<message>[^\t\n]*)"
        r"(?:\t(?P<json>\{.*))?(?:\n|$)",
        '2026-03-14T09:00:00.000Z\tWARN\tstock\tshop/stock.go:42\tStock low\t{"trace_id": "a1"}',
        "{logger} {message}",
    ),
    Layout(
        "Serilog",
        rf"\[?(?P<timestamp>{_ISO}|{_CLOCK}) \[?(?P<level>VRB|DBG|INF|WRN|ERR|FTL)\] ",
        "2026-03-14 10:00:00.000 +01:00 [WRN] Stock low",
    ),
    Layout(
        ".NET console",
        rf"(?:\[?(?P<timestamp>{_ISO}|{_CLOCK})\]? ?)?(?P<level>trce|dbug|info|warn|fail|crit): "
        r"(?P<logger>[^\s\[]+)\[-?\d+\](?:\n *=> .*)?\s*",
        "2026-03-14 09:00:00 warn: Shop.Stock[0]\n      => SpanId:b2, TraceId:a1\n      Stock low",
        "{logger}: {message}",
        id_pattern=r"=> .*?\bTraceId:(\w+)",
        is_multiline=True,
    ),
    Layout(
        "java.util.logging",
        rf"(?P<timestamp>{_MONTH_FIRST}) (?P<logger>[\w$]+(?:\.[\w$]+)+)(?: [\w$<>]+)?"
        r"(?:$|\n(?:(?P<level>[A-Z]+): )?)",
        "Mar 14, 2026 9:00:00\u202fAM com.example.Stock reserve\nWARNING: Stock low",
        "{logger}: {message}",
        is_multiline=True,
    ),
    Layout(
        "Celery",
        rf"\[(?P<timestamp>{_ISO}): (?P<level>[A-Z]+)/(?P<process>[^\]]+)\] ?",
        "[2026-03-14 09:00:00,000: WARNING/ForkPoolWorker-2] "
        "shop.reserve[0a1b2c3d-0a1b-4c3d-8e4f-0a1b2c3d4e5f]: Stock low",
        id_pattern=rf"\w\[({_UUID})\]",
    ),
    Layout(
        "PostgreSQL",
        rf"(?P<timestamp>{_LOCAL_ISO} (?:[A-Z]{{2,4}}T|UTC|MSK|WIB|[+-]\d{{2,4}}))[ :]"
        r"(?:.*?\[(?P<pid>\d+)[^\]]*\])?.*?(?P<level>LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO"
        r"|DEBUG|DETAIL|HINT|CONTEXT|STATEMENT|QUERY|LOCATION):  ",
        "2026-03-14 10:00:00.000 CET [812] shop@orders WARNING:  Stock low",
    ),
    Layout(
        "glog and klog",
        rf"(?P<level>[IWEF])(?P<timestamp>(?:\d{{4}})?\d{{4}} {_CLOCK}) +(?P<thread>\d+) "
        r"(?P<logger>[^\s:]+):\d+\] ",
        "W0314 09:00:00.000000     812 stock.go:42] Stock low",
        "{logger}: {message}",
    ),
    Layout(
        "Ruby logger",
        rf"[DIWEFA], \[(?P<timestamp>{_ISO}) ?#(?P<pid>\d+)\] +(?P<level>[A-Z]+) -- [^:]*: "
        rf"(?:\[(?P<trace_id>{_UUID})\] )?",
        "W, [2026-03-14T09:00:00.000000 #812]  WARN -- : Stock low",
    ),
    Layout(
        "AWS Lambda",
        rf"(?:\[(?P<level>[A-Z]+)\]\t)?(?P<timestamp>{_ISO})\t(?P<trace_id>{_UUID})\t",
        "[WARNING]\t2026-03-14T09:00:00.000Z\t0a1b2c3d-0a1b-4c3d-8e4f-0a1b2c3d4e5f\tStock low",
    ),
)

# Times that state their year come first.
_TIMESTAMPS = (
    _ISO,
    r"\d{6} \d{6}",
    rf"\d{{8}}[T -]?(?:\d{{6}}(?:[.,]\d+)?|{_CLOCK})",
    _CTIME,
    _MONTH_FIRST,
    _DAY_FIRST,
    _NUMERIC_DATE,
    _EPOCH,
    _SYSLOG,
    rf"\d{{2}}-?\d{{2}} {_CLOCK}",
    _CLOCK,
)
_PUNCTUATION_PREFIX = r"(?:<\d+>1? ?)?\[?"
# The time comes first, or after a few fields such as a level or a client's address.
_PREFIXES = ("", _PUNCTUATION_PREFIX, r"[IWEF]", r"(?P<prefix>(?:\S+ +){1,4}?)\[?")
_SYSLOG_HOST = r" [\w.-]+ (?:[^\s:]+:|last message repeated)"
_MIN_LAYOUT_FRACTION = 0.05
_OPTIONAL_GROUPS = ("client", "user", "pid", "thread", "process", "connection")

LEVEL_FIRST = Layout("level without a time", rf"{_LEVEL}:", is_generic=True)
# A line that fits one of these starts a record even if its file has another layout.
FALLBACK_LAYOUTS = (
    Layout(
        "syslog",
        rf"{_PUNCTUATION_PREFIX}(?P<timestamp>{_SYSLOG}) (?P<host>[\w.-]+) ",
        is_generic=True,
    ),
    *(
        Layout(
            "text",
            rf"(?P<prefix>\[?{_LEVEL}\]?:? +)?{_PUNCTUATION_PREFIX}(?P<timestamp>{timestamp})",
            is_generic=True,
        )
        for timestamp in _TIMESTAMPS
        if ":" in timestamp.replace("(?:", "")  # A bare number is too weak a sign.
    ),
    Layout("text", rf"(?P<timestamp>{_EPOCH}) ", is_generic=True),
    LEVEL_FIRST,
)


@cache
def join_patterns(layouts: tuple[Layout, ...]) -> str:
    """Return a pattern without groups that matches where any of `layouts` does."""
    return compile_matcher("|".join(layout.pattern for layout in layouts))


def match_layouts(texts: pl.Series, layouts: tuple[Layout, ...]) -> list[tuple[Layout, pl.Series]]:
    """Return those of `layouts` that match some of `texts`, each with the indices of its texts."""
    if len(layouts) == 1:
        indices = texts.str.contains(join_patterns(layouts)).arg_true()
        return [(layouts[0], indices)] if len(indices) else []
    matches = []
    indices = pl.int_range(len(texts), dtype=pl.UInt32, eager=True)
    # Most files have one layout, so that of the first line is tried first.
    first_line = texts.head(1).str.head(500).str.join().item()
    likely = [layout for layout in layouts if re.match(layout.pattern, first_line, re.ASCII)][:1]
    # One pass of the joined patterns (None) then drops the lines that match no layout.
    for layout in dict.fromkeys([*likely, None, *layouts]):
        if texts.is_empty():
            break
        match_mask = texts.str.contains(join_patterns((layout,) if layout else layouts))
        if layout and match_mask.any():
            matches.append((layout, indices.filter(match_mask)))
        remaining_mask = ~match_mask if layout else match_mask
        texts, indices = texts.filter(remaining_mask), indices.filter(remaining_mask)
    return matches


def detect_structured_layout(sample: pl.Series) -> Layout | None:
    """Return `ANY_JSON` or `ANY_LOGFMT` if that is the syntax of the lines `sample`."""
    if sample.is_empty():
        return None
    if sample.str.contains(r'^[\s\x1e]*\{\s*"').sum() * 2 >= len(sample):
        return ANY_JSON
    pairs = sample.filter(sample.str.contains(r"^[\w.@/-]+=(?:\S*|.*\") +[\w.@/-]+="))
    has_message = pairs.str.contains(r"(?:^| )(?:msg|message|event|path|route)=").any()
    return ANY_LOGFMT if has_message and len(pairs) * 2 >= len(sample) else None


def detect_generic_layout(sample: pl.Series) -> Layout | None:
    """Return the layout of those lines of `sample` that fit none of `LAYOUTS`.

    The result is None if most lines fit one, and `UNTIMED` if too few have a time.
    """
    undeclared = sample.filter(~sample.str.contains(join_patterns(LAYOUTS))).str.head(200)
    declared_count = len(sample) - len(undeclared)
    if declared_count >= max(1, len(undeclared)):
        return None
    candidates = [(prefix, timestamp) for prefix in _PREFIXES for timestamp in _TIMESTAMPS]
    counts = []
    for prefix, timestamp in candidates:
        counts.append(_count_matches(undeclared, prefix + timestamp))
        if counts[-1] == len(undeclared):
            break
    max_count, min_count = max(counts), max(1, len(sample) * _MIN_LAYOUT_FRACTION)
    if max_count < min_count:
        has_timed_layout = declared_count >= min_count and _count_matches(sample, rf".*{_CLOCK}")
        return None if has_timed_layout else UNTIMED
    prefix, timestamp = next(
        c for c, n in zip(candidates, counts, strict=False) if n >= 0.7 * max_count
    )
    pattern = f"{prefix}(?P<timestamp>{timestamp})"
    layout = Layout("text", pattern, is_generic=True)
    if _has_syslog_host(undeclared, pattern, max_count, is_bsd_time=timestamp == _SYSLOG):
        return replace(layout, name="syslog", pattern=pattern + r"(?: (?P<host>\S+) )?")
    # Log4j's short date has the year first.
    if _count_matches(undeclared, rf"\d\d/\d\d/\d\d {_CLOCK} [A-Z]{{4,5}} ") == max_count:
        return replace(layout, time_format="%y/%m/%d %H:%M:%S%.f")
    return layout


def _has_syslog_host(sample: pl.Series, pattern: str, timed_count: int, is_bsd_time: bool) -> bool:
    lines = sample.filter(sample.str.contains(compile_pattern(pattern + _SYSLOG_HOST)))
    level = r" (?:[A-Z]{4,8}|\d+|(?i:info|debug|warn|error)) "
    if len(lines) < 0.9 * timed_count or _count_matches(lines, pattern + level):
        return False
    return is_bsd_time or _count_matches(lines, pattern + r" \S+ \S+\[\d+\]:") > 0


def _count_matches(texts: pl.Series, pattern: str) -> int:
    return int(texts.str.contains(compile_pattern(pattern)).sum())


def split_texts(texts: pl.Series, layout: Layout, extra_names: Sequence[str] = ()) -> pl.DataFrame:
    """Return the groups of `layout` in `texts`, with `message` in its `message_format`.

    Groups that only `--trace` could use are left out, unless they are among `extra_names`.
    """
    group_names = [
        name
        for name in re.compile(layout.pattern).groupindex
        if name not in _OPTIONAL_GROUPS or name in extra_names
    ]
    if not group_names:
        return texts.to_frame("message")
    if "message" in group_names:
        groups = texts.str.extract_groups(compile_pattern(layout.pattern)).struct.unnest()
    else:
        # Capturing costs by the byte, so the message is sliced off instead.
        groups = split_prefixes(texts, layout.pattern, group_names).rename({REMAINDER: "message"})
    return groups.with_columns(message=_format_message(layout.message_format, group_names))


def _format_message(message_format: str, group_names: Sequence[str]) -> pl.Expr:
    message = pl.col("message")
    if "prefix" in group_names:
        return pl.col("prefix").fill_null("") + message
    if message_format == "{message}":
        return message
    parts = (pl.col(name) + text for name, text in re.findall(r"\{(\w+)\}([^{]*)", message_format))
    formatted = pl.concat_str(parts, ignore_nulls=True)
    if "{message}" not in message_format:
        return formatted
    # A nested record stays intact, for `unwrap_messages`.
    return (
        pl.when(message.str.contains(compile_matcher(NESTED_RECORD)))
        .then(message)
        .otherwise(formatted)
    )
