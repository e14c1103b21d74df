"""The report's verdicts, search, focus and settings, on pages rendered from constructed findings."""

import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from benchmarks.project import ROOT
from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.features.phrases import Phrase
from spurless.report.markup import highlight_words
from spurless.report.page import render_page
from spurless.report.verdict_file import format_entry, read_verdict_lines
from tests.support.browser import get_listed_titles, launch_browser, open_report, save_verdicts
from tests.support.findings import make_finding
from tests.support.reports import MARKUP, create_audit, create_diagnosis, write_report
from tests.support.rows import make_row

SPECIAL_PHRASES = [
    ":)",
    "! now",
    "# tag",
    "a: b",
    "- dash",
    "007",
    "'so' \"so\"",
    "__proto__",
    "*star",
    "좋아 😀",
    MARKUP,
]
PHRASES = ["tablet", "don't", "Sent from my phone", "café", *SPECIAL_PHRASES, *(f"word{n}" for n in range(8))]
VARIANTS = {"tablet": [f"variant {letter}" for letter in "abcdefg"]}
VERDICT_FILE = "# Agreed on Monday.\nTablet: Genuine  # A product.\n\nexchange rate: genuine\n"
FILE_VERDICTS = {"tablet": "genuine", "exchange rate": "genuine"}
PRIVATE_SETTINGS = {"language_model.url": "http://127.0.0.1:8123/v1", "execution.scheduler": "tcp://127.0.0.1:8786"}


def create_phrase_diagnosis(overrides=None):
    return create_diagnosis([make_finding(text, variants=VARIANTS.get(text, [])) for text in PHRASES], overrides)


def create_phrase_audit(overrides=None):
    return create_audit(create_phrase_diagnosis(overrides))


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("reports"), create_phrase_audit(), VERDICT_FILE)


@pytest.fixture
def page(browser, report_path):
    with open_report(browser, report_path) as page:
        yield page


def select_verdict(page, text, verdict):
    button = page.locator(f"#finding-{PHRASES.index(text)} button[value={verdict}]")
    button.evaluate("button => { button.closest('details').open = true; button.click(); }")


def test_verdicts_after_reload_and_back_are_kept_with_filter(page, tmp_path):
    expected = {"don't": "shortcut", "Sent from my phone": "genuine", "café": "undecided"}
    for text, verdict in expected.items():
        select_verdict(page, text, verdict)
    page.select_option("#status", "pending")
    for navigate in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
        navigate()
        assert page.input_value("#status") == "pending" and get_listed_titles(page) == list(expected)
        assert page.locator("summary .override").all_inner_texts() == [f"yours: {v}" for v in expected.values()]
        assert page.locator("[aria-pressed=true]").all_inner_texts() == list(expected.values())
    pending = {text.lower(): verdict for text, verdict in expected.items()}
    assert read_verdict_overrides(save_verdicts(page, tmp_path)) == FILE_VERDICTS | pending


def test_verdict_in_file_is_replaced_restored_or_removed(page, tmp_path):
    assert page.inner_text("#finding-0 [aria-pressed=true]") == "genuine" and page.is_hidden("#tray")
    select_verdict(page, "tablet", "shortcut")
    expected = VERDICT_FILE.replace("Tablet: Genuine", "tablet: shortcut")
    assert save_verdicts(page, tmp_path).read_text("utf-8") == expected
    select_verdict(page, "tablet", "shortcut")
    assert page.is_hidden("#tray")
    select_verdict(page, "tablet", "genuine")
    assert read_verdict_overrides(save_verdicts(page, tmp_path)) == {"exchange rate": "genuine"}


def test_verdicts_with_special_characters_load_and_stay_text(page, tmp_path):
    page.click("#more-findings")
    for text in SPECIAL_PHRASES:
        select_verdict(page, text, "shortcut")
    page.reload()
    expected = FILE_VERDICTS | {Phrase(text).name: "shortcut" for text in SPECIAL_PHRASES}
    assert read_verdict_overrides(save_verdicts(page, tmp_path)) == expected
    assert get_listed_titles(page) == PHRASES and page.locator("img").count() == 0


def test_verdict_applied_by_next_audit_is_no_longer_pending(browser, tmp_path):
    run = create_phrase_diagnosis()
    with open_report(browser, write_report(tmp_path, run, "")) as page:
        select_verdict(page, "tablet", "shortcut")
        for verdict_text, pressed_count in ((f"# {MARKUP}\n{page.input_value('#verdict-file')}", 1), ("", 0)):
            write_report(tmp_path, run, verdict_text)
            page.reload()
            assert page.is_hidden("#tray") and page.locator("[aria-pressed=true]").count() == pressed_count


def test_verdicts_without_browser_storage_can_be_saved(page, tmp_path):
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error('denied'); } })")
    page.reload()
    select_verdict(page, "don't", "shortcut")
    select_verdict(page, "tablet", "shortcut")
    expected = FILE_VERDICTS | {"don't": "shortcut", "tablet": "shortcut"}
    assert read_verdict_overrides(save_verdicts(page, tmp_path)) == expected


def test_search_variant_or_other_spelling_finds_phrase(page):
    expected = {
        "variant g": ["tablet"],
        "DON\u2019T": ["don't"],
        "sent,  from my phone.": ["Sent from my phone"],
        "cafe": ["café"],
        ":)": [":)"],
        ":(": [],
    }
    for query, phrases in expected.items():
        page.fill("#search", query)
        assert get_listed_titles(page) == phrases
    page.fill("#diff-search", "doesn't")
    assert page.inner_text("#diff-count") == "Showing 8 of 10"


def test_show_more_moves_focus_to_first_new_item(page):
    page.press("#more-findings", "Enter")
    assert page.locator("#finding-12 > summary:focus").count() == 1
    page.keyboard.press("Tab")
    assert page.locator("#finding-13 > summary:focus").count() == 1
    page.press("#more-diffs", "Enter")
    assert "word8" in page.inner_text("#diffs > :focus")


@pytest.mark.parametrize(("width", "height"), [(360, 640), (640, 320), (1280, 720)])
def test_tray_never_covers_focused_element(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.click("#finding-0 button[value=shortcut]")
    measure_overlap = "() => document.activeElement.getBoundingClientRect().bottom - tray.getBoundingClientRect().top"
    for _ in range(30):
        assert page.evaluate(measure_overlap) <= 0
        page.keyboard.press("Tab")
        if page.locator("#tray :focus").count():
            break
    assert page.locator("html").evaluate("root => root.scrollWidth") == width


def test_cost_at_phone_width_has_visible_label(page):
    page.set_viewport_size({"width": 360, "height": 640})
    label = page.locator("#finding-1 .cost .unit")
    assert label.inner_text().strip() == "Cost" and label.bounding_box()["width"] > 10


@pytest.mark.parametrize(
    ("stage", "create_run"), [("early_report", create_phrase_diagnosis), ("report", create_phrase_audit)]
)
def test_page_settings_match_stage_params_without_addresses(stage, create_run):
    run = create_run(PRIVATE_SETTINGS)
    definition = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"][stage]
    values, expected = run.settings.model_dump(mode="json"), {}
    del values["language_model"]["url"]
    for section, _, key in (param.partition(".") for param in definition["params"]):
        expected[section] = expected.get(section, {}) | {key: values[section][key]} if key else values[section]
    text = render_page(run)
    assert json.loads(html.unescape(re.search(r"(?s)Settings</summary><pre>(.*?)</pre>", text)[1])) == expected
    assert "127.0.0.1" not in text and "data/derived/verdicts.yaml" in definition["deps"]


@pytest.mark.parametrize(
    "content",
    [
        b'{"Tablet": "genuine",\n "exchange rate": "genuine"}',
        b"---\r\n  tablet: &v genuine # note\r\n  ? exchange rate\r\n  : *v\r\n...",
        "tablet: genuine\nTABLET: genuine\nexchange rate:\n  genuine".encode("utf-16"),
    ],
)
def test_read_verdict_lines_any_style_allows_appending(tmp_path, content):
    path = tmp_path / "verdicts.yaml"
    path.write_bytes(content)
    lines = [line.entry + line.comment for line in read_verdict_lines(path)]
    path.write_text("\n".join([*lines, format_entry("tuesday", "shortcut")]))
    assert read_verdict_overrides(path) == FILE_VERDICTS | {"tuesday": "shortcut"}


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([2, 1, None], [("a", 1), (" ", 0), ("b", 0.5), (" c", None)]),
        ([None, 1, 2], [("a ", None), ("b", 0.5), (" ", 0), ("c", 1)]),
        ([None, None, None], [("a b c", None)]),
    ],
)
def test_highlight_truncation_on_either_side_marks_truncated_text(scores, expected):
    assert [span for span in highlight_words(make_row("a b c"), scores) if span.text] == expected


@given(st.text(min_size=1) | st.text("!:)(#-?*&|>%@`'\"[]{},~=<\\ a", min_size=1))
def test_format_entry_any_phrase_round_trips(text):
    phrase = " ".join(text.split())
    assert YAML(typ="base", pure=True).load(format_entry(phrase, "genuine")) == {phrase: "genuine"}
