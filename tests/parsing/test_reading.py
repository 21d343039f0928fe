import subprocess
import sys

import polars as pl

from logdiff.parsing import read_traces
from logdiff.settings import Settings
from logdiff.simulate import simulate


def test_reading_imports_neither_pandas_nor_the_store(tmp_path):
    simulate(20, seed=1).write(tmp_path / "pos")
    (tmp_path / "app.csv").write_text("trace_id,event\n1,open\n1,close\n")
    script = (
        "import sys; from logdiff.parsing import read_traces;"
        "from logdiff.settings import Settings;"
        "read_traces(sys.argv[1:], Settings());"
        "print(*{'pandas', 'deltalake', 'duckdb'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, tmp_path / "pos", tmp_path / "app.csv"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.strip() == b""


def test_a_message_is_masked_by_its_own_id_whatever_an_earlier_file_held(tmp_path):
    (tmp_path / "a.csv").write_text("trace_id,message\n1,took pear\n")
    (tmp_path / "b.csv").write_text("trace_id,message\npear,took pear\n")
    (tmp_path / "c.csv").write_text("trace_id,message\n2,took pear\n")
    (reading,) = read_traces([tmp_path], Settings())
    events = reading.to_polars().select("trace_id", pl.col("events").list.first())
    assert dict(events.rows()) == {"1": "took pear", "pear": "took <*>", "2": "took pear"}
