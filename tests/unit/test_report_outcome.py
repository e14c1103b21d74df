"""What the terminal, the model card and headline.json claim about a repair."""

from dataclasses import replace

import pytest

from spurless.evaluation.bootstrap import Interval
from spurless.evaluation.recommendation import Criterion
from spurless.orchestration.publishing import select_headline_metrics
from spurless.report import conclusion, terminal
from spurless.report.changes import Assessment, list_confirming_metrics
from spurless.report.curve_chart import build_charts
from spurless.report.headline import build_headline
from spurless.report.metrics_export import build_metrics
from spurless.report.model_card import render_model_card
from spurless.report.outcome import build_outcome
from spurless.report.page import render_page
from spurless.training.spec import TrainingSpec
from tests.support.reports import LINK, create_audit, create_diagnosis, create_link_audit
from tests.support.rows import make_row

OWN_SET = {"tests": {"recent": "recent.csv"}}
OBJECTIVE = OWN_SET | {"compare.objective": "recent.false_positive_rate.positive"}


@pytest.fixture(scope="module")
def audit():
    return create_link_audit(OWN_SET | {"task.labels": {"negative": "a complaint"}})


def test_format_outcome_gives_one_line_for_each_fact(audit):
    headline, shortcuts, example, *lines = terminal.format_outcome(audit).splitlines()
    assert headline == "The model relies on 1 shortcut, and the repair helped."
    assert shortcuts == "Shortcuts:  links"
    assert "https://a.example' is 'negative' (a complaint); the original model says 'positive', the repaired" in example
    assert lines[:4] == [
        "Gain:       Accuracy in the worst group: 50.0% → 90.0%, a clear gain",
        "            Accuracy on edited rows: 89.6% → 97.2%, a clear gain",
        "Cost:       Accuracy on all test rows: 89.6% → 97.2%, a clear gain",
        "            With the shortcuts removed: 98.0% → 98.0%, no clear change",
    ]
    assert lines[4].startswith("Your tests: recent: accuracy: 89.6% → 97.2%, a clear gain; rows wrongly called 'neg")
    assert "; AUC: " in lines[4] and lines[6].startswith("Next:       Use the repaired model") and len(lines) == 7


@pytest.mark.parametrize(
    ("errors", "assessment", "ending"),
    [
        ({("controls.auto", "test"): (11, 2)}, Assessment.GAIN_LIKE_CONTROL, "no more than extra training does."),
        ({("auto", "test"): (49, 2)}, Assessment.UNCLEAR, "the test rows do not confirm that the repair helped."),
        ({("auto", "test"): (80, 2)}, Assessment.LOSS, "the test rows do not confirm that the repair helped."),
        ({("auto", "without_shortcuts"): (5, 40)}, Assessment.GAIN, "helped, at a cost in ordinary accuracy."),
    ],
)
def test_headline_follows_real_rows_despite_gain_on_counter_set(errors, assessment, ending):
    audit = create_link_audit(errors=errors)
    assert [change.assessment for change in build_outcome(audit).gains] == [assessment, Assessment.GAIN]
    assert conclusion.format_headline(audit).endswith(ending)


def test_build_outcome_gain_in_one_of_three_seeds_is_not_clear():
    errors = {("auto", "test", 1): (50, 2), ("auto", "test", 2): (48, 2)}
    change = build_outcome(create_link_audit({"repair.more_seeds": [1, 2]}, errors)).gains[0]
    assert "50.0% → 90.0%, +14.0 points (" in str(change)
    assert str(change).endswith("over 3 training seeds, no clear change")


def test_build_outcome_omits_worst_group_if_misled_group_is_too_small():
    audit = create_link_audit({"compare.min_group_rows": 150})
    assert audit.comparison.results["baseline"]["test"].worst_group_accuracy == 1
    assert [change.title for change in build_outcome(audit).gains] == ["Test rows, accuracy", "Accuracy on edited rows"]


def test_possibly_seen_test_rows_support_no_claim():
    audit = create_link_audit({"ensemble.minilm.trained": True})
    lines = [line for line in terminal.format_outcome(audit).splitlines() if "(possibly seen):" in line]
    assert len(lines) == 3 and all(line.endswith("no gain is claimed") for line in lines)
    assert "do not confirm" in conclusion.format_headline(audit)
    assert conclusion.POSSIBLY_SEEN_WARNING in (page := render_page(audit)) and "The repair corrects" not in page


def test_lost_recall_and_harmed_test_set_are_named():
    audit = create_link_audit(OWN_SET, {("auto", "test"): (10, 32), ("auto", "recent"): (50, 40)})
    text = terminal.format_outcome(audit)
    assert "clearly falls for 'positive' from 99% to 89%" in text and "its clear loss on recent" in text
    note = build_outcome(audit).gains[0].note
    assert "'negative' rows where a shortcut misleads before, and the 100 'positive' rows without a shortcut" in note


def test_rejected_repair_defines_macro_f1_and_keeps_headline_keys(audit):
    rejected = create_link_audit(OWN_SET, {("auto", "validation_without_shortcuts"): (5, 60)})
    text, headline = terminal.format_outcome(rejected), build_headline(rejected)
    assert "did not help without doing harm" in text and "Keep the original model" in text
    assert "Macro-F1 is a score in which every label counts equally." in text
    assert "would gain" in render_page(rejected) and "→" not in render_model_card(rejected)
    assert headline["recommended"] == headline["baseline"] | {"strength": 0}
    assert headline["recommended"].keys() == build_headline(audit)["recommended"].keys()


def test_build_headline_repeats_metrics_of_recommended_method(audit):
    headline, metrics = build_headline(audit), build_metrics(audit)
    assert headline["findings"] == {"shortcut": 1, "undecided": 0, "genuine": 0, "awaiting_verdict": 0}
    assert headline["recommended"] == {
        "test": {"accuracy": metrics["auto"]["test"]["accuracy"], "worst_group_accuracy": 0.9},
        "without_shortcuts": {"accuracy": 0.98},
        "counter": {"accuracy": 0.972},
        "recent": {"accuracy": 0.972},
        "strength": 0.6,
    }
    published = select_headline_metrics(metrics)
    assert published["auto.strength"] == 0.6 and published["controls.auto.test.worst_group_accuracy"] == 0.52


def test_objective_leads_gains_and_gets_its_own_chart():
    audit = create_link_audit(OBJECTIVE)
    assert str(build_outcome(audit).gains[0]) == "rows wrongly called 'positive' on recent: 25.0% → 5.0%, a clear gain"
    assert [build_headline(audit)[model]["objective"]["value"] for model in ("baseline", "recommended")] == [0.25, 0.05]
    worst_group, objective = build_charts(audit)
    assert [point.score for point in worst_group.points] == [0.5, 0.52, 0.9]
    assert objective.title == "recent, the half used for choosing: rows wrongly called 'positive' (lower is better)"
    assert worst_group.points[0].y > worst_group.points[-1].y and objective.points[0].y < objective.points[-1].y
    assert {"original", "0.6, chosen"} <= {label.text for label in objective.labels}
    assert "selection-recent" not in render_page(audit)


def test_list_confirming_metrics_revisions_use_revised_test_sets_or_worst_group(audit):
    results, criterion = audit.comparison.results["auto"], Criterion("validation_revised", "accuracy", "")
    revised = replace(results["recent"], scores=results["recent"].scores | {"both_right": Interval(0.5, 0.4, 0.6)})
    assert list_confirming_metrics(results | {"recent": revised}, criterion) == [("recent", "accuracy")]
    assert list_confirming_metrics(results, criterion) == [("test", "worst_group_accuracy")]


def test_loss_only_repair_is_described_with_its_strength(audit):
    page, card = render_page(audit), render_model_card(audit)
    for text in (page, card):
        assert "adjusts the training loss" in text and "strength 0.6: the weights are moved 60% of the way" in text
    assert "Generated rows" not in page and "Changed rows" not in page and "controls.auto" not in page
    assert "| auto (this model) | 97.2%" in card and "'negative' (a complaint)" in card
    assert "link" not in card and "a review" not in card


def test_user_rows_without_source_are_counted_apart_from_edits(audit):
    [source] = audit.source_rows.values()
    rows = [make_row("my own row"), source.derive_example(("it works",), "edited")]
    audit = replace(audit, specs={"auto": TrainingSpec(rows, sample_weights={source.id: 0, rows[0].id: 2})})
    expected = "replaces 1 training row by edited copies, adds 1 user-supplied row and gives more weight to the rows"
    assert expected in render_model_card(audit) and expected in (page := render_page(audit))
    assert "1 of the new rows differ" in page


def test_untrained_repair_shows_baseline_on_own_test_set():
    audit = create_audit(create_diagnosis([LINK], OWN_SET), 0, ("test", "validation", "recent"))
    text = terminal.format_outcome(audit)
    assert "Your tests: recent: accuracy: 100.0%\n" in text and "Gain:" not in text
