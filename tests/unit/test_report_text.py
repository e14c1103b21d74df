"""The terminal summary, the conclusion and the model card, for every kind of feature."""

from dataclasses import replace

import pytest

from spurless.diagnosis.results import Group
from spurless.features.association import Association
from spurless.features.concepts import Concept
from spurless.features.pairs import OneSidedNegation, WordOverlap
from spurless.features.patterns import Pattern
from spurless.features.phrases import Phrase
from spurless.features.text_form import Length
from spurless.report import conclusion, terminal
from spurless.report.finding_text import describe_feature, describe_worst_group
from spurless.report.metrics_export import build_plot_tables
from spurless.report.model_card import render_model_card
from spurless.report.page import render_page
from tests.support.findings import make_finding
from tests.support.reports import create_audit, create_diagnosis, make_findings_by_kind
from tests.support.rows import make_row

FINDINGS = make_findings_by_kind()


def make_group(label, alignment, row_count, accuracy):
    return Group(label, alignment, row_count, accuracy, 0, 1)


def test_format_findings_shortcut_gives_harm_and_edit():
    lines = terminal.format_findings(create_diagnosis([FINDINGS["cluster"], FINDINGS["concept"]])).splitlines()
    assert lines == [
        "reviews: 2 features tested (1 shortcut, 1 undecided, 0 genuine).",
        "  shortcut 'cluster:otter' (otter, zebra) -> 'positive': 30% right on 50 validation rows of 'negative' "
        "where it misleads, against 90% on the other 400",
        "    in 20.0% of rows; inserting one of its terms costs 40% of the right answer's probability",
        "Relied on but undecided (1): 'concept:teams'",
    ]


def test_format_findings_pairs_name_the_text_only_where_ambiguous():
    phrase = make_finding("asleep", verdict="shortcut", tie=Association(Phrase("asleep", 1), ("a", "b", "c")))
    run = replace(create_diagnosis([FINDINGS["pair"], phrase]), explained_rows=[make_row("one", "two")])
    text = terminal.format_findings(run)
    assert "'pair:second_text' (the second text alone) -> " in text
    assert "'asleep' in text 2 -> 'a', 'b' and 1 more: " in text


def test_format_findings_long_list_counts_omitted_shortcuts_and_escapes_titles():
    finding = make_finding(Pattern("/\x1b[2J/"), verdict="shortcut", evidence="observed")
    text = terminal.format_findings(create_diagnosis([finding] * 12))
    assert text.count("no edit was tested") == 10 and "and 2 more" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([], "its harm was not measured"),
        ([("a", "agrees", 9, 1), ("b", "absent", 9, 1)], "it misleads on no validation row"),
        ([("a", "disagrees", 1, 0)], "0% right on 1 validation row of 'a' where it misleads"),
        (
            [
                ("a", "absent", 99, 1),
                ("a", "disagrees", 1, 0),
                (None, "absent", 1500, 0.9),
                (None, "disagrees", 9, 0.5),
            ],
            "50% right on 9 validation rows of other labels where it misleads, against 90% on the other 1,500",
        ),
        (
            [("a", "absent", 10, 0.5), ("a", "agrees", 40, 1), ("a", "disagrees", 5, 0.2)],
            "20% right on 5 validation rows of 'a' where it misleads, against 90% on the other 50",
        ),
    ],
)
def test_describe_worst_group_compares_with_same_label(groups, expected):
    assert describe_worst_group(make_finding("tablet", groups=[make_group(*group) for group in groups])) == expected


@pytest.mark.parametrize(
    ("new_row_count", "overrides", "expected"),
    [
        (10, {}, "the repair was not shown to help"),
        (0, {}, "the repair changed nothing"),
        (10, {"repair.methods": ["random"]}, "no repair was run"),
    ],
)
def test_shortcut_without_counter_set_renders_everywhere(new_row_count, overrides, expected):
    audit = create_audit(create_diagnosis([FINDINGS["pair"]], overrides), new_row_count)
    page, outcome = render_page(audit), terminal.format_outcome(audit)
    for text in (page, outcome, render_model_card(audit)):
        assert f"The model relies on 1 shortcut, and {expected}." in text
        assert "1 shortcut cannot be inserted into a row" in text and "there is no counter set" in text
    assert ("Before and after" in page) == ("Accuracy in the worst group" in outcome) == audit.has_trained_repair
    assert all(build_plot_tables(audit).values())


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        (Phrase("on Tuesday"), "“on Tuesday” in text 1"),
        (FINDINGS["cluster"].tie.feature, "words such as “otter”, “zebra” in text 1"),
        (Concept("gender", terms=("she", "her")), "words for gender, such as “she”, “her” in text 1"),
        (Pattern("link", 1), "links in text 2"),
        (Pattern("A-99999"), "codes of the form A-99999 in text 1"),
        (Pattern("/a+/"), "text that matches /a+/ in text 1"),
        (FINDINGS["pattern"].tie.feature, "texts all in uppercase in text 1"),
        (Length("80 characters or more"), "texts of 80 characters or more in text 1"),
        (FINDINGS["pair"].tie.feature, "the wording of the second text alone"),
        (WordOverlap("most words are shared"), "pairs in which most words are shared"),
        (OneSidedNegation("negation", 1), "a negation only in text 2"),
    ],
)
def test_describe_feature_uses_plain_words(feature, expected):
    assert describe_feature(make_finding(feature), has_text_pairs=True) == expected


def test_counter_set_with_pair_shortcut_is_said_to_omit_it():
    audit = create_audit(create_diagnosis(FINDINGS.values()), set_names=("test", "validation", "counter"))
    assert conclusion.describe_missing_counter_rows(audit).endswith("so the counter set omits it.")
    assert conclusion.describe_missing_counter_rows(replace(audit, findings=[FINDINGS["cluster"]])) == ""


def test_minor_finding_awaits_no_verdict_but_is_disclosed():
    audit = create_audit(create_diagnosis([make_finding("tablet", is_minor=True)]))
    assert conclusion.format_headline(audit) == "No shortcut was found."
    assert "too rare or too weak to need your verdict" in render_page(audit)
    assert "It left 1 feature that the model relies on undecided." in render_model_card(audit)


def test_model_card_counts_kinds_and_names_no_feature():
    card = render_model_card(create_audit(create_diagnosis(FINDINGS.values())))
    assert "This model has these shortcuts: 1 pair feature, 1 cluster feature, 1 pattern feature." in card
    assert "It left 1 feature that the model relies on undecided." in card
    assert not [word for word in ("otter", "teams", "asleep", "tablet", "uppercase", "source=") if word in card]
