"""Parsing of list-valued cells, and reduction of several annotations to one label."""

import ast
import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spurless.config.schema import ColumnSettings
from spurless.data.columns import get_column_index
from spurless.data.json_rows import format_cell
from spurless.data.table import Table, report_row_numbers

# NumPy prints an array without commas, and pandas writes that to CSV.
_ARRAY_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.]+)\s*,?""")


def parse_list(cell: str) -> list[Any]:
    """Return the items of a list in JSON, Python or NumPy notation. Any other non-empty cell is a single item."""
    if (cell := cell.strip()).startswith(("[", "{")):
        for parse in (json.loads, _parse_numpy_array, ast.literal_eval):
            try:
                value = parse(cell)
            except ValueError, SyntaxError, TypeError, RecursionError:
                continue
            return value if isinstance(value, list) else [value]
    return [cell] if cell else []


def _parse_numpy_array(cell: str) -> Any:
    return ast.literal_eval(_ARRAY_ITEM.sub(r"\1,", cell))


def format_choices(value: Any) -> str:
    """Return a single choice as a plain label, and several as a sorted JSON list."""
    return format_cell(sorted(map(format_cell, value)) if isinstance(value, list) else value)


def apply_majority_vote(table: Table, label_index: int, votes: Mapping[int, Sequence[str]]) -> Table:
    """Set each row's label to the most frequent of its `votes`, which are keyed by row number. Drop ties."""
    records, disputed_numbers, tied_numbers = [], [], set()
    for record in table.records:
        (label, count), *other_counts = Counter(filter(None, votes[record.number])).most_common() or [("", 0)]
        if other_counts and other_counts[0][1] == count:
            tied_numbers.add(record.number)
        elif other_counts:
            disputed_numbers.append(record.number)
        records.append(record.replace_cell(label_index, label))
    message = "Annotators disagree. The most frequent label is used."
    issues = report_row_numbers("majority_label", disputed_numbers, message)
    table = replace(table, records=records, issues=[*table.issues, *issues])
    message = "Annotators disagree, and no label is the most frequent. Left out."
    return table.drop_rows("tied_annotations", message, lambda record: record.number in tied_numbers)


def merge_task_rows(table: Table, columns: ColumnSettings, key_names: Iterable[str], vote_name: str) -> Table:
    """Merge rows with equal texts and equal `key_names` columns into the first, by a vote on the column `vote_name`."""
    key_indices = [get_column_index(table, name) for name in (columns.text, columns.pair, *key_names) if name]
    vote_index = get_column_index(table, vote_name)
    first_numbers: dict[Hashable, int] = {}
    votes: dict[int, list[str]] = {}
    for record in table.records:
        key = record.number if record.is_blank else tuple(record.cells[index] for index in key_indices)
        votes.setdefault(first_numbers.setdefault(key, record.number), []).append(record.cells[vote_index].strip())
    message = "Further annotations of an earlier row's task. Merged into that row."
    table = table.drop_rows("merged_annotations", message, lambda record: record.number not in votes)
    return apply_majority_vote(table, vote_index, votes)
