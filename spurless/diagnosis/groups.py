"""Accuracy on unedited held-out rows, in each group of label and feature. This evidence is observed, not causal."""

import math
from collections import defaultdict
from collections.abc import Sequence

from spurless.data.proportions import Z_95, compute_wilson_interval
from spurless.diagnosis.results import Effect, Group
from spurless.examples import Example
from spurless.features.association import Alignment, Association, get_alignment

_MAX_SEPARATE_LABELS = 5


def compute_groups(parts: Sequence[Association], rows: Sequence[Example], correct: Sequence[bool]) -> list[Group]:
    """Group `rows` by label and by their alignment with `parts`. `correct` is the model's result on each row.

    With many labels, those that `parts` do not predict share one group.
    """
    labels = {row.label for row in rows}
    if len(labels) > _MAX_SEPARATE_LABELS:
        labels = {label for part in parts for label in part.labels}
    outcomes = defaultdict[tuple[str | None, Alignment], list[bool]](list)
    for row, is_correct in zip(rows, correct, strict=True):
        outcomes[row.label if row.label in labels else None, get_alignment(row, parts)].append(is_correct)
    keys = sorted(outcomes, key=lambda key: (key[0] is None, key[0] or "", key[1]))
    return [_build_group(*key, sum(outcomes[key]), len(outcomes[key])) for key in keys]


def _build_group(label: str | None, alignment: Alignment, correct_count: int, row_count: int) -> Group:
    accuracy = correct_count / row_count
    return Group(label, alignment, row_count, accuracy, *compute_wilson_interval(accuracy, row_count))


def estimate_harm(groups: Sequence[Group]) -> Effect | None:
    """Estimate the excess errors on the rows that the feature misleads on, as a fraction of all rows of `groups`.

    They are compared with the other rows of their label. The interval is Agresti and Caffo's, for fixed group sizes.
    """
    excess, variance, row_count, total = 0.0, 0.0, 0, sum(group.rows for group in groups)
    for group in (group for group in groups if group.feature == "disagrees"):
        others = [other for other in groups if other.label == group.label and other is not group]
        if reference_count := sum(other.rows for other in others):
            reference = sum(other.rows * other.accuracy for other in others) / reference_count
            excess += group.rows * (reference - group.accuracy)
            variances = _compute_variance(reference, reference_count), _compute_variance(group.accuracy, group.rows)
            variance += group.rows**2 * sum(variances)
            row_count += group.rows
    if not row_count:
        return None
    margin = Z_95 * math.sqrt(variance)
    return Effect(excess / total, (excess - margin) / total, (excess + margin) / total, row_count)


def _compute_variance(accuracy: float, row_count: int) -> float:
    adjusted = (accuracy * row_count + 1) / (row_count + 2)
    return adjusted * (1 - adjusted) / (row_count + 2)
