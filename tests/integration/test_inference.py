"""`predict` and `explain`, on a tiny trained classifier."""

import json

import pytest

from spurless import SpurlessError, explain, predict
from spurless.models.interface import MAX_RANKED_LABELS
from tests.support.commands import run_spurless
from tests.support.rows import CUE_WORDS_BY_LABEL, make_reviews, make_row

TEXTS = ["the room was very great", "this food was very awful"]


@pytest.fixture(scope="module")
def model_directory(train_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("trained")
    train_model(make_reviews(320)).save_model(directory)
    return directory


def run_json_command(*arguments):
    return [json.loads(line) for line in run_spurless(*arguments, "--json").stdout.splitlines()]


def test_predict_command_utf16_crlf_file_gives_label_per_line(model_directory, tmp_path):
    (tmp_path / "texts.txt").write_bytes("\r\n".join(TEXTS).encode("utf-16"))
    results = run_json_command("predict", "--model", model_directory, "--file", tmp_path / "texts.txt")
    assert [result["text"] for result in results] == TEXTS
    assert [result["label"] for result in results] == ["positive", "negative"]


def test_predict_command_json_gives_probability_of_each_label(model_directory):
    for result in run_json_command("predict", "--model", model_directory, *TEXTS):
        probabilities = result["probabilities"]
        assert probabilities.keys() == CUE_WORDS_BY_LABEL.keys() and sum(probabilities.values()) == pytest.approx(1)
        assert probabilities[result["label"]] == result["probability"] == max(probabilities.values())


def test_predict_many_labels_gives_probability_of_each(classifier_factory, tmp_path):
    rows = [make_row("great", label=f"queue {index}") for index in range(MAX_RANKED_LABELS + 5)]
    classifier_factory(rows).save_model(tmp_path)
    [prediction] = predict(tmp_path, TEXTS[0])
    assert prediction.probabilities.keys() == {row.label for row in rows}


def test_explain_command_two_models_gives_line_per_text_and_model(model_directory, tiny_model_factory):
    models, texts = [str(model_directory), str(tiny_model_factory("roberta"))], [TEXTS[0], "정말 좋아요 🙂"]
    lines = run_json_command("explain", "--model", models[0], "--model", models[1], "--steps", 8, *texts)
    assert [(line["text"], line["model"]) for line in lines] == [(text, model) for text in texts for model in models]
    assert [word["word"] for word in lines[2]["words"]] == ["정말", "좋아요", "🙂"]
    assert all(line["text"][word["start"] : word["end"]] == word["word"] for line in lines for word in line["words"])


@pytest.mark.parametrize("method", ["ig", "lime"])
@pytest.mark.parametrize("cue_words", list(zip(*CUE_WORDS_BY_LABEL.values(), strict=True)))
def test_explain_minimal_pair_attributes_labels_to_cue_words(model_directory, method, cue_words):
    explanations = list(
        explain(model_directory, [f"the room was {cue} food" for cue in cue_words], method, samples=300)
    )
    assert [explanation.label for explanation in explanations] == list(CUE_WORDS_BY_LABEL)
    # A model may learn one class's cues and default to the other class, so sum each position over the pair. Only the
    # cue differs, and the two labels are opposite, so every other position should cancel.
    totals = [first.score + second.score for first, second in zip(*(e.words for e in explanations), strict=True)]
    cue_total = totals.pop(3)
    assert cue_total > 3 * max(map(abs, totals))


def test_explain_unknown_precision_raises(model_directory):
    with pytest.raises(SpurlessError, match="'int8' is not one of"):
        explain(model_directory, TEXTS, precision="int8")


def test_explain_pair_gives_offsets_into_whole_text(model_directory):
    [pair] = explain(model_directory, "the room\twas great", pairs=True, steps=4)
    assert [pair.text[word.start : word.end] for word in pair.words] == ["the", "room", "was", "great"]


def test_predict_pair_without_tab_raises(model_directory):
    with pytest.raises(SpurlessError, match="Text 2 needs exactly one tab"):
        list(predict(model_directory, ["a\tb", "c"], pairs=True))
