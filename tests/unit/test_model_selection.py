"""The choice of a strength and of a method: by the worst group, or by the user's objective and constraints."""

from dataclasses import replace

import pytest

from spurless import SpurlessError
from spurless.config.objective import check_metric_keys
from spurless.evaluation.sets import SetBuilder
from spurless.evaluation.strength import Strengths, choose_strength
from spurless.pipeline.compare import compare_models
from spurless.tasks.challenge_sets import MISLEADING_SHORTCUT
from tests.support.predictions import make_errors
from tests.support.rows import make_reviews, make_settings

OBJECTIVE = {"tests.harmless": "harmless.csv", "compare.objective": "harmless.false_positive_rate.b"}


def make_validation(misled_errors, other_errors, model=""):
    """Build 1,000 validation predictions. A shortcut misleads on the first 200, which are 100 of each label."""
    rows = make_errors(model, "validation", {*range(misled_errors), *range(200, 200 + other_errors)})
    return [replace(row, group=f"{row.label}, {MISLEADING_SHORTCUT}") for row in rows[:200]] + rows[200:]


def make_harmless(set_name, error_count, model=""):
    """Build 100 predictions for rows of the label "a", of which `error_count` are "b"."""
    return make_errors(model, set_name, range(2 * error_count), count=200)[::2]


def choose_by_errors(errors, overrides=None, has_unremovable=False):
    predictions = {strength: make_validation(*counts) for strength, counts in errors.items()}
    return choose_strength(predictions, make_settings(overrides or {}), has_unremovable)


def compare_predictions(predictions, overrides):
    methods = [name for name in dict.fromkeys(row.model for row in predictions) if name != "baseline"]
    settings = make_settings({"repair.methods": methods, "compare.resamples": 300} | overrides)
    return compare_models(settings, predictions, Strengths({0: dict.fromkeys(methods)}, has_unremovable=True))


# Against the strength 0, these lose 0.4, 1.6 and 4 points.
TRADE = {0: (120, 40), 0.3: (100, 64), 0.6: (70, 106), 1: (40, 160)}


@pytest.mark.parametrize(
    ("overrides", "has_unremovable", "expected"),
    [
        ({}, False, 0.3),
        ({}, True, 0.6),
        ({"compare.max_f1_loss": 0.05}, True, 1),
        ({"compare.max_f1_loss": 0.005}, True, 0.3),
    ],
)
def test_choose_strength_maximizes_worst_group_within_allowed_loss(overrides, has_unremovable, expected):
    curve = choose_by_errors(TRADE, overrides, has_unremovable)
    assert (curve.chosen, curve.is_acceptable, curve.criterion.metric) == (expected, True, "worst_group_accuracy")
    assert [point.strength for point in curve.points] == list(TRADE)
    assert [point.accuracy for point in curve.points] == pytest.approx([0.84, 0.836, 0.824, 0.8])
    assert [point.worst_group_accuracy for point in curve.points] == pytest.approx([0.4, 0.5, 0.65, 0.8])


@pytest.mark.parametrize("errors", [{0.5: (118, 40), 0.9: (119, 40), 1.5: (120, 40)}, {0.5: (60, 200), 0.9: (40, 300)}])
def test_choose_strength_without_clear_and_affordable_gain_is_not_acceptable(errors):
    curve = choose_by_errors({0: (120, 40)} | errors, has_unremovable=True)
    assert (curve.chosen, curve.is_acceptable) == (0.9, False)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ({"metric": "test.accuracy", "min": 0.83}, 0.3),
        ({"metric": "test.class_accuracy.a", "min": 0.82}, 0.6),
        ({"metric": "test.vs_baseline.accuracy.value", "min": -0.01}, 0.3),
        ({"metric": "test.false_positive_rate.b", "max": 0.17}, 0.3),
        ({"metric": "test.worst_group_accuracy_low", "min": 0.6}, 1),
    ],
)
def test_choose_strength_meets_constraint_on_validation_rows(limit, expected):
    overrides = {"compare.constraints": [limit], "compare.max_f1_loss": 0.05}
    check_metric_keys(make_settings(overrides), [], ["a", "b"])
    curve = choose_by_errors(TRADE, overrides, has_unremovable=True)
    assert (curve.chosen, curve.is_acceptable) == (expected, True)


def test_choose_strength_objective_where_lower_is_better_is_minimized():
    predictions = {
        strength: make_validation(120, 40) + make_harmless("selection-harmless", error_count)
        for strength, error_count in {0: 50, 0.3: 30, 0.6: 10, 1: 90}.items()
    }
    curve = choose_strength(predictions, make_settings(OBJECTIVE), False)
    assert (curve.chosen, curve.is_acceptable) == (0.6, True)
    assert [point.criterion_score for point in curve.points] == pytest.approx([0.5, 0.3, 0.1, 0.9])


@pytest.mark.parametrize(
    ("reweight_errors", "expected", "reason"),
    [((80, 80), "reweight", "worst group"), ((120, 40), "rebalance", "resists the shortcuts")],
)
def test_compare_models_prefers_worst_group_to_counter_set(reweight_errors, expected, reason):
    errors = {"baseline": (120, 40, 500), "rebalance": (120, 40, 0), "reweight": (*reweight_errors, 500)}
    predictions = []
    for model, (*counts, counter_errors) in errors.items():
        predictions += make_validation(*counts, model) + make_errors(model, "validation_counter", range(counter_errors))
    comparison = compare_predictions(predictions, {})
    assert comparison.recommended == expected and reason in comparison.reason


def test_compare_models_gain_on_counter_set_does_not_outweigh_harm_to_worst_group():
    predictions = []
    for model, (*counts, counter_errors) in {"baseline": (80, 80, 500), "rebalance": (140, 20, 0)}.items():
        predictions += make_validation(*counts, model) + make_errors(model, "validation_counter", range(counter_errors))
    assert compare_predictions(predictions, {}).recommended == "baseline"


@pytest.mark.parametrize(
    ("selection_errors", "reported_errors", "constraints", "expected", "reason"),
    [
        (10, 100, [], "reweight", "improves harmless.false_positive_rate.b"),
        (49, 0, [], "baseline", "did not clearly improve harmless.false_positive_rate.b"),
        (
            10,
            0,
            [{"metric": "harmless.accuracy", "min": 0.95}],
            "baseline",
            "broke the constraint on harmless.accuracy",
        ),
    ],
)
def test_compare_models_objective_ignores_reported_half(
    selection_errors, reported_errors, constraints, expected, reason
):
    predictions = []
    for model, (selection, reported) in {"baseline": (50, 50), "reweight": (selection_errors, reported_errors)}.items():
        predictions += make_validation(120, 40, model) + make_harmless("selection-harmless", selection, model)
        predictions += make_harmless("harmless", reported, model)
    comparison = compare_predictions(predictions, OBJECTIVE | {"compare.constraints": constraints})
    assert comparison.recommended == expected and reason in comparison.reason


@pytest.mark.parametrize("key", ["test.both_right", "counter.accuracy", "test.by.channel.chat"])
def test_choose_strength_objective_that_no_row_measures_raises(key):
    with pytest.raises(SpurlessError, match=f"{key} does not apply here"):
        choose_by_errors(TRADE, {"compare.objective": key})


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("baseline.test.accuracy", "starts with a set, not with a model"),
        ("test.acuracy", "'acuracy' is not one of the metrics"),
        ("test.accuracy.a", "'accuracy.a' is not one of the metrics"),
        ("test.class_accuracy", r"followed by one of the labels \['a', 'b'\]"),
        ("test.false_positive_rate.c", "followed by one of the labels"),
        ("test.accuracy_low", "must be a score, such as test.accuracy"),
    ],
)
def test_check_metric_keys_invalid_objective_names_cause(key, message):
    with pytest.raises(SpurlessError, match=message):
        check_metric_keys(make_settings({"compare.objective": key}), [], ["b", "a"])


def split_test_sets(rows):
    settings = make_settings(OBJECTIVE | {"compare.constraints": [{"metric": "test.accuracy", "min": 0.5}]})
    return SetBuilder(settings, [], [], []).split_test_sets(dict.fromkeys(("test", "harmless", "other"), rows))


def test_split_test_sets_halves_only_named_set_and_keeps_revisions_with_originals():
    originals = make_reviews(200)
    rows = originals + [row.derive_example(("revised",), "revised") for row in originals]
    reported, selection = split_test_sets(rows)
    assert reported["test"] == reported["other"] == rows and list(selection) == ["selection-harmless"]
    first, second = reported["harmless"], selection["selection-harmless"]
    assert len(first) + len(second) == len(rows) and len(first) == pytest.approx(len(second), rel=0.3)
    assert {row.source_id or row.id for row in first}.isdisjoint(row.source_id or row.id for row in second)
    assert set(split_test_sets(originals[50:])[0]["harmless"]) == set(first) & set(originals[50:])


def test_split_test_sets_one_row_raises():
    with pytest.raises(SpurlessError, match=r"tests\.harmless has 1 rows?, too few"):
        split_test_sets(make_reviews(1))


@pytest.mark.parametrize(("supplied_count", "is_acceptable"), [(10, False), (40, True)])
def test_choose_strength_exceeds_loss_limit_only_if_shortcuts_supply_more_than_it(supplied_count, is_acceptable):
    """The repair loses 2.5 points without the shortcuts, which is above the limit of 2 but not clearly."""

    def build_predictions(errors, clean_errors):
        return make_validation(*errors) + make_errors("", "validation_without_shortcuts", clean_errors)

    count = 160 + supplied_count
    predictions = {
        0: build_predictions((120, 40), range(count)),
        1: build_predictions((40, 140), range(40, count + 65)),
    }
    assert choose_strength(predictions, make_settings({}), has_unremovable=True).is_acceptable == is_acceptable
