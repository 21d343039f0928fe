"""Event names that hold markup, quotes or formulas, in every output."""

import shlex
from pathlib import Path
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from logdiff.automata import Automaton
from logdiff.report.junit import JUnitCase, JUnitSuite, render_junit
from logdiff.report.markdown import render_markdown
from logdiff.report.summary import BatchSummary, FindingSummary, RunSummary
from logdiff.stages.report import ReportFormat, render_report
from logdiff.store.records import FindingRecord, RunRecord
from tests.report.stores import SPECIAL_TEXTS, find_finding

SCRIPT, COMMENT, FORMULA, TEMPLATE = SPECIAL_TEXTS
PIECES = [*"\\`*_[]()<>|~&$#@!-:= a1\n\x00\x1b\ufffe", "http://a.example", "&lt;", *SPECIAL_TEXTS]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def test_page_views_with_special_text_escape_it(visit, awkward):
    finding = find_finding(awkward, FORMULA)["finding_id"]
    for address in ("", f"finding={finding}", "view=groups", "view=tree", "view=model"):
        page = visit(awkward.report, address)
        expect(page.locator("main")).to_contain_text(SCRIPT)
        assert page.locator("img").count() == 0
    page = visit(awkward.report)
    page.get_by_label(SCRIPT.capitalize()).select_option(FORMULA)
    expect(page.locator("li.finding")).to_have_count(0)
    page.get_by_label(SCRIPT.capitalize()).select_option(SCRIPT)
    expect(page.locator("li.finding .traces b").first).to_have_text("60")


def test_copied_command_with_special_text_quotes_it(visit, awkward):
    finding = find_finding(awkward, FORMULA)["finding_id"]
    page = visit(awkward.report, f"finding={finding}")
    command = page.locator("pre", has_text="triage").inner_text()
    assert shlex.split(command) == [
        *("logdiff", "triage", "accept", finding, "--reason", "..."),
        *("--store", awkward.store.root),
    ]


def test_notebook_cell_with_special_text_escapes_it(visit, awkward, tmp_path):
    model = Automaton.of([(0, SCRIPT, 1), (0, COMMENT, 2)], 0)
    cell = tmp_path / "cell.html"
    cell.write_text(f"<meta charset=utf-8>{awkward._repr_html_()}{model._repr_html_()}", "utf-8")
    page = visit(cell)
    expect(page.locator("table")).to_contain_text(SCRIPT)
    labels = page.frame_locator("iframe").locator(".transition text")
    expect(labels).to_have_count(2)
    assert set(labels.all_text_contents()) == {SCRIPT, COMMENT}
    assert page.locator("img").count() == 0


def test_report_files_with_special_text_escape_it(awkward):
    assert "<img" not in Path(awkward.report).read_text(encoding="utf-8")
    results = ElementTree.fromstring(render_report(awkward.store, None, ReportFormat.JUNIT))
    messages = [failure.get("message") for failure in results.iter("failure")]
    assert messages[1:] == awkward.raised["summary"].to_list()


@given(texts)
def test_markdown_with_any_sentence_renders_it_verbatim(text):
    sentence = f"x{text}x"
    finding = FindingRecord(
        run_id="run", finding_id="id", kind="added", summary=sentence, status="new"
    )
    text_fields = {"observed": sentence, "reason": sentence, "notes": (sentence,)}
    record = RunRecord(run_id="run", batch_id="run", workflow="diff", verdict="fail", **text_fields)
    run = RunSummary(record, [FindingSummary(finding)])
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(render_markdown(BatchSummary("Diff", [run])))
    cells = [tokens[index + 1] for index, token in enumerate(tokens) if token.type == "td_open"]
    assert len(cells) == 6
    assert {child.type for child in cells[0].children} <= {"text", "code_inline"}
    rendered = "".join(child.content for child in cells[0].children)
    assert rendered.split() == sentence.replace("\x00", " ").replace("\x1b", " ").split()


@given(texts)
def test_junit_with_any_text_is_well_formed(text):
    document = render_junit(text, [JUnitSuite(text, [JUnitCase(text, "failure", text, text)])])
    failure = ElementTree.fromstring(document.encode()).find(".//failure")
    if text.isprintable():
        assert failure.get("message") == (failure.text or "") == text
