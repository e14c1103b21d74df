"""A feature together with the labels that it predicts."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator
from pydantic.dataclasses import dataclass
from pydantic_core import to_jsonable_python

from spurless.examples import Example
from spurless.features.base import Feature
from spurless.features.registry import parse_feature

Alignment = Literal["absent", "agrees", "disagrees"]


@dataclass(frozen=True, config=ConfigDict(validate_by_name=True))
class Association:
    feature: Annotated[
        Feature, PlainValidator(parse_feature), PlainSerializer(lambda v: to_jsonable_python(v)), Field(alias="phrase")
    ]
    """Stored under the released key `phrase`."""
    labels: tuple[str, ...]
    """The strongest association first."""

    def find_supporting_rows(self, rows: Sequence[Example], limit: int | None = None) -> list[Example]:
        """Return the first `limit` of `rows` that have the feature and one of its labels."""
        return list(islice((row for row in rows if row.label in self.labels and self.feature.detect(row)), limit))


def get_alignment(row: Example, associations: Sequence[Association]) -> Alignment:
    """Return whether `row` has none of `associations`, or else whether all that it has predict its label."""
    agreements = [row.label in item.labels for item in associations if item.feature.detect(row)]
    return "absent" if not agreements else "agrees" if all(agreements) else "disagrees"
