"""The rows that models are scored on, and the stored predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from spurless.examples import Example
from spurless.models.interface import Predictor, RowEvaluation

MEMBER_PREFIX, CONTROL_PREFIX = "members.", "controls."


class EvaluationItem(NamedTuple):
    set: str
    row: Example
    group: str  # The row's label and whether a shortcut is absent, agrees or disagrees with it.


@dataclass(frozen=True)
class Prediction:
    model: str
    set: str
    row_id: str
    source_id: str | None
    group: str
    label: str
    prediction: str
    correct: bool
    probability: float
    target: str | None = None  # The predicted equation of a word problem.
    slices: tuple[tuple[str, str], ...] = ()
    repeat: int = 0  # Which of `repair.more_seeds` trained the model; 0 for the one that can be recommended.
    labels: tuple[str, ...] = ()
    probabilities: tuple[float, ...] = ()  # Of `labels`; empty for a word problem, and beyond `MAX_RANKED_LABELS`.


def evaluate_shard(model: Predictor, rows: Sequence[Example]) -> list[RowEvaluation]:
    """Evaluate `rows` with `model`; a picklable shard function."""
    return model.evaluate_rows(rows)


def list_rows(items: Sequence[EvaluationItem]) -> list[Example]:
    """Return the distinct rows of `items`, so that a row that is in several sets is scored once."""
    return list(dict.fromkeys(item.row for item in items))


def build_predictions(
    items: Sequence[EvaluationItem], evaluations: Sequence[RowEvaluation], name: str, repeat: int = 0
) -> list[Prediction]:
    """Return the predictions of the model `name` for `items`, from its `evaluations` of `list_rows(items)`."""
    by_row, predictions = dict(zip(list_rows(items), evaluations, strict=True)), []
    for set_name, row, group in items:
        *outcome, probabilities = by_row[row]
        ranking = tuple(probabilities or {}), tuple((probabilities or {}).values())
        fields: Any = (row.id, row.source_id, group, row.label, *outcome, row.slices, repeat, *ranking)
        predictions.append(Prediction(name, set_name, *fields))
    return predictions
