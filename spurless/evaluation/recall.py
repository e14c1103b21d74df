"""Sign tests of accuracy and recall, between two sets of predictions for the same rows."""

from collections import Counter
from collections.abc import Sequence

from scipy.special import bdtr

from spurless.evaluation.predictions import Prediction

SIGNIFICANCE = 0.05


def is_accuracy_lower(before: Sequence[Prediction], after: Sequence[Prediction]) -> bool:
    """Return whether `after` is significantly less accurate than `before`, by a one-sided sign test."""
    outcomes = [new.correct for old, new in zip(before, after, strict=True) if old.correct != new.correct]
    return bool(outcomes) and bool(bdtr(sum(outcomes), len(outcomes), 0.5) < SIGNIFICANCE)


def find_recall_losses(
    before: Sequence[Prediction], after: Sequence[Prediction], significance: float = SIGNIFICANCE
) -> list[str]:
    """Return the labels whose recall fell from `before` to `after`, by a one-sided sign test at `significance`."""
    differing = [new for old, new in zip(before, after, strict=True) if old.correct != new.correct]
    totals, gains = Counter(row.label for row in differing), Counter(row.label for row in differing if row.correct)
    return [label for label in sorted(totals) if bdtr(gains[label], totals[label], 0.5) < significance]


def find_corrected_overpredictions(before: Sequence[Prediction], after: Sequence[Prediction]) -> set[str]:
    """Return the labels that `before` predicts too often and that `after` predicts closer to their true frequency."""
    expected = Counter(row.label for row in before)
    old, new = (Counter(row.prediction for row in rows) for rows in (before, after))
    return {label for label, count in expected.items() if abs(new[label] - count) < old[label] - count}
