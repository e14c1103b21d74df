"""The metrics under row weights, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, recall_score, roc_auc_score, roc_curve

from spurless.config.schema import CompareSettings
from spurless.evaluation.metrics import summarize_predictions
from spurless.evaluation.scores import build_metrics
from tests.support.predictions import make_errors, make_predictions, make_scored_predictions

EQUAL_RECALL_RATE = "false_positive_rate_at_equal_recall.b"
SETTINGS = CompareSettings(resamples=100)
SCORES = st.integers(0, 8).map(lambda eighths: eighths / 8)  # Few distinct values, so that ties are common.
# A label, the scores of two models, and the row's count in a resample.
WEIGHTED_ROWS = st.lists(st.tuples(st.sampled_from("ab"), SCORES, SCORES, st.integers(0, 3)), min_size=4, max_size=30)


def compute_metrics(rows, weights=None, **options):
    weights = np.array([[1] * len(rows) if weights is None else weights], dtype=float)
    return {name: metric(weights)[0] for name, metric in build_metrics(rows, **options).items()}


def build_models(rows):
    """Return the baseline's predictions, another model's and the weights of `rows`. Both labels must have weight."""
    labels, baseline_scores, scores, weights = zip(*rows, strict=True)
    assume({label for label, weight in zip(labels, weights, strict=True) if weight} == {"a", "b"})
    baseline, model = (
        make_scored_predictions("", "test", zip(labels, values, strict=True)) for values in (baseline_scores, scores)
    )
    return baseline, model, weights


@given(WEIGHTED_ROWS)
def test_build_metrics_with_ties_and_weights_match_scikit_learn(rows):
    _, model, weights = build_models(rows)
    labels, predicted = [row.label for row in model], [row.prediction for row in model]
    recall_a, recall_b = recall_score(labels, predicted, average=None, sample_weight=weights)
    assert compute_metrics(model, weights) == pytest.approx(
        {
            "accuracy": np.average([row.correct for row in model], weights=weights),
            "macro_f1": f1_score(labels, predicted, average="macro", sample_weight=weights),
            "auc": roc_auc_score(labels, [row.probabilities[1] for row in model], sample_weight=weights),
            "worst_group_accuracy": min(recall_a, recall_b),
            "class_accuracy.a": recall_a,
            "class_accuracy.b": recall_b,
            "false_positive_rate.a": 1 - recall_b,
            "false_positive_rate.b": 1 - recall_a,
        }
    )


@given(st.integers(0, 1000))
def test_auc_of_three_labels_matches_one_against_rest(seed):
    probabilities, labels = np.random.default_rng(seed).dirichlet([1, 1, 1], 12), list("abc" * 4)
    rows = make_predictions("", "test", zip(labels, labels, strict=True))
    rows = [replace(row, labels=tuple("abc"), probabilities=tuple(probabilities[i])) for i, row in enumerate(rows)]
    assert compute_metrics(rows)["auc"] == pytest.approx(roc_auc_score(labels, probabilities, multi_class="ovr"))


@given(WEIGHTED_ROWS)
def test_false_positive_rate_at_equal_recall_is_first_roc_point_with_baseline_recall(rows):
    baseline, model, weights = build_models(rows)
    is_positive, scores = [row.label == "b" for row in model], [row.probabilities[1] for row in model]
    recall = recall_score(is_positive, [row.prediction == "b" for row in baseline], sample_weight=weights)
    false_rates, true_rates, _ = roc_curve(is_positive, scores, sample_weight=weights, drop_intermediate=False)
    actual = compute_metrics(model, weights, baseline_rows=baseline)[EQUAL_RECALL_RATE]
    assert actual == pytest.approx(false_rates[true_rates >= recall - 1e-9].min())


def summarize_two_sets(transform):
    """Return the results of a model whose scores are `transform` of the baseline's. `harmless` has only "a" rows."""
    rng = np.random.default_rng(0)
    sets = {
        "test": [(label, rng.beta(*{"a": (2, 3), "b": (3, 2)}[label])) for label in "ab" * 200],
        "harmless": [("a", score) for score in rng.beta(3, 3, 200)],
    }
    predictions = []
    for name, pairs in sets.items():
        predictions += make_scored_predictions("baseline", name, pairs)
        predictions += make_scored_predictions("repair", name, [(x, transform(x, score)) for x, score in pairs])
    return summarize_predictions(predictions, SETTINGS, 0, ["repair"])


def test_summarize_predictions_moved_threshold_gains_nothing_at_equal_recall():
    results = summarize_two_sets(lambda _, score: score**2)
    for name, result in results["repair"].items():
        assert result.values["false_positive_rate.b"] < results["baseline"][name].values["false_positive_rate.b"] - 0.2
        assert vars(result.gains["baseline"][EQUAL_RECALL_RATE]) == {"value": 0, "low": 0, "high": 0}
    assert vars(results["repair"]["test"].gains["baseline"]["auc"]) == {"value": 0, "low": 0, "high": 0}


def test_summarize_predictions_better_ranking_gains_at_equal_recall():
    results = summarize_two_sets(lambda label, score: score * (0.7 if label == "a" else 1))["repair"]
    assert all(result.gains["baseline"][EQUAL_RECALL_RATE].high < -0.1 for result in results.values())
    assert results["test"].gains["baseline"]["auc"].low > 0


def test_summarize_predictions_set_with_one_label_has_no_auc_and_takes_recall_from_test():
    values = summarize_two_sets(lambda _, score: score)["baseline"]["harmless"].values
    assert {"auc", "false_positive_rate.a", "class_accuracy.b"}.isdisjoint(values)
    assert values["false_positive_rate.b"] == pytest.approx(1 - values["accuracy"])
    assert values[EQUAL_RECALL_RATE] == pytest.approx(values["false_positive_rate.b"], abs=0.03)


@pytest.mark.parametrize(("min_group_rows", "expected"), [(4, 0), (5, 0.75), (9, None)])
def test_worst_group_accuracy_omits_groups_below_min_group_rows(min_group_rows, expected):
    rows = make_errors("", "test", range(7), count=20)
    rows[:4] = [replace(row, group="small") for row in rows[:4]]
    assert compute_metrics(rows, min_group_rows=min_group_rows).get("worst_group_accuracy") == expected
