"""The reference model for classification: TF-IDF with logistic regression."""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from spurless.examples import Example, Texts
from spurless.models.interface import TextClassifier
from spurless.text.tokenization import tokenize_normalized

_MAX_WEIGHT_COUNT = 1_500_000  # Bounds the memory of L-BFGS, which keeps about 25 copies of the weights.


def _extract_ngrams(texts: Texts) -> list[str]:
    """Return the unigrams and bigrams of `texts`, prefixed with their segment index."""
    ngrams = [""]  # Prevents an empty vocabulary.
    for segment, words in enumerate(map(tokenize_normalized, texts)):
        ngrams += [f"{segment} {word}" for word in words] + [f"{segment} {a} {b}" for a, b in pairwise(words)]
    return ngrams


class ReferenceModel(TextClassifier):
    def __init__(self, train: Sequence[Example]) -> None:
        labels = [row.label for row in train]
        self._vectorizer = TfidfVectorizer(
            analyzer=_extract_ngrams, min_df=2, max_features=_MAX_WEIGHT_COUNT // len(set(labels)), sublinear_tf=True
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            features = self._vectorizer.fit_transform(row.texts for row in train)
            self._model = LogisticRegression(alpha=0.1).fit(features, labels)
        self.labels = self._model.classes_.tolist()

    def predict_proba(self, inputs: Sequence[Texts]) -> Any:
        """Return the class probabilities of `inputs`, with the shape (inputs, labels)."""
        return self._model.predict_proba(self._vectorizer.transform(inputs))
