"""The bias model, `logit_adjustment` and `reweight`, and the loss that they change."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spurless.examples import group_by_label
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.models.interface import RuntimeOptions
from spurless.tasks.classification.model import load_for_training
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan
from spurless.training.spec import TrainingSpec
from tests.support.feature_rows import edit_rows, find_candidates_by_name, make_pairs
from tests.support.rows import make_repair_context, make_reviews, make_row, run_repair
from tests.support.tiny_architectures import save_classifier

TABLET = Association(Phrase("tablet"), ("negative",))
# By label, the fraction of rows with the shortcut. The third label is present in some examples only.
RATES = st.fixed_dictionaries(
    {"negative": st.floats(0.5, 0.8), "positive": st.floats(0.15, 0.3)}, optional={"mixed": st.floats(0.2, 0.5)}
)


def make_rows(rates):
    """Return rows with the labels of `rates`, the first of them twice as frequent as each other."""
    labels = [*rates, next(iter(rates))]
    rows = [replace(row, label=labels[index % len(labels)]) for index, row in enumerate(make_reviews(1200))]
    return edit_rows(rows, lambda text, _: f"{text} tablet", rates)


def build_spec(method, model, train, shortcuts=(TABLET,)):
    return run_repair(make_repair_context(method, train, shortcuts=shortcuts, load_baseline=lambda: model))


def get_max_offset(spec):
    return max(abs(offset) for offsets in spec.logit_offsets.values() for offset in offsets.values())


@settings(max_examples=8)
@given(RATES)
def test_logit_adjustment_offsets_match_empirical_log_ratios(untrained_model, rates):
    spec = build_spec("logit_adjustment", untrained_model, train := make_rows(rates))
    assert spec.adjusts_loss and not (spec.is_empty or spec.rows or spec.sample_weights)
    for has_feature in (True, False):
        rows = [row for row in train if TABLET.feature.detect(row) == has_feature]
        for label in rates:
            expected = np.log(fmean(row.label == label for row in rows) / fmean(row.label == label for row in train))
            assert fmean(spec.logit_offsets[row.id][label] for row in rows) == pytest.approx(expected, abs=0.1)


@settings(max_examples=8)
@given(RATES)
def test_reweight_makes_label_independent_of_feature_and_keeps_class_weights(untrained_model, rates):
    spec, weighted_rates = build_spec("reweight", untrained_model, train := make_rows(rates)), []
    assert spec.adjusts_loss and not (spec.is_empty or spec.rows or spec.logit_offsets)
    for rows in group_by_label(train).values():
        weights = [spec.get_weight(row) for row in rows]
        assert sum(weights) == pytest.approx(len(rows), rel=1e-3)
        weighted_rates.append(fmean(map(TABLET.feature.detect, rows), weights))
    assert np.ptp(weighted_rates) < 0.05


def test_reweight_single_contradicting_row_has_bounded_weight(untrained_model):
    train = [*make_rows({"negative": 0.9, "positive": 0}), make_row("a great tablet")]
    weights = build_spec("reweight", untrained_model, train).sample_weights
    assert min(weights.values()) > 0 and 5 < weights[train[-1].id] == max(weights.values()) < 30


def test_logit_adjustment_after_reweight_does_not_correct_twice(untrained_model):
    train = make_rows({"negative": 0.7, "positive": 0.2})
    context = make_repair_context("auto", train, shortcuts=[TABLET], load_baseline=lambda: untrained_model)
    spec = run_repair(context, "logit_adjustment+reweight")
    assert spec.sample_weights == run_repair(context, "reweight").sample_weights
    assert get_max_offset(spec) < 0.3 * get_max_offset(run_repair(context, "logit_adjustment"))


def test_logit_adjustment_of_pairs_follows_cues_of_one_text_and_not_own_label(untrained_model):
    """The second text's cue word gives the label in 85% of rows. A bias model that had seen a row would exceed that."""
    train = make_pairs(600)
    spec = build_spec(
        "logit_adjustment", untrained_model, train, find_candidates_by_name(train)["pair:second_text"].parts
    )
    assert fmean(spec.logit_offsets[row.id][row.label] > 0 for row in train) == pytest.approx(0.85, abs=0.04)


def test_logit_adjustment_ignores_shortcut_beyond_token_limit(untrained_model):
    rows = make_rows({"negative": 0.8, "positive": 0.1})[:300]
    spec = build_spec(
        "logit_adjustment", untrained_model, [row.replace_texts(("it " * 50 + row.texts[0],)) for row in rows]
    )
    assert get_max_offset(spec) < 0.15


@pytest.mark.parametrize("method", ["auto", "logit_adjustment", "reweight"])
def test_loss_repair_with_label_of_one_row_gives_finite_values(untrained_model, method):
    train = [*make_rows({"negative": 0.7, "positive": 0.3})[:60], make_row("a tablet", label="rare")]
    spec = build_spec(method, untrained_model, train)
    values = [*spec.sample_weights.values(), *(x for row in spec.logit_offsets.values() for x in row.values())]
    assert values and np.isfinite(values).all()


@pytest.mark.parametrize("method", ["auto", "logit_adjustment", "reweight", "counterfactual"])
def test_repair_without_shortcuts_is_empty(untrained_model, method):
    assert build_spec(method, untrained_model, make_reviews(20), []).is_empty


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"sample_weights": {"positive": 1.5, "negative": 0.5}}, 0.75),
        ({"logit_offsets": {key: {"positive": np.log(4)} for key in ("positive", "negative")}}, 0.2),
    ],
)
def test_fine_tune_with_weights_or_offsets_reaches_analytic_optimum(default_settings, tmp_path, changes, expected):
    """One text has both labels, so only `changes` move its probability from 0.5. The model's labels are not sorted."""
    labels = {"id2label": {0: "positive", 1: "negative"}, "label2id": {"positive": 0, "negative": 1}}
    model = load_for_training(str(save_classifier("bert", tmp_path, **labels)), RuntimeOptions("fp32"))
    rows = [make_row("the room", label=label, row_id=label) for label in model.labels]
    plan = TrainingPlan(rows, 60, 0.01, from_baseline=True, batch_size=2, spec=TrainingSpec(**changes), frozen_layers=1)
    fine_tune(model, plan, rows, default_settings.train, seed=0)
    assert model.predict_label_probabilities([("the room",)], ["positive"]) == pytest.approx([expected], abs=0.03)
