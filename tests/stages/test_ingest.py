import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import permutations

import polars as pl
import pytest

import logdiff
from logdiff.errors import InputError, LimitError
from logdiff.simulate import simulate
from logdiff.stages.ingest import (
    assemble_parts,
    ingest_sources,
    partition_rebuild,
    plan_ingest,
    read_part,
    save_parse_result,
)
from logdiff.store import Store
from logdiff.store.catalog import connect_catalog, refresh_catalog
from logdiff.store.tables import TABLES
from tests.parsing.logs import build_csv, build_pos_log, build_settings, read_source, write_file
from tests.parsing.test_naming import PEOPLE

TRACE_COLUMNS = "trace_id, day, merchant, release, outcome, completeness, events"


def query_rows(store, query=f"SELECT {TRACE_COLUMNS} FROM traces"):
    with connect_catalog(Store(store.root)) as connection:
        return sorted(connection.sql(query).fetchall(), key=repr)


def get_reading_rows(reading):
    return sorted(reading.to_polars().select(TRACE_COLUMNS.split(", ")).rows(), key=repr)


def ingest_logs(store, *sources, environment="live", naming=None, **options):
    return ingest_sources(store, sources, build_settings(naming, **options), environment)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.mark.parametrize("order", list(permutations(("", "-grown", "-resent")))[::3])
def test_resent_and_grown_files_converge(store, cases, order):
    directory = cases / "duplicate-delivery"
    results = [ingest_logs(store, directory / f"batch-1{name}.csv") for name in order]
    assert query_rows(store) == get_reading_rows(read_source(directory / "batch-1-grown.csv"))
    assert sum(result.accounting.duplicate for result in results) == 12
    totals = "SELECT sum(read), sum(used), sum(ignored), sum(duplicate) FROM ingested_files"
    assert query_rows(store, totals) == [(24, 9, 3, 12)]


@pytest.mark.parametrize("step", [1, -1])
def test_late_file_updates_partitions_of_its_traces(store, cases, step):
    early, late = sorted((cases / "late-file").glob("arrived*"))
    days = {directory: ingest_logs(store, directory).days for directory in [early, late][::step]}
    assert days == {early: [date(2026, 3, 2)], late: [date(2026, 3, 2), date(2026, 3, 5)]}
    assert query_rows(store) == get_reading_rows(read_source(cases / "late-file"))


def test_rerun_is_idempotent_and_returns_same_days(store, cases, tmp_path):
    first = ingest_logs(store, cases / "late-file")
    before = read_files(tmp_path / "store/tables")
    again = ingest_logs(store, cases / "late-file")
    assert (again.days, again.accounting.used, again.accounting.duplicate) == (first.days, 0, 16)
    assert read_files(tmp_path / "store/tables") == before


@pytest.mark.parametrize("step", [1, -1])
def test_a_trace_across_midnight_is_one_trace_of_its_first_day(store, cases, step):
    for path in sorted((cases / "midnight-crossing").glob("*.csv"))[::step]:
        ingest_logs(store, path)
    assert query_rows(store) == get_reading_rows(read_source(cases / "midnight-crossing"))


def test_open_trace_becomes_incomplete_when_merchant_watermark_passes(store, tmp_path):
    state = "SELECT completeness FROM traces WHERE trace_id = 'A'"
    ingest_logs(store, write_file(tmp_path, "merchant=a/1.log", build_pos_log(">A", "x")))
    ingest_logs(
        store,
        write_file(tmp_path, "merchant=b/2.log", build_pos_log(">B", "<Error", at=20260304100000)),
    )
    assert query_rows(store, state) == [("open",)]
    result = ingest_logs(
        store,
        write_file(tmp_path, "merchant=a/2.log", build_pos_log(">C", "<Error", at=20260304100000)),
    )
    assert (query_rows(store, state), len(result.days)) == ([("incomplete",)], 2)


@pytest.mark.parametrize("seed", range(2))
def test_any_delivery_order_gives_same_traces(store, tmp_path, monkeypatch, seed):
    """Rotate at any line, truncate in mid-line, resend, and deliver in any order."""
    monkeypatch.setattr(partition_rebuild, "MAX_BUCKET_EVENTS", 150)
    rng = random.Random(seed)
    (path,) = simulate(10, seed=seed, merchants=1).write(tmp_path / "whole")[:1]
    whole = path.read_text().splitlines(keepends=True)
    cuts = sorted(rng.sample([n for n, line in enumerate(whole) if "Starting TX" not in line], 2))
    pieces = ["".join(whole[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    files = {f"{n}.pos": piece for n, piece in enumerate(pieces)}
    files |= {"1-resent.pos": pieces[1], "0-early.pos": pieces[0][: rng.randrange(300, 400)]}
    for name in rng.sample(sorted(files), len(files)):
        ingest_logs(store, write_file(tmp_path / path.parent.name, name, files[name]))
    assert query_rows(store) == get_reading_rows(read_source(path))


@pytest.mark.parametrize("name", ["a.pos", "a.csv", "a.jsonl", "a.lines"])
def test_truncated_line_is_replaced_when_file_grows(store, tmp_path, name):
    line = '{{"trace_id": "t", "timestamp": "2026-03-02T10:00:00Z", "event": "{}"}}\n'.format
    text = {
        "a.pos": build_pos_log(">A", "<Approved", ">B1234567"),
        "a.csv": build_csv(*(f"t,2026-03-02T10:00:00Z,{name}" for name in ("a", "b", "approved"))),
        "a.jsonl": line("a") + line("b") + line("approved"),
        "a.lines": "a b\na b approved\n",
    }[name]
    ingest_logs(store, write_file(tmp_path, name, text[: -10 if name == "a.pos" else -4]))
    ingest_logs(store, path := write_file(tmp_path, name, text))
    assert query_rows(store) == get_reading_rows(read_source(path))
    assert query_rows(store, "FROM rejected_lines") == []


def test_new_template_parameter_renames_stored_events(store, tmp_path):
    def write_log(day, people):
        payments = [line for name in people for line in (f">{day}{name}", f"Hi {name}", "<Error")]
        return write_file(
            tmp_path, f"{day}.log", "".join(build_pos_log(m, at=day * 10**6) for m in payments)
        )

    ingest_logs(store, write_log(20260302, PEOPLE[:2]))
    result = ingest_logs(store, write_log(20260309, PEOPLE[2:]))
    assert len(result.days) == 2
    assert query_rows(store, "SELECT name, count, example FROM events WHERE name LIKE 'Hi%'") == [
        ("Hi <*>", len(PEOPLE), "Hi balo")
    ]


def test_a_file_read_again_with_other_masks_replaces_its_traces(store, tmp_path):
    path = write_file(tmp_path, "a.log", build_pos_log(">A", "ARC 05", "<Declined"))
    ingest_logs(store, path)
    result = ingest_logs(store, path, naming={"keep": r"ARC \d+"})
    assert query_rows(store, "SELECT events[2], len(events) FROM traces") == [("ARC 05", 3)]
    assert "ingest the earlier logs again" in result.notes[0]


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"max_rejected": 0}, InputError),
        ({"max_trace_events": 2}, LimitError),
        ({"naming": {"max_events": 2}}, LimitError),
    ],
)
def test_failed_ingest_leaves_store_unchanged(store, cases, tmp_path, existing, options, error):
    if existing:
        ingest_logs(store, cases / "release-order")
    before = read_files(tmp_path)
    with pytest.raises(error):
        ingest_logs(store, cases / "bad-lines", **options)
    assert read_files(tmp_path) == before
    assert (tmp_path / "store").exists() == existing


@pytest.mark.parametrize("writes", range(1, 4))
def test_a_killed_ingest_can_be_run_again(store, cases, writes):
    class InterruptedStore(Store):
        remaining_writes = writes

        def _write_rows(self, *arguments):
            self.remaining_writes -= 1
            if self.remaining_writes < 0:
                raise KeyboardInterrupt
            super()._write_rows(*arguments)

    first, second = sorted((cases / "midnight-crossing").glob("*.csv"))
    ingest_logs(store, second)
    with pytest.raises(KeyboardInterrupt):
        ingest_logs(
            InterruptedStore(store.root), first, cases / "bad-lines/events.jsonl", idle_gap="5m"
        )
    ingest_logs(store, first, cases / "bad-lines/events.jsonl", idle_gap="5m")
    assert query_rows(store) == get_reading_rows(
        read_source([first, second, cases / "bad-lines"], idle_gap="5m")
    )
    assert query_rows(store, "SELECT count(*) FROM rejected_lines") == [(4,)]


def test_concurrent_ingests_store_each_line_once(store, cases):
    paths = sorted((cases / "midnight-crossing").glob("*.csv")) * 2
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: ingest_logs(Store(store.root), path), paths))
    assert query_rows(store) == get_reading_rows(read_source(paths))
    assert query_rows(store, "SELECT sum(used) FROM ingested_files") == [(14,)]


def test_steps_run_separately_with_json_plan(store, tmp_path):
    simulate(60, merchants=5, days=2).write(logs := tmp_path / "logs")
    plan = json.loads(
        json.dumps(plan_ingest(store, [logs], build_settings(), "test", part_count=3))
    )
    for part in (2, 0, 1, 0):
        read_part(str(tmp_path / "work"), plan, part, build_settings())
    assert not store.exists
    assemble_parts(store, str(tmp_path / "work"), plan, build_settings())
    assert query_rows(store) == get_reading_rows(read_source(logs))
    assert plan_ingest(store, [logs], build_settings(), "test")["parts"] == []


def test_no_stored_value_contains_card_number(store, cases, tmp_path):
    broken = write_file(
        tmp_path, "b.log", build_pos_log(">B", "<Error") + "2026030299\tpan 4111111111111111\n"
    )
    ingest_logs(store, cases / "card-numbers", broken)
    stored = repr([store.scan(each).collect().rows() for each in TABLES]).replace(" ", "")
    assert "8800000000000005" in stored
    for secret in ("4111111111111111", "5555555555554444", "378282246310005", "30121010000"):
        assert secret not in stored


def test_values_stay_text_and_environment_comes_from_rows(store):
    values = ["NA", "null", "007", "4.10"]
    frame = pl.DataFrame(dict.fromkeys(("trace_id", "event", "merchant", "release"), values))
    logdiff.ingest(
        frame.with_columns(env=pl.Series(["Test", "live", "", "prod"])), store=store.root
    )
    actual = query_rows(
        store, "SELECT trace_id, events[1], merchant, release, environment FROM traces"
    )
    assert actual == sorted((*[v] * 4, "test" if v == "NA" else "live") for v in values)
    assert query_rows(store, "SELECT name FROM events") == sorted((value,) for value in values)


def test_the_inputs_of_diffs_are_listed_once(store, cases, tmp_path):
    shorter, longer = (write_file(tmp_path, f"{n}.lines", "a b\n" * n) for n in (2, 3))
    ingest_logs(store, cases / "release-order")
    for path, side in [
        (longer, "reference"),
        (shorter, "observed"),
        (cases / "release-order", "observed"),
    ] * 2:
        save_parse_result(store, read_source(path), side)
    refresh_catalog(store)
    listed = query_rows(store, "SELECT trace_id, environment FROM traces")
    assert listed[:3] == [("1", "observed"), ("2", "observed"), ("3", "reference")]
    assert listed[3:] == [(f"t{n}", "live") for n in (1, 2, 3, 4)]
