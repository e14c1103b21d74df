"""A data set's splits, provenance and data issues."""

from dataclasses import dataclass

from spurless.config.label_descriptions import LabelDescriptions
from spurless.examples import Example
from spurless.features.association import Association


@dataclass(frozen=True)
class DataIssue:
    kind: str
    message: str
    rows: list[int]


@dataclass(frozen=True)
class Provenance:
    name: str
    credit: str | None
    licence: str | None
    rows: dict[str, int]
    split_method: str
    problems: list[DataIssue]
    planted: list[Association]


@dataclass(frozen=True)
class Dataset:
    train: list[Example]
    validation: list[Example]
    test: list[Example]
    validation_revised: list[Example]
    """Validation rows and their human-written counterfactual revisions, if the data set has any."""
    label_descriptions: LabelDescriptions
    provenance: Provenance
