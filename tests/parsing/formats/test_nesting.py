import pytest

import logdiff


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"k":', "}")])
def test_deeply_nested_json_line_is_read(tmp_path, opening, closing):
    deep = f"{opening * 5000}1{closing * 5000}"
    path = tmp_path / "log.jsonl"
    path.write_text(
        f'{{"trace_id": "a", "event": "start"}}\n{{"trace_id": "a", "event": "end", "x": {deep}}}\n'
    )
    assert logdiff.read_traces(path).to_polars()["events"].to_list() == [["start", "end"]]
