"""The label set and input shape of a data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from spurless.examples import Example


@dataclass(frozen=True)
class DatasetSchema:
    labels: list[str]
    """Sorted."""
    has_text_pairs: bool

    @classmethod
    def from_rows(cls, rows: Sequence[Example]) -> Self:
        """Infer the schema of `rows`, which all have the same number of texts."""
        return cls(sorted({row.label for row in rows}), bool(rows) and rows[0].is_pair)
