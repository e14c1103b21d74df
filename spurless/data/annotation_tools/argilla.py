"""Argilla 2's records, nested (`to_json`) or flattened (`to_datasets`, `to_hub`), and Argilla 1's datasets."""

import re
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from spurless.config.schema import ColumnSettings
from spurless.data.annotation_tools.annotations import apply_majority_vote, format_choices, parse_list
from spurless.data.columns import get_column_index, infer_columns
from spurless.data.table import Record, Table
from spurless.errors import SpurlessError

_METADATA_KEYS = ("id", "status", "_server_id", "inserted_at", "updated_at", "external_id", "metadata")
_ANNOTATION_NAME = re.compile(r"\.responses|[.-]suggestion")
_RECORD_KEYS = {"annotation", "annotation_agent", "prediction_agent"}


def read_records(table: Table, columns: ColumnSettings) -> tuple[Table, ColumnSettings] | None:
    """Take each record's label from its submitted responses. Suggestions are ignored."""
    field_names = [name for name in table.header if name.startswith("fields.")]
    if not (questions := [name for name in table.header if _is_question(table, name, bool(field_names))]):
        if "_server_id" in table.header and not columns.label:
            raise SpurlessError(f"{table.path}: no Argilla record has a response. Suggestions are not labels.")
        return None
    other_names = [name for name in table.header if name not in (*_METADATA_KEYS, *questions)]
    text_names = field_names or [name for name in other_names if not _ANNOTATION_NAME.search(name)]
    votes = {name: {row.number: _collect_votes(table, row, name) for row in table.records} for name in questions}
    for index, name in enumerate(table.header):
        if name in votes:
            records = [row.replace_cell(index, next(iter(votes[name][row.number]), "")) for row in table.records]
            table = replace(table, records=records)
    columns = infer_columns(table, columns, text_names, questions)
    label_index = get_column_index(table, columns.label or "")
    if (label_votes := votes.get(table.header[label_index])) is None:
        return table, columns
    message = "Argilla records without a submitted response. Left out."
    table = table.drop_rows("unannotated", message, lambda record: not label_votes[record.number])
    return apply_majority_vote(table, label_index, label_votes), columns


def _is_question(table: Table, name: str, has_fields: bool) -> bool:
    """Return whether the column holds the responses to a question."""
    names = table.header
    if _is_single_response(table, name):
        return True
    if name.endswith(".responses"):
        return f"{name}.users" in names or "_server_id" in names
    has_suggestion = f"{name.removesuffix('.value')}-suggestion" in names
    if name.endswith(".value"):
        return has_suggestion
    if not (has_suggestion or (has_fields and name.startswith("responses."))):
        return False
    index = names.index(name)
    return all(isinstance(item, dict) for record in table.records for item in parse_list(record.cells[index]))


def _is_single_response(table: Table, name: str) -> bool:
    """Return whether the column is Argilla 1's `annotation`, in which a list is one response with several labels."""
    return name == "annotation" and _RECORD_KEYS.issubset(table.header)


def _collect_votes(table: Table, record: Record, question: str) -> list[str]:
    """Return the submitted values. `to_json` omits a response's status, so the record's status is the default."""
    cells = dict(zip(table.header, record.cells, strict=True))
    default_status = "submitted" if cells.get("status", "") in ("", "completed", "Validated") else None
    items = parse_list(cells[question])
    responses: list[tuple[Any, Any]]
    if _is_single_response(table, question):
        responses = [(items, None)]
    elif question.endswith((".responses", ".value")):
        responses = list(zip_longest(items, parse_list(cells.get(f"{question.removesuffix('.value')}.status", ""))))
    else:
        responses = [(item.get("value"), item.get("status")) for item in items]
    labels = (format_choices(value) for value, status in responses if (status or default_status) == "submitted")
    return list(filter(None, labels))
