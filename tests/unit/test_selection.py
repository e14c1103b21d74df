"""Every flagged finding gets a row to explain, whatever the budget."""

from spurless.config.schema import CandidateSettings
from spurless.diagnosis.results import RANDOM_SAMPLE_REASON
from spurless.diagnosis.selection import crop_row, select_rows_to_explain
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.features.text_form import Casing
from tests.support.feature_rows import RELIGION_TERMS, append_terms, convert_to_uppercase, edit_rows, make_sentences
from tests.support.rows import make_row

ROWS = edit_rows(append_terms(make_sentences(400), RELIGION_TERMS, 4), convert_to_uppercase, {"positive": 0.05})
TERMS = [Association(Phrase(term), ("negative",)) for term in RELIGION_TERMS]
NO_BUDGET = CandidateSettings(max_examples=0, explained_tokens=1)


def test_select_rows_to_explain_covers_every_flagged_finding_beyond_the_budget():
    flagged = [*TERMS[:7], Association(Casing("uppercase"), ("positive",))]
    sampled, *rows = select_rows_to_explain(ROWS, flagged, TERMS[7:], NO_BUDGET, seed=0)
    assert sampled.reason == RANDOM_SAMPLE_REASON and len(rows) <= len(flagged)
    assert all(association.find_supporting_rows([sampled, *rows]) for association in flagged)
    assert not any(association.find_supporting_rows(rows) for association in TERMS[7:])


def test_select_rows_to_explain_ruled_shortcut_only_appends_a_row():
    settings = CandidateSettings(max_examples=3, random_examples=1)
    before = select_rows_to_explain(ROWS, TERMS[:1], TERMS[1:], settings, seed=0)
    *rows, added = select_rows_to_explain(ROWS, TERMS[:1], TERMS[1:], settings, seed=0, ruled=TERMS[-1:])
    assert rows == before and TERMS[-1].find_supporting_rows([added])


def test_select_rows_to_explain_skips_a_flagged_feature_that_no_row_has():
    assert len(select_rows_to_explain(ROWS, [Association(Phrase("absent"), ("negative",))], [], NO_BUDGET, 0)) == 1


def test_crop_row_keeps_the_context_of_the_feature_under_a_new_id():
    row = make_row("the first text stays whole", "a b c, my tablet! d e f")
    cropped = crop_row(row, Phrase("my tablet", 1), 2)
    assert cropped.texts == (row.texts[0], "b c, my tablet! d e") and cropped.id != row.id
    assert crop_row(row, Phrase("my tablet", 1), 3) == row == crop_row(row, Casing("lowercase"), 2)
