"""A value of a column that the model does not read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from spurless.examples import Example
from spurless.features.base import Feature


@dataclass(frozen=True)
class Metadata(Feature):
    """It cannot be edited, so its evidence is only observed, and it gets no verdict."""

    column: str = ""
    value: str = ""
    type: str = field(default="metadata", kw_only=True)
    kind: ClassVar[str] = "metadata"
    edit: ClassVar[str | None] = None
    can_insert: ClassVar[bool] = False
    can_remove: ClassVar[bool] = False

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        for column, value in dict.fromkeys(item for row in rows for item in row.slices):
            yield cls(f"{column}={value}", column=column, value=value)

    def detect(self, row: Example) -> bool:
        return (self.column, self.value) in row.slices

    def select_trial_rows(self, rows: Sequence[Example], labels: Sequence[str]) -> Iterator[Example]:
        return iter(())
