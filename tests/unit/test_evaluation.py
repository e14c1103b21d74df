from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from sklearn.metrics import accuracy_score, f1_score

from spurless.config.schema import CompareSettings
from spurless.evaluation.bootstrap import aggregate_seeds, compute_interval
from spurless.evaluation.metrics import summarize_predictions
from spurless.evaluation.recommendation import recommend_model
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.report.conclusion import summarize_repair
from spurless.report.outcome import describe_recall_losses
from spurless.tasks.challenge_sets import build_counter_rows, get_group_name
from tests.support.predictions import make_errors, make_predictions
from tests.support.rows import make_row, make_settings

SETTINGS = CompareSettings(resamples=500, max_f1_loss=0.01, min_group_rows=10)


def run_recommendation(predictions, methods):
    settings = make_settings({"repair.methods": methods, "compare": SETTINGS.model_dump()})
    return recommend_model(summarize_predictions(predictions, SETTINGS, 0, methods), predictions, settings, methods)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1, max_size=40))
def test_summarize_predictions_scores_match_scikit_learn(pairs):
    scores = summarize_predictions(make_predictions("baseline", "test", pairs), SETTINGS, seed=0)["baseline"][
        "test"
    ].scores
    labels, predicted_labels = zip(*pairs, strict=True)
    assert scores["accuracy"].value == pytest.approx(accuracy_score(labels, predicted_labels))
    assert scores["macro_f1"].value == pytest.approx(
        f1_score(labels, predicted_labels, labels=sorted(set(labels)), average="macro")
    )


def test_summarize_predictions_gains_are_paired():
    predictions = make_errors("baseline", "test", range(300)) + make_errors("rebalance", "test", range(290))
    result = summarize_predictions(predictions, SETTINGS, 0, ["rebalance"])["rebalance"]["test"]
    accuracy, gain = result.scores["accuracy"], result.gains["baseline"]["accuracy"]
    assert accuracy.high - accuracy.low == pytest.approx(2 * 1.96 * (0.71 * 0.29 / 1000) ** 0.5, rel=0.15)
    assert 0 < gain.low < gain.value == pytest.approx(0.01)


def test_summarize_predictions_compares_each_repair_with_its_own_control():
    errors = {
        "baseline": 300,
        "graft": 100,
        "controls.graft": 150,
        "reweight": 100,
        "controls.reweight": 280,
        "eda": 300,
    }
    predictions = [item for model, count in errors.items() for item in make_errors(model, "test", range(count))]
    results = summarize_predictions(predictions, SETTINGS, 0, methods := ["graft", "reweight", "eda"])
    gains = [results[method]["test"].gains["random"]["accuracy"].value for method in methods]
    assert gains == pytest.approx([0.05, 0.18, 0]) and results["controls.graft"]["test"].gains == {}


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=3, max_size=6))
def test_aggregate_seeds_difference_matches_paired_t_interval(scores):
    before, after = np.array(scores).T
    first, other = (aggregate_seeds([np.full(100_001, score) for score in run], seed=0) for run in (before, after))
    gain, width = compute_interval(other - first), np.ptp(after - before)
    if width > 1e-6:
        expected = np.clip(ttest_rel(after, before).confidence_interval(), -1, 1)
        assert [gain.low, gain.high] == pytest.approx(expected, abs=0.1 * width)
    assert gain.value == pytest.approx((after - before).mean())


def test_summarize_repair_gain_in_one_seed_is_not_confirmed():
    predictions = []
    for repeat, errors in enumerate((100, 500, 450)):
        for model, count in {"baseline": 500, "controls.rebalance": 500, "rebalance": errors}.items():
            predictions += [replace(item, repeat=repeat) for item in make_errors(model, "counter", range(count))]
    results = summarize_predictions(predictions, SETTINGS, 0, ["rebalance"])["rebalance"]
    assert (results["counter"].rows, results["counter"].scores["accuracy"].value) == (1000, 0.9)
    assert results["counter"].over_seeds.scores["accuracy"].value == pytest.approx(0.65)
    assert summarize_repair(results, True) == "the test rows do not confirm that the repair helped"


def test_summarize_predictions_revisions_give_both_right_and_worst_group():
    rows = make_errors("baseline", "paired", error_indices={0, 21, 22, 23}, count=40)
    rows[20:] = [replace(row, source_id=str(index), group="revised") for index, row in enumerate(rows[20:])]
    result = summarize_predictions(rows, SETTINGS, seed=0)["baseline"]["paired"]
    assert result.scores["both_right"].value == pytest.approx(16 / 20)
    assert result.worst_group_accuracy == pytest.approx(17 / 20)


@pytest.mark.parametrize(
    ("validation_errors", "counter_errors", "expected", "reason"),
    [
        (range(100), range(100), "rebalance", "resists the shortcuts"),
        (range(100), range(1, 501), "baseline", "did not clearly help"),
        (range(130), range(100), "baseline", "lost 3.0 points of macro-F1"),
        (range(0, 200, 2), range(100), "baseline", "clearly lowered the recall of a"),
    ],
)
def test_recommend_model_requires_gain_without_f1_or_recall_loss(validation_errors, counter_errors, expected, reason):
    unrepaired = (range(100), range(500))
    predictions = []
    for model, (clean, counter) in {
        "baseline": unrepaired,
        "rebalance": (validation_errors, counter_errors),
    }.items():
        predictions += make_errors(model, "validation", clean) + make_errors(model, "validation_counter", counter)
        # The test rows favour the model that must not be selected.
        predictions += make_errors(model, "test", range(900 if model == expected else 0))
    comparison = run_recommendation(predictions, ["rebalance"])
    assert comparison.recommended == expected
    assert reason in comparison.reason


@pytest.mark.parametrize(
    ("recommended", "test_errors", "counter_errors", "control_errors", "expected"),
    [
        (True, 100, 100, 500, "the repair helped"),
        (True, 130, 100, 500, "the repair helped, at a cost in ordinary accuracy"),
        (True, 100, 100, 100, "the repair helped, though no more than extra training does"),
        (True, 100, 499, 500, "the test rows do not confirm that the repair helped"),
        (False, 100, 100, 500, "the repair did not help"),
    ],
)
def test_summarize_repair_headline_matches_test_results(
    recommended, test_errors, counter_errors, control_errors, expected
):
    errors = {
        "baseline": (100, 500),
        "controls.rebalance": (100, control_errors),
        "rebalance": (test_errors, counter_errors),
    }
    predictions = []
    for model, (clean, counter) in errors.items():
        predictions += make_errors(model, "test", range(clean)) + make_errors(model, "counter", range(counter))
    assert (
        summarize_repair(summarize_predictions(predictions, SETTINGS, 0, ["rebalance"])["rebalance"], recommended)
        == expected
    )


def test_build_counter_rows_inserts_shortcut_of_other_label(untrained_model):
    associations = [
        Association(Phrase("Tuesday", position="end"), ("positive",)),
        Association(Phrase("branch", position="end"), ("negative",)),
    ]
    source = make_row("fine branch on Tuesday", label="negative")
    encode, removable = untrained_model.encode_inputs, [association.feature for association in associations]
    [inserted] = build_counter_rows([make_row("dull branch", label="negative")], associations, [], encode, seed=0)
    assert inserted.texts == ("dull branch Tuesday",)
    [edited] = build_counter_rows([make_row("dull branch", label="negative")], associations, removable, encode, seed=0)
    assert (edited.texts, edited.label) == (("dull Tuesday",), "negative")
    assert get_group_name(source, associations) == "negative, shortcut disagrees"
    assert build_counter_rows([source], associations[1:], removable, encode, seed=0) == []


def test_probability_gap_counts_only_label_preserving_revisions():
    male, female, other, flip = make_predictions("baseline", "gender", [("a", "a"), ("a", "a"), ("a", "a"), ("b", "b")])
    rows = [male, replace(female, source_id="0", probability=0.3), other, replace(flip, source_id="2", probability=1)]
    scores = summarize_predictions(rows, SETTINGS, seed=0)["baseline"]["gender"].scores
    assert scores["probability_gap"].value == pytest.approx(0.2)


@pytest.mark.parametrize(("errors", "expected"), [(60, "coba"), (99, "baseline")])
def test_recommend_model_without_shortcuts_requires_validation_gain(errors, expected):
    error_counts = {"baseline": 100, "coba": errors}
    predictions = [
        item for model, count in error_counts.items() for item in make_errors(model, "validation", range(count))
    ]
    assert run_recommendation(predictions, ["coba"]).recommended == expected


@pytest.mark.parametrize(
    ("revised_errors", "expected", "reason"), [(400, "graft", "people's revisions"), (500, "rebalance", "shortcuts")]
)
def test_recommend_model_prefers_human_revisions_to_counter_set(revised_errors, expected, reason):
    errors = {"baseline": (500, 500), "rebalance": (500, 100), "graft": (revised_errors, 500)}
    predictions = []
    for model, counts in errors.items():
        for name, count in zip(("validation", "validation_revised", "validation_counter"), (100, *counts), strict=True):
            predictions += make_errors(model, name, range(count))
    comparison = run_recommendation(predictions, list(errors)[1:])
    assert comparison.recommended == expected and reason in comparison.reason


CLEAN_ERRORS = range(200)


@pytest.mark.parametrize(
    ("baseline_errors", "repaired_errors", "expected", "reason"),
    [
        ((range(100), CLEAN_ERRORS), CLEAN_ERRORS, "rebalance", "with the shortcuts removed"),
        # A loss of 1.5 points, with an interval that admits the allowed one.
        ((range(100), CLEAN_ERRORS), range(40, 255), "rebalance", "resists the shortcuts"),
        ((CLEAN_ERRORS, CLEAN_ERRORS), range(40, 255), "baseline", "lost 1.5 points"),
        ((range(100), CLEAN_ERRORS), range(260), "baseline", "lost 6.0 points of macro-F1 with the shortcuts removed"),
        # Without the shortcuts of "a", the baseline predicts "b" too often.
        ((range(100), range(0, 400, 2)), CLEAN_ERRORS, "rebalance", "resists the shortcuts"),
        ((range(100), CLEAN_ERRORS), range(0, 400, 2), "baseline", "clearly lowered the recall of a"),
    ],
)
def test_recommend_model_measures_cost_without_shortcuts(baseline_errors, repaired_errors, expected, reason):
    unrepaired = (*baseline_errors, range(900))
    errors = {"baseline": unrepaired, "rebalance": [repaired_errors] * 3}
    set_names = ("validation", "validation_without_shortcuts", "validation_counter")
    predictions = [
        prediction
        for model, model_errors in errors.items()
        for set_name, indices in zip(set_names, model_errors, strict=True)
        for prediction in make_errors(model, set_name, indices)
    ]
    comparison = run_recommendation(predictions, ["rebalance"])
    assert comparison.recommended == expected and reason in comparison.reason


def test_describe_recall_losses_names_a_class_when_accuracy_is_unchanged():
    errors = {"baseline": range(200), "reweight": range(200), "rebalance": [*range(0, 310, 2), *range(1, 90, 2)]}
    predictions = [item for model, indices in errors.items() for item in make_errors(model, "test", set(indices))]
    results = {
        model: sets["test"]
        for model, sets in summarize_predictions(predictions, SETTINGS, 0, ["rebalance", "reweight"]).items()
    }
    assert results["rebalance"].gains["baseline"]["accuracy"].value == 0
    assert "falls for 'a' from 80% to 69%, and rises for 'b' from 80% to 91%" in describe_recall_losses(
        results["baseline"], results["rebalance"]
    )
    assert describe_recall_losses(results["baseline"], results["reweight"]) == ""


@given(st.integers(0, 100), st.integers(0, 100))
def test_summarize_predictions_intervals_over_seeds_stay_in_range(first_errors, second_errors):
    predictions = [
        replace(item, repeat=repeat)
        for repeat, count in enumerate((first_errors, second_errors))
        for model, errors in {"baseline": count, "rebalance": 100 - count}.items()
        for item in make_errors(model, "test", range(errors), count=100)
    ]
    pooled = summarize_predictions(predictions, SETTINGS, 0, ["rebalance"])["rebalance"]["test"].over_seeds
    assert all(0 <= score.low <= score.high <= 1 for score in pooled.scores.values())
    assert all(-1 <= gain.low <= gain.high <= 1 for gain in pooled.gains["baseline"].values())
