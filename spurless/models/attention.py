"""Statistics of a solver's attention at the step that predicts the operation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AttendedWord:
    word: str
    label: str
    rows: int  # The number of rows in which the word has the highest attention weight.
    share: float  # That number as a fraction of the solved one-operator problems with this label.
    weight: float  # The word's mean attention weight in those rows.
