"""The report of a real second audit, in headless Chromium."""

import pytest

from spurless.config.verdict_overrides import read_verdict_overrides
from tests.support.browser import get_listed_titles, launch_browser, open_report
from tests.support.rows import VERDICT_OVERRIDES
from tests.support.weekly_audits import MARKUP


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def page(browser, user):
    with open_report(browser, user.project_directory / "reports/report.html") as page:
        yield page


def test_conclusion_second_audit_comes_first_and_links_to_new_finding(page):
    assert page.inner_text("main > :first-child h1").startswith("The model relies on 1 shortcut, and the repair")
    assert page.locator("#changes .chip").all_inner_texts() == ["tablet", "tuesday"]
    page.select_option("#status", "genuine")
    page.click("#changes a.chip")
    assert page.locator("#finding-0 mark").first.is_visible()


def test_first_screen_names_shortcut_gain_and_cost(page):
    assert "“tablet”" in page.inner_text("#shortcuts").lower()
    assert "→" in page.inner_text("#gains .change b") and "→" in page.inner_text("#costs .change b")
    assert page.locator("#curves circle.chosen").count() == page.locator("#curves svg").count() > 0


def test_finding_list_controls_filter_and_sort(page):
    all_titles = get_listed_titles(page)
    page.select_option("#order", "title")
    assert get_listed_titles(page) == sorted(all_titles) != all_titles
    page.fill("#search", "AWF")
    assert get_listed_titles(page) == ["awful"]
    page.fill("#search", "")
    page.select_option("#status", "shortcut")
    assert get_listed_titles(page) == ["tablet"]


def test_verdict_button_click_gives_whole_verdicts_file(page, tmp_path):
    page.click("#finding-0 button[value=genuine]")
    (tmp_path / "verdicts.yaml").write_text(page.input_value("#verdict-file"))
    assert read_verdict_overrides(tmp_path / "verdicts.yaml") == VERDICT_OVERRIDES | {"tablet": "genuine"}
    page.click("#finding-0 button[value=genuine]")
    assert page.locator("#tray").is_hidden()


def test_page_markup_in_rows_is_escaped(page):
    assert MARKUP in page.inner_text("#diffs") and MARKUP[:13] in page.inner_text("#finding-0 .examples")
    assert page.locator("img").count() == 0


def test_changed_rows_show_edits_and_filter_by_query(page):
    # Where the shortcut moved within a row, a word whose spacing changed is both removed and added.
    net_edits = set()
    for row in page.locator("#diffs li").all():
        added, removed = (set(" ".join(row.locator(tag).all_inner_texts()).lower().split()) for tag in ("ins", "del"))
        net_edits |= added ^ removed
    assert net_edits == {"tablet"}
    page.fill("#diff-search", "no such row")
    assert page.inner_text("#diff-count") == "Showing 0 of 0"


@pytest.mark.parametrize("width", [360, 1280])
def test_page_all_details_open_does_not_overflow(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.locator("details").evaluate_all("elements => elements.forEach(element => { element.open = true; })")
    assert page.locator("html").evaluate("root => root.scrollWidth") == width
