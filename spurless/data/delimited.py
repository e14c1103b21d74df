"""Reads CSV, TSV and other delimited text."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import regex

from spurless.config.schema import FileSettings
from spurless.data.decoding import open_text
from spurless.data.header import HEADER_SAMPLE_ROWS, HeaderCandidate, build_table, find_header
from spurless.data.table import MAX_CHARACTERS, Record, Table
from spurless.errors import SpurlessError

_SEPARATORS = ",\t;|"
_OPEN_QUOTE = regex.compile(r'(?:^|\t)"(?:[^"\t]|"")*+(?:\t|$)')  # A quoted cell that a tab or a line break interrupts.
_QUOTED = regex.compile(r'"((?:[^"]|"")*+)"')


def read_delimited(path: Path, settings: FileSettings) -> Table:
    """Read the file at `path`, detecting its separator, its header and, unless `settings` has one, its encoding."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CHARACTERS))
    stream = open_text(path, settings.encoding)
    separator, header = _detect_layout(stream, path, settings)
    header_row = header.record
    if separator == "\t" and _has_one_row_per_line(stream, header_row):
        table = build_table(path, header, _split_lines(stream))
    else:
        try:
            rows = _parse_rows(stream, path, separator, header_row.number)
            table = build_table(path, header, _fit_rows(rows, header_row, path, separator))
        except SpurlessError:
            if separator == "\t" and not header.is_data:
                _check_unquoted_lines(stream, header_row, path)
            raise
    width = len(header_row.cells)
    records = [row if len(row.cells) == width else Record(row.number, [""] * width) for row in table.records]
    return replace(table, records=records, encoding=stream.encoding, separator=separator)


def _fit_rows(rows: Iterator[Record], header: Record, path: Path, separator: str) -> Iterator[Record]:
    """Pad or trim the rows below the header to its width. Raise if that would lose a value or a named column."""
    width = len(header.cells)
    for row in rows:
        if row.number <= header.number or len(row.cells) == width:
            yield row
        elif _can_fit_header(row, header):
            yield Record(row.number, [*row.cells, *[""] * width][:width])
        else:
            raise SpurlessError(
                f"{path}, row {row.number}: {len(row.cells)} fields, but the header has {width}. Complete or "
                f"delete the row. A text that contains {separator!r} or a line break needs quotation marks around it."
            )


def _can_fit_header(row: Record, header: Record) -> bool:
    lacks_named_column = any(map(str.strip, header.cells[len(row.cells) :]))
    return row.is_blank or not (lacks_named_column or any(map(str.strip, row.cells[len(header.cells) :])))


def _check_unquoted_lines(stream: TextIO, header: Record, path: Path) -> None:
    """Raise for the first TSV line of the wrong width, unless an open quotation mark at it can explain that.

    In a file that quotes nothing, the CSV parser would report an earlier text that starts with a quotation mark.
    """
    previous_cells: Sequence[str] = ()
    for line in islice(_split_lines(stream), header.number, None):
        if not _can_fit_header(line, header):
            if not any(cell.lstrip().startswith('"') for cell in (*previous_cells, *line.cells)):
                raise SpurlessError(
                    f"{path}, line {line.number}: {len(line.cells)} fields, but the header has {len(header.cells)}. "
                    "Remove the tab or line break in its text, or complete or delete the line."
                )
            return
        previous_cells = previous_cells if line.is_blank else line.cells[-1:]


def _detect_layout(stream: TextIO, path: Path, settings: FileSettings) -> tuple[str, HeaderCandidate]:
    """Return the separator and header with the best header score, then the most rows of the header's width."""
    candidates = []
    for separator in _SEPARATORS:
        rows = list(islice(_parse_rows(stream, path, separator, None), HEADER_SAMPLE_ROWS))
        if header := find_header(rows, settings.columns):
            match_count = sum(len(row.cells) == len(header.record.cells) for row in rows[header.record.number - 1 :])
            candidates.append(((header.score, match_count), separator, header))
    if not candidates:
        stream.seek(0)
        first_line = stream.read(1000).strip().partition("\n")[0][:200]
        reason = f"has no header with a text and a label column; it begins {first_line!r}" if first_line else "is empty"
        raise SpurlessError(f"{path} {reason}. Columns are separated by commas, tabs, semicolons or bars.")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _parse_rows(stream: TextIO, path: Path, separator: str, strict_after: int | None) -> Iterator[Record]:
    """Yield CSV rows. Quoting is validated only below row `strict_after`, since a title may have stray quotes."""
    stream.seek(0)
    lines = iter(stream)
    if (first := next(lines, None)) is None:
        return
    lines = chain([first.lstrip("\ufeff")], lines)
    create_reader = partial(csv.reader, lines, delimiter=separator, skipinitialspace=True)
    number = 0
    try:
        for number, cells in enumerate(chain(islice(create_reader(), strict_after), create_reader(strict=True)), 1):
            yield Record(number, cells)
    except csv.Error as error:
        if strict_after is not None:
            raise SpurlessError(
                f"{path}, row {number + 1}: {error}. Check the row's quotation marks; "
                f"a text may have {MAX_CHARACTERS:,} characters."
            ) from error


def _has_one_row_per_line(stream: TextIO, header: Record) -> bool:
    """Detect unquoted TSV, in which a text's opening quotation mark must not start a multi-line cell."""
    stream.seek(0)
    lines = filter(str.strip, islice(stream, header.number - 1, None))
    is_header_quoted = (header_line := next(lines, "")).lstrip("\ufeff").startswith('"')
    return all(
        line.count("\t") == len(header.cells) - 1 and not (is_header_quoted and _OPEN_QUOTE.search(line))
        for line in chain([header_line], lines)
    )


def _split_lines(stream: TextIO) -> Iterator[Record]:
    """Yield each line as a row of tab-separated cells. Only a cell that is quoted as a whole is unquoted."""
    stream.seek(0)
    for number, line in enumerate(stream, start=1):
        matches = ((cell, _QUOTED.fullmatch(cell.strip())) for cell in line.removesuffix("\n").split("\t"))
        yield Record(number, [match[1].replace('""', '"') if match else cell for cell, match in matches])
