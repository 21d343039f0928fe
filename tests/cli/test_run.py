import json

from logdiff.store import Store
from tests.stages.runs.store_builders import add_traces, build_uniform_traces, get_day


def test_run_with_critical_raises_single_deviation_unless_kind_is_ignored(cli):
    events = ("start", "pin", "end")
    add_traces(
        Store("logdiff-store"),
        build_uniform_traces(0, 100, events),
        build_uniform_traces(1, 100, events),
        build_uniform_traces(1, 1),
    )
    command = ("run", "releases", "--date", get_day(1), "--json", "--critical", "pin")
    (finding,) = json.loads(cli(*command).stdout)["findings"]
    assert (finding["kind"], finding["severity"]) == ("skipped", "critical")
    assert cli(*command, "--ignore-kind", "skipped").returncode == 0
