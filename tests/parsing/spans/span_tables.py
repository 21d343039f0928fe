"""Small tables of spans and log records. Times are milliseconds from `START`."""

from datetime import UTC, datetime, timedelta

import polars as pl

START = datetime(2026, 3, 2, 10, tzinfo=UTC)


def build_span(span_id, parent_id, name, start_ms, end_ms, service="shop", trace_id="t1", **fields):
    return {
        "trace_id": trace_id,
        "span_id": span_id,
        "parent_span_id": parent_id,
        "service": service,
        "event": name,
        "timestamp": START + timedelta(milliseconds=start_ms),
        "end_timestamp": START + timedelta(milliseconds=end_ms),
    } | fields


def build_log(span_id, message, time_ms, service="shop", trace_id="t1", **fields):
    return {
        "trace_id": trace_id,
        "span_id": span_id,
        "service": service,
        "message": message,
        "timestamp": START + timedelta(milliseconds=time_ms),
    } | fields


def build_table(*rows):
    return pl.DataFrame(rows, infer_schema_length=None).with_columns(
        pl.selectors.by_dtype(pl.Null).cast(pl.String)
    )


def write_table(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    build_table(*rows).write_parquet(path)
    return path
