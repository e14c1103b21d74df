"""Label Studio's exports: JSON has one task per row; JSON-MIN, CSV and TSV have one annotation per row."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from spurless.config.schema import ColumnSettings
from spurless.data.annotation_tools.annotations import apply_majority_vote, format_choices, merge_task_rows, parse_list
from spurless.data.columns import get_column_index, has_label_name, infer_columns
from spurless.data.table import Record, Table
from spurless.errors import SpurlessError

_CLASSIFICATION_TYPES = ("choices", "taxonomy", "rating", "selected")
_ANNOTATION_KEYS = ("id", "annotator", "annotation_id")
_METADATA_KEYS = (*_ANNOTATION_KEYS, "created_at", "updated_at", "lead_time", "agreement")


def read_tasks(table: Table, columns: ColumnSettings) -> tuple[Table, ColumnSettings] | None:
    """Replace `annotations` with one column per classification control. Predictions and drafts are ignored."""
    data_names = [name for name in table.header if name.startswith("data.")]
    key = "annotations" if "annotations" in table.header else "completions"  # The name before version 1.0.
    if not data_names or key not in table.header:
        return None
    index = table.header.index(key)
    annotations = {record.number: parse_list(record.cells[index]) for record in table.records}
    if not all(isinstance(item, dict) and "result" in item for items in annotations.values() for item in items):
        return None
    if not any(annotations.values()) and any(map(has_label_name, table.header)):
        return None  # An export has no label outside `data` and the annotations.
    votes = {number: _collect_votes(items) for number, items in annotations.items()}
    controls = list(dict.fromkeys(control for task_votes in votes.values() for control in task_votes))
    if not controls and not columns.label:
        raise SpurlessError(f"{table.path}: no Label Studio task has a submitted choice, taxonomy or rating.")
    table = table.drop_column(index)
    other_names = table.header
    label_names = [f"annotations.{control}" if control in other_names else control for control in controls]
    first_votes = {number: [votes[number].get(control, [""])[0] for control in controls] for number in votes}
    records = [Record(number, [*cells, *first_votes[number]]) for number, cells in table.records]
    table = replace(table, header=[*other_names, *label_names], records=records)
    columns = infer_columns(table, columns, data_names, label_names)
    if (label_index := get_column_index(table, columns.label or "")) < len(other_names):
        return table, columns
    control = controls[label_index - len(other_names)]
    message = "Label Studio tasks that were skipped or not annotated. Left out."
    table = table.drop_rows("unannotated", message, lambda record: control not in votes[record.number])
    control_votes = {number: task_votes.get(control, []) for number, task_votes in votes.items()}
    return apply_majority_vote(table, label_index, control_votes), columns


def read_annotation_rows(table: Table, columns: ColumnSettings) -> tuple[Table, ColumnSettings] | None:
    """Merge the annotations of each task into one row."""
    if not set(_ANNOTATION_KEYS) <= set(table.header):
        return None
    table = _merge_choice_columns(table)
    names = [name for name in table.header if name not in _METADATA_KEYS]
    # Unless the export sorts its columns, the controls lie between `id` and `annotator`, after the task's data.
    start, end, next_index = map(table.header.index, _ANNOTATION_KEYS)
    controls = [name for name in table.header[start:end] if name in names] if start and next_index == end + 1 else []
    # Without an export's timestamps or column order, the label is inferred as in any table.
    has_timestamps = not {"created_at", "lead_time"}.isdisjoint(table.header)
    columns = infer_columns(table, columns, names, controls or (names if has_timestamps or start else ()))
    table = table.map_column(get_column_index(table, columns.label or ""), _parse_label)
    return merge_task_rows(table, columns, ["id"], columns.label or ""), columns


def _collect_votes(annotations: list[dict[str, Any]]) -> dict[str, list[str]]:
    """Return each control's labels. Cancelled annotations do not count, and ground truth overrides the others."""
    submitted = [item for item in annotations if not (item.get("was_cancelled") or item.get("skipped"))]
    votes = defaultdict(list)
    for annotation in [annotation for annotation in submitted if annotation.get("ground_truth")] or submitted:
        for result in annotation["result"] if isinstance(annotation["result"], list) else ():
            if isinstance(result, dict) and (label := _get_label(result.get("value"))):
                votes[str(result.get("from_name", "label"))].append(label)
    return dict(votes)


def _get_label(value: Any) -> str:
    """Return the label in a result's `value`. A value with `start` classifies a span, not the text."""
    if not isinstance(value, dict) or "start" in value:
        return ""
    choices = next((value[key] for key in _CLASSIFICATION_TYPES if key in value), None)
    if isinstance(choices, list):  # A taxonomy's choice is a path.
        choices = [" > ".join(map(str, choice)) if isinstance(choice, list) else choice for choice in choices]
    return format_choices(choices)


def _parse_label(cell: str) -> str:
    """Unwrap a cell such as `{"choices": ["a", "b"]}` or `[{"rating": 3}]`."""
    items = parse_list(cell)
    return (_get_label(items[0]) if len(items) == 1 else "") or cell


def _merge_choice_columns(table: Table) -> Table:
    """Move `NAME.choices`, which flattening JSON-MIN's rows with several choices creates, into the column `NAME`."""
    for name in [name for name in table.header if f"{name}.choices" in table.header]:
        target, source = table.header.index(name), table.header.index(f"{name}.choices")
        records = [row.replace_cell(target, row.cells[target] or row.cells[source]) for row in table.records]
        table = replace(table, records=records).drop_column(source)
    return table
