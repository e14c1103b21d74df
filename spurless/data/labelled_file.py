"""Reads a file of any supported format as labelled examples."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from spurless.config.schema import ColumnSettings, FileSettings
from spurless.data.annotation_tools import resolve_annotations
from spurless.data.annotation_tools.hugging_face import get_class_names
from spurless.data.columns import find_column_index, get_column_index, is_unnamed
from spurless.data.dataset import DataIssue
from spurless.data.decoding import open_text
from spurless.data.formats import read_table
from spurless.data.labels import unwrap_label
from spurless.data.table import MAX_CHARACTERS, Record, Table, report_row_numbers
from spurless.errors import SpurlessError
from spurless.examples import Example
from spurless.seeding import compute_hash

FileFormat = Literal["table", "label_space_text", "text_tab_label"]
_MIN_ROW_LIKE_LINE_FRACTION = 0.8


@dataclass(frozen=True)
class LabelledFile:
    table: Table
    columns: ColumnSettings
    examples: list[Example]
    """One for each record of the table, even if its text or label is empty."""
    class_names: dict[str, str]
    """The names that the file's metadata gives to label codes."""
    slice_names: tuple[str, ...] = ()
    """Those of `data.slices` that name a column other than the texts and the label."""

    def get_column(self, name: str) -> dict[str, str]:
        """Return the stripped cells of the column `name`, by example id."""
        index = get_column_index(self.table, name)
        return {row.id: record.cells[index].strip() for row, record in self.rows}

    @property
    def rows(self) -> list[tuple[Example, Record]]:
        return list(zip(self.examples, self.table.records, strict=True))


def read_labelled_file(path: Path, settings: FileSettings, file_format: FileFormat = "table") -> LabelledFile:
    """Read the file at `path`. Ids depend only on row content, so edits to other rows do not change them."""
    table = read_table(path, settings) if file_format == "table" else _read_lines(path, file_format)
    if all(record.is_blank for record in table.records):
        raise SpurlessError(f"{path} has no rows.")
    table, columns = resolve_annotations(table, settings)
    indices = [get_column_index(table, name) for name in (columns.text, columns.pair, columns.label) if name]
    if not table.records:
        raise SpurlessError(f"{path} has no annotated rows. {' '.join(issue.message for issue in table.issues)}")
    issues = [*table.issues, *_find_embedded_rows(table, indices[-1]), *_find_unnamed_cells(table)]
    copy_counts: Counter[tuple[str, ...]] = Counter()
    slice_indices = {name: find_column_index(table, name) for name in settings.slices}
    slice_columns = {
        name: (index, get_class_names(table, name))
        for name, index in slice_indices.items()
        if index is not None and index not in indices
    }
    examples = []
    for record in table.records:
        row = tuple(record.cells[index].strip() for index in indices)
        if (length := max(map(len, row))) > MAX_CHARACTERS:
            raise SpurlessError(f"{path}, row {record.number}: {length:,} characters; the limit is {MAX_CHARACTERS:,}.")
        slices = tuple((name, _read_slice_value(record, *column)) for name, column in slice_columns.items())
        examples.append(Example(compute_hash(row, copy_counts[row]), row[:-1], row[-1], slices=slices))
        copy_counts[row] += 1
    class_names = get_class_names(table, columns.label or "")
    return LabelledFile(replace(table, issues=issues), columns, examples, class_names, tuple(slice_columns))


def _read_slice_value(record: Record, index: int, class_names: dict[str, str]) -> str:
    cell = record.cells[index].strip()
    return class_names.get(cell) or unwrap_label(cell)


def _read_lines(path: Path, file_format: FileFormat) -> Table:
    records = []
    for number, line in enumerate(open_text(path, "utf-8"), start=1):
        if line.strip():
            if file_format == "label_space_text":
                label, _, text = line.partition(" ")
            else:
                text, _, label = line.rpartition("\t")
            records.append(Record(number, [text.strip(), label.strip()]))
    return Table(path, ["text", "label"], records)


def _find_unnamed_cells(table: Table) -> Iterator[DataIssue]:
    """List rows with a value in an unnamed column. A filled column before a named one is an index, and is ignored."""
    unnamed = [index for index, name in enumerate(table.header) if is_unnamed(name)]
    last_named = max((index for index in range(len(table.header)) if index not in unnamed), default=0)
    numbers: set[int] = set()
    for index in unnamed:
        filled = [record.number for record in table.records if record.cells[index].strip()]
        if index > last_named or 2 * len(filled) < len(table.records):
            numbers.update(filled)
    message = "Cells in unnamed columns, which may be the rest of a text. The rows are kept without those cells."
    return report_row_numbers("unnamed_columns", numbers, message)


def _find_embedded_rows(table: Table, label_index: int) -> Iterator[DataIssue]:
    """Find quoted cells whose lines are rows of the table. Raise for several such lines; list a single one."""
    if (separator := table.separator) is None:
        return iter(())
    labels = {record.cells[label_index].strip() for record in table.records} - {""}
    width, numbers = len(table.header), []

    def is_row(line: str) -> bool:
        cells = line.split(separator)  # An unquoted separator in the text shifts the label from one end only.
        return len(cells) >= width and any(
            cells[index].strip() in labels for index in (label_index, label_index - width)
        )

    for record in table.records:
        if "\n" not in (content := separator.join(record.cells)):
            continue
        lines = [line for line in content.split("\n") if line.strip()]
        if len(lines) > 1 and sum(map(is_row, lines)) >= _MIN_ROW_LIKE_LINE_FRACTION * len(lines):
            if len(lines) > 2:
                raise SpurlessError(
                    f"{table.path}, row {record.number}: a stray quotation mark opens a cell that spans the next "
                    f"{len(lines) - 1} rows. Delete the mark, or double it and put the text in quotation marks."
                )
            numbers.append(record.number)
    message = "A quoted cell holds a line that reads as another row; check for a stray quotation mark. Kept as one row."
    return report_row_numbers("swallowed_row", numbers, message)
