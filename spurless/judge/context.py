"""Scores a phrase within its rows, which reveals senses that the isolated phrase lacks ("solid" of a router's LED)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from spurless.diagnosis.selection import crop_row
from spurless.examples import Example
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.text.tokenization import find_word_spans
lazy from spurless.judge.encoders import Embedder, EntailmentModel, Vectors

_MAX_SUPPORTING_ROWS = 8
_MAX_POSITIVES, _MAX_NEGATIVES = 30, 90
_MAX_ENTAILMENT_ROWS = 16
_WINDOW_WORDS = 10
_MAX_REMOVAL_ROWS, _REMOVAL_WINDOW_WORDS = 8, 5
_EXCERPT_WORDS = 24
_SIMILARITY_WEIGHT = 0.3


class ContextScorer:
    """Scores `association` on shuffled `rows`. Positives have its first label, and negatives none of its labels."""

    def __init__(self, embedder: Embedder, rows: Sequence[Example], association: Association) -> None:
        self._embed, self._rows, self._association = embedder.embed_texts, rows, association

    def compute_context_score(self) -> float | None:
        """Return how far the phrase shifts embeddings toward positives without it, plus its similarity to them."""
        feature = replace(self._association.feature, segment=0)
        supporting_rows = self._association.find_supporting_rows(self._rows, _MAX_SUPPORTING_ROWS)
        windows = [extract_context_window(self._association.feature, row)[0] for row in supporting_rows]
        positives = self._embed_sample(
            _MAX_POSITIVES, lambda row: self._is_positive(row) and not self._association.feature.detect(row)
        )
        negatives = self._embed_sample(_MAX_NEGATIVES, self._is_negative)
        if not windows or positives is None or negatives is None:
            return None
        shift = self._embed(windows) - self._embed([feature.remove_from((text,))[0] for text in windows])
        similarity = self._embed([feature.exemplar])[0] @ positives.mean(0)
        return float(shift.mean(0) @ (positives.mean(0) - negatives.mean(0)) + _SIMILARITY_WEIGHT * similarity)

    def compute_removal_drops(self, descriptions: Mapping[str, str | None], model: EntailmentModel) -> Vectors:
        """Return how far removing the feature from a few rows lowers the log-odds of their label's `descriptions`.

        `model` thus reads the same edits as the audited model. Only the words around the feature are read.
        """
        feature = self._association.feature
        rows = self._association.find_supporting_rows(self._rows, _MAX_REMOVAL_ROWS)
        rows = [crop_row(row, feature, _REMOVAL_WINDOW_WORDS) for row in rows if descriptions.get(row.label)]
        if not rows:
            return np.empty(0, np.float32)
        premises = [texts[feature.segment] for row in rows for texts in (row.texts, feature.remove_from(row.texts))]
        scores = model.compute_log_odds(premises, [descriptions[row.label] or "" for row in rows for _ in range(2)])
        return scores[::2] - scores[1::2]

    def compute_label_auc(self, description: str, other_descriptions: Sequence[str]) -> float:
        """Return the AUC of positives over negatives by similarity to `description` less `other_descriptions`."""
        positives = self._embed_sample(_MAX_POSITIVES * (2 if len(other_descriptions) < 3 else 1), self._is_positive)
        negatives = self._embed_sample(_MAX_NEGATIVES, self._is_negative)
        if positives is None or negatives is None:
            return 0.5
        direction = self._embed([description])[0]
        if other_descriptions:
            direction = direction - self._embed(other_descriptions).mean(0)
        return _compute_auc(positives @ direction, negatives @ direction)

    def compute_entailment_auc(self, description: str, model: EntailmentModel) -> float:
        """Return the AUC by entailment of `description`. `model` is slower, but captures tone as well as topic."""
        positives = self._sample_texts(_MAX_ENTAILMENT_ROWS, self._is_positive)
        negatives = self._sample_texts(_MAX_ENTAILMENT_ROWS, self._is_negative)
        if not positives or not negatives:
            return 0.5
        premises = [_truncate_middle(text) for text in positives + negatives]
        scores = model.compute_log_odds(premises, [description] * len(premises))
        return _compute_auc(scores[: len(positives)], scores[len(positives) :])

    def _is_positive(self, row: Example) -> bool:
        return row.label == self._association.labels[0]

    def _is_negative(self, row: Example) -> bool:
        return row.label not in self._association.labels

    def _sample_texts(self, count: int, predicate: Callable[[Example], bool]) -> list[str]:
        return [row.texts[self._association.feature.segment] for row in islice(filter(predicate, self._rows), count)]

    def _embed_sample(self, count: int, predicate: Callable[[Example], bool]) -> Vectors | None:
        texts = self._sample_texts(count, predicate)
        return self._embed([_truncate_end(text) for text in texts]) if texts else None


def _compute_auc(positive_scores: Vectors, negative_scores: Vectors) -> float:
    return float((positive_scores[:, None] > negative_scores).mean())


def _truncate_middle(text: str) -> str:
    spans, count = find_word_spans((text,)), _EXCERPT_WORDS
    return text if len(spans) <= 2 * count else f"{_truncate_end(text)} ... {text[spans[-count].start :]}"


def _truncate_end(text: str) -> str:
    spans = find_word_spans((text,))
    return text if len(spans) <= _EXCERPT_WORDS else text[: spans[_EXCERPT_WORDS - 1].end]


def extract_context_window(feature: Feature, row: Example) -> tuple[str, str]:
    """Return the first occurrence of `feature` in `row` with up to `_WINDOW_WORDS` words on each side, and without."""
    span = feature.find_spans(row.texts)[0]
    window = crop_row(row, feature, _WINDOW_WORDS).texts[feature.segment]
    return window, row.texts[feature.segment][span.start : span.end]
