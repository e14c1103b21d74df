"""Estimates the relative loss of gold-label probability between two sets of predictions."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from spurless.diagnosis.results import Effect

Probabilities = NDArray[np.float64]
MIN_ROWS = 4


def estimate_paired_effect(before: Probabilities, after: Probabilities) -> Effect | None:
    """Estimate the relative loss from `before` to `after`. Unlike a difference, it suits any number of classes."""
    if len(before) < MIN_ROWS or not before.any():
        return None
    ratio = after.mean() / before.mean()
    return _build_effect(ratio, (after - ratio * before).var(ddof=1) / len(before), before.mean(), len(before))


def estimate_unpaired_effect(before: Probabilities, after: Probabilities) -> Effect | None:
    """Estimate the relative loss from `before` to `after`, which are independent samples."""
    if min(len(before), len(after)) < MIN_ROWS or not before.any():
        return None
    ratio = after.mean() / before.mean()
    variance = after.var(ddof=1) / len(after) + ratio**2 * before.var(ddof=1) / len(before)
    return _build_effect(ratio, variance, before.mean(), min(len(before), len(after)))


def _build_effect(ratio: float, variance: float, scale: float, row_count: int) -> Effect:
    """Compute a t interval for `ratio`, a ratio of means, by the delta method."""
    margin = stdtrit(row_count - 1, 0.975) * np.sqrt(variance) / scale
    return Effect(float(1 - ratio), float(1 - ratio - margin), float(min(1, 1 - ratio + margin)), row_count)
