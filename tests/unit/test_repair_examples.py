"""The choice of the test rows that the report shows before and after a repair."""

from dataclasses import replace

from spurless.evaluation.repair_examples import RepairExamples, select_repair_examples
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from tests.support.reports import LINK, make_link_rows, predict_link_rows

ROWS = make_link_rows()
BASELINE_PREDICTIONS = predict_link_rows(ROWS, "baseline", "test", 50, 20)


def list_row_ids(selection):
    return [example.row.id for example in selection.examples]


def test_selection_has_only_misled_errors_and_ignores_repair():
    corrected, uncorrected = (
        select_repair_examples(
            ROWS, BASELINE_PREDICTIONS + predict_link_rows(ROWS, "auto", "test", count), [LINK.tie], "auto", 0
        )
        for count in (0, 50)
    )
    assert list_row_ids(corrected) == list_row_ids(uncorrected) and len(corrected.examples) == 4
    assert (corrected.error_count, corrected.corrected_count, uncorrected.corrected_count) == (50, 50, 0)
    for example in corrected.examples:
        assert example.row.label == "negative" and example.shortcuts == ["pattern:link"]
        assert [item.prediction for item in example.predictions.values()] == ["positive", "negative"]


def test_selection_prefers_short_rows_and_covers_each_shortcut():
    short_ids = {"1-2", "2-2", "3-2", "4-2", "7-4"}
    rows = [row if row.id in short_ids else row.replace_texts((f"{'long ' * 50}{row.texts[0]}",)) for row in ROWS]
    shortcuts = [LINK.tie, Association(Phrase("7"), ("negative",))]
    row_ids = list_row_ids(select_repair_examples(rows, BASELINE_PREDICTIONS, shortcuts, "baseline", 0))
    assert set(row_ids) < short_ids and row_ids[1] == "7-4"


def test_selection_without_shortcut_needs_trained_repair():
    predictions = BASELINE_PREDICTIONS + predict_link_rows(ROWS, "auto", "test", 0)
    assert select_repair_examples(ROWS, predictions, [], "baseline", 0) == RepairExamples()
    selection = select_repair_examples(ROWS, predictions, [], "auto", 0)
    assert selection.error_count == 70 and [example.shortcuts for example in selection.examples] == [[]] * 4


def test_selection_skips_unknown_labels_other_sets_and_further_seeds():
    predictions = [replace(item, probability=0) for item in BASELINE_PREDICTIONS]
    predictions += predict_link_rows(ROWS, "baseline", "without_shortcuts", 50)
    predictions += predict_link_rows(ROWS, "baseline", "test", 50, repeat=1)
    assert select_repair_examples(ROWS, predictions, [LINK.tie], "baseline", 0) == RepairExamples()
