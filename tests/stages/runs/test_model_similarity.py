from pathlib import Path

import logdiff
from tests.stages.runs.store_builders import add_traces, build_uniform_traces, get_day, query_rows


def test_run_stores_and_reports_model_similarity(store):
    unchanged, changed = ("start", "pin", "end"), ("start", "end")
    add_traces(
        store,
        build_uniform_traces(0, 90, unchanged, merchant="same"),
        build_uniform_traces(0, 90, unchanged, merchant="other"),
        build_uniform_traces(7, 90, unchanged, merchant="same", release="2.0"),
        build_uniform_traces(7, 60, unchanged, merchant="other", release="2.0"),
        build_uniform_traces(7, 30, changed, merchant="other", release="2.0"),
        build_uniform_traces(7, 30, unchanged, merchant="new"),
    )
    for workflow in ("releases", "merchants", "merchants"):
        page = Path(logdiff.run(workflow, get_day(7), store=store.root).report).read_text()
        assert '"similarity":{"traffic":1.0,"language":1.0,"structure":1.0}' in page
    query = """
        SELECT subject, equivalent, round(traffic_precision, 3), traffic_recall,
            language_precision < 1, added_transitions, removed_transitions
        FROM model_comparisons ORDER BY subject
    """
    assert query_rows(store, query) == [
        ("1.0", True, 1, 1, False, 0, 0),
        ("2.0", False, 0.833, 1, True, 1, 0),
        ("other", False, 0.667, 1, True, 1, 0),
        ("same", True, 1, 1, False, 0, 0),
    ]
