import pytest

from logdiff.errors import ConfigError
from logdiff.settings import load_settings
from tests.parsing.logs import get_column, get_events, get_rejections, read_source, write_file

LINES = {
    "2026-03-14 13:05:09,000 INFO [pool-1 thread-2] a.B: paid ord-7": "INFO a.B: paid ord-<*>",
    "2026-03-14T14:05:09+01:00 paid ord-7": "paid ord-<*>",
    "260314 130509 145 WARN paid ord-7": "WARN paid ord-<*>",
    "26/03/14 13:05:09 INFO paid ord-7": "INFO paid ord-<*>",
    "[Sat Mar 14 13:05:09 2026] [notice] paid ord-7": "[notice] paid ord-<*>",
    "Mar 14 13:05:09 alpha shop[12]: paid ord-7": "shop: paid ord-<*>",
    "INFO 2026-03-14 13:05:09 paid ord-7": "INFO paid ord-<*>",
    "\x1b[32m2026-03-14 13:05:09\x1b[0m paid ord-7": "paid ord-<*>",
    "1773493509.0 paid ord-7": "paid ord-<*>",
    "20260314-13:5:9:0|Shop|paid ord-7": "Shop|paid ord-<*>",
}


@pytest.mark.parametrize("line", LINES)
def test_common_layouts_need_only_a_trace_pattern(tmp_path, line):
    reading = read_source(write_file(tmp_path, "a.log", line), trace_pattern=r"ord-\d+", year=2026)
    assert get_events(reading) == {"ord-7": [LINES[line]]}
    assert str(get_column(reading, "started_at")["ord-7"]) == "2026-03-14 13:05:09+00:00"


LOG = """\
Log of the shop
2026-03-14 10:00:00 id=a opened
2026-03-14 10:00:01 id=a failed
Traceback (most recent call last):
  File "shop.py", line 3
the last line of it
2026-03-14 10:00:02 started
2026-03-14 10:0 id=b opened
2026-03-14 10:00:03 id=b closed
"""


def test_text_log_counts_every_line(tmp_path):
    reading = read_source(write_file(tmp_path, "a.log", LOG), trace_pattern=r"id=(\w+)")
    assert get_events(reading) == {"a": ["id=<*> opened", "id=<*> failed"], "b": ["id=<*> closed"]}
    assert get_column(reading, "completeness") == {"a": "complete", "b": "damaged"}
    assert list(vars(reading.accounting).values()) == [9, 3, 3, 2, 0, 1]


@pytest.mark.parametrize("suffix", ["(?P<message>.*)", "(?P<event>.+)$", "(?P<message>.*)$", ""])
@pytest.mark.parametrize("anchor", ["^", ""])
def test_pattern_groups_name_columns(tmp_path, anchor, suffix):
    pattern = anchor + r"(?P<timestamp>\S+ \S{8}) (?P<key>id)=(?P<trace_id>\w+) " + suffix
    reading = read_source(write_file(tmp_path, "a.log", LOG), pattern=pattern)
    assert get_events(reading) == {"a": ["opened", "failed"], "b": ["closed"]}
    assert get_column(reading, "completeness") == {"a": "complete", "b": "damaged"}
    assert get_column(reading, "attributes")["a"] == '{"key":"id"}'
    assert list(get_rejections(reading)) == [7, 8]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[input]\nstart = '(open'", "input.start.*no regular expression"),
        ("[input]\nend = 'a*'", "matches empty text"),
        ('[naming]\nkeep = ["\\bARC"]', "single quotes"),
        ('[naming]\nkeep = ["ARC \\d+"]', "single quotes"),
        ("[input]\nidle_gap = 'long'", "not a duration"),
        ("[input]\ntimezone = 'Mars'", "no time zone"),
    ],
)
def test_invalid_setting_raises_config_error(tmp_path, toml, message):
    with pytest.raises(ConfigError, match=message):
        load_settings(write_file(tmp_path, "logdiff.toml", toml))
