"""Pages of runs that exceed the page limits."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

import logdiff
from logdiff.report import renderers
from logdiff.report.batch import PublishedBatch
from logdiff.report.limits import PageLimits
from logdiff.report.page_data import read_page_data
from logdiff.report.path_encoding import PathEncoder
from logdiff.stages.report import ReportFormat, render_report
from logdiff.store.catalog import connect_catalog
from tests.report.stores import PAID, build_event_table, parse_page_data

KINDS = ("match", "added", "skipped")


@pytest.fixture(scope="module")
def scattered(tmp_path_factory):
    """Sixty groups of sizes 1 to 60, each at a merchant of its own, and all with long names."""
    names = [f"{'long ' * 100}{chr(0x100 + size)}" for size in range(60)]
    kinds = [
        (size, [*PAID[:4], name, *PAID[4:]], {"merchant": f"shop {size}"})
        for size, name in enumerate(names, 1)
    ]
    reference = build_event_table((500, PAID, {}))
    return logdiff.diff(
        reference, build_event_table(*kinds), store=tmp_path_factory.mktemp("scattered")
    )


def read_limited_page_data(result, **limits):
    with connect_catalog(result.store) as connection:
        batch = PublishedBatch.read(result.store, connection, result.run_id)
        return read_page_data(batch, replace(PageLimits(), **limits))


def test_page_data_over_path_limit_keeps_largest_and_smallest_groups(scattered):
    (run,) = read_limited_page_data(scattered, paths=8)["runs"]
    assert [group["traces"] for group in run["groups"]] == [60, 59, 58, 57, 56, 55, 2, 1]
    assert run["total_groups"] == 60


def test_facets_over_cell_limit_drop_rare_values_and_keep_counts(scattered):
    content = read_limited_page_data(scattered, cells=220)
    merchants = content["facets"]["attributes"][1]
    assert merchants["values"][:2] == ["shop 60", "shop 59"]
    assert 0 < merchants["left_out"] == 60 - len(merchants["values"])
    (run,) = content["runs"]
    for item in [*run["findings"], *run["groups"], *run["paths"]]:
        assert sum(item.get("cells", [])[1::2]) == item["traces"]


def test_page_over_size_limit_shrinks_until_it_fits(scattered, monkeypatch):
    full_page = render_report(scattered.store, None, ReportFormat.HTML)
    monkeypatch.setattr(renderers, "MAX_PAGE_BYTES", len(full_page.encode()) - 20_000)
    shrunk = render_report(scattered.store, None, ReportFormat.HTML)
    assert len(shrunk.encode()) <= renderers.MAX_PAGE_BYTES
    assert (
        parse_page_data(shrunk)["runs"][0]["counts"]
        == parse_page_data(full_page)["runs"][0]["counts"]
    )


def test_truncated_page_states_omissions_and_gives_working_sql(
    visit, scattered, tmp_path, monkeypatch
):
    monkeypatch.setattr(renderers, "PageLimits", lambda: PageLimits(paths=8, findings=1))
    file = tmp_path / "small.html"
    file.write_bytes(render_report(scattered.store, None, ReportFormat.HTML).encode())
    for address, words, rows in [
        ("view=groups", "the 8 largest and smallest of 60 groups", 60),
        ("view=tree", "of 1,830 traces", 1830),
        ("", "holds 1 of", scattered.findings.height),
    ]:
        note = visit(file, address).locator(".left-out")
        expect(note).to_contain_text(words)
        assert scattered.sql(note.locator("pre").text_content()).height == rows


def test_render_report_for_same_run_is_deterministic(shop):
    pages = {render_report(shop.store, None, ReportFormat.HTML) for _ in range(3)}
    assert pages == {shop.store.read_file("report.html").decode()}


@given(st.lists(st.tuples(st.sampled_from(KINDS), st.integers(1, 60)), max_size=8))
def test_path_encoder_on_long_path_keeps_length_and_move_positions(segments):
    kinds = [kind for kind, length in segments for _ in range(length)]
    events = [f"e{position}" for position in range(len(kinds))]
    coder = PathEncoder(PageLimits(moves=100))
    codes, position = coder.encode(kinds, events), 0
    for code in codes:
        if code >= 0:
            assert (KINDS[code % 3], coder.names[code // 3]) == (kinds[position], events[position])
        position += max(-code, 1)
    assert position == len(kinds)
    assert sum(code >= 0 for code in codes) <= 100
    assert any(code > 0 and code % 3 for code in codes) == any(kind != "match" for kind in kinds)
