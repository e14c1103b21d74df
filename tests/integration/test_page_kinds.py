"""The report's evidence and controls for every kind of feature, in headless Chromium."""

import pytest

from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.diagnosis.results import Group
from spurless.features.concepts import Concept
from spurless.features.phrases import Phrase
from spurless.features.registry import FEATURE_TYPES
from spurless.report.page import render_page
from tests.support.browser import get_listed_titles, launch_browser, open_report, save_verdicts
from tests.support.findings import make_finding
from tests.support.reports import (
    MARKUP,
    create_audit,
    create_diagnosis,
    make_findings_by_kind,
    make_harm_fields,
    write_report,
)

FINDINGS = make_findings_by_kind()


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("reports"), create_audit(create_diagnosis(FINDINGS.values())), "")


@pytest.fixture
def page(browser, report_path):
    with open_report(browser, report_path) as page:
        page.locator("details").evaluate_all("elements => elements.forEach(element => { element.open = true; })")
        yield page


def list_kinds(page):
    return page.locator("#finding-list summary .kind").all_inner_texts()


def read_table(page, selector):
    rows = page.locator(f"{selector} tr:visible").all()
    return [[text.strip() for text in row.locator("th, td").all_inner_texts()] for row in rows]


def test_kind_filter_lists_each_registered_kind(page):
    assert set(list_kinds(page)) == {feature_type.kind for feature_type in FEATURE_TYPES.values()}
    for kind, finding in FINDINGS.items():
        page.select_option("#kind", kind)
        assert get_listed_titles(page) == [finding.tie.feature.text]


def test_sort_by_harm_or_cost_puts_unmeasured_findings_last(page):
    page.select_option("#order", "harm")
    assert list_kinds(page) == ["cluster", "concept", "pair", "metadata", "phrase", "pattern"]
    harms = [text.split()[-1] for text in page.locator("summary .harm").all_inner_texts()]
    assert harms == ["3.00%", "2.00%", "1.00%", "0.50%", "-0.20%", "\u2013"]
    assert page.locator("summary .harm.bad").count() == 3
    page.select_option("#order", "cost")
    assert list_kinds(page)[-1] == "metadata"


def test_groups_are_marked_as_observed_with_intervals_and_counts(page):
    assert read_table(page, "[data-kind=concept] .groups")[1:] == [
        ["negative", "90% (87% to 93%, 400 rows)", "\u2013", "50% (40% to 55%, 50 rows)"],
        ["positive", "85% (80% to 89%, 300 rows)", "98% (94% to 99%, 150 rows)", "\u2013"],
        ["other labels", "70% (60% to 78%, 100 rows)", "\u2013", "\u2013"],
    ]
    text = page.inner_text("[data-kind=concept] .observed-harm")
    assert "observed accuracy on unedited validation rows" in text
    assert "Harm: 2.00% (1.30% to 2.70%) of all 1,000 rows." in text


def test_reliance_names_the_edit_or_says_that_none_was_tested(page):
    for kind, finding in FINDINGS.items():
        text = page.inner_text(f"[data-kind={kind}] .reliance").lower()
        assert ("from edits" in text) == (kind != "metadata")
        assert (finding.tie.feature.edit or "no edit was tested") in text


def test_judgment_names_who_made_it(page):
    expected = {"concept": "an outside model", "pattern": "the default rule for this kind", "phrase": "Nobody"}
    for kind, author in expected.items():
        assert author in page.inner_text(f"[data-kind={kind}] .judgment")


def test_metadata_has_no_judgment_and_no_verdict(page):
    assert page.locator("[data-kind=metadata] :is(button, .judgment)").count() == 0
    assert page.inner_text("[data-kind=metadata] .badge >> nth=0") == "no verdict"
    page.select_option("#status", "undecided")
    assert list_kinds(page) == ["phrase"]


def test_examples_show_importance_and_mark_only_spans(page):
    assert "62% of the word importance" in page.inner_text("[data-kind=cluster] .importance-share")
    assert page.locator("[data-kind=cluster] .importance [style]").all_inner_texts() == ["otter", "swims"]
    assert "ALL CAPITALS" in page.inner_text("[data-kind=pattern] .examples")
    assert page.locator("[data-kind=pattern] mark").count() == 0


def test_terms_show_measured_cost_first_and_expand(page):
    rows = read_table(page, "[data-kind=cluster] .terms")[1:]
    assert len(rows) == 8 and rows[0][:5] == ["no", "3", "positive", "100%", "25% (10% to 40%, 16 rows)"]
    page.check("[data-kind=cluster] .terms input")
    assert len(read_table(page, "[data-kind=cluster] .terms")[1:]) == 12
    assert read_table(page, "[data-kind=pair] .terms")[1:] == [["asleep", "3", "positive", "100%"]]


def test_search_finds_and_reveals_term(page):
    for query, kind in (("ANIMAL7", "cluster"), ("asleep", "pair")):
        page.fill("#search", query)
        assert list_kinds(page) == [kind]
        assert page.locator(".terms .match:visible th").all_inner_texts() == [query.lower()]


def test_verdict_buttons_name_a_finding_or_one_term(page, tmp_path):
    for term in ("007", "no"):
        page.click(f".terms [data-phrase='{term}'] button[value=genuine]")
    assert page.inner_text("[data-kind=cluster] .override") == "2 terms changed"
    page.select_option("#status", "pending")
    assert list_kinds(page) == ["cluster"]
    page.select_option("#status", "")
    for button in page.locator("p.verdict-buttons button[value=undecided]").all():
        button.click()
    page.reload()
    names = ["concept:teams", "pair:second_text", "cluster:otter", "pattern:uppercase", "tablet"]
    expected = {"007": "genuine", "no": "genuine"} | dict.fromkeys(names, "undecided")
    assert read_verdict_overrides(save_verdicts(page, tmp_path)) == expected
    assert page.inner_text("[data-kind=cluster] .override") == "yours: undecided, 2 terms changed"


def test_markup_in_terms_stays_text(page, tmp_path):
    rows = read_table(page, "[data-kind=concept] .terms")
    assert rows[1][:3] == [MARKUP, "3", MARKUP] and rows[2][1:4] == ["0", "\u2013", "\u2013"]
    for button in page.locator("[data-kind=concept] .terms button[value=shortcut]").all():
        button.click()
    expected = {Phrase(term).name: "shortcut" for term in FINDINGS["concept"].terms}
    assert read_verdict_overrides(save_verdicts(page, tmp_path)) == expected
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("width", [360, 1280])
def test_every_kind_open_does_not_overflow(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.locator("html").evaluate("root => root.scrollWidth") == width


def test_concept_with_opposing_value_explains_groups_and_is_found_by_its_terms(browser, tmp_path):
    concept = Concept("gender", terms=("she",), contrast=("husband",))
    finding = make_finding(concept, groups=[Group("negative", "agrees", 10, 0.9, 0.6, 0.98)])
    with open_report(browser, write_report(tmp_path, create_diagnosis([finding, FINDINGS["concept"]]), "")) as page:
        assert page.get_by_text("also count the feature's other values").count() == 1
        page.fill("#search", "husband")
        assert get_listed_titles(page) == ["gender"] and "other values" in page.inner_text(".observed-harm")


def test_page_with_230_findings_is_under_one_megabyte():
    findings = [make_finding(f"word{index}", relied_on=False, **make_harm_fields(0.8)) for index in range(230)]
    assert len(render_page(create_diagnosis(findings)).encode()) < 1_000_000
