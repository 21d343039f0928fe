"""A run's page in Chromium, operated as a user would."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import logdiff
from tests.report.stores import build_event_table, find_finding


def get_finding_address(result, event):
    return f"finding={find_finding(result, event)['finding_id']}"


def test_run_header_shows_verdict_and_raised_findings_in_rank_order(visit, shop):
    page = visit(shop.report)
    expect(page.locator("h1")).to_have_text("2 changes in behaviour fail")
    expect(page.locator("header.card")).to_contain_text(
        re.compile("after.csv against .*before.csv")
    )
    expect(page.locator(".figures dd")).to_contain_text(["751", "660", "12%", "0%"])
    expect(page.locator("li.finding .sentence")).to_have_text(shop.raised["summary"].to_list())
    expect(page.locator("li.finding .rates").first).to_have_text("8% now,ref. 0%")


def test_chance_tab_lists_non_significant_findings(visit, shop):
    page = visit(shop.report)
    page.get_by_role("link", name="Chance").click()
    expect(page.locator("li.finding")).to_contain_text(["paper low"])


def test_finding_view_has_permalink_and_folded_diff(visit, shop):
    page = visit(shop.report)
    page.locator("li.finding .sentence").first.click()
    expect(page).to_have_url(re.compile(f"#{get_finding_address(shop, 'check pin')}$"))
    page.reload()
    expect(page.locator(".diff .skipped")).to_have_text("\N{MINUS SIGN}check pin")
    expect(page.locator(".diff")).not_to_contain_text("boot a")
    page.get_by_role("button", name="7 unchanged events").click()
    expect(page.locator(".diff")).to_contain_text("boot a")
    expect(page.locator(".graph .transition.skipped text")).to_have_text("\N{MINUS SIGN} check pin")
    expect(page.locator(".examples li").first).to_contain_text(
        re.compile(r"t0000.*after.csv:11call host")
    )
    page.get_by_role("link", name="merchant: north").click()
    expect(page.get_by_label("Merchant")).to_have_value("north")


def test_diff_with_repeated_events_folds_them(visit, shop):
    page = visit(shop.report, get_finding_address(shop, "redial"))
    expect(page.locator(".diff .added")).to_have_text(["+time out", "+redial"])
    expect(page.locator(".diff")).to_contain_text("these 2 events, 4 times over")


def test_copied_sql_of_finding_lists_all_its_traces(visit, shop):
    page = visit(shop.report, get_finding_address(shop, "check pin"))
    page.get_by_label("Copy the SQL").click()
    expect(page.get_by_label("Copy the SQL")).to_have_text("Copied")
    traces = shop.sql(page.evaluate("navigator.clipboard.readText()"))
    assert sorted(traces["trace_id"]) == [f"t{number:04}" for number in range(60)]


def test_combined_filters_give_exact_counts_and_update_url(visit, shop):
    page = visit(shop.report)
    counts = page.locator("li.finding .traces b")
    page.get_by_label("Merchant").select_option("south")
    expect(counts).to_have_text(["5", "30"])
    page.get_by_label("Payment type").select_option("chip")
    expect(counts).to_have_text(["5"])
    page.reload()
    expect(counts).to_have_text(["5"])
    page.get_by_label("Outcome").select_option("Declined")
    expect(page.locator(".empty")).to_contain_text("matches these filters")
    page.go_back()
    expect(counts).to_have_text(["5"])
    page.get_by_role("link", name="Clear filters").click()
    expect(counts).to_have_text(["60", "30"])


@pytest.mark.parametrize(
    ("address", "traces"),
    [
        ("order=rare", ["30", "60"]),
        ("kind=added", ["30"]),
        ("status=chance", ["1"]),
        ("where.merchant=south&order=frequent", ["30", "5"]),
        ("where.merchant=nobody", []),
    ],
)
def test_url_parameters_filter_and_order_findings(visit, shop, address, traces):
    page = visit(shop.report, address)
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("li.finding .traces b")).to_have_text(traces)


def test_search_box_filters_while_typing(visit, shop):
    page = visit(shop.report)
    page.get_by_label("Search").press_sequentially("REDIAL time")
    expect(page.locator("li.finding .traces b")).to_have_text(["30"])
    assert page.url.endswith("#q=REDIAL+time")


def test_groups_view_matches_sql_view_and_shows_examples(visit, shop):
    page = visit(shop.report)
    page.get_by_role("link", name="Groups").click()
    expect(page.locator(".group .number")).to_have_text(["60 traces", "30 traces", "1 trace"])
    assert shop.difference_groups["traces"].to_list() == [60, 30, 1]
    page.get_by_label("Order").select_option("rare")
    page.locator(".group summary", has_text="paper low").click()
    rarest = page.locator(".group").first
    expect(rarest.locator(".diff .added")).to_have_text("+paper low")
    expect(rarest).to_contain_text(shop.difference_groups["example_trace_id"][-1])


def test_groups_with_renamed_or_relocated_events_have_badges(visit, tmp_path):
    observed = build_event_table(
        (30, list("abXdefg"), {}), (20, list("acdefbg"), {}), (10, list("abcdfg"), {})
    )
    result = logdiff.diff(build_event_table((60, list("abcdefg"), {})), observed, store=tmp_path)
    groups = visit(result.report, "view=groups").locator(".group")
    expect(groups).to_have_count(3)
    badges = [group.locator("summary .badge").all_text_contents() for group in groups.all()]
    assert badges == [["renamed"], ["relocated"], []]


def test_tree_view_shows_counts_and_follows_keyboard(visit, shop):
    page = visit(shop.report, "view=tree")
    expect(page.locator(".node.skipped")).to_have_text("\N{MINUS SIGN}check pin60")
    expect(page.locator(".node.end")).to_contain_text(["t0000, t0001"])
    widths = page.locator(".branches path").evaluate_all(
        "paths => paths.map(path => Number(path.getAttribute('stroke-width')))"
    )
    assert widths[0] == max(widths) > widths[-1]
    page.locator(".node.skipped").hover()
    expect(page.locator(".inspector")).to_contain_text("60 traces, 67% of the tree")

    page.get_by_role("treeitem").first.focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key, delay=30)
    expect(page.locator(".node.added")).to_contain_text(["time out"])
    page.keyboard.press("Home", delay=30)
    page.keyboard.press("Enter")
    expect(page.get_by_role("treeitem")).to_have_count(1)


def test_model_view_slider_hides_rare_paths_and_zooms(visit, shop):
    page = visit(shop.report, "view=model")
    expect(page.locator(".graph")).to_contain_text("decline")
    page.get_by_label("Transitions shown").fill("14")
    expect(page.locator(".graph")).not_to_contain_text("decline")
    expect(page.locator(".graph")).to_contain_text("approve")
    assert "transitions=14" in page.url
    canvas = page.locator(".graph > svg > g")
    before = canvas.get_attribute("transform")
    page.locator(".graph > svg").press("+")
    expect(canvas).not_to_have_attribute("transform", before)


def test_keyboard_navigation_reaches_finding(visit, shop):
    page = visit(shop.report)
    first = page.locator("li.finding .sentence").first
    first.wait_for()
    for _ in range(25):
        page.keyboard.press("Tab")
        if first.evaluate("link => link === document.activeElement"):
            break
    page.keyboard.press("Enter")
    expect(page.locator("h1.sentence")).to_be_focused()


def test_every_view_at_phone_width_has_no_overflow(visit, shop):
    views = ["", *(f"view={name}" for name in ("groups", "tree", "model", "quality"))]
    for address in [*views, get_finding_address(shop, "redial")]:
        page = visit(shop.report, address)
        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_timeout(60)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


CONTRASTS = """() => {
  const style = getComputedStyle(document.documentElement);
  const luminance = (name) => {
    const { r, g, b } = d3.rgb(style.getPropertyValue(`--${name}`));
    const linear = (c) => (c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  };
  const tones = ["match", "added", "skipped", "changed", "accent"].map((t) => [t, `${t}-wash`]);
  return [["text", "card"], ["muted", "sunken"], ...tones].map((pair) => {
    const [darker, lighter] = d3.sort(pair.map(luminance));
    return lighter / darker;
  });
}"""


def test_light_and_dark_themes_have_readable_contrast(visit, shop):
    page, seen = visit(shop.report), []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        seen.append(page.evaluate(CONTRASTS))
        assert min(seen[-1]) >= 4.5
    assert seen[0] != seen[1]


def test_copied_page_works_without_link_to_store(visit, shop, tmp_path):
    page = visit(shutil.copy(shop.report, tmp_path / "attachment.html"))
    expect(page.locator("li.finding")).to_have_count(2)
    expect(page.locator("a:not([href^='#'])")).to_have_count(0)


def test_page_without_scripts_shows_verdict_and_findings(browser, shop):
    page = browser.new_page(java_script_enabled=False)
    page.goto(f"file://{shop.report}")
    text = page.inner_text("main")
    page.close()
    assert "fail" in text
    assert all(summary in text for summary in shop.raised["summary"])


def test_link_to_unknown_finding_shows_message(visit, shop):
    page = visit(shop.report, "finding=0000&view=constructor&order=x&transitions=-1")
    expect(page.get_by_role("alert")).to_have_text("This page has no finding 0000.")
    expect(page.locator("li.finding")).to_have_count(2)
