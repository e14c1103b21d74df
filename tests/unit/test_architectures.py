"""Classifiers of many architectures against plain transformers, with one text per call."""

import numpy as np
import pytest
import torch
import transformers

from spurless.attribution import integrated_gradients
from spurless.config.schema import AttributeSettings, MemberSettings
from spurless.judge.encoders import PairClassifier
from spurless.models.interface import RuntimeOptions
from spurless.models.padding import PADDING_INVARIANT_TYPES
from spurless.tasks.classification.model import create_model, load_for_inference, load_for_training
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan
from tests.support.rows import make_reviews, make_row, make_settings
from tests.support.tiny_architectures import (
    CLS_ID,
    PAD_ID,
    SEP_ID,
    build_network,
    save_classifier,
    save_python_tokenizer,
    update_json,
)
from tests.support.tiny_models import MAX_POSITIONS, build_wordpiece_tokenizer

FP32 = RuntimeOptions("fp32")
TEXTS = [
    "the room " * 100,
    "the staff was very rude",
    "this food was very great",
    "a [SEP] b [PAD]",
    "the food was great",
]
# By name: the model type, changes to its config, and options of its tokenizer.
CASES = {
    **{
        model_type: (model_type, {}, {})
        for model_type in """bart bert big_bird convbert ctrl distilbert fnet funnel gemma3 longformer mbart mobilebert
        modernbert mpt nystromformer roberta t5 t5gemma""".split()
    },
    "deberta_with_convolution": ("deberta-v2", {"conv_kernel_size": 3, "num_hidden_layers": 1}, {}),
    "gpt2_with_token_types": ("gpt2", {}, {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}),
    "gpt2_without_pad_id": ("gpt2", {"pad_token_id": None}, {}),
    "gemma3_without_pad_id": ("gemma3", {"pad_token_id": None}, {}),
    "llama_with_other_pad_id": ("llama", {"pad_token_id": SEP_ID}, {"padding_side": "left"}),
    "mistral_with_left_truncation": ("mistral", {}, {"truncation_side": "left"}),
    "xlm_with_mean_pooling": ("xlm", {"summary_type": "mean"}, {}),
    "xlnet": ("xlnet", {}, {"padding_side": "left"}),
}


@pytest.fixture(scope="module", params=CASES)
def model_directory(request, tmp_path_factory):
    model_type, config_changes, tokenizer_options = CASES[request.param]
    tokenizer = build_wordpiece_tokenizer(model_max_length=MAX_POSITIONS - 4, **tokenizer_options)
    return save_classifier(model_type, tmp_path_factory.mktemp(request.param), tokenizer, **config_changes)


@torch.no_grad()
def predict_with_transformers(directory, inputs, **options):
    """Return the probability of "positive" for each input."""
    network = transformers.AutoModelForSequenceClassification.from_pretrained(directory)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    batches = [tokenizer(*texts, truncation=True, return_tensors="pt", **options) for texts in inputs]
    return [network(**batch).logits.softmax(-1)[0, 1].item() for batch in batches]


def predict_positive(model, inputs):
    return model.predict_label_probabilities(inputs, ["positive"] * len(inputs))


def get_token_texts(texts, encoded):
    return [span and texts[span.segment][span.start : span.end] for span in encoded.spans]


def test_probabilities_in_one_batch_equal_plain_transformers(model_directory, tmp_path):
    inputs = [(text,) for text in TEXTS]
    expected, model = predict_with_transformers(model_directory, inputs), load_for_inference(model_directory, FP32)
    assert np.ptp(expected) > 1e-3
    assert predict_positive(model, inputs) == pytest.approx(expected, abs=2e-5)
    assert predict_positive(model, inputs[::-1]) == pytest.approx(expected[::-1], abs=2e-5)
    load_for_training(str(model_directory), FP32).save_model(tmp_path)
    assert predict_with_transformers(tmp_path, inputs) == pytest.approx(expected, abs=2e-5)
    original, saved = map(transformers.AutoTokenizer.from_pretrained, (model_directory, tmp_path))
    assert (saved.padding_side, saved.truncation_side) == (original.padding_side, original.truncation_side)


def test_integrated_gradients_in_one_batch_run_from_the_baseline_text_to_the_text(model_directory):
    model = load_for_inference(model_directory, FP32)
    rows = [make_row("the room was great"), make_row("awful"), make_row("the a it was very this")]
    inputs = [example.texts for example in rows]
    baselines = [(" ".join([model.baseline_token] * len(text.split())),) for (text,) in inputs]
    batch = model.collate_batch(model.encode_inputs(inputs), rows)
    for embeddings, texts in zip(model.get_baseline_and_input_embeddings(batch), (baselines, inputs), strict=True):
        assert model.compute_log_odds(embeddings, batch).sigmoid().tolist() == pytest.approx(
            predict_positive(model, texts), abs=2e-5
        )
    settings = AttributeSettings(ig_steps=2, ig_max_steps=3, ig_tolerance=0.01, lime_samples=10)
    results = integrated_gradients.attribute_rows(model, rows, settings, seed=0)
    assert [np.count_nonzero(result.scores) for result in results] == [4, 1, 6]


def test_fine_tune_in_one_pass_uses_no_dropout_and_saves_an_equal_model(model_directory, tmp_path):
    rows = [*make_reviews(14), make_row(""), make_row("great")]
    model = create_model(MemberSettings(model=str(model_directory)), rows, None, 0, FP32)
    batch, losses = model.collate_batch(model.encode_inputs([example.texts for example in rows]), rows), []
    compute_loss = model.compute_loss_and_representations

    def record_losses(training_batch):
        losses.append([model.compute_loss(batch).item() for _ in range(2)])
        return compute_loss(training_batch)

    model.compute_loss_and_representations = record_losses
    settings = make_settings({"train.checks": 2, "train.batch_size": 8}).train
    fine_tune(model, TrainingPlan(rows, 2, 1e-3, contrastive_weight=0.1), rows[:4], settings, seed=0)
    assert [first == second for first, second in losses] == [True, True]
    assert losses[0] != losses[1]
    model.save_model(tmp_path)
    inputs = [(text,) for text in TEXTS]
    assert predict_positive(model, inputs) == pytest.approx(predict_with_transformers(tmp_path, inputs), abs=2e-5)


@pytest.mark.parametrize("model_type", sorted(PADDING_INVARIANT_TYPES))
@torch.no_grad()
def test_padding_invariant_type_with_right_padding_keeps_its_logits(model_type):
    network = build_network(model_type)
    rows = [torch.tensor([CLS_ID, *range(10, 10 + length), SEP_ID]) for length in (30, 9, 1)]
    input_ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PAD_ID)
    expected = torch.cat([network(input_ids=ids[None]).logits for ids in rows])
    assert expected.std(0).max() > 1e-3
    logits = network(input_ids=input_ids, attention_mask=(input_ids != PAD_ID).long()).logits
    torch.testing.assert_close(logits, expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize(
    ("model_type", "expected"),
    [
        ("bert", MAX_POSITIONS),
        ("roberta", MAX_POSITIONS - 4),
        ("gemma3", MAX_POSITIONS),
        ("mpt", MAX_POSITIONS),
        ("xlnet", 512),
    ],
)
def test_load_without_tokenizer_limit_truncates_at_the_position_limit(model_type, expected, tmp_path):
    model, inputs = load_for_inference(save_classifier(model_type, tmp_path), FP32), [("room " * 600,)]
    assert len(model.encode_inputs(inputs)[0]) == expected
    assert predict_positive(model, inputs) == pytest.approx(
        predict_with_transformers(tmp_path, inputs, max_length=expected), abs=2e-5
    )


def test_load_with_tokenizer_limit_above_the_fallback_keeps_that_limit(tmp_path):
    model = load_for_inference(
        save_classifier("bloom", tmp_path, build_wordpiece_tokenizer(model_max_length=700)), FP32
    )
    assert len(model.encode_inputs([("room " * 800,)])[0]) == 700


@pytest.mark.parametrize("is_fast", [True, False])
@pytest.mark.parametrize("side", ["left", "right"])
def test_encode_with_truncation_spans_the_tokens_that_are_read(is_fast, side, tmp_path):
    options = {"truncation_side": side, "model_max_length": 8}
    save_classifier("bert", tmp_path, build_wordpiece_tokenizer(**options))
    model = load_for_inference(tmp_path if is_fast else save_python_tokenizer(tmp_path, **options), FP32)
    tokenizer = model.tokenizer
    assert tokenizer.is_fast == is_fast
    inputs = [("b c d e f g",), ("b c d e f g h",), ("1 " * 500 + "2 3",)]
    pairs = [("b c", "d"), ("b c d e f g", "h"), ("b c d e f", "1 2 3 4 5")]
    for batch, expected_flags in ((inputs, [False, True, True]), (pairs, [False, True, True])):
        encoded_rows = model.encode_inputs(batch)
        assert [encoded.truncated for encoded in encoded_rows] == expected_flags
        for texts, encoded in zip(batch, encoded_rows, strict=True):
            tokens = tokenizer.convert_ids_to_tokens(encoded.fields["input_ids"])
            assert get_token_texts(texts, encoded) == [None if t in tokenizer.all_special_tokens else t for t in tokens]
    spans = list(filter(None, model.encode_inputs(inputs)[2].spans))
    assert (spans[0].start == 0, spans[-1].end == len(inputs[2][0])) == (side == "right", side == "left")


def test_encode_with_python_tokenizer_locates_subwords_and_unknown_tokens(tmp_path):
    model = load_for_inference(save_python_tokenizer(save_classifier("bert", tmp_path)), FP32)
    texts = ("the  caé 🙂 it", "ok")
    [encoded] = model.encode_inputs([texts])
    expected = [None, "the", "c", "a", "é", "🙂", "i", "t", None, None, "o", "k", None]
    assert get_token_texts(texts, encoded) == expected
    inputs = [("the room",), ("",), ("room " * 50,)]
    assert predict_positive(model, inputs) == pytest.approx(
        predict_with_transformers(tmp_path, inputs, max_length=MAX_POSITIONS), abs=2e-5
    )
    settings = AttributeSettings(ig_steps=4, ig_max_steps=4, ig_tolerance=0.1, lime_samples=10)
    [result] = integrated_gradients.attribute_rows(model, [make_row("the room was great")], settings, seed=0)
    assert len(result.scores) == 4 and all(result.scores)


@pytest.mark.parametrize("model_type", ["convbert", "xlnet"])
def test_judge_with_padding_sensitive_model_equals_plain_transformers(model_type, tmp_path):
    pairs = [("the room", "was"), ("the staff was very rude", "awful food")]
    classifier = PairClassifier(str(save_classifier(model_type, tmp_path)), 2048, 128)
    probabilities = classifier.predict_probabilities(pairs)[:, 1]
    assert probabilities.tolist() == pytest.approx(predict_with_transformers(tmp_path, pairs), abs=2e-5)


def test_save_with_python_tokenizer_keeps_its_tokens(tmp_path):
    model = load_for_training(str(save_python_tokenizer(save_classifier("bert", tmp_path / "original"))), FP32)
    model.save_model(tmp_path / "saved")
    assert load_for_inference(tmp_path / "saved", FP32).tokenizer.tokenize("the cat") == ["the", "c@@", "a@@", "t"]


def test_probabilities_without_pad_id_pool_a_final_eos_token(tiny_model_factory, tmp_path):
    load_for_training(str(tiny_model_factory("gpt2")), FP32).save_model(tmp_path)
    update_json(tmp_path / "config.json", id2label={0: "negative", 1: "positive"}, label2id=None)
    inputs = [("the room</s>",), ("the room was very great<s>",), ("great",)]
    assert predict_positive(load_for_inference(tmp_path, FP32), inputs) == pytest.approx(
        predict_with_transformers(tmp_path, inputs), abs=2e-5
    )
