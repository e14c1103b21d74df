"""Maps a classifier's raw labels to classes, and lists the rows that this drops or merges."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from spurless.data import labels
from spurless.data.catalogue import DataSource
from spurless.data.dataset import DataIssue
from spurless.data.labels import normalize_label
from spurless.data.row_issues import collect_table_issues, find_empty_rows, report_rows
from spurless.data.splits import Splits
from spurless.errors import SpurlessError
from spurless.examples import Example

_MAX_LISTED_MERGES = 8


def map_labels(
    source: DataSource, renames: Mapping[str, str | None], known_labels: Sequence[str]
) -> tuple[Splits, list[DataIssue]]:
    """Return the rows that have a text and a class, and the issues that list every other row of the source.

    `known_labels` are a model's or a training set's classes. Their spellings take precedence.
    """
    all_rows = [row for rows in source.splits.values() for row in rows]
    raw_labels = {row.label for row in all_rows if row.label}
    _check_class_count(source, len(raw_labels), 10 * labels.MAX_CLASSES)
    names, markers = _rename_labels(raw_labels, renames, source.main_file.class_names, known_labels)
    spellings = labels.find_canonical_spellings(names[row.label] for row in all_rows if row.label in names)
    _check_single_labels(source, all_rows, names)
    _check_class_count(source, len(spellings), labels.MAX_CLASSES)
    preferred = spellings | {normalize_label(label): label for label in known_labels}
    classes = {label: preferred[normalize_label(name)] for label, name in names.items()}

    unusable_ids = {row.id for row in all_rows if row.label not in classes or not all(row.texts)}
    unusable_ids |= {row.id for row in all_rows if row.source_id in unusable_ids}
    if all(row.id in unusable_ids for row in all_rows):
        path, text, label = source.main_file.table.path, source.main_file.columns.text, source.main_file.columns.label
        hint = f"{sorted(markers)} means that a row has no gold label." if markers else "Are the columns right?"
        raise SpurlessError(f"{path}: no row has both a text in {text!r} and a label in {label!r}. {hint}")
    dropped = [row for row in all_rows if row.id in unusable_ids]
    complete = [row for row in dropped if row.label and all(row.texts)]
    issues = [*collect_table_issues(source), *find_empty_rows(source, dropped)]
    message = (
        f"No gold label, marked as {' or '.join(map(repr, sorted(markers)))}. Left out. "
        "If that is a class, give it a name under data.rename_labels."
    )
    issues += report_rows(source, "no_gold_label", (row for row in complete if row.label in markers), message)
    message = "A label that data.rename_labels maps to null, or a revision of a row that was left out. Left out."
    issues += report_rows(source, "excluded_labels", (row for row in complete if row.label not in markers), message)
    issues += _report_merges(source, [row for row in all_rows if row.id not in unusable_ids], names, spellings)

    def map_label(row: Example) -> Example:
        return row if row.label == classes[row.label] else replace(row, label=classes[row.label])

    splits = {name: [row for row in rows if row.id not in unusable_ids] for name, rows in source.splits.items()}
    return {name: list(map(map_label, rows)) for name, rows in splits.items()}, issues


def _rename_labels(
    raw_labels: set[str], renames: Mapping[str, str | None], class_names: Mapping[str, str], known_labels: Sequence[str]
) -> tuple[dict[str, str], set[str]]:
    """Return the new name of each label that is kept, and the markers of a missing label.

    A key of `renames` may be a raw label or its name in `class_names`; an exact spelling takes precedence.
    """
    renames_by_key = {normalize_label(old): new for old, new in renames.items()}
    candidates = labels.find_no_label_markers(raw_labels, class_names) - set(known_labels)
    names: dict[str, str | None] = {}
    markers = set()
    for label in raw_labels:
        name = class_names.get(label) or labels.unwrap_label(label)
        if label in renames:
            names[label] = renames[label]
        elif keys := [key for key in (normalize_label(label), normalize_label(name)) if key in renames_by_key]:
            names[label] = renames_by_key[keys[0]]
        elif label in candidates or not name:
            markers.add(label)
        else:
            names[label] = name
    return {label: new for label, new in names.items() if new}, markers


def _check_class_count(source: DataSource, class_count: int, limit: int) -> None:
    if class_count > limit:
        raise SpurlessError(
            f"{source.main_file.table.path}: the column {source.main_file.columns.label!r} has {class_count:,} "
            f"different labels; the limit is {labels.MAX_CLASSES:,}. Is it the label column?"
        )


def _check_single_labels(source: DataSource, rows: list[Example], names: Mapping[str, str]) -> None:
    multiple = labels.find_multi_labels(set(names.values()))
    invalid = {label for label, name in names.items() if name in multiple or labels.is_nested(name)}
    if row := next((row for row in rows if row.label in invalid), None):
        content = "several labels" if names[row.label] in multiple else "nested data instead of one label"
        raise SpurlessError(
            f"{source.format_location(row)}: {row.label[:100]!r} has {content}; multi-label data is not "
            "supported. Keep one label per row. If this is one class, give it a plain name under data.rename_labels."
        )


def _report_merges(
    source: DataSource, rows: list[Example], names: Mapping[str, str], spellings: Mapping[str, str]
) -> Iterator[DataIssue]:
    """List the rows whose label is a less frequent spelling of another."""
    variants = defaultdict(set)
    for name in names.values():
        if name != (spelling := spellings[normalize_label(name)]):
            variants[spelling].add(name)
    merges = [f"{', '.join(map(repr, sorted(variants[spelling])))} into {spelling!r}" for spelling in sorted(variants)]
    merged_names = set[str]().union(*variants.values())
    message = (
        f"Merged labels: {'; '.join(merges[:_MAX_LISTED_MERGES])}{' and more' if merges[_MAX_LISTED_MERGES:] else ''}. "
        "To keep two spellings apart, give each a name under data.rename_labels."
    )
    return report_rows(source, "merged_labels", (row for row in rows if names[row.label] in merged_names), message)
