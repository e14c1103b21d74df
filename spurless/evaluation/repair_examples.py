"""The test rows on which the report shows the baseline and a repair side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from spurless.attribution.results import Importance
from spurless.config.settings import BASELINE, MAIN_TEST
from spurless.evaluation.predictions import Prediction
from spurless.examples import Example, shuffle_rows
from spurless.features.association import Association

_MAX_EXAMPLES, _SHORT_ROW_LENGTH = 4, 200


@dataclass(frozen=True)
class RepairExample:
    row: Example
    shortcuts: list[str]
    """The names of the shortcuts in `row` that predict the baseline's wrong label."""
    predictions: dict[str, Prediction]  # By model: the baseline, then any repair.
    importance: dict[str, dict[str, Importance]] = field(default_factory=dict)
    """By model and attribution method, for the label of `row`. Empty without a trained repair."""


@dataclass(frozen=True)
class RepairExamples:
    examples: list[RepairExample] = field(default_factory=list)
    error_count: int = 0
    """The baseline's errors from which `examples` were sampled."""
    corrected_count: int = 0
    """Those of them that the repair predicts correctly."""


def select_featured_method(recommended: str, trained_methods: Sequence[str]) -> str:
    """Return `recommended` if it is a repair, else the first of `trained_methods`, else the baseline."""
    return next(iter(trained_methods), BASELINE) if recommended == BASELINE else recommended


def select_repair_examples(
    rows: Sequence[Example], predictions: Sequence[Prediction], shortcuts: Sequence[Association], method: str, seed: int
) -> RepairExamples:
    """Sample short test `rows` on which the baseline predicts the wrong label of one of `shortcuts`.

    If there are none and `method` is a repair, any error qualifies. The predictions of `method` affect no choice.
    """
    by_model: dict[str, dict[str, Prediction]] = {BASELINE: {}, method: {}}
    for item in predictions:
        if item.model in by_model and item.set == MAIN_TEST and not item.repeat:
            by_model[item.model][item.row_id] = item
    # The probability is 0 for a label that the model lacks, which has no word importance.
    baseline = {key: item for key, item in by_model[BASELINE].items() if not item.correct and item.probability}
    errors = shuffle_rows((row for row in rows if row.id in baseline), "example", seed)
    errors.sort(key=lambda row: max(_SHORT_ROW_LENGTH, sum(map(len, row.texts))))
    names = {row.id: _list_misleading_names(row, baseline[row.id].prediction, shortcuts) for row in errors}
    candidates = [row for row in errors if names[row.id]] or (errors if method != BASELINE else [])
    examples = [
        RepairExample(row, names[row.id], {model: items[row.id] for model, items in by_model.items()})
        for row in _interleave_by_shortcut(candidates, names, shortcuts)[:_MAX_EXAMPLES]
    ]
    return RepairExamples(examples, len(candidates), sum(by_model[method][row.id].correct for row in candidates))


def _list_misleading_names(row: Example, predicted_label: str, shortcuts: Sequence[Association]) -> list[str]:
    opposing = (item.feature for item in shortcuts if predicted_label in item.labels and row.label not in item.labels)
    return list(dict.fromkeys(feature.name for feature in opposing if feature.detect(row)))


def _interleave_by_shortcut(
    rows: Sequence[Example], names: Mapping[str, list[str]], shortcuts: Sequence[Association]
) -> list[Example]:
    """Order the short ones of `rows` round-robin over `shortcuts`, whose `names` are by row id. The others follow."""
    short_rows = [row for row in rows if sum(map(len, row.texts)) <= _SHORT_ROW_LENGTH]
    queues = [[row for row in short_rows if item.feature.name in names[row.id]] for item in shortcuts]
    return list(dict.fromkeys([*filter(None, chain(*zip_longest(*queues))), *rows]))
