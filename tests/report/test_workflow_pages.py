"""The pages of the three workflows and the index, in Chromium."""

import re
import shlex
import shutil

from playwright.sync_api import expect

import logdiff
from logdiff.report import renderers
from logdiff.report.limits import PageLimits
from logdiff.stages.report import ReportFormat, get_report_file, render_report
from logdiff.store import Store
from logdiff.store.tables.ingested import get_day_partition
from logdiff.store.traces import save_traces
from logdiff.traces import Traces
from tests.report.stores import MONDAY


def locate_cells(page, subject):
    return page.locator(
        "table.runs tr", has=page.get_by_role("link", name=subject, exact=True)
    ).locator("td")


def test_releases_page_has_history_with_links_to_earlier_days(visit, fleet):
    page = visit(fleet["releases"].report)
    expect(page.locator("h1")).to_contain_text("of 2 releases changed")
    expect(
        page.locator("li.finding", has_text="check pin").locator(".sparkline")
    ).to_have_attribute("aria-label", "Rate by run: 25%, 25%")
    expect(page.locator(".chart circle title")).to_contain_text(["1.10, 2026-03-14: 50%"])
    page.get_by_label("1.10, 2026-03-14: fail").click()
    expect(page.locator("header.card")).to_contain_text("Releases, 2026-03-14")
    page.get_by_role("link", name="1.10", exact=True).click()
    expect(page.locator("h1")).to_contain_text("1.10: 2 changes in behaviour")


def test_resolved_finding_is_listed_with_its_trend(visit, fleet):
    releases = fleet["releases"]
    page = visit(releases.report, f"run={releases['1.10'].run_id}")
    expect(page.locator("li.finding .badge").first).to_have_text("ongoing")
    page.get_by_role("link", name="Resolved 1").click()
    page.locator("li.finding .sentence", has_text="redial").click()
    expect(page.locator(".chart circle title")).to_contain_text(["14: 25%", "15: 0%"])


def test_merchants_page_has_sortable_weekly_table(visit, fleet):
    page = visit(fleet["merchants"].report)
    expect(locate_cells(page, "north")).to_contain_text(
        ["pass", "0", "560", "+33.3%", "100%", "71%"]
    )
    expect(locate_cells(page, "south")).to_contain_text(
        ["fail", "280", "0.0%", "50%", "25.0 pp", "100%"]
    )
    names = page.locator("table.runs .subject")
    page.get_by_role("button", name="Conforming", exact=True).click()
    expect(names).to_have_text(["south", "north"])
    page.get_by_role("button", name="Conforming", exact=True).click()
    expect(names).to_have_text(["north", "south"])
    page.get_by_label("Search").fill("sou")
    expect(names).to_have_text(["south"])
    names.click()
    expect(page.locator("h1")).to_contain_text("south: 1 change in behaviour")


def test_merchant_over_detail_limit_opens_and_gives_report_command(
    visit, fleet, tmp_path, monkeypatch, cli
):
    merchants = fleet["merchants"]
    monkeypatch.setattr(renderers, "PageLimits", lambda: PageLimits(detailed_runs=1))
    small = tmp_path / "small.html"
    small.write_bytes(
        render_report(merchants.store, merchants.batch_id, ReportFormat.HTML).encode()
    )
    page = visit(small)
    page.get_by_role("link", name="north").click()
    expect(page.locator("h1")).to_contain_text("north")
    command = page.locator("pre", has_text="logdiff report").inner_text().split()
    assert cli(*command[1:]).returncode == 0
    page = visit(tmp_path / "run.html", "view=tree")
    expect(page.get_by_role("treeitem").first).to_contain_text("160")


def test_coverage_page_shows_covered_rate_and_largest_gaps(visit, fleet):
    page = visit(fleet["coverage"].report)
    expect(page.locator("h1")).to_contain_text("The tests cover 67% of live traffic")
    expect(page.locator("li.finding .traces b")).to_have_text(["20", "20"])
    expect(page.locator(".scenario summary", has_text="decline")).to_contain_text(
        "+20 traces to 100%"
    )
    page.locator("li.finding .sentence", has_text="decline").click()
    expect(page.locator(".diff .added")).to_have_text("+decline")


def test_index_links_to_every_batch_and_back(visit, fleet):
    page = visit(fleet["releases"].store.locate("index.html"))
    expect(page.locator("td.name")).to_have_count(4)
    expect(page.locator(".latest h2")).to_have_text([re.compile("2026-03-15")] * 3)
    page.get_by_role("link", name="south").click()
    expect(page.locator("h1")).to_contain_text("south: 1 change")
    page.get_by_role("link", name="All runs").click()
    expect(page.locator("h1")).to_have_text("Latest")


def test_quality_view_shows_checks_of_run_period(visit, fleet):
    merchants = fleet["merchants"]
    page = visit(merchants.report, f"run={merchants['north'].run_id}&view=quality")
    expect(page.locator("tr", has_text="volume")).to_contain_text(["passedlive: volume840 traces"])


def test_copied_commands_accept_and_reopen_finding(visit, fleet, cli, tmp_path):
    merchants = fleet["merchants"]
    store = shutil.copytree(merchants.store.root, tmp_path / "store")
    assert cli("report", merchants.batch_id, "--out", "page.html", "--store", store).returncode == 0
    page = visit(tmp_path / "page.html")
    page.locator("li.finding .sentence").click()
    accept = page.locator("pre", has_text="triage").inner_text().replace("...", "new bank")
    assert cli(*shlex.split(accept)[1:]).returncode == 0

    page = visit(store / get_report_file(merchants.batch_id))
    expect(page.locator("h1")).to_have_text("No change in 2 merchants pass")
    page.get_by_role("link", name="south").click()
    page.get_by_role("link", name="Accepted 1").click()
    expect(page.locator("li.finding")).to_contain_text("new bank")
    junit = store / get_report_file(merchants.batch_id, ReportFormat.JUNIT)
    assert 'failures="0" errors="0" skipped="1"' in junit.read_text(encoding="utf-8")
    page.locator("li.finding .sentence").click()
    assert (
        cli(*shlex.split(page.locator("pre", has_text="triage").inner_text())[1:]).returncode == 0
    )
    assert 'skipped="1"' not in junit.read_text(encoding="utf-8")


def test_page_of_period_without_traces_shows_unknown(visit, tmp_path):
    save_traces(
        Store(tmp_path), {get_day_partition("test", MONDAY): Traces.from_sequences([["a"]])}
    )
    for workflow in ("releases", "merchants", "coverage"):
        page = visit(logdiff.run(workflow, MONDAY, store=tmp_path).report)
        expect(page.locator("h1")).to_have_text("Could not be judged unknown")
        page.locator("table.runs .subject").click()
        expect(page.locator(".empty")).to_contain_text("that is no pass")
        expect(page.locator("main")).not_to_contain_text(re.compile("NaN|undefined|null"))
