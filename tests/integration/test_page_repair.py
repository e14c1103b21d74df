"""The report's first screen and its detail of the repair, in headless Chromium."""

import pytest

from tests.support.browser import launch_browser, open_report
from tests.support.reports import MARKUP, create_link_audit, write_report

OVERRIDES = {
    "tests": {"recent": "recent.csv", "last_quarter": "quarter.csv"},
    "task.labels": {"negative": "a complaint", "positive": MARKUP},
    "compare.objective": "recent.false_positive_rate.positive",
}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = write_report(tmp_path_factory.mktemp("reports"), create_link_audit(OVERRIDES, text=MARKUP), "")
    with launch_browser() as browser, open_report(browser, path) as page:
        yield page


def test_first_screen_has_panels_in_reading_order(page):
    panel_ids = page.locator("main > :first-child .panel").evaluate_all("panels => panels.map(panel => panel.id)")
    assert panel_ids == ["shortcuts", "example", "gains", "costs", "test-sets", "next-steps"]
    assert page.inner_text("#shortcuts li") == f"Links, in 20% of rows, towards positive ({MARKUP})"
    assert page.locator("#costs .change b").all_inner_texts() == ["89.6% → 97.2%", "98.0% → 98.0%"]


def test_example_marks_shortcut_and_escapes_markup(page):
    assert page.inner_text("#example blockquote").startswith(MARKUP) and page.locator("img").count() == 0
    assert page.locator("#example mark").all_inner_texts() == ["https://a.example"]
    right, original, _ = page.locator("#example .answers > span").all_inner_texts()
    assert (right, original) == ("Right answer: negative (a complaint)", f"Original model: positive ({MARKUP}) ✗ wrong")
    assert "The repair corrects 40 of 50 such errors." in page.inner_text("#example")


def test_test_sets_explain_equal_recall_and_auc(page):
    text = page.inner_text("#test-sets")
    assert page.locator("#test-sets .change").count() == 6 and text.count("the other half chose the repair") == 1
    assert "threshold is set so that it finds as many" in text and "50% is chance" in text


def test_detail_has_curves_groups_and_importance_of_both_models(page):
    assert page.locator("#curves svg").count() == page.locator("#curves circle.chosen").count() == 2
    assert page.text_content("#curves circle.chosen title") == "Strength 0.6: 90.0%, with 97.2% overall"
    worst_group = page.locator("#groups tr:nth-child(2) td").all_inner_texts()
    assert worst_group == ["negative (a complaint) where a shortcut misleads (100)", "50.0%", "90.0%", "52.0%"]
    assert page.locator("#importance-changes .importance b").all_inner_texts() == ["Original", "Repaired"] * 4
    assert page.locator("#importance-changes .importance small").all_inner_texts() == ["IG", "LIME"] * 8


@pytest.mark.parametrize("width", [360, 700, 1280])
def test_page_does_not_overflow(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.locator("html").evaluate("root => root.scrollWidth") == width
    assert page.locator(".panel").evaluate_all(
        "panels => panels.every(panel => panel.scrollWidth <= panel.clientWidth)"
    )
