"""A table of text cells, independent of the file format."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from spurless.data.dataset import DataIssue
from spurless.errors import SpurlessError

MAX_ROWS = 2_000_000
MAX_CHARACTERS = 1_000_000
GENERATED_COLUMN = "spurless_generated"
"""Marks the generated rows of a repaired training set."""


def is_repair_column(name: str, header: Sequence[str]) -> bool:
    """Return whether `header` is that of a repaired training set, and spurless added its column `name`."""
    return name.startswith("spurless_") and GENERATED_COLUMN in header


class Record(NamedTuple):
    number: int
    """The spreadsheet row number or, in JSON and Parquet, the 1-based index."""
    cells: Sequence[str]

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    def replace_cell(self, index: int, value: str) -> Record:
        """Return a copy with `value` in the column at `index`."""
        return Record(self.number, [*self.cells[:index], value, *self.cells[index + 1 :]])


@dataclass(frozen=True)
class Table:
    path: Path
    header: Sequence[str]
    records: list[Record]
    encoding: str | None = None
    separator: str | None = None
    """Set for delimited text."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    """A Parquet file's key-value metadata."""
    issues: Sequence[DataIssue] = ()
    """The rows that reading dropped, merged or reinterpreted."""

    def map_column(self, index: int, function: Callable[[str], str]) -> Table:
        """Return a copy with `function` applied to each cell of the column at `index`."""
        return replace(self, records=[row.replace_cell(index, function(row.cells[index])) for row in self.records])

    def drop_column(self, index: int) -> Table:
        """Return a copy without the column at `index`."""
        records = [Record(number, [*cells[:index], *cells[index + 1 :]]) for number, cells in self.records]
        return replace(self, header=[*self.header[:index], *self.header[index + 1 :]], records=records)

    def drop_rows(self, kind: str, message: str, predicate: Callable[[Record], bool]) -> Table:
        """Return a copy without the non-blank rows that match `predicate`, reported as an issue of `kind`."""
        numbers = {record.number for record in self.records if not record.is_blank and predicate(record)}
        records = [record for record in self.records if record.number not in numbers]
        return replace(self, records=records, issues=[*self.issues, *report_row_numbers(kind, numbers, message)])


def report_row_numbers(kind: str, numbers: Iterable[int], message: str) -> Iterator[DataIssue]:
    """Yield one issue of `kind` with the sorted row `numbers`, or nothing if there are none."""
    if sorted_numbers := sorted(numbers):
        yield DataIssue(kind, message, sorted_numbers)


def check_row_count(row_count: int, path: Path) -> None:
    """Raise if the `row_count` of the file at `path` exceeds `MAX_ROWS`."""
    if row_count > MAX_ROWS:
        raise SpurlessError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Audit a sample of it.")


def collect_records(records: Iterable[Record], path: Path, header_row_count: int = 0) -> list[Record]:
    """Return `records` without trailing blank rows (a spreadsheet's padding). Raise on reaching the row limit."""
    collected = list(islice(records, header_row_count + MAX_ROWS + 1))
    check_row_count(len(collected) - header_row_count, path)
    while collected and collected[-1].is_blank:
        collected.pop()
    return collected
