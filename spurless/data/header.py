"""Finds the header of a delimited file or a sheet, and separates it from the data rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import ne
from pathlib import Path
from statistics import median
from typing import NamedTuple

from spurless.config.schema import ColumnSettings
from spurless.data.columns import ALL_LABEL_NAMES, ALL_TEXT_NAMES, normalize_name
from spurless.data.table import Record, Table, collect_records, report_row_numbers
from spurless.errors import SpurlessError

HEADER_SAMPLE_ROWS = 500
"""How many leading rows `find_header` needs, to compare candidates with the data below them."""

_MAX_HEADER_ROW = 30
_MAX_DATA_ROWS_ABOVE = 2
_MIN_CATEGORY_COUNT = 3
_MIN_CATEGORICAL_ROWS, _MAX_UNIQUE_FRACTION = 10, 0.02
_MIN_PROSE_WORDS, _MIN_PROSE_BYTES = 4, 30
_NUMERIC = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_SEPARATOR_HINT = re.compile(r"\W*sep=.?")


class HeaderCandidate(NamedTuple):
    score: int
    """Comparable between separators and between sheets."""
    record: Record
    is_data: bool
    """The best candidate resembles a data row, so the table probably has no header."""
    alternative_row_number: int | None = None
    """The number of another row that is as likely to be the header."""
    is_assumed: bool = False
    """The row is used as the header although it partly resembles a data row."""


class _ColumnProfiles:
    """The values and the shapes of values in each column of a sample of rows."""

    def __init__(self, rows: Sequence[Record]) -> None:
        self._values: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._shapes: defaultdict[int, Counter[str | None]] = defaultdict(Counter)
        distinct_rows = {tuple(map(_normalize_cell, row.cells)): row.cells for row in reversed(rows)}
        for cells in distinct_rows.values():  # A repeated header counts once.
            for index, value in _get_values(cells):
                self._values[index][value] += 1
                self._shapes[index][_get_shape(value)] += 1

    def compute_data_fraction(self, row: Record) -> float:
        """Return the fraction of the row's values that recur in their column or have its usual shape."""
        values = _get_values(row.cells)
        return sum(self._is_typical(index, value) for index, value in values) / len(values)

    def has_category(self, row: Record) -> bool:
        """Return whether the row has a value that is frequent in its column, as a label is."""
        return any(self._values[index][value] >= _MIN_CATEGORY_COUNT for index, value in _get_values(row.cells))

    def is_outlier(self, row: Record) -> bool:
        """Return whether the row has no recurring or numeric value, although nearly all values of a column recur."""
        values = _get_values(row.cells)
        if any(self._values[index][value] > 1 or _get_shape(value) == "numeric" for index, value in values):
            return False
        return any(
            counts.total() >= _MIN_CATEGORICAL_ROWS
            and list(counts.values()).count(1) <= max(1, _MAX_UNIQUE_FRACTION * counts.total())
            for counts in (self._values[index] for index, _ in values)
        )

    def count_known_roles(self, row: Record) -> int:
        """Count the roles, of text and label, for which the row has a usual column name that is no recurring value."""
        keys = {normalize_name(value) for index, value in _get_values(row.cells) if self._values[index][value] <= 1}
        return sum(bool(keys & names) for names in (ALL_TEXT_NAMES, ALL_LABEL_NAMES))

    def _is_typical(self, index: int, value: str) -> bool:
        shape, shapes = _get_shape(value), self._shapes[index]
        return self._values[index][value] > 1 or (shape is not None and 2 * shapes[shape] > shapes.total())


def find_header(first_rows: Sequence[Record], columns: ColumnSettings) -> HeaderCandidate | None:
    """Return the best header candidate. Titles and notes may precede it; data rows may not."""
    widths = {row.number: len(_get_values(row.cells)) for row in first_rows}
    if not (rows := [row for row in first_rows if widths[row.number] > 1]):
        return None
    profiles, median_width = _ColumnProfiles(rows), median(widths[row.number] for row in rows)
    requested = {normalize_name(name) for name in (columns.text, columns.pair, columns.label) if name}
    ranked, data_row_count = [], 0
    for row in (row for row in rows if row.number <= _MAX_HEADER_ROW):
        is_requested = bool(requested) and requested <= {normalize_name(value) for _, value in _get_values(row.cells)}
        role_count, data_fraction = profiles.count_known_roles(row), profiles.compute_data_fraction(row)
        is_wide, follows_blank = 2 * widths[row.number] > median_width, widths.get(row.number - 1) == 0
        has_category = profiles.has_category(row)
        # Notes can resemble data, so a row with known column names may still follow a few, or a separate block.
        has_known_names = is_requested or role_count == 2
        if not data_row_count or (has_known_names and (follows_blank or data_row_count <= _MAX_DATA_ROWS_ABOVE)):
            is_confirmed = role_count > 0 or (is_requested and (len(requested) > 1 or data_fraction <= 0.5))
            resembles_data = data_fraction >= 0.5 or (has_category and data_fraction * widths[row.number] > 1.5)
            # A long column name, such as a survey's question, has the shape of a text.
            is_data = resembles_data and not is_confirmed and not profiles.is_outlier(row)
            is_assumed = resembles_data and not has_known_names and (has_category or not role_count)
            header = HeaderCandidate(4 * is_requested + role_count + is_wide, row, is_data, is_assumed=is_assumed)
            starts_block = follows_blank and not data_fraction  # Outranks a note such as `Topic,Support` above it.
            rank = (is_requested, role_count == 2, is_wide, not resembles_data, starts_block, role_count, follows_blank)
            ranked.append((rank, header))
        data_row_count += is_wide and (data_fraction > 0.5 or has_category)
    if not ranked:
        return None
    best_rank, best = max(ranked, key=lambda candidate: candidate[0])
    alternatives = (
        other.record.number
        for rank, other in ranked
        if rank == best_rank and other.record.cells != best.record.cells
        if best.score <= 1 and not profiles.compute_data_fraction(other.record)
    )
    return best._replace(alternative_row_number=next(alternatives, None))


def build_table(path: Path, header: HeaderCandidate, rows: Iterable[Record]) -> Table:
    """Return the rows below the header, and list the rows that precede or repeat it. `rows` starts at row 1."""
    header_row = header.record
    if header.is_data:
        raise SpurlessError(
            f"{path} seems to have no header: row {header_row.number}, {[cell[:40] for cell in header_row.cells[:8]]}, "
            "resembles the rows below it. Add a first row that names the columns, such as text and label. If that row "
            "is the header, name its columns with --text and --label."
        )
    if header.alternative_row_number:
        raise SpurlessError(
            f"{path}: cannot tell whether row {header_row.number} or row {header.alternative_row_number} is the "
            "header. Name its columns with --text and --label."
        )
    names = list(map(_normalize_cell, header_row.cells))
    records, preceding, repeated = [], [], []
    for row in collect_records(rows, path, header_row.number):
        if row.number < header_row.number:
            if not row.is_blank and not _SEPARATOR_HINT.fullmatch(row.cells[0]):
                preceding.append(row.number)
        elif len(row.cells) != len(names) or any(map(ne, map(_normalize_cell, row.cells), names, strict=True)):
            records.append(row)
        elif row.number > header_row.number:
            repeated.append(row.number)
    message = f"Rows above the header, which is row {header_row.number}. Left out."
    issues = list(report_row_numbers("above_header", preceding, message))
    if header.is_assumed:
        message = "Read as the header, although it partly resembles the rows below it. If it is data, add a header."
        issues += report_row_numbers("assumed_header", [header_row.number], message)
    issues += report_row_numbers("repeated_header", repeated, "Repetitions of the header. Left out.")
    return Table(path, header_row.cells, records, issues=issues)


def _normalize_cell(cell: str) -> str:
    """Remove case, spaces and the byte order mark, which concatenating files leaves before a repeated header."""
    return cell.strip("\ufeff ").casefold()


def _get_values(cells: Sequence[str]) -> list[tuple[int, str]]:
    """Return the non-empty cells, truncated, with their column indices."""
    return [(index, value) for index, cell in enumerate(cells) if (value := cell.strip()[:200])]


def _get_shape(value: str) -> str | None:
    if _NUMERIC.fullmatch(value):
        return "numeric"
    is_long = not value.isascii() and len(value.encode()) >= _MIN_PROSE_BYTES  # Some scripts have no spaces.
    return "prose" if is_long or len(value.split()) >= _MIN_PROSE_WORDS else None
