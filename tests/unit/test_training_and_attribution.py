"""Training and attribution, on five model families."""

import math
import random
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.speed.peer_attribution import ReferenceExplainer
from spurless.attribution import integrated_gradients, lime
from spurless.attribution.explain import explain_rows, measure_faithfulness
from spurless.attribution.results import get_top_words
from spurless.config.schema import AttributeSettings, MemberSettings, TrainSettings
from spurless.models.batching import batch_by_token_count, count_training_steps, sample_training_batches
from spurless.models.interface import RuntimeOptions, TextClassifier
from spurless.tasks.classification.model import create_model, load_for_inference
from spurless.text.tokenization import find_tokens
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan
from tests.support.rows import CUE_WORDS_BY_LABEL, make_reviews, make_row
from tests.support.tiny_models import MAX_POSITIONS

FP32 = RuntimeOptions("fp32")
TRAIN_SETTINGS = TrainSettings(
    batch_size=16, max_tokens=256, checks=3, patience=3, validation_rows=50, watch_test=False, devices=1
)
ATTRIBUTE_SETTINGS = AttributeSettings(ig_steps=16, ig_max_steps=256, ig_tolerance=0.01, lime_samples=100)
ONLY_BERT = pytest.mark.parametrize("model_directory", ["bert"], indirect=True)


def train_classifier(source, runtime=FP32, epochs=12, settings=TRAIN_SETTINGS, validation=None):
    rows = make_reviews(320)
    model = create_model(MemberSettings(model=str(source)), rows, settings.max_tokens, 0, runtime)
    plan = TrainingPlan(rows, count_training_steps(len(rows), epochs, settings.batch_size), learning_rate=5e-3)
    return model, fine_tune(model, plan, validation or make_reviews(50, seed=1), settings, seed=0)


def record_batch_shapes(model):
    shapes = []
    model.network.register_forward_pre_hook(
        lambda _, __, inputs: shapes.append(inputs["input_ids"].shape), with_kwargs=True
    )
    return shapes


@pytest.fixture(scope="module", params=["bert", "roberta", "distilbert", "t5", "gpt2"])
def model_directory(request, tiny_model_factory, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained")
    train_classifier(tiny_model_factory(request.param))[0].save_model(path)
    return path


@pytest.fixture
def model(model_directory):
    return load_for_inference(model_directory, FP32)


def test_explain_rows_with_trained_model_ranks_the_cue_word_first(model):
    assert fmean(result.correct for result in model.evaluate_rows(make_reviews(100, seed=2))) > 0.95
    rows = make_reviews(12, seed=3)
    explanations = explain_rows(model, rows, ATTRIBUTE_SETTINGS, seed=0)
    for method in ("ig", "lime"):
        top_words = [
            get_top_words(find_tokens(r.texts), e.importance[method].scores, 1)[0]
            for r, e in zip(rows, explanations, strict=True)
        ]
        # A model may learn one class's cues and predict the other class by default.
        assert fmean(word in CUE_WORDS_BY_LABEL[r.label] for word, r in zip(top_words, rows, strict=True)) >= 0.5
        comprehensiveness = {
            name: fmean(e.faithfulness[name].comprehensiveness for e in explanations) for name in (method, "random")
        }
        assert comprehensiveness[method] > comprehensiveness["random"]


@pytest.mark.parametrize("texts", [("great pad rebill",), ("the room was awful", "nobody sleeps")])
def test_ig_scores_sum_to_the_log_odds_delta_from_the_baseline(model, texts):
    """The expected change comes from plain forward passes, without the hooks that IG uses."""
    [encoded] = model.encode_inputs([texts])
    baseline_id = model.tokenizer.convert_tokens_to_ids(model.baseline_token)
    ids = encoded.fields["input_ids"]
    baseline_ids = [baseline_id if span else token for token, span in zip(ids, encoded.spans, strict=True)]
    fields = {name: torch.tensor([values, values]) for name, values in encoded.fields.items()}
    if model.network.config.model_type == "gpt2":
        model.network.config.pad_token_id = -1  # It pools at the last token that is not padding, here the baseline.
    logits = model.network(**fields | {"input_ids": torch.tensor([ids, baseline_ids])}).logits
    log_odds = logits[:, 1] - logits[:, 0]
    settings = ATTRIBUTE_SETTINGS.model_copy(update={"ig_max_steps": 1024})
    [result] = integrated_gradients.attribute_rows(model, [make_row(*texts)], settings, seed=0)
    assert len(result.scores) == len(find_tokens(texts))
    assert result.convergence_error <= 0.01
    assert sum(result.scores) == pytest.approx(float(log_odds[0] - log_odds[1]), rel=0.02, abs=0.02)


@pytest.mark.parametrize("method", [integrated_gradients, lime])
def test_attribute_rows_with_other_batch_size_and_order_gives_equal_scores(model_directory, model, method):
    rows = [*make_reviews(4, seed=4), make_row("great")]
    batched = method.attribute_rows(model, rows, ATTRIBUTE_SETTINGS, seed=0)
    unbatched = method.attribute_rows(
        load_for_inference(model_directory, RuntimeOptions("fp32", batch_tokens=40)),
        rows[::-1],
        ATTRIBUTE_SETTINGS,
        seed=0,
    )[::-1]
    for first, second in zip(batched, unbatched, strict=True):
        assert first.scores == pytest.approx(second.scores, abs=1e-3)


def test_explain_rows_with_edge_case_texts_scores_every_word(model):
    texts = ["", "  ", "!!!", "🙂🙂", "refund", "Don't rebill my GPU 🤗 café", "请尽快退款", "a </s> [SEP] <pad> b"]
    rows = [make_row(text) for text in texts]
    for example, explanation in zip(rows, explain_rows(model, rows, ATTRIBUTE_SETTINGS, seed=0), strict=True):
        for importance in explanation.importance.values():
            assert len(importance.scores) == len(find_tokens(example.texts))
            assert None not in importance.scores


def test_explain_rows_with_pairs_aligns_scores_by_segment(model):
    pairs = [make_row("the room", "was great"), make_row("the great room", "was")]
    for pair, explanation in zip(pairs, explain_rows(model, pairs, ATTRIBUTE_SETTINGS, seed=0), strict=True):
        spans = filter(None, model.encode_inputs([pair.texts])[0].spans)
        assert [pair.texts[side][start:end].strip() for side, start, end in spans] == " ".join(pair.texts).split()
        for importance in explanation.importance.values():
            assert len(importance.scores) == 4 and all(importance.scores)


def test_explain_rows_with_truncated_words_scores_them_none(model):
    long_row = make_row("the room " * 1000 + "sent from my tablet")
    assert model.encode_inputs([long_row.texts])[0].truncated
    settings = ATTRIBUTE_SETTINGS.model_copy(update={"ig_max_steps": 16, "lime_samples": 20})
    ig_result, lime_result = explain_rows(model, [long_row], settings, seed=0)[0].importance.values()
    assert ig_result.scores[0] is not None and ig_result.scores[-4:] == [None] * 4
    assert [score is None for score in ig_result.scores] == [score is None for score in lime_result.scores]


@pytest.mark.parametrize("model_directory", ["bert", "roberta", "t5"], indirect=True)
def test_ig_scores_match_captum_layer_integrated_gradients(model_directory, model):
    explainer, rows = ReferenceExplainer(model_directory, "fp32"), make_reviews(3, seed=6)
    predictions = model.predict_labels([row.texts for row in rows])
    rows = [replace(row, label=result.label) for row, result in zip(rows, predictions, strict=True)]
    fixed_grid = ATTRIBUTE_SETTINGS.model_copy(update={"ig_steps": 400, "ig_max_steps": 400})
    for settings, tolerance in ((fixed_grid, 0.001), (ATTRIBUTE_SETTINGS, 0.03)):
        for example, result in zip(
            rows, integrated_gradients.attribute_rows(model, rows, settings, seed=0), strict=True
        ):
            expected = explainer.explain_with_ig(example.texts, 400)
            assert math.dist(result.scores, expected) <= tolerance * math.hypot(*expected)


@ONLY_BERT
def test_ig_at_max_steps_reports_the_convergence_error(model):
    def attribute_row(max_steps):
        settings = AttributeSettings(ig_steps=2, ig_max_steps=max_steps, ig_tolerance=1e-3, lime_samples=10)
        return integrated_gradients.attribute_rows(model, [make_row("the room was great")], settings, seed=0)[0]

    capped, converged = attribute_row(2), attribute_row(256)
    assert capped.evaluations == 2 < converged.evaluations
    assert capped.convergence_error > 1e-3 >= converged.convergence_error
    assert capped.baseline == "[MASK]"


@ONLY_BERT
def test_ig_with_long_rows_stays_within_batch_tokens(model_directory):
    model = load_for_inference(model_directory, RuntimeOptions("fp32", batch_tokens=4 * MAX_POSITIONS))
    shapes = record_batch_shapes(model)
    settings = ATTRIBUTE_SETTINGS.model_copy(update={"ig_steps": 50, "ig_max_steps": 50})
    integrated_gradients.attribute_rows(model, [make_row("room " * 500)] * 8, settings, seed=0)
    assert max(shape.numel() for shape in shapes) == 4 * MAX_POSITIONS


@ONLY_BERT
def test_lime_with_short_text_evaluates_each_distinct_mask_once(model):
    shapes = record_batch_shapes(model)
    lime.attribute_rows(
        model, [make_row("here is my ticket")], ATTRIBUTE_SETTINGS.model_copy(update={"lime_samples": 1000}), seed=0
    )
    assert sum(shape[0] for shape in shapes) == 16


@ONLY_BERT
def test_explain_rows_in_bf16_approximates_fp32(model_directory, model):
    rows, settings = make_reviews(4, seed=5), ATTRIBUTE_SETTINGS.model_copy(update={"ig_steps": 64, "ig_max_steps": 64})
    fp32_results, bf16_results = (
        explain_rows(m, rows, settings, seed=0)
        for m in (model, load_for_inference(model_directory, RuntimeOptions("bf16")))
    )
    for first, second in zip(fp32_results, bf16_results, strict=True):
        for method, importance in first.importance.items():
            tolerance = 0.1 * max(map(abs, importance.scores)) + 0.01
            assert second.importance[method].scores == pytest.approx(importance.scores, abs=tolerance)


def test_fine_tune_in_bf16_converges(tiny_model_factory):
    _, record = train_classifier(tiny_model_factory("bert"), RuntimeOptions("bf16"), epochs=24)
    assert record.precision == "bf16"
    assert record.checks[-1].accuracy > 0.9


def test_fine_tune_with_same_seed_gives_equal_records(tiny_model_factory):
    first, second = (train_classifier(tiny_model_factory("bert"), epochs=2)[1] for _ in range(2))
    assert first == second


def test_fine_tune_with_early_stopping_restores_the_best_checkpoint_after_one_pass(tiny_model_factory):
    flipped_rows = [
        replace(r, label="negative" if r.label == "positive" else "positive") for r in make_reviews(50, seed=1)
    ]
    settings, pass_steps = TRAIN_SETTINGS.model_copy(update={"checks": 24, "patience": 2}), 20
    model, record = train_classifier(tiny_model_factory("bert"), settings=settings, validation=flipped_rows)
    assert pass_steps <= record.kept_step < record.checks[-1].step < record.step_budget
    restored_probability = fmean(result.probability for result in model.evaluate_rows(flipped_rows))
    assert restored_probability == pytest.approx(
        max(c.right_probability for c in record.checks if c.step >= pass_steps), abs=1e-4
    )


@given(st.lists(st.integers(1, 50), min_size=1, max_size=80), st.integers(1, 100))
def test_batching_with_any_lengths_covers_each_index_once(lengths, limit):
    token_batches = list(batch_by_token_count(lengths, limit))
    assert all(len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= limit for batch in token_batches)
    epoch = sample_training_batches(lengths, limit, -(-len(lengths) // limit), random.Random(0))
    for batches in (token_batches, epoch):
        assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))


def test_batch_by_token_count_with_one_long_row_batches_it_separately():
    assert list(batch_by_token_count([10, 200, 11, 10], 2048)) == [[0, 3, 2], [1]]


class KeywordClassifier(TextClassifier):
    def __init__(self):
        self.labels = ["negative", "positive"]

    def predict_proba(self, inputs):
        return np.array([[0.25, 0.75] if "great" in text else [0.875, 0.125] for (text,) in inputs])


def test_text_classifier_with_only_predict_proba_supports_prediction_and_faithfulness():
    classifier, inputs = KeywordClassifier(), [("great room",), ("rude staff",)]
    assert [result[:2] for result in classifier.predict_labels(inputs)] == [("positive", 0.75), ("negative", 0.875)]
    assert classifier.predict_label_probabilities(inputs, ["negative", "positive"]) == [0.25, 0.125]
    rows = [make_row("great room"), make_row("rude staff"), make_row("great room", label="unknown")]
    expected = [("positive", True, 0.75), ("negative", False, 0.125), ("positive", False, 0.0)]
    assert [result[:3] for result in classifier.evaluate_rows(rows)] == expected
    [result] = measure_faithfulness(classifier, rows[0], {"ig": [0, 1]}).values()
    assert (result.comprehensiveness, result.sufficiency) == (0.625, 0)
