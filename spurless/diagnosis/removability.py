"""Determines which shortcuts can be removed from a row without invalidating its label."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from spurless.diagnosis.effects import MIN_ROWS, Probabilities, estimate_unpaired_effect
from spurless.diagnosis.results import MAX_REMOVAL_LOSS
from spurless.examples import Example, group_by_label, shuffle_rows
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.features.concepts import Concept
from spurless.models.interface import Predictor, RowEvaluation
from spurless.tasks.challenge_sets import remove_shortcuts
lazy from spurless.tasks.classification.reference import ReferenceModel

_MAX_ROWS = 256
_MIN_SUPPORTING_ROWS = 32
_MAX_CLASS_COVERAGE = 0.75
_MIN_GAIN_OVER_PRIOR = 0.2  # A fraction of the distance from a label's prior to certainty.


def select_scorer(shortcuts: Sequence[Association], train: Sequence[Example], baseline: Predictor) -> Predictor:
    """Return the model that scores rows after `shortcuts` are removed.

    That is `baseline`, unless shortcuts cover so much of a class in `train` that it saw few rows of it without one.
    """
    for label, rows in group_by_label(train).items():
        features = [shortcut.feature for shortcut in shortcuts if label in shortcut.labels]
        if sum(_contains_any(row, features) for row in rows) > _MAX_CLASS_COVERAGE * len(rows):
            return _CrossFittedReference(remove_shortcuts(train, [shortcut.feature for shortcut in shortcuts]))
    return baseline


def find_removable(
    shortcuts: Sequence[Association],
    train: Sequence[Example],
    validation: Sequence[Example],
    scorer: Predictor,
    seed: int,
) -> list[Feature]:
    """Return the `shortcuts` after whose removal `scorer` does about as well as on shortcut-free `validation` rows.

    An identity concept is never removable: it does not justify a label, but a hateful post needs its target.
    """
    train, validation = shuffle_rows(train, "removal", seed), shuffle_rows(validation, "removal", seed)
    clean_rows = [row for row in validation if not _contains_any(row, [shortcut.feature for shortcut in shortcuts])]

    def is_removable(shortcut: Association) -> bool:
        if isinstance(shortcut.feature, Concept) and shortcut.feature.entry:
            return False
        supporting_rows = shortcut.find_supporting_rows(validation, _MAX_ROWS)
        supporting_rows += shortcut.find_supporting_rows(train, max(0, _MIN_SUPPORTING_ROWS - len(supporting_rows)))
        if len(supporting_rows) < MIN_ROWS:
            return False
        remainder = score_labels(scorer, remove_shortcuts(supporting_rows, [shortcut.feature]))
        reference_rows = list(islice((row for row in clean_rows if row.label in shortcut.labels), _MAX_ROWS))
        effect = estimate_unpaired_effect(score_labels(scorer, reference_rows), remainder)
        if effect and (effect.loss <= MAX_REMOVAL_LOSS or effect.low > 0):
            return effect.loss <= MAX_REMOVAL_LOSS
        # The comparison is inconclusive, so the remainder must predict the label by itself.
        prior = sum(row.label in shortcut.labels for row in train) / len(train) / len(shortcut.labels)
        return bool(remainder.mean() >= prior + _MIN_GAIN_OVER_PRIOR * (1 - prior))

    return [shortcut.feature for shortcut in shortcuts if shortcut.feature.can_remove and is_removable(shortcut)]


def score_labels(scorer: Predictor, rows: Sequence[Example]) -> Probabilities:
    """Return the probability that `scorer` assigns to the gold label of each of `rows`."""
    return np.array([evaluation.probability for evaluation in scorer.evaluate_rows(rows)] if rows else [])


def _contains_any(row: Example, features: Sequence[Feature]) -> bool:
    return any(feature.detect(row) for feature in features)


class _CrossFittedReference:
    """Two TF-IDF models, each fitted to half of `train`. No row is scored by the model that was fitted to it."""

    def __init__(self, train: Sequence[Example]) -> None:
        classes = group_by_label(shuffle_rows(train, "folds")).values()
        first, second = [row for rows in classes for row in rows[::2]], [row for rows in classes for row in rows[1::2]]
        self._first_ids = {row.id for row in first}
        self._models = ReferenceModel(first), ReferenceModel(second)

    def evaluate_rows(self, rows: Sequence[Example]) -> list[RowEvaluation]:
        """Evaluate each of `rows` with the model of the other fold."""
        by_model = [model.evaluate_rows(rows) for model in self._models]
        return [by_model[row.id in self._first_ids][index] for index, row in enumerate(rows)]
