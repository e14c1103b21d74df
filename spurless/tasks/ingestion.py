"""Reads a project's splits and extra test sets, for any task."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.settings import Settings
from spurless.data.catalogue import DataSource, open_source
from spurless.data.dataset import DataIssue, Dataset, Provenance
from spurless.data.planting import build_planted_association, plant_phrases, shuffle_labels
from spurless.data.schema import DatasetSchema
from spurless.data.slices import check_slice_columns
from spurless.data.splits import Splits, drop_overlapping_rows
from spurless.data.validation import ValidationResult, open_test_source
from spurless.errors import SpurlessError
from spurless.examples import Example, subsample_rows
from spurless.seeding import compute_hash
from spurless.tasks.registry import check_extra_examples, get_task

_EXTRA_EXAMPLE_REASON = "added from repair.extra_examples"


def open_data_source(settings: Settings) -> DataSource:
    """Open the data set that `settings.data` names."""
    return open_source(settings.data.source, settings.data, settings.data.fold)


def inspect_project(settings: Settings, source: DataSource | None = None) -> ValidationResult:
    """Validate `source`, by default that of `settings`, and raise its first blocking error."""
    result = get_task(settings).reading.inspect_source(source or open_data_source(settings), settings)
    if result.blocking_errors:
        raise SpurlessError(f"{settings.data.source}: {result.blocking_errors[0]}")
    return result


def check_slices(settings: Settings, source: DataSource) -> None:
    """Raise unless each of `data.slices` is a column of `source` or of one of the `tests` of `settings`."""
    test_sources = (open_test_source(path, settings.data) for path in settings.tests.values())
    check_slice_columns(settings.data.slices, chain([source], test_sources))


def get_label_descriptions(result: ValidationResult) -> LabelDescriptions:
    """Return the label descriptions of `result`, overridden by those of its catalogue entry."""
    entry, descriptions = result.source.entry, result.label_descriptions
    return LabelDescriptions(entry.description or descriptions.description, descriptions.labels | entry.meanings)


def read_dataset(settings: Settings) -> Dataset:
    """Read and split the data of `settings`, then apply its subsampling, planted shortcuts and label shuffling."""
    result, data = inspect_project(settings), settings.data
    check_slices(settings, result.source)
    entry, seed = result.source.entry, data.split_seed
    plants = entry.plant + data.plant
    splits = result.splits | {"train": subsample_rows(result.splits["train"], data.max_train_rows, seed)}
    planted = [build_planted_association(plant, splits["train"]) for plant in plants]
    train, validation, test = (
        plant_phrases(splits[name], [plant for plant in plants if name in plant.splits], seed)
        for name in ("train", "validation", "test")
    )
    if data.shuffle_labels:
        train, validation = shuffle_labels(train, seed), shuffle_labels(validation, seed)
    sizes = {"train": len(train), "validation": len(validation), "test": len(test)}
    provenance = Provenance(entry.name, entry.credit, entry.licence, sizes, result.split_method, result.issues, planted)
    revised = _read_revised_validation(settings, result.splits) if entry.revised_in else []
    return Dataset(train, validation, test, revised, get_label_descriptions(result), provenance)


def _read_revised_validation(settings: Settings, splits: Splits) -> list[Example]:
    """Return the revised validation rows, deduplicated: sets that revise either side of a pair share originals."""
    labels = DatasetSchema.from_rows(splits["train"]).labels
    sets = get_task(settings).reading.read_revised_sets(settings.data, labels, "validation")
    rows = {row.id: row for revised_rows in sets for row in revised_rows if row.label in labels}
    return drop_overlapping_rows(list(rows.values()), splits["train"] + splits["test"])


def read_test_set(path: Path, settings: Settings, seen: list[Example]) -> list[Example]:
    """Return the test rows in `path` that are not among the `seen` training and validation rows."""
    rows, _ = get_task(settings).reading.inspect_test_set(path, settings.data, seen)
    if not rows:
        raise SpurlessError(f"{path} has no test row that is not also in the training or validation data.")
    return rows


def read_extra_examples(
    path: Path, settings: Settings, train: list[Example], held_out: list[Example]
) -> tuple[list[Example], list[DataIssue]]:
    """Return the rows in `path` that may be added to `train`, and the file's issues. Those in `held_out` would leak.

    They have no `source_id`, and their ids differ from those of equal training rows.
    """
    check_extra_examples(settings)
    try:
        rows, issues = get_task(settings).reading.inspect_extra_examples(path, settings.data, train, held_out)
    except SpurlessError as error:
        raise SpurlessError(f"repair.extra_examples: {error}") from error
    if not rows:
        raise SpurlessError(
            f"repair.extra_examples: {path} has no row that is not also in the validation or test data."
        )
    reason = _EXTRA_EXAMPLE_REASON
    return [replace(row, id=compute_hash(row.id, "extra"), source_id=None, reason=reason) for row in rows], issues
