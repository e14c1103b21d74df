"""Fairlearn's ThresholdOptimizer on the baseline's probabilities. It needs the true group at prediction time too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
lazy from fairlearn.postprocessing import ThresholdOptimizer

from spurless.evaluation.metrics import group_predictions
from spurless.evaluation.predictions import Prediction

_CONSTRAINTS = ("equalized_odds", "false_positive_rate_parity", "true_positive_rate_parity")


class _StoredScores(BaseEstimator):  # type: ignore[misc]
    def fit(self, *_: Any) -> _StoredScores:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, scores: Any) -> Any:
        return scores[:, 0]


def apply_thresholds(
    validation: Sequence[Prediction], test: Sequence[Prediction], attributes: Mapping[str, str]
) -> list[Prediction]:
    """Predict `test` under the constraint with the best worst group on `validation`. `attributes` are by row id."""

    def build_inputs(rows: Sequence[Prediction]) -> dict[str, Any]:
        scores = np.array([row.probabilities[1:] for row in rows])
        return {"X": scores, "sensitive_features": [attributes[row.row_id] for row in rows]}

    def predict_rows(optimizer: Any, rows: Sequence[Prediction]) -> list[Prediction]:
        labels = [rows[0].labels[index] for index in optimizer.predict(**build_inputs(rows), random_state=0)]
        return [replace(row, prediction=x, correct=x == row.label) for row, x in zip(rows, labels, strict=True)]

    def compute_worst_accuracy(optimizer: Any) -> float:
        groups = group_predictions(predict_rows(optimizer, validation), lambda row: row.group)
        return min(fmean(row.correct for row in rows) for rows in groups.values())

    targets = [row.labels.index(row.label) for row in validation]
    optimizers = [
        ThresholdOptimizer(estimator=_StoredScores(), constraints=constraint, prefit=True, predict_method="predict")
        for constraint in _CONSTRAINTS
    ]
    fitted = [optimizer.fit(y=targets, **build_inputs(validation)) for optimizer in optimizers]
    return predict_rows(max(fitted, key=compute_worst_accuracy), test)
