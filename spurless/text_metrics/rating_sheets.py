"""Blind rating sheets. The key that maps each text to its method and label stays in the project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl
lazy import xlsxwriter

from spurless.config.schema import ColumnSettings, FileSettings
from spurless.data.columns import get_column_index
from spurless.data.export import write_safe_csv
from spurless.data.formats import read_table
from spurless.data.labels import normalize_label
from spurless.errors import SpurlessError
from spurless.examples import Example, Texts, shuffle_rows
from spurless.seeding import compute_hash

ITEM_COLUMN, FLUENCY_COLUMN, LABEL_COLUMN = "item", "fluency", "label"
ORIGINAL_METHOD = "original"
_MIN_FLUENCY, _MAX_FLUENCY, _MAX_CELL_LENGTH = 1, 5, 32_767


@dataclass(frozen=True)
class RatingKey:
    format: Literal[1]
    labels: list[str]
    items: dict[str, dict[str, str]]  # Item id -> each method that generated the text -> the label it assigned.


@dataclass(frozen=True)
class Rating:
    rater: str
    item: str
    fluency: float | None
    label: str | None


def sample_rating_items(
    rows_by_method: Mapping[str, Sequence[Example]], count: int, seed: int
) -> tuple[dict[str, Texts], dict[str, dict[str, str]]]:
    """Sample up to `count` rows per method. Return the distinct texts in hash order, and their `RatingKey.items`."""
    texts, key_items = {}, dict[str, dict[str, str]]()
    for method, rows in rows_by_method.items():
        for row in shuffle_rows((r for r in rows if max(map(len, r.texts)) <= _MAX_CELL_LENGTH), "rate", seed)[:count]:
            item = f"t{compute_hash(row.texts)}"  # The prefix stops a spreadsheet from parsing the id as a number.
            texts[item] = row.texts
            key_items.setdefault(item, {})[method] = row.label
    return dict(sorted(texts.items())), key_items


def write_sheet(path: Path, texts: Mapping[str, Texts], labels: Sequence[str]) -> None:
    """Write `texts` with empty rating columns to `path`: CSV, or XLSX with drop-down lists of scores and `labels`."""
    header = [ITEM_COLUMN, *("text", "second text")[: len(next(iter(texts.values())))], FLUENCY_COLUMN, LABEL_COLUMN]
    rows = [[item, *item_texts] for item, item_texts in texts.items()]
    if path.suffix.lower() == ".csv":
        frame = pl.DataFrame([[*row, None, None] for row in rows], dict.fromkeys(header, pl.String), orient="row")
        write_safe_csv(path, frame)
        return
    with path.open("wb") as file, xlsxwriter.Workbook(file) as workbook:
        sheet, label_sheet, last = workbook.add_worksheet("Rate"), workbook.add_worksheet("Labels"), len(header) - 1
        sheet.set_column(0, 0, 18)
        sheet.set_column(1, last - 2, 80, workbook.add_format({"text_wrap": True, "num_format": "@"}))
        sheet.set_column(last, last, 24, workbook.add_format({"num_format": "@"}))
        sheet.freeze_panes(1, 0)
        for row_index, row in enumerate([header, *rows]):
            for column_index, cell in enumerate(row):
                sheet.write_string(row_index, column_index, cell)
        for row_index, label in enumerate(labels):
            label_sheet.write_string(row_index, 0, label)
        scale, hint = list(range(_MIN_FLUENCY, _MAX_FLUENCY + 1)), "1 unreadable, 5 as a person would write"
        fluency_rule = {"validate": "list", "source": scale, "input_message": hint}
        label_rule = {"validate": "list", "source": f"=Labels!$A$1:$A${len(labels)}"}
        sheet.data_validation(1, last - 1, len(rows), last - 1, fluency_rule)
        sheet.data_validation(1, last, len(rows), last, label_rule)


def read_sheet(path: Path, key: RatingKey) -> list[Rating]:
    """Read one rater's ratings from `path` and validate them against `key`. Empty cells are skipped."""
    table = read_table(path, FileSettings(columns=ColumnSettings(text=ITEM_COLUMN, label=LABEL_COLUMN)))
    column_indices = [get_column_index(table, name) for name in (ITEM_COLUMN, FLUENCY_COLUMN, LABEL_COLUMN)]
    labels, ratings = {normalize_label(label): label for label in key.labels}, dict[str, Rating]()
    for record in table.records:
        item, fluency, label = (record.cells[index].strip() for index in column_indices)
        location, item = f"{path}, row {record.number}", item.lower()
        if not (fluency or label):
            continue
        if item not in key.items:
            raise SpurlessError(f"{location}: no sheet of this project has the item {item!r}.")
        if label and normalize_label(label) not in labels:
            raise SpurlessError(f"{location}: the label {label!r} is not one of {key.labels[:20]}.")
        rating = Rating(str(path), item, _parse_fluency(fluency, location), labels.get(normalize_label(label)))
        if ratings.setdefault(item, rating) != rating:
            raise SpurlessError(f"{location}: {item} has a different rating in an earlier row. Use one file per rater.")
    if not ratings:
        raise SpurlessError(f"{path} has no ratings. Fill in the columns {FLUENCY_COLUMN} and {LABEL_COLUMN}.")
    return list(ratings.values())


def _parse_fluency(cell: str, location: str) -> float | None:
    try:
        value = float(cell.replace(",", ".")) if cell else None
    except ValueError:
        value = 0
    if value is not None and not _MIN_FLUENCY <= value <= _MAX_FLUENCY:
        raise SpurlessError(f"{location}: the fluency {cell!r} is not a number from {_MIN_FLUENCY} to {_MAX_FLUENCY}.")
    return value
