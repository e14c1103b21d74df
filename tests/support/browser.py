"""Headless Chromium for tests of the report."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def launch_browser():
    """Yield a headless Chromium, or skip the test if none is installed."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def open_report(browser, path):
    """Open `path` in a new context, and assert that it fetches nothing, logs nothing and opens no dialog."""
    with browser.new_context() as context:
        page, events = context.new_page(), []
        for kind in ("pageerror", "dialog", "console", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(path.as_uri())
        yield page
        assert set(events) == {path.as_uri()}


def get_listed_titles(page):
    """Return the titles of the findings that `page` lists, in order."""
    return page.locator("#finding-list summary b").all_inner_texts()


def save_verdicts(page, directory):
    """Press Save on `page`, and return the path of the download in `directory`."""
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "verdicts.yaml"
    download.value.save_as(directory / "saved.yaml")
    return directory / "saved.yaml"
