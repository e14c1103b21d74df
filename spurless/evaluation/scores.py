"""Every metric of one model on one set, as a function of row weights, so that any of them can be bootstrapped."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from spurless.config import metric_keys as keys
from spurless.evaluation.predictions import Prediction

type Weights = NDArray[np.float64]
"""Shape (resamples, rows)."""
type Metric = Callable[[Weights], NDArray[np.float64]]
_RECALL_TOLERANCE = 1e-9


def build_metrics(
    rows: Sequence[Prediction],
    baseline_rows: Sequence[Prediction] | None = None,
    min_group_rows: int = 1,
    thresholds: Mapping[str, float] | None = None,
) -> dict[str, Metric]:
    """Return the metrics that apply to `rows`, by their key in metrics.json. `baseline_rows` are aligned with them.

    `thresholds` gives equal recall for the labels that `rows` lack; see `find_equal_recall_thresholds`.
    """
    labels, correct = np.array([row.label for row in rows]), np.array([row.correct for row in rows])
    metrics: dict[str, Metric] = {"accuracy": partial(_compute_mean, correct, np.ones(len(rows)))}
    metrics |= {"macro_f1": _create_macro_f1(rows), **_build_revision_metrics(rows)}
    groups = _encode_one_hot([row.group for row in rows])
    if (is_large := groups.sum(0) >= min_group_rows).any():
        metrics[keys.WORST_GROUP] = partial(_compute_worst_mean, correct, groups[:, is_large])
    for label in sorted(set(labels)):
        metrics[f"{keys.CLASS_ACCURACY}.{label}"] = partial(_compute_mean, correct, labels == label)
    if rows[0].target is None:
        predicted = np.array([row.prediction for row in rows])
        for label in sorted({*labels, *predicted, *rows[0].labels}):
            if (is_other := labels != label).any():
                metrics[f"{keys.FALSE_POSITIVE_RATE}.{label}"] = partial(_compute_mean, predicted == label, is_other)
    return {**metrics, **_build_ranking_metrics(rows, baseline_rows, thresholds or {})}


def build_subset_metric(rows: Sequence[Prediction], subset: Sequence[Prediction]) -> Metric:
    """Return the accuracy on `subset` as a metric of `rows`."""
    ids = {row.row_id for row in subset}
    return create_mean_metric([row.correct for row in rows], [row.row_id in ids for row in rows])


def create_mean_metric(values: Sequence[float], is_included: Sequence[bool]) -> Metric:
    """Return the weighted mean of the `values` of the rows that `is_included` marks."""
    return partial(_compute_mean, np.array(values), np.array(is_included))


def find_equal_recall_thresholds(rows: Sequence[Prediction], baseline_rows: Sequence[Prediction]) -> dict[str, float]:
    """Return the probability of each label from which `rows` have its recall in `baseline_rows`."""
    thresholds = {}
    for index, label in enumerate(rows[0].labels):
        scores = sorted((row.probabilities[index] for row in rows if row.label == label), reverse=True)
        if scores:
            thresholds[label] = [np.inf, *scores][sum(row.correct for row in baseline_rows if row.label == label)]
    return thresholds


def _encode_one_hot(values: Sequence[object] | NDArray[np.float64]) -> sparse.csr_array:
    """Return a matrix of shape (values, distinct values), whose columns are in ascending order."""
    distinct, codes = np.unique(np.asarray(values), return_inverse=True)
    return sparse.eye_array(len(distinct), format="csr")[codes]


def _compute_mean(values: NDArray[np.generic], mask: NDArray[np.generic], weights: Weights) -> NDArray[np.float64]:
    included = mask.astype(float)
    return np.asarray(weights @ (values.astype(float) * included) / np.maximum(weights @ included, 1))


def _compute_worst_mean(correct: NDArray[np.bool], groups: sparse.csr_array, weights: Weights) -> NDArray[np.float64]:
    sizes = weights @ groups
    return np.asarray(np.where(sizes, (weights * correct) @ groups / np.maximum(sizes, 1), 1).min(1))


def _create_macro_f1(rows: Sequence[Prediction]) -> Metric:
    codes = _encode_one_hot([row.label for row in rows] + [row.prediction for row in rows])
    is_true, is_predicted, correct = codes[: len(rows)], codes[len(rows) :], np.array([row.correct for row in rows])

    def compute_macro_f1(weights: Weights) -> NDArray[np.float64]:
        true, predicted = weights @ is_true, weights @ is_predicted  # (resamples, classes)
        f1 = 2 * ((weights * correct) @ is_true) / np.maximum(true + predicted, 1)
        return np.asarray(f1.sum(1) / (true > 0).sum(1))

    return compute_macro_f1


def _build_revision_metrics(rows: Sequence[Prediction]) -> dict[str, Metric]:
    by_id, metrics = {row.row_id: row for row in rows}, dict[str, Metric]()
    pairs = [(row, by_id.get(row.source_id or "", row)) for row in rows]
    if any(is_revised := [row is not source for row, source in pairs]):
        metrics["both_right"] = create_mean_metric(
            [row.correct and source.correct for row, source in pairs], is_revised
        )
    # The probability should be invariant to a label-preserving revision, such as a gender swap.
    if any(is_preserved := [row is not source and row.label == source.label for row, source in pairs]):
        gaps = [abs(row.probability - source.probability) for row, source in pairs]
        metrics[keys.PROBABILITY_GAP] = create_mean_metric(gaps, is_preserved)
    return metrics


def _build_ranking_metrics(
    rows: Sequence[Prediction], baseline_rows: Sequence[Prediction] | None, thresholds: Mapping[str, float]
) -> dict[str, Metric]:
    """Return the AUC, as the mean over the labels against the rest, and the false-positive rates at equal recall."""
    metrics, curves = dict[str, Metric](), list[_RocCurve]()
    for label, scores in zip(rows[0].labels, np.array([row.probabilities for row in rows]).T, strict=True):
        is_positive, key = np.array([row.label == label for row in rows]), f"{keys.EQUAL_RECALL_RATE}.{label}"
        if not is_positive.any() and label in thresholds:
            metrics[key] = partial(_compute_mean, scores >= thresholds[label], ~is_positive)
        elif is_positive.any() and not is_positive.all():
            curves.append(_RocCurve(scores, is_positive))
            if baseline_rows:
                recall = create_mean_metric([row.correct for row in baseline_rows], is_positive.tolist())
                metrics[key] = partial(curves[-1].compute_false_positive_rate, recall)
    if curves := curves[:1] if len(rows[0].labels) == 2 else curves:  # The two curves have the same area.
        metrics[keys.AUC] = lambda weights: np.mean([curve.compute_area(weights) for curve in curves], axis=0)
    return metrics


class _RocCurve:
    def __init__(self, scores: NDArray[np.float64], is_positive: NDArray[np.bool]) -> None:
        self._scores, self._is_positive = scores, is_positive

    @cached_property
    def _levels(self) -> list[sparse.csr_array]:
        """For the positive and the negative rows, which distinct score each has, the highest first."""
        levels = _encode_one_hot(-self._scores)
        return [levels.multiply(mask[:, None]).tocsr() for mask in (self._is_positive, ~self._is_positive)]

    def _compute_rates(self, weights: Weights) -> list[NDArray[np.float64]]:
        """Return the true- and false-positive rates at each threshold, from one above every score."""
        counts = [np.pad((weights @ levels).cumsum(1), ((0, 0), (1, 0))) for levels in self._levels]
        return [count / np.maximum(count[:, -1:], 1) for count in counts]

    def compute_area(self, weights: Weights) -> NDArray[np.float64]:
        """Return the area under the curve for each row weighting in `weights`."""
        true_rates, false_rates = self._compute_rates(weights)
        return np.asarray(np.trapezoid(true_rates, false_rates))

    def compute_false_positive_rate(self, recall: Metric, weights: Weights) -> NDArray[np.float64]:
        """Return the false-positive rate at the highest threshold that reaches `recall`, under `weights`."""
        true_rates, false_rates = self._compute_rates(weights)
        indices = (true_rates >= recall(weights)[:, None] - _RECALL_TOLERANCE).argmax(1)
        return np.asarray(false_rates[np.arange(len(weights)), indices])
