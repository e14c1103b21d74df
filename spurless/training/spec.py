"""What a repair changes in the training of the audited model."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from spurless.examples import Example

MAX_MINOR_FRACTION = 0.2  # Fewer added rows than this fraction of the training set need no retraining of all layers.


@dataclass(frozen=True)
class TrainingSpec:
    rows: list[Example] = field(default_factory=list)
    """The rows that are added to the training set."""
    _: KW_ONLY
    sample_weights: dict[str, float] = field(default_factory=dict)
    """By row id. The default is 1. A row with the weight 0 is not trained on, which lets an edited copy replace it."""
    logit_offsets: dict[str, dict[str, float]] = field(default_factory=dict)
    """By row id and label. They are added to the logits in the training loss only. The default is 0."""
    initial_weights: Literal["auto", "pretrained"] = "auto"
    """`auto` continues from the baseline on large data. A user's trained model has no pretrained weights to reload."""

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.sample_weights or self.logit_offsets)

    @property
    def adjusts_loss(self) -> bool:
        return bool(self.logit_offsets) or any(self.sample_weights.values())

    def describe_changes(self) -> str:
        """Return the number of rows that each part of the spec affects."""
        weighted_count = sum(map(bool, self.sample_weights.values()))
        counts = {
            "replaced rows": len(self.sample_weights) - weighted_count,
            "sample weights": weighted_count,
            "rows with logit offsets": len(self.logit_offsets),
        }
        return ", ".join([f"{len(self.rows)} new rows", *(f"{n} {noun}" for noun, n in counts.items() if n)])

    def get_weight(self, row: Example) -> float:
        """Return the sample weight of `row`."""
        return self.sample_weights.get(row.id, 1.0)

    def drop_replaced(self, rows: Iterable[Example]) -> list[Example]:
        """Return those of `rows` whose weight is not 0."""
        return [row for row in rows if self.get_weight(row)]


@dataclass(frozen=True)
class ControlledSpec:
    repair: TrainingSpec
    control: TrainingSpec
    """Changes as many rows by the same amounts as `repair`, but random ones."""
