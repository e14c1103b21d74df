"""Chooses the strength of a repair on validation rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from spurless.config.objective import list_named_metrics
from spurless.config.schema import CompareSettings
from spurless.config.settings import BASELINE, VALIDATION, Settings
from spurless.evaluation.metrics import summarize_predictions
from spurless.evaluation.predictions import Prediction
from spurless.evaluation.recommendation import Criterion, ModelSelector


@dataclass(frozen=True)
class StrengthPoint:
    """Scores on validation rows. The strength 0 is the baseline."""

    strength: float
    accuracy: float
    worst_group_accuracy: float | None
    criterion_score: float


@dataclass(frozen=True)
class StrengthCurve:
    chosen: float
    is_acceptable: bool
    """False if no strength clearly helps within the limits. `chosen` is then the one nearest to 1."""
    criterion: Criterion
    points: list[StrengthPoint]


@dataclass(frozen=True)
class Strengths:
    curves: dict[int, dict[str, StrengthCurve]]
    """By seed offset and method. A method that changed nothing has none."""
    has_unremovable: bool
    """See `ModelSelector`."""


def choose_strength(
    predictions: Mapping[float, Sequence[Prediction]], settings: Settings, has_unremovable: bool
) -> StrengthCurve:
    """Choose among the keys of `predictions`, which are of the selection sets, by the rule that recommends a method."""
    names = {strength: str(strength) if strength else BASELINE for strength in sorted(predictions)}
    rows = [replace(row, model=name, repeat=0) for strength, name in names.items() for row in predictions[strength]]
    # With a fixed number of resamples, a change to `compare.resamples` scores no model again.
    compare = settings.compare.model_copy(update={"resamples": CompareSettings().resamples})
    candidates = [name for name in names.values() if name != BASELINE]
    results = summarize_predictions(rows, compare, settings.seed, candidates, list_named_metrics(settings))
    selector = ModelSelector(results, rows, compare, has_unremovable)
    fallback = min(candidates, key=lambda name: abs(float(name) - 1)), selector.criteria[0]
    chosen, criterion = (selection := selector.select_model(candidates)) or fallback
    points = [
        StrengthPoint(
            strength,
            results[name][VALIDATION].scores["accuracy"].value,
            results[name][VALIDATION].worst_group_accuracy,
            results[name][criterion.set].scores[criterion.metric].value,
        )
        for strength, name in names.items()
    ]
    return StrengthCurve(float(chosen), selection is not None, criterion, points)
