"""Markdown and JUnit XML, beside each page and through the commands."""

from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

from logdiff.report.junit import JUnitCase, JUnitSuite, render_junit
from logdiff.report.markdown import render_markdown
from logdiff.report.renderers import render_junit_results
from logdiff.report.summary import BatchSummary, RunSummary
from logdiff.stages.report import ReportFormat, get_report_file
from tests.report.stores import PAID, build_event_table, parse_page_data


def get_outcome_counts(element):
    return [int(element.get(name)) for name in ("tests", "failures", "errors", "skipped")]


def test_render_junit_with_each_outcome_counts_it():
    cases = [JUnitCase(outcome, outcome) for outcome in ("passed", "failure", "error", "skipped")]
    root = ElementTree.fromstring(
        render_junit("all", [JUnitSuite("a", cases), JUnitSuite("b", cases[:2])])
    )
    assert get_outcome_counts(root) == [6, 2, 1, 1]
    assert [get_outcome_counts(suite) for suite in root] == [[4, 1, 1, 1], [2, 1, 0, 0]]
    assert [[child.tag for child in case] for case in root[1]] == [[], ["failure"]]


def test_write_report_stores_summaries_beside_page(shop):
    markdown = shop.store.read_file(get_report_file(shop.run_id, ReportFormat.MARKDOWN)).decode()
    assert markdown.startswith("## ❌ Diff: fail")
    assert f"| {shop.raised['summary'][0]} | 60 | 8% | 0% | new |" in markdown
    assert "paper low" not in markdown
    results = ElementTree.fromstring(
        shop.store.read_file(get_report_file(shop.run_id, ReportFormat.JUNIT))
    )
    assert get_outcome_counts(results) == [3, 3, 0, 0]


@pytest.mark.parametrize(
    ("traces", "status", "heading", "outcomes"),
    [(200, 0, "✅ Diff: pass", [1, 0, 0, 0]), (2, 3, "❔ Diff: unknown", [1, 0, 1, 0])],
)
def test_diff_with_summary_options_writes_files(cli, traces, status, heading, outcomes):
    build_event_table((traces, PAID, {})).write_csv("log.csv")
    done = cli("diff", "log.csv", "log.csv", "--markdown", "ci/a.md", "--junit", "ci/a.xml")
    assert done.returncode == status
    assert heading in Path("ci/a.md").read_text(encoding="utf-8")
    assert get_outcome_counts(ElementTree.parse("ci/a.xml").getroot()) == outcomes


def test_report_command_renders_last_batch_or_named_run(cli, fleet):
    merchants = fleet["merchants"]
    store = ("--store", merchants.store.root)
    assert "2 runs: 1 fail, 1 pass" in cli("report", *store).stdout
    north = merchants["north"].run_id
    results = ElementTree.fromstring(cli("report", north, "--format", "junit", *store).stdout)
    assert [(suite.get("name"), get_outcome_counts(suite)) for suite in results] == [
        ("north", [1, 0, 0, 0])
    ]
    assert cli("report", north, "--out", "north.html", *store).returncode == 0
    content = parse_page_data(Path("north.html").read_text(encoding="utf-8"))
    assert [run["subject"] for run in content["runs"]] == ["north"]
    assert [row["subject"] for row in content["history"]] == ["north"]


def test_report_command_with_missing_run_or_store_names_it(cli, shop):
    for arguments, cause in [(["x", "--store", shop.store.root], "no run 'x'"), ([], "no store")]:
        done = cli("report", *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr


def test_workflow_result_in_notebook_shows_each_run(fleet):
    cell = fleet["merchants"]._repr_html_()
    assert all(text in cell for text in ("north", "south", "decline", fleet["merchants"].report))


@pytest.mark.parametrize("render", [render_markdown, render_junit_results])
def test_summary_with_severity_service_and_detectable_rate_states_them(shop, render):
    findings = shop.raised.with_columns(severity=pl.lit("error"), service=pl.lit("checkout"))
    run = RunSummary.from_rows(
        {**shop.run, "verdict": "pass", "min_detectable_rate": 0.02}, findings
    )
    text = render(BatchSummary("Diff", [run]))
    assert "(severity error, service checkout)" in text and "raised from 2% of the traces" in text
