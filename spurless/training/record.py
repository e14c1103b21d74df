"""The record of a training run. It is stored in the model directory, so the field names are a file format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ValidationRecord:
    step: int
    accuracy: float
    right_probability: float  # The mean probability of the gold label.
    test_accuracy: float | None = None  # Set by `train.watch_test`. Never used for checkpoint selection.


@dataclass(frozen=True)
class TrainingRecord:
    rows: int
    step_budget: int
    kept_step: int
    truncated_share: float
    precision: str
    checks: list[ValidationRecord]
    from_baseline: bool
    frozen_layers: int = 0  # The lower layers that equal the baseline's.

    @property
    def best_on_test(self) -> float | None:
        """The highest test accuracy of any checkpoint, as reported by a paper that selects on the test set."""
        return max((record.test_accuracy for record in self.checks if record.test_accuracy is not None), default=None)
