"""Word scores of a model that reads the end of a long text."""

import pytest

from spurless import explain
from tests.support.tiny_architectures import save_classifier
from tests.support.tiny_models import build_wordpiece_tokenizer


@pytest.mark.parametrize("method", ["ig", "lime"])
def test_explain_with_left_truncation_scores_only_the_last_words(method, tmp_path):
    save_classifier("bert", tmp_path, build_wordpiece_tokenizer(truncation_side="left", model_max_length=6))
    ending = "the food was great"
    tolerance = 5e-3 if method == "lime" else 1e-4  # LIME seeds its samples from the whole text.
    truncated, expected = explain(tmp_path, ["rude staff " * 5 + ending, ending], method, steps=4, precision="fp32")
    assert [word.score for word in truncated.words[:10]] == [None] * 10
    assert [word.score for word in truncated.words[10:]] == pytest.approx(
        [w.score for w in expected.words], abs=tolerance
    )
