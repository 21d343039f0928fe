"""Stores of simulated or hand-made traces, and their tables in a comparable form."""

from datetime import date, datetime, time, timedelta

import polars as pl

from logdiff.settings import Settings
from logdiff.simulate import simulate
from logdiff.store.catalog import connect_catalog
from logdiff.store.tables.ingested import TRACES, get_day_partition
from logdiff.store.traces import load_traces, save_traces
from logdiff.traces import Traces

MONDAY = date(2026, 3, 2)
VIEWS = ("runs", "findings", "finding_traces", "alignments", "difference_groups", "models")


def get_day(offset):
    return MONDAY + timedelta(offset)


def build_workflow_settings(**workflows):
    return Settings.model_validate({"workflows": workflows})


def add_traces(store, *batches):
    """Put traces beside those that their days already have."""
    rows = pl.concat(_with_events(traces) for traces in batches)
    days = rows.partition_by("environment", "day", as_dict=True)
    partitions = {get_day_partition(*key): table for key, table in days.items()}
    for key in partitions.keys() & store.list_partition_files(TRACES).keys():
        partitions[key] = pl.concat([_with_events(load_traces(store, [key])), partitions[key]])
    save_traces(store, {key: Traces.from_lists(table) for key, table in partitions.items()})


def simulate_payments(count, offset, **arguments):
    arguments = {"merchants": 3, "first_day": get_day(offset)} | arguments
    return simulate(count, **arguments).traces


def build_uniform_traces(
    offset, count=30, events=("start", "end"), environment="live", **attributes
):
    """Equal traces, which cost next to nothing to judge."""
    attributes = {"merchant": "shop", "release": "1.0"} | attributes
    name = f"{environment}-{offset}-{'-'.join(map(str, [*attributes.values(), *events]))}"
    table = pl.DataFrame({"trace_id": [f"{name}-{n}" for n in range(count)]}).with_columns(
        events=pl.lit(list(events)),
        day=get_day(offset),
        started_at=datetime.combine(get_day(offset), time(12)),
        environment=pl.lit(environment),
        **{key: pl.lit(value, pl.String) for key, value in attributes.items()},
    )
    return Traces.from_lists(table)


def query_rows(store, query):
    with connect_catalog(store) as connection:
        return connection.sql(query).fetchall()


def read_published_views(store):
    """Everything that the workflows publish, but the time at which they did."""
    return {
        view: query_rows(
            store, f"SELECT COLUMNS(lambda c: c <> 'finished_at') FROM {view} ORDER BY ALL"
        )
        for view in VIEWS
    }


def _with_events(traces):
    return traces.table.with_columns(events=traces.variants.to_lists().gather(traces.variant))
