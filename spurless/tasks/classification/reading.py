"""Validates and splits classification data, and writes the repaired training set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spurless.config.schema import DataSettings
from spurless.config.settings import MAIN_TEST, Settings
from spurless.data import validation
from spurless.data.catalogue import DataSource, open_source
from spurless.data.columns import get_column_index
from spurless.data.dataset import DataIssue
from spurless.data.export import NO_LOSS_TERMS, LossTerms, write_training_rows
from spurless.data.label_mapping import map_labels
from spurless.data.row_issues import find_classification_issues, prefix_messages, report_rows
from spurless.data.schema import DatasetSchema
from spurless.data.slices import normalize_slices
from spurless.data.split_assignment import assign_splits, find_split_column
from spurless.data.splits import drop_overlapping_rows
from spurless.data.validation import ValidationResult
from spurless.errors import SpurlessError
from spurless.examples import Example
from spurless.models.hub import read_classifier_labels
from spurless.text.gender import fill_template

# A new or mistyped label drops a few held-out rows. A larger fraction means that the label sets do not match.
_MAX_UNKNOWN_FRACTION = 0.2


def inspect_source(source: DataSource, settings: Settings) -> ValidationResult:
    """Validate the rows of `source` and split them by `settings`."""
    data, member, needs_test = settings.data, settings.audited_member, MAIN_TEST not in settings.tests
    if data.keep_overlap:
        raise SpurlessError("data.keep_overlap applies to word problems only; set it to false.")
    model_labels = read_classifier_labels(member.model) if member.trained else []
    rows_by_split, label_issues = map_labels(source, data.rename_labels, model_labels)
    rows_by_split, slice_issues = normalize_slices(source, rows_by_split, data.slices)
    rows = [row for split_rows in rows_by_split.values() for row in split_rows]
    if model_labels and (unknown := sorted({row.label for row in rows} - set(model_labels))):
        raise SpurlessError(
            f"{data.source} has the labels {unknown[:10]}, but the model's are {model_labels[:40]}. "
            f'Map them with --set "data.rename_labels={{{unknown[0]!r}: {model_labels[0]!r}, ...}}".'
        )
    splits, method = assign_splits(source, rows_by_split, data, needs_test)
    splits, overlap_issues = validation.remove_split_overlap(source, splits)
    known_labels = set(model_labels) or {row.label for row in splits["train"]}
    held_out = splits["validation"] + splits["test"]
    unknown_rows = [row for row in held_out if row.label not in known_labels]
    issues = [*label_issues, *slice_issues, *find_classification_issues(source, rows), *overlap_issues]
    issues += report_rows(source, "untrained_labels", unknown_rows, "A label that no training row has. Left out.")
    splits = {name: [row for row in split if row.label in known_labels] for name, split in splits.items()}
    errors = list(validation.find_split_errors(splits, method, data, needs_test))
    if len(unknown_rows) > _MAX_UNKNOWN_FRACTION * len(held_out):
        hint = "Is the file sorted or grouped by label?"
        errors.append(f"{len(unknown_rows)} held-out rows have a label that no training row has. {hint}")
    return ValidationResult(source, rows, splits, method, issues, errors)


def inspect_test_set(path: Path, settings: DataSettings, seen: list[Example]) -> tuple[list[Example], list[DataIssue]]:
    """Return the rows in `path` that have a known label and are not among `seen`, and the issues of the file."""
    source, rows, issues = _read_matching_rows(path, settings, seen, ("test", "all"))
    unseen_rows, overlap_issues = validation.drop_seen_rows(source, rows, seen)
    return _drop_unknown_labels(unseen_rows, seen), issues + overlap_issues


def inspect_extra_examples(
    path: Path, settings: DataSettings, train: list[Example], held_out: list[Example]
) -> tuple[list[Example], list[DataIssue]]:
    """Return the rows in `path` that have a label of `train` and are not among `held_out`, and the file's issues."""
    settings = settings.model_copy(update={"slices": ()})
    source, rows, issues = _read_matching_rows(path, settings, train, ("train", "all", "test"))
    kept_rows = drop_overlapping_rows(rows, held_out)
    message = f"Leak: rows of {path.name} that the validation set or a test set has too. Left out of the repair."
    issues += report_rows(source, "split_overlap", set(rows) - set(kept_rows), message)
    return _drop_unknown_labels(kept_rows, train), issues


def _read_matching_rows(
    path: Path, settings: DataSettings, reference: list[Example], split_names: Sequence[str]
) -> tuple[DataSource, list[Example], list[DataIssue]]:
    """Read the first of `split_names` that `path` has. Raise unless its labels and text count match `reference`."""
    source, known_labels = validation.open_test_source(path, settings), DatasetSchema.from_rows(reference).labels
    rows_by_split, label_issues = map_labels(source, settings.rename_labels, known_labels)
    rows_by_split, slice_issues = normalize_slices(source, rows_by_split, settings.slices, reference)
    rows = next(filter(None, map(rows_by_split.get, split_names)), [])
    if source.entry.gender_templates:
        rows = [replace(filled, slices=row.slices) for row in rows for filled in fill_template(row)]
    unknown_rows = [row for row in rows if row.label not in known_labels]
    if len(unknown_rows) > _MAX_UNKNOWN_FRACTION * len(rows):
        unknown = DatasetSchema.from_rows(unknown_rows).labels[:10]
        raise SpurlessError(f"{path} has the labels {unknown}, which the training data lacks.")
    if rows and rows[0].is_pair != reference[0].is_pair:
        text_count, expected_count = len(rows[0].texts), len(reference[0].texts)
        raise SpurlessError(f"{path} has {text_count} texts a row, the training data {expected_count}.")
    issues = prefix_messages(path.name, label_issues + slice_issues)
    message = f"Rows of {path.name} whose label no training row has. Left out."
    return source, rows, [*issues, *report_rows(source, "untrained_labels", unknown_rows, message)]


def _drop_unknown_labels(rows: list[Example], reference: list[Example]) -> list[Example]:
    known_labels = {row.label for row in reference}
    return [row for row in rows if row.label in known_labels]


def write_training_set(
    directory: Path,
    source: DataSource,
    train: Sequence[Example],
    added: Sequence[Example],
    terms: LossTerms = NO_LOSS_TERMS,
) -> None:
    """Write `train` and `added` with their loss `terms`, in the columns of `source`.

    An added row copies its source row's other cells. Without a source they are empty, except for the split.
    """
    table, columns = source.main_file.table, source.main_file.columns
    text_indices = [get_column_index(table, name) for name in (columns.text, columns.pair) if name]
    label_index, labels = get_column_index(table, columns.label or ""), {row.id: row.label for row in train}
    # A flipped label is written as the file's raw value, from before `data.rename_labels`.
    raw_labels = {row.label: source.records[row.id].cells[label_index] for row in reversed(train)}
    empty_cells = [""] * len(table.header)
    if split_column := find_split_column(source, columns):
        empty_cells[get_column_index(table, split_column)] = "train"

    def build_cells(row: Example, record_id: str | None) -> list[str]:
        cells = list(source.records[record_id].cells if record_id else empty_cells)
        for index, text in zip(text_indices, row.texts, strict=True):
            cells[index] = cells[index] if cells[index].strip() == text else text
        if row.label != labels.get(record_id or ""):
            cells[label_index] = raw_labels[row.label]
        return cells

    write_training_rows(directory, source, table.header, build_cells, train, added, terms)


def read_revised_sets(settings: DataSettings, labels: Sequence[str], split: str) -> list[list[Example]]:
    """Return the original and revised rows of `split` in each `revised_in` data set, mapped to `labels`."""
    settings = settings.model_copy(update={"slices": ()})
    names = open_source(settings.source, settings).entry.revised_in
    sources = (open_source(settings.source.with_name(name), settings) for name in names)
    return [map_labels(source, settings.rename_labels, labels)[0].get(split, []) for source in sources]
