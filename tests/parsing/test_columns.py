"""Column aliases."""

import polars as pl
import pytest

from logdiff.parsing.formats import read_records
from logdiff.parsing.records import FileParseContext
from logdiff.parsing.sources import LogFile
from logdiff.settings.input import InputOptions


def read_row(row: dict[str, object]) -> dict[str, object]:
    context = FileParseContext(LogFile("the table", pl.DataFrame([row]).lazy()), InputOptions())
    return next(read_records(context)).row(0, named=True)


def test_field_aliases_yield_standard_record_columns():
    record = read_row(
        {
            "trace.id": "a",
            "message": "done",
            "log.level": "WARN",
            "http": {"response": {"status_code": 503}, "route": "/orders/{id}", "method": "GET"},
            "service.name": "shop",
            "exception.type": "TimeoutError",
        }
    )
    names = ("level", "status", "method", "route", "service", "exception_type")
    expected = ["WARN", "503", "GET", "/orders/{id}", "shop", "TimeoutError"]
    assert [record[name] for name in names] == expected


def test_span_table_uses_start_time_as_record_time():
    record = read_row(
        {
            "traceId": "a",
            "spanId": "2",
            "parentId": "1",
            "operationName": "charge",
            "startTime": "1970-01-01T00:00:01Z",
            "endTime": "1970-01-01T00:00:03Z",
        }
    )
    names = ("span_id", "parent_span_id", "message", "time", "end_timestamp")
    assert [record[name] for name in names] == ["2", "1", "charge", 1_000_000, 3_000_000]


@pytest.mark.parametrize("key", ["@version", "ecs.version", "http.version", "os.release"])
def test_foreign_version_is_not_the_release(key):
    record = read_row({"trace_id": "a", "message": "done", key: "1", "app.version": "4.10"})
    assert (record["@release"], record[f"@{key}"]) == ("4.10", "1")
