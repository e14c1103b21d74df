"""The settings that name a key of metrics.json."""

from typing import Annotated, Self

import regex
from pydantic import Field, FiniteFloat, model_validator

from spurless.files import StrictModel

MetricKey = Annotated[str, Field(pattern=r"^[^.]+\..+$")]

WORST_GROUP, AUC, SLICE = "worst_group_accuracy", "auc", "by"
PROBABILITY_GAP, CHANGED_SHARE = "probability_gap", "changed_share"
CLASS_ACCURACY, FALSE_POSITIVE_RATE = "class_accuracy", "false_positive_rate"
EQUAL_RECALL_RATE = "false_positive_rate_at_equal_recall"
METRICS_BY_LABEL = (CLASS_ACCURACY, FALSE_POSITIVE_RATE, EQUAL_RECALL_RATE)
METRIC_NAMES = (
    "accuracy",
    "macro_f1",
    WORST_GROUP,
    AUC,
    *METRICS_BY_LABEL,
    SLICE,
    "both_right",
    PROBABILITY_GAP,
    CHANGED_SHARE,
)
_LOWER_IS_BETTER = (FALSE_POSITIVE_RATE, EQUAL_RECALL_RATE, PROBABILITY_GAP, CHANGED_SHARE)
_KEY_SEPARATORS = regex.compile(r"[.,\s\p{Cc}]+")


class MetricLimit(StrictModel):
    metric: MetricKey
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError(f"the limit on {self.metric} needs min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"the limit on {self.metric} has min={self.min} above max={self.max}")
        return self

    def is_met_by(self, value: float) -> bool:
        """Return whether `value` is within both bounds."""
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


def split_metric_key(key: str) -> tuple[str, str]:
    """Return the set and the metric that `key` names, such as `test` and `class_accuracy.spam`."""
    set_name, _, metric = key.partition(".")
    return set_name, metric


def get_metric_sign(metric: str) -> int:
    """Return -1 if a lower value of `metric` is better, else 1."""
    return -1 if metric.partition(".")[0] in _LOWER_IS_BETTER else 1


def format_key_part(name: str) -> str:
    """Return `name` without the characters that a key cannot have. DVC joins the keys of a path with dots."""
    return _KEY_SEPARATORS.sub("_", name)
