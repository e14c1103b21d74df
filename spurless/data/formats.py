"""Selects the reader for a file's format, and rejects unsupported formats by name."""

import re
from pathlib import Path

from spurless.config.schema import FileSettings
from spurless.data.binary_formats import read_parquet, read_spreadsheet
from spurless.data.compression import get_content_suffix, read_prefix
from spurless.data.decoding import check_stray_bytes
from spurless.data.delimited import read_delimited
from spurless.data.json_rows import read_json_rows
from spurless.data.table import Table
from spurless.errors import SpurlessError

_BINARY_READERS = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_spreadsheet),
}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_UNSUPPORTED_SUFFIXES = {
    "XML": ".xml",
    "HTML": ".html .htm",
    "PDF": ".pdf",
    "A word processor's format": ".doc .docx .odt .rtf",
    "Apple Numbers": ".numbers",
    "Excel's binary workbook format": ".xlsb",
    "Arrow": ".arrow .feather",
    "ARFF": ".arff",
    "Pickle": ".pkl .pickle .joblib",
    "A database": ".db .sqlite .sqlite3 .sql",
    "A statistics package's format": ".sav .dta .rds .rdata .sas7bdat",
    "A tar, 7z or RAR archive": ".tar .tgz .7z .rar",
}
_UNSUPPORTED_PREFIXES = {
    "XML": re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml"),
    "HTML": re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|table)", re.IGNORECASE),
    "fastText's format": re.compile(rb"(?:\xef\xbb\xbf)?__label__"),
}
_JSON_PREFIX = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"[^"]*"\s*:')


def read_table(path: Path, settings: FileSettings) -> Table:
    """Read a file of any supported format, compressed or not."""
    suffix = get_content_suffix(path)
    if suffix in _BINARY_READERS:
        return _BINARY_READERS[suffix](path, settings)
    prefix = read_prefix(path, 1000)
    names = [name for name, suffixes in _UNSUPPORTED_SUFFIXES.items() if suffix in suffixes.split()]
    names += [name for name, pattern in _UNSUPPORTED_PREFIXES.items() if pattern.match(prefix)]
    if name := next(iter(names), None):
        raise SpurlessError(f"{path}: {name} is not supported. Convert it to CSV, TSV, JSON Lines, Parquet or xlsx.")
    reader = read_json_rows if suffix in _JSON_SUFFIXES or _JSON_PREFIX.match(prefix) else read_delimited
    if settings.encoding is None:
        check_stray_bytes(path, lambda encoding: reader(path, settings.model_copy(update={"encoding": encoding})))
    return reader(path, settings)
