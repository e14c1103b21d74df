"""Reads Parquet files and spreadsheets."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy import polars as pl
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from spurless.config.schema import FileSettings
from spurless.data.columns import normalize_name
from spurless.data.compression import get_content_suffix, read_bytes
from spurless.data.header import HEADER_SAMPLE_ROWS, build_table, find_header
from spurless.data.json_rows import format_cell
from spurless.data.table import Record, Table, check_row_count, report_row_numbers
from spurless.errors import SpurlessError


def read_parquet(path: Path, settings: FileSettings) -> Table:
    """Read the Parquet file at `path`. Struct fields become dotted names, as in JSON."""
    content = read_bytes(path)
    try:
        scan, metadata = pl.scan_parquet(io.BytesIO(content)), pl.read_parquet_metadata(io.BytesIO(content))
        check_row_count(scan.select(pl.len()).collect().item(), path)
        while structs := [name for name, dtype in scan.collect_schema().items() if dtype == pl.Struct]:
            scan = scan.unnest(structs, separator=".")
        frame = scan.with_columns(pl.col(pl.Binary).cast(pl.String, strict=False)).collect()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise SpurlessError(f"Cannot read {path} as Parquet: {error}") from error
    rows = enumerate(frame.iter_rows(), start=1)
    records = [Record(number, list(map(format_cell, row))) for number, row in rows]
    return Table(path, frame.columns, records, metadata=metadata)


def read_spreadsheet(path: Path, settings: FileSettings) -> Table:
    """Read the sheet that `settings.sheet` names, or else the one with the best header score."""
    has_merges = get_content_suffix(path) != ".ods"  # The library cannot read them from that format.
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path))) as workbook:
            names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            selected = [name for name in names if normalize_name(name) == normalize_name(settings.sheet or name)]
            sheets = {name: _read_sheet(workbook, name, has_merges) for name in selected}
    except (CalamineError, OSError) as error:
        raise SpurlessError(f"Cannot read {path} as a spreadsheet: {error}") from error
    candidates = {name: find_header(rows[:HEADER_SAMPLE_ROWS], settings.columns) for name, (rows, _) in sheets.items()}
    headers = {name: header for name, header in candidates.items() if header}
    best = [name for name in headers if headers[name].score == max(header.score for header in headers.values())]
    if len(best) != 1:
        reason = "More than one has a table" if best else "None that was read has a header of two columns or more"
        raise SpurlessError(f"{path} has the sheets {names}. {reason}. Name one with --sheet, or data.sheet.")
    header, (records, merged_numbers) = headers[best[0]], sheets[best[0]]
    table = build_table(path, header, records)
    message = "Cells that are merged with the cell above. Each row takes the merged value."
    numbers = (number for number in merged_numbers if number > header.record.number)
    return replace(table, issues=[*table.issues, *report_row_numbers("merged_cells", numbers, message)])


def _read_sheet(workbook: Any, name: str, has_merges: bool) -> tuple[list[Record], set[int]]:
    """Return the rows, with each vertically merged cell copied down, and the numbers of the rows that got a copy."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    merged_numbers = set()
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for number, row in enumerate(rows[top + 1 : bottom + 1], start=top + 2):
            row[column : column + 1] = rows[top][column : column + 1]
            merged_numbers.add(number)
    return [Record(number, list(map(format_cell, row))) for number, row in enumerate(rows, start=1)], merged_numbers
