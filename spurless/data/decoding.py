"""Detects a file's encoding and decodes it."""

import io
import re
from collections.abc import Callable
from pathlib import Path

import chardet

from spurless.data.compression import read_bytes
from spurless.data.table import Table
from spurless.errors import SpurlessError

# chardet mistakes ASCII and Windows-1252 for these, which turn fractions and symbols into letters and box drawings.
_EXCLUDED_ENCODINGS = ("iso8859-15", "iso8859-16", "cp437", "hp-roman8", "hz")
# The `surrogateescape` handler decodes each invalid byte as one of these code points.
_INVALID_BYTE = re.compile("[\udc80-\udcff]")
_MULTIBYTE_CHARACTER = re.compile("[^\0-\x7f\udc80-\udcff]")
# A whole line in a legacy encoding is rarely valid UTF-8 by accident, so this many indicate mixed encodings.
_MIN_UTF8_LINE_COUNT, _MIN_UTF8_LINE_FRACTION = 3, 0.1


def open_text(path: Path, encoding: str | None = None, newline: str | None = None) -> io.TextIOWrapper:
    """Return the decoded content. `newline` is as for `open`: by default every line break reads as a line feed."""
    content = read_bytes(path)
    if encoding is None:
        detected = chardet.detect(
            content, max_bytes=len(content) + 1, prefer_superset=True, exclude_encodings=_EXCLUDED_ENCODINGS
        )
        if (encoding := detected["encoding"]) is None:
            raise SpurlessError(f"{path} is not a text file but {detected['mime_type']}. Check its extension.")
    try:
        stream = io.TextIOWrapper(io.BytesIO(content), encoding, newline=newline)
        content.decode(encoding)  # Fails here, with an offset, rather than in the middle of a parser.
    except UnicodeDecodeError as error:
        line_number = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise SpurlessError(f"Cannot read {path}, line {line_number}: {error}") from error
    except (LookupError, UnicodeError) as error:
        raise SpurlessError(f"Cannot read {path}: {error}") from error
    return stream


def read_lines(path: Path) -> list[str]:
    """Return the lines without terminators. A bare carriage return ends a line only in a file without line feeds."""
    check_stray_bytes(path)
    text = open_text(path, newline="").read()
    terminator = "\n" if "\n" in text else "\r"
    return [line.removesuffix("\r") for line in text.removesuffix(terminator).split(terminator)] if text else []


def check_stray_bytes(path: Path, read_table: Callable[[str], Table] | None = None) -> None:
    """Raise if the file mixes UTF-8 with invalid bytes, which would otherwise be decoded as mojibake throughout.

    `read_table(encoding)` supplies row numbers for the error.
    """
    content = read_bytes(path)
    if content.isascii() or b"\0" in content:  # UTF-16 and UTF-32 have null bytes.
        return
    text = content.decode(errors="surrogateescape")
    if not (invalid := _INVALID_BYTE.search(text)) or not _is_utf8(text):
        return
    line_number = len(content[: len(text[: invalid.start()].encode()) + 1].splitlines())
    row_number = _find_invalid_row(read_table) if read_table else None
    raise SpurlessError(
        f"{path}, {f'row {row_number}' if row_number else f'line {line_number}'}: the byte "
        f"0x{ord(invalid[0]) & 0xFF:02X} is not valid UTF-8, but other text in the file is UTF-8 and would be garbled "
        "in any other encoding. Retype or delete that character, and save the file as UTF-8. If the file is in "
        "another encoding, name it with --encoding."
    )


def _is_utf8(text: str) -> bool:
    """Return whether valid multi-byte sequences are too frequent to be an accident of a legacy encoding."""
    lines = [line for line in text.split("\n") if not line.isascii()]
    valid_line_count = sum(not _INVALID_BYTE.search(line) for line in lines)
    if valid_line_count >= max(_MIN_UTF8_LINE_COUNT, _MIN_UTF8_LINE_FRACTION * len(lines)):
        return True
    return sum(len(_MULTIBYTE_CHARACTER.findall(line)) - len(_INVALID_BYTE.findall(line)) for line in lines) >= 0


def _find_invalid_row(read_table: Callable[[str], Table]) -> int | None:
    """Return the number of the first row with an invalid byte, or None if the file cannot be parsed."""
    try:
        table = read_table("latin-1")  # Maps each byte to one character, so the bytes can be recovered.
    except SpurlessError:
        return None
    for record in table.records:
        if _INVALID_BYTE.search(" ".join(record.cells).encode("latin-1", "ignore").decode(errors="surrogateescape")):
            return record.number
    return None
