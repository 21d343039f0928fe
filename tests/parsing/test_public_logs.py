"""The public data, against the counts that its sources state."""

import numpy as np
import pytest

from benchmarks.naming import load_loghub, score_names
from tests.parsing.logs import get_events, read_source

BLOCKS = {"trace_pattern": r"blk_-?\d+"}
LINES = {"format": "lines"}


@pytest.mark.parametrize(
    ("name", "options", "traces"),
    [
        ("hdfs/reference.log.gz", BLOCKS, 5549),
        ("hdfs/observed.log.gz", BLOCKS, 5952),
        ("hdfs/train.txt.gz", LINES, 4855),
        ("hdfs/abnormal.txt.gz", LINES, 16838),
        ("hdfs/normal_sample.txt.gz", LINES, 16622),
        ("process-mining/bpic2012.xes.gz", {}, 13087),
        ("process-mining/sepsis.xes.gz", {}, 1050),
        ("process-mining/road_traffic_fines.xes.gz", {}, 150370),
        ("grammar-inference/pautomac/1.pautomac.train.gz", {}, 20000),
        ("grammar-inference/stamina/1_training.txt.gz", {}, 10244),
        ("flexfringe-output/tiny.dat", {}, 6),
    ],
)
def test_trace_counts(data, name, options, traces):
    reading = read_source(data / name, **options)
    assert len(reading.traces) == len(reading.traces.complete()) == traces
    assert reading.accounting.rejected == 0


def test_the_three_copies_of_receipt_are_the_same_traces(data):
    names = ("receipt.xes.gz", "receipt.csv.gz", "receipt.parquet")
    xes, csv, parquet = (get_events(read_source(data / "process-mining" / name)) for name in names)
    assert len(xes) == 1434
    assert xes == csv == parquet


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("kdiff/*/*.txt", LINES),
        ("loghub/*.log.gz", {"start": r"\S"}),
        ("openstack-pairs/*/round_1", {"trace_pattern": r"req-[0-9a-f-]{36}"}),
        ("synoptic/revtr*", {"trace_pattern": r"^\S+ (\d+)"}),
    ],
)
def test_the_other_logs_read_without_a_rejected_line(data, pattern, options):
    for path in sorted(data.glob(pattern)):
        reading = read_source(sorted(path.glob("*.gz")) if path.is_dir() else path, **options)
        assert len(reading.traces.complete()) > 0
        assert reading.accounting.rejected == 0


def test_default_names_group_loghub_contents_and_raw_lines(data):
    logs = load_loghub(data / "loghub")
    for is_raw in (False, True):
        accuracy, mixed_rate = np.mean([score_names(log, is_raw) for log in logs], axis=0)
        assert accuracy >= 0.94
        assert mixed_rate <= 0.025
