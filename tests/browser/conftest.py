"""The fixtures that open pages in Chromium."""

import importlib.util
import shutil

import pytest

import bellmap as bm


@pytest.fixture(scope="module")
def browser(needs):
    chromium = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    needs(chromium and importlib.util.find_spec("playwright"), "Chromium and Playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a page, and afterwards check that it logged no error and asked nobody else."""
    faults, contexts = [], []

    def open_page(address, **options):
        usual = {"viewport": {"width": 1400, "height": 1000}}
        usual["permissions"] = ["clipboard-read", "clipboard-write"]
        contexts.append(browser.new_context(**(usual | options)))
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        own = address.partition("#")[0], "data:", "blob:"
        page.on(
            "request", lambda request: request.url.startswith(own) or faults.append(request.url)
        )
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert [each for each in faults if "ERR_CONNECTION_REFUSED" not in each] == []


@pytest.fixture
def open_report(visit, folder):
    def opened(result, **options):
        bm.report(result, path="report.html")
        page = visit((folder / "report.html").as_uri(), **options)
        page.locator("main .card").first.wait_for()
        return page

    return opened
