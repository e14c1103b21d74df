"""LIME through the lime package's kernel and regression, on the words of `find_tokens`."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
from lime.lime_base import LimeBase
from lime.lime_text import LimeTextExplainer

from spurless.attribution.alignment import crop_to_words, mark_visible_words
from spurless.attribution.results import Importance
from spurless.attribution.sampling import Floats, Masks, sample_neighbourhood
from spurless.config.schema import AttributeSettings
from spurless.examples import Example
from spurless.models.interface import EncodedInput, TaskModel, TextClassifier
from spurless.seeding import create_rng
from spurless.text.tokenization import find_tokens, remove_spans


def attribute_rows(
    model: TaskModel, rows: Sequence[Example], settings: AttributeSettings, seed: int
) -> list[Importance]:
    """Attribute each of `rows` by LIME, with a budget of `settings.lime_samples` evaluations of `model`."""
    encoded = model.encode_inputs([row.texts for row in rows])
    return [_attribute_row(model, *pair, settings.lime_samples, seed) for pair in zip(rows, encoded, strict=True)]


def _attribute_row(model: TextClassifier, row: Example, encoded: EncodedInput, samples: int, seed: int) -> Importance:
    words = find_tokens(row.texts)
    if not (visible_words := list(compress(words, mark_visible_words(words, encoded)))):
        return Importance([None] * len(words))
    # Crop the truncated words, or removing other words would move them within the token limit.
    texts, spans = crop_to_words(row.texts, visible_words) if encoded.truncated else (row.texts, visible_words)

    def evaluate_masks(masks: Masks) -> Floats:
        inputs = [remove_spans(texts, [spans[index] for index in np.flatnonzero(~mask).tolist()]) for mask in masks]
        return np.array(model.predict_label_probabilities(inputs, [row.label] * len(inputs)))

    row_seed = create_rng(seed, row.texts).getrandbits(64)
    weights, evaluation_count = estimate_word_weights(len(spans), samples, evaluate_masks, row_seed)
    weights_by_word = dict(zip(visible_words, weights, strict=True))
    return Importance([weights_by_word.get(word) for word in words], evaluations=evaluation_count)


def estimate_word_weights(
    word_count: int, sample_count: int, evaluate: Callable[[Masks], Floats], seed: int
) -> tuple[list[float], int]:
    """Return the LIME weights of `word_count` words, and the number of masks that were passed to `evaluate`."""
    kernel = LimeTextExplainer().base.kernel_fn
    sample_count = max(sample_count, 2 * word_count)  # Fewer samples than words would underdetermine the regression.
    sample = sample_neighbourhood(word_count, sample_count, kernel, evaluate, np.random.default_rng(seed))
    regression = LimeBase(kernel_fn=lambda distances: sample.counts * kernel(distances))
    data = sample.masks.astype(np.float64), sample.values[:, None], sample.distances
    _, weights, *_ = regression.explain_instance_with_data(*data, 0, word_count, feature_selection="none")
    return [float(weight) for _, weight in sorted(weights)], sample.evaluation_count
