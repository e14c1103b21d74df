"""The result of validating a data source, and the checks on splits that every task shares."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.schema import ColumnSettings, DataSettings
from spurless.data.catalogue import DataSource, open_source
from spurless.data.dataset import DataIssue
from spurless.data.row_issues import report_rows
from spurless.data.splits import KeyFunction, Splits, compute_content_key, drop_overlapping_rows
from spurless.examples import Example


@dataclass(frozen=True)
class ValidationResult:
    source: DataSource
    rows: list[Example]
    """Every row that has a text and a label."""
    splits: Splits
    split_method: str
    issues: list[DataIssue]
    blocking_errors: list[str]
    """Errors that prevent training or testing."""
    label_descriptions: LabelDescriptions = field(default_factory=LabelDescriptions)


def remove_split_overlap(
    source: DataSource, splits: Splits, key: KeyFunction = compute_content_key
) -> tuple[Splits, list[DataIssue]]:
    """Drop and report rows whose `key` recurs in a later split, in the order train, validation, test."""
    validation = drop_overlapping_rows(splits["validation"], splits["test"], key)
    train = drop_overlapping_rows(splits["train"], validation + splits["test"], key)
    retained_ids = {id(row) for row in train + validation}
    dropped = (row for row in splits["train"] + splits["validation"] if id(row) not in retained_ids)
    message = "Overlap between splits: a later split has the same text. Left out."
    issues = list(report_rows(source, "split_overlap", dropped, message))
    return splits | {"train": train, "validation": validation}, issues


def find_split_errors(splits: Splits, method: str, settings: DataSettings, needs_test: bool) -> Iterator[str]:
    """Yield a message for each of `splits` that cannot be used. `method` describes how they were made."""
    if len(labels := {row.label for row in splits["train"]}) < 2:
        yield f"Training needs at least two labels, but has {sorted(labels)}."
    for name in ("validation", "test") if needs_test else ("validation",):
        if not splits[name]:
            remedy = "Move the cut-off date" if settings.cutoff else f"Add rows or raise data.{name}_share"
            yield f"Too few rows, groups or dates to fill the {name} split, made {method}. {remedy}."


def open_test_source(path: Path, settings: DataSettings) -> DataSource:
    """Open the test file at `path` with only the text, pair and label columns of `settings`."""
    columns = ColumnSettings(text=settings.columns.text, pair=settings.columns.pair, label=settings.columns.label)
    return open_source(path, settings.model_copy(update={"columns": columns}))


def drop_seen_rows(
    source: DataSource, rows: list[Example], seen_rows: list[Example], key: KeyFunction = compute_content_key
) -> tuple[list[Example], list[DataIssue]]:
    """Drop and report a test file's `rows` whose `key` occurs in `seen_rows`, the training and validation rows."""
    unseen_rows = drop_overlapping_rows(rows, seen_rows, key)
    name = source.entry.name
    message = f"Overlap between splits: rows of {name} that the training file has too. Left out of the test."
    return unseen_rows, list(report_rows(source, "split_overlap", set(rows) - set(unseen_rows), message))
