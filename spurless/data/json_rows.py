"""Reads JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from spurless.config.schema import FileSettings
from spurless.data.decoding import open_text
from spurless.data.table import MAX_ROWS, Record, Table, check_row_count
from spurless.errors import SpurlessError

_SPACE = re.compile(r"[\s\ufeff]*")
_MAX_KEYS = 1000


def read_json_rows(path: Path, settings: FileSettings) -> Table:
    """Read the file at `path` as a table whose columns are the union of the flattened keys."""
    stream = open_text(path, settings.encoding)
    content = stream.read()
    values = list(islice(_decode_values(content, path), MAX_ROWS + 1))
    objects = _extract_rows(values[0], path) if len(values) == 1 else values
    check_row_count(len(objects), path)
    rows = []
    for number, row in enumerate(objects, start=1):
        if not isinstance(row, dict | None):
            raise SpurlessError(f'{path}, row {number}: expected an object such as {{"text": ..., "label": ...}}.')
        rows.append(dict(flatten_object(row or {})))
    header = list(dict.fromkeys(key for row in rows for key in row))
    if len(header) > _MAX_KEYS:
        raise SpurlessError(f"{path} has {len(header):,} different keys; the limit is {_MAX_KEYS:,}.")
    records = [Record(number, [row.get(key, "") for key in header]) for number, row in enumerate(rows, start=1)]
    # Escapes such as \u00e9 do not depend on the encoding.
    return Table(path, header, records, None if content.isascii() else stream.encoding)


def _decode_values(content: str, path: Path) -> Iterator[Any]:
    """Yield each top-level value, since JSON Lines is often saved as `.json`. Numbers stay strings."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
    offset = 0
    while (offset := _SPACE.match(content, offset).end()) < len(content):  # type: ignore[union-attr]
        try:
            value, offset = decoder.raw_decode(content, offset)
        except json.JSONDecodeError as error:
            raise SpurlessError(f"{path}, line {error.lineno}, column {error.colno}: not JSON. {error.msg}.") from error
        except RecursionError as error:
            raise SpurlessError(f"{path} is nested too deeply to be a table.") from error
        yield value


def _extract_rows(value: Any, path: Path) -> list[Any]:
    """Return the rows in `value`: a list of rows, an object that contains one, or an object of columns."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    lists = {key: child for key, child in value.items() if child and isinstance(child, list)}
    if table_keys := [key for key, child in lists.items() if isinstance(child[0], dict)]:
        if len(table_keys) > 1:
            raise SpurlessError(f"{path} contains several lists of rows, {table_keys}. Save one as a separate file.")
        return lists[table_keys[0]]
    if {"columns", "data"} <= set(lists):
        return [dict(zip(lists["columns"], row, strict=False)) for row in lists["data"]]
    if not all(isinstance(child, list | dict) for child in value.values()):
        return [value]
    columns = {key: child if isinstance(child, dict) else dict(enumerate(child)) for key, child in value.items()}
    indices = dict.fromkeys(index for column in columns.values() for index in column)
    if len(columns) > len(indices) and not lists:
        return list(value.values())  # Rows keyed by id.
    if lists and len(set(map(len, columns.values()))) > 1:
        raise SpurlessError(f"{path}: its columns {list(columns)} differ in length.")
    return [{key: column.get(index) for key, column in columns.items()} for index in indices]


def flatten_object(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the (name, cell) pairs of `row`. Keys of nested objects are joined with dots, after `prefix`."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from flatten_object(value, f"{prefix}{key}.")
        else:
            yield prefix + key, format_cell(value)


def format_cell(value: Any) -> str:
    """Return a typed `value` as cell text: `1` for 1.0, an empty string for null and NaN."""
    if isinstance(value, str):
        # A lone surrogate, left by a tool that truncated the text, cannot be stored or tokenized.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list):
        first = next(iter(value), None)
        is_scalar = len(value) < 2 and not isinstance(first, list | dict)
        return format_cell(first if is_scalar else json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None or value != value else str(value)
