import pytest

from logdiff.errors import InputError
from logdiff.parsing import line_reader
from tests.parsing.logs import get_column, get_events, get_rejections, read_source, write_file

XES = """\
<?xml version="1.0" encoding="UTF-8"?>
<x:log xmlns:x="http://www.xes-standard.org/">
 <x:global scope="event"><x:string key="concept:name" value="UNKNOWN"/></x:global>
 <x:string key="concept:name" value="the log"/>
 <!-- <x:trace> a comment </x:trace> -->
 <x:trace>
  <x:string key="concept:name" value="007"/><x:string value='A &amp; B' key='merchant'/>
  <x:event>
   <x:list key="parts"><x:string key="concept:name" value="nested"/></x:list>
   <x:string key="concept:name" value="a > b"></x:string>
   <x:string key="lifecycle:transition" value="START"/>
   <x:date key="time:timestamp" value="2026-03-14T11:00:00.000+01:00"/>
  </x:event>
  <x:event><x:string key="concept:name" value="a > b"/>
   <x:string key="lifecycle:transition" value="complete"/></x:event>
  <x:int key="amount" value="12"/>
 </x:trace>
 <x:trace><x:string key="concept:name" value="empty"/></x:trace>
 <x:trace><x:event><x:string key="concept:name" value="caf&#233;"/></x:event></x:trace>
</x:log>
"""


@pytest.fixture(params=[64, 1 << 20])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(line_reader, "BLOCK_BYTES", request.param)


def test_xes_gives_events_and_attributes(tmp_path, any_block_size):
    reading = read_source(write_file(tmp_path, "a.xes", XES))
    assert get_events(reading) == {"007": ["a > b+start", "a > b"], "empty": [], "3": ["café"]}
    trace = reading.traces.table.filter(trace_id="007").row(0, named=True)
    assert (trace["merchant"], trace["attributes"]) == ("A & B", '{"amount":"12"}')
    assert (trace["started_at"].hour, trace["lines"]) == (10, [8, 14])


def test_xes_with_an_empty_trace_and_a_rejected_event(tmp_path):
    reading = read_source(
        write_file(tmp_path, "a.xes", XES.replace("03-14T", "03-41T")), max_rejected=1
    )
    assert get_events(reading) == {"007": ["a > b"], "empty": [], "3": ["café"]}
    assert reading.rejected["line"].to_list() == [8]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (XES[:-30], "line 19: broken XML"),
        ("<html><body/></html>", "not XES"),
        ('<!DOCTYPE log [<!ENTITY a "b">]><log/>', "no entities"),
    ],
)
def test_invalid_xes_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_source(write_file(tmp_path, "a.xes", content))


def test_lines_format_uses_line_number_as_id(tmp_path):
    reading = read_source(write_file(tmp_path, "a.txt", "a b\n\n007  NA\ta\na b\n"), format="lines")
    assert get_events(reading) == {"1": ["a", "b"], "3": ["007", "NA", "a"], "4": ["a", "b"]}


def test_equal_lines_of_two_files_are_two_traces(tmp_path):
    paths = [write_file(tmp_path, name, "a b\n") for name in ("x.lines", "y.lines")]
    assert list(get_events(read_source(paths))) == [f"{path}:1" for path in paths]


@pytest.mark.parametrize(
    ("separator_line", "separator"), [("--", None), ("==", "=="), ("", "blank")]
)
def test_lines_format_splits_at_separator(tmp_path, any_block_size, separator_line, separator):
    content = f"open file\nclose\n{separator_line}\n" * 9 + f"{separator_line}\nopen file\n"
    reading = read_source(write_file(tmp_path, "a.txt", content), separator=separator)
    assert list(get_events(reading).values()) == [["open file", "close"]] * 9 + [["open file"]]


def test_abbadingo_gives_events_and_labels(tmp_path):
    reading = read_source(write_file(tmp_path, "a.dat", "4 2\n1 2 a b/0.5\n0 0\n1 3 a\n1 1 b\n"))
    assert get_events(reading) == {"2": ["a", "b"], "3": [], "5": ["b"]}
    assert get_column(reading, "attributes")["3"] == '{"label":"0"}'
    assert list(get_rejections(reading)) == [4]
    unlabelled = read_source(write_file(tmp_path, "b.train", "3 2\n2 1 0\n0\n3 0 0 1\n"))
    assert list(get_events(unlabelled).values()) == [["1", "0"], [], ["0", "0", "1"]]
