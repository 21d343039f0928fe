"""Spans and untraced events through the store."""

from datetime import date
from itertools import permutations

import polars as pl

from logdiff.settings import Settings
from logdiff.stages.ingest import ingest_sources, load_untraced_events
from logdiff.stages.maintenance import delete_merchant, maintain_store
from logdiff.store import Store
from logdiff.store.traces import load_traces
from tests.parsing.logs import build_settings, read_source, write_file
from tests.parsing.spans.span_tables import build_log, build_span, write_table

PARTITIONS = ["live-2026-03-02", "live-2026-03-03"]
COMPARED_COLUMNS = ["trace_id", "merchant", "outcome", "completeness", "attributes", "gaps_ms"]
UNTRACED_LOG = (
    "2026-03-02 23:59:57 INFO req-1 Order received\n"
    "2026-03-02 23:59:58 FATAL Pool of 8 exhausted\n"
    "2026-03-02 23:59:59 FATAL Pool of 9 exhausted\n"
    "2026-03-03 00:00:01 FATAL Pool of 8 exhausted\n"
)


def describe_traces(traces):
    events = traces.variants.to_lists().gather(traces.variant)
    return traces.table.select(*COMPARED_COLUMNS, events).sort("trace_id").rows()


def write_span_files(directory):
    return [
        write_table(
            directory / "shop.parquet",
            build_span("a", None, "GET /cart", 0, 50, merchant="acme", status="500"),
            build_span("b", "a", "GET", 10, 40),
        ),
        write_table(
            directory / "stock.parquet", build_span("c", "b", "GET /stock", -5, 15, "stock")
        ),
        write_table(directory / "logs.parquet", build_log("c", "Reserved", 0, "stock", zone="eu")),
    ]


def test_ingest_span_files_in_any_order_gives_traces_of_one_reading(tmp_path):
    files = write_span_files(tmp_path / "input")
    expected = describe_traces(read_source(tmp_path / "input").traces)
    assert [len(row[-1]) for row in expected] == [7]
    for index, order in enumerate(list(permutations(files))[::2]):
        store = Store(tmp_path / f"store-{index}")
        for file in order:
            ingest_sources(store, [file], Settings())
        assert describe_traces(load_traces(store, PARTITIONS)) == expected


def test_ingest_logs_row_counts(tmp_path, caplog):
    with caplog.at_level("INFO", "logdiff"):
        ingest_sources(
            Store(tmp_path / "store"), write_span_files(tmp_path / "input")[:1], Settings()
        )
    assert "2 lines read = 2 used" in caplog.text
    assert "Stored 2 events of 1 files" in caplog.text


def test_forget_merchant_keeps_end_events_of_other_merchants(tmp_path):
    store, (shop, *other_files) = Store(tmp_path / "store"), write_span_files(tmp_path / "input")
    span = build_span("a", None, "GET /gift", 0, 5, trace_id="t2", merchant="zeta")
    ingest_sources(store, [shop, write_table(tmp_path / "zeta.parquet", span)], Settings())
    delete_merchant(store, "zeta", Settings())
    ingest_sources(store, other_files, Settings())
    expected = describe_traces(read_source(tmp_path / "input").traces)
    assert describe_traces(load_traces(store, PARTITIONS)) == expected


def test_untraced_events_are_counted_once_by_day_until_deleted_or_expired(tmp_path):
    store, options = Store(tmp_path / "store"), build_settings(trace_pattern=r"req-\d+")

    def load_counts(where=None):
        return load_untraced_events(store, PARTITIONS, where).select("day", "count").rows()

    first_lines = "".join(UNTRACED_LOG.splitlines(keepends=True)[:2])
    ingest_sources(store, [write_file(tmp_path, "merchant=acme/app.log", first_lines)], options)
    for name in ("app.log", "app.log.1"):  # The file grows, and is then rotated.
        ingest_sources(
            store, [write_file(tmp_path, f"merchant=acme/{name}", UNTRACED_LOG)], options
        )
    expected = [(date(2026, 3, 2), 2), (date(2026, 3, 3), 1)]
    assert load_counts() == expected
    names = load_untraced_events(store, PARTITIONS)["name"].unique().to_list()
    assert names == ["FATAL Pool of <*> exhausted"]

    ingest_sources(store, [write_file(tmp_path, "merchant=zeta/app.log", UNTRACED_LOG)], options)
    assert load_counts(pl.col("merchant") == "zeta") == expected
    assert load_counts() == [(day, 2 * count) for day, count in expected]
    delete_merchant(store, "zeta", options)
    assert load_counts() == expected

    retention = Settings.model_validate({"upkeep": {"keep_trace_days": 7}})
    maintain_store(store, retention, today=date(2026, 3, 10))
    assert load_counts() == expected[1:]
