import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.report import stores


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return stores.publish_shop_diff(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    return stores.publish_special_text_diff(tmp_path_factory.mktemp("awkward"))


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    return stores.publish_workflow_runs(tmp_path_factory.mktemp("fleet"))


# Playwright runs an event loop while it is open, which would break other modules' tests.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the browser tests need chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def context(browser):
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    expect.set_options(timeout=30_000)
    return context


@pytest.fixture
def visit(context):
    """Open a page: `visit(path, "view=tree")`. Any console message or request fails the test."""
    page, errors = context.new_page(), []

    def record_request(request):
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            errors.append(request.url)

    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    page.on("request", record_request)

    def open_page(path, address=""):
        page.goto(f"{Path(path).as_uri()}#{address}")
        return page

    yield open_page
    page.close()
    assert errors == []
