"""A logistic regression of the label on the shortcuts alone, which the methods that change the loss correct for."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from spurless.examples import Example
from spurless.features.base import Feature
from spurless.repair.context import RepairContext

_FOLD_COUNT = 5
_L2_PENALTY = 3.0  # Shrinks a rare term toward the other terms of its set.
_MAX_LOG_RATIO = 5.0
_MAX_WEIGHT_COUNT = 1_500_000  # Bounds the memory of L-BFGS.


def estimate_log_ratios(context: RepairContext) -> NDArray[np.float64]:
    """Return log P(label | shortcuts) - log P(label) for `context.train`, with the shape (rows, sorted labels).

    It is cross-fitted: a model that had seen a row would explain its label by any rare cue in it.
    """
    rows, features = context.train, context.shortcut_features
    labels = np.searchsorted(context.schema.labels, [row.label for row in rows])
    weights = np.array([context.sample_weights.get(row.id, 1.0) for row in rows])
    vectorizer = CountVectorizer(
        analyzer=lambda row: list(_list_indicators(row, features)),
        binary=True,
        max_features=_MAX_WEIGHT_COUNT // len(context.schema.labels),
    )
    with warnings.catch_warnings(action="ignore"):  # A fold may lack a rare label, and convergence need not be exact.
        probabilities = cross_val_predict(
            LogisticRegression(alpha=_L2_PENALTY, max_iter=200),
            vectorizer.fit_transform(context.cropped_rows),
            labels,
            cv=KFold(min(_FOLD_COUNT, len(rows)), shuffle=True, random_state=context.seed),
            params={"sample_weight": weights},
            method="predict_proba",
        )
    ratios = probabilities / (np.bincount(labels, weights) / weights.sum())
    return np.asarray(np.log(ratios.clip(np.exp(-_MAX_LOG_RATIO), np.exp(_MAX_LOG_RATIO))))


def _list_indicators(row: Example, features: Sequence[Feature]) -> Iterator[str]:
    yield ""  # Prevents an empty vocabulary.
    for index, feature in enumerate(features):
        if feature.detect(row):
            yield str(index)
            yield from (f"{feature.name} {feature.segment} {cue}" for cue in feature.list_cues(row.texts))
