"""Assigns rows to splits: by the source's files, a split column, time, group, or stratified sampling."""

from datetime import datetime

from spurless.config.schema import ColumnSettings, DataSettings
from spurless.data.catalogue import DataSource
from spurless.data.columns import normalize_name
from spurless.data.dates import DateError, parse_dates
from spurless.data.splits import KeyFunction, Splits, compute_split_key, split_by_hash, split_by_time
from spurless.errors import SpurlessError
from spurless.examples import Example

_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development", "eval"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}


def assign_splits(
    source: DataSource, splits: Splits, settings: DataSettings, needs_test: bool, key: KeyFunction = compute_split_key
) -> tuple[Splits, str]:
    """Return all three splits and a description of the method. Those that `splits` lacks take training rows."""
    if ("all" in splits) == ("train" in splits):
        raise SpurlessError(f"data.source: {settings.source} must list either an `all` or a `train` file.")
    columns = settings.columns
    method = "by the source's own files" if len(splits) > 1 else "at random within each class"
    if "all" in splits and (name := find_split_column(source, columns)):
        splits, method = _split_by_column(source, splits["all"], name), f"by the column {name!r}"
    rows = splits.get("all") or splits.get("train", [])
    held_out = {name: splits.get(name, []) for name in ("test", "validation")}
    fractions = {"validation": settings.validation_share}
    if needs_test or settings.cutoff:
        fractions = {"test": settings.test_share} | fractions
    fractions = {name: fraction for name, fraction in fractions.items() if not held_out[name]}
    if columns.time:
        timestamps = _parse_timestamps(source, rows, columns.time, settings)
        method = f"by time, in the column {columns.time!r}"
        return held_out | split_by_time(rows, fractions, timestamps, settings.cutoff), method
    groups = source.main_file.get_column(columns.group) if columns.group else None
    method = f"by group, in the column {columns.group!r}" if groups else method
    return held_out | split_by_hash(rows, fractions, settings.split_seed, groups, key), method


def find_split_column(source: DataSource, columns: ColumnSettings) -> str | None:
    """Return `columns.split`, or else a column `split` that marks training rows if `columns` has no other method."""
    if columns.split:
        return columns.split
    file = source.main_file
    names = [name for name in file.table.header if normalize_name(name) == "split" and name != file.columns.label]
    if columns.group or columns.time or not names:
        return None
    values = set(file.get_column(names[0]).values())
    return names[0] if any(_SPLIT_NAMES.get(normalize_name(value)) == "train" for value in values) else None


def _split_by_column(source: DataSource, rows: list[Example], name: str) -> Splits:
    cells = source.main_file.get_column(name)
    split_by_value = {value: _SPLIT_NAMES.get(normalize_name(value)) for value in set(cells.values())}
    splits: Splits = {}
    for row in rows:
        if (split := split_by_value[cells[row.id]]) is None:
            location = source.format_location(row)
            raise SpurlessError(f"{location}: the split {cells[row.id]!r} is not train, validation or test.")
        splits.setdefault(split, []).append(row)
    return splits


def _parse_timestamps(
    source: DataSource, rows: list[Example], name: str, settings: DataSettings
) -> dict[str, datetime]:
    cells = source.main_file.get_column(name)
    try:
        timestamps = parse_dates(dict.fromkeys(cells[row.id] for row in rows), settings.date_order)
    except DateError as error:
        row = next(row for row in rows if cells[row.id] == error.value)
        raise SpurlessError(f"{source.format_location(row)}, column {name!r}: {error}.") from error
    return {row.id: timestamps[cells[row.id]] for row in rows}
