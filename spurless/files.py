"""Typed reading and atomic writing of YAML, JSON and Parquet."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
lazy import polars as pl

from spurless.errors import SpurlessError
from spurless.seeding import compute_hash

TEMPORARY_SUFFIX = ".partial"
# polars, safetensors and tokenizers raise their own exception types, with Rust's text for the system's error.
_RUST_IO_ERROR = re.compile(r"\(os error \d+\)|Os \{ code: \d+")


class StrictModel(BaseModel):
    """Base class for files that users edit. An unknown key is a validation error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


def read_yaml[T](path: Path, target_type: type[T], *, scalars_as_strings: bool = False) -> T:
    """Parse `path` as YAML 1.2, like DVC (`1e-5` is a number, `no` a string), and validate it as `target_type`.

    With `scalars_as_strings`, every scalar keeps its spelling, such as `007`.
    """
    try:
        content = YAML(typ="base" if scalars_as_strings else "safe", pure=True).load(path.read_bytes())
    except (OSError, YAMLError) as error:
        raise SpurlessError(f"Cannot read {path}: {error}") from error
    return validate_config({} if content is None else content, target_type, path)


def validate_config[T](content: object, target_type: type[T], path: Path) -> T:
    """Return `content` as `target_type`. Raises SpurlessError with one line per invalid key, prefixed with `path`."""
    try:
        return TypeAdapter(target_type).validate_python(content)
    except ValidationError as error:
        messages = (f"{path}: {_format_validation_error(details)}" for details in error.errors())
        raise SpurlessError("\n".join(messages)) from error


def _format_validation_error(details: Any) -> str:
    key = ".".join(map(str, details["loc"]))
    if details["type"] == "extra_forbidden":
        return f"{key}: unknown key"
    if details["type"] in ("value_error", "missing"):
        return f"{key}: {details['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    return f"{key}: {details['msg']}, got {details['input']!r}".removeprefix(": ")


def validate_path(value: object, parameter: str) -> Path:
    """Return `value` as a path, with `~` expanded. Raises SpurlessError naming `parameter` for any other type."""
    if isinstance(value, str | os.PathLike) and isinstance(path := os.fspath(value), str):
        return Path(path).expanduser()
    package = type(value).__module__.partition(".")[0]
    type_name = f"{package}.{type(value).__name__}".removeprefix("builtins.")
    raise SpurlessError(
        f"{parameter} must be a path (str or os.PathLike), got {type_name}. "
        "Save an in-memory table or model to disk, and pass its path."
    )


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, which replaces `path` once it is complete and flushed.

    After an interrupt at any point, `path` is the old or the new version. If the process is killed between the two
    renames of a directory, the next call restores the old version from its backup.
    """
    temporary_path, backup_path = (path.with_name(f"{path.name}{infix}{TEMPORARY_SUFFIX}") for infix in ("", ".old"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clean_up(path, temporary_path, backup_path)
        try:
            yield temporary_path
            for file in filter(Path.is_file, [temporary_path, *temporary_path.rglob("*")]):
                with file.open("r+b") as stream:
                    os.fsync(stream.fileno())
            if temporary_path.is_dir() and path.is_dir():  # A directory cannot be renamed over another.
                path.rename(backup_path)
            temporary_path.replace(path)
        finally:
            _clean_up(path, temporary_path, backup_path)
    except Exception as error:
        if not _is_write_error(error, path):
            raise
        cause = getattr(error, "strerror", None) or error
        raise SpurlessError(f"Cannot write {path}: {cause}. The earlier results are kept.") from error


def _is_write_error(error: Exception, path: Path) -> bool:
    """Return False for a bug in the caller's block, and for an I/O error that names only an unrelated file."""
    if not isinstance(error, OSError):
        return not isinstance(error, SpurlessError) and bool(_RUST_IO_ERROR.search(str(error)))
    names = [str(name) for name in (error.filename, error.filename2) if name]
    return not names or any(name.startswith(str(path)) or path.is_relative_to(name) for name in names)


def _clean_up(path: Path, temporary_path: Path, backup_path: Path) -> None:
    """Delete `temporary_path`. Restore `backup_path` if `path` is missing, and delete it otherwise."""
    _delete_path(temporary_path)
    if backup_path.exists():
        backup_path.rename(temporary_path if path.exists() else path)  # A partly deleted backup is never restored.
        _delete_path(temporary_path)


def _delete_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def copy_atomically(source: Path, target: Path) -> None:
    """Copy the file or directory `source` to `target`, without permissions: files in DVC's cache are read-only."""
    with write_atomically(target) as temporary_path:
        if source.is_dir():
            shutil.copytree(source, temporary_path, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(source, temporary_path)


def compute_checksum(files: Iterable[Path]) -> str:
    """Return one hash of the contents of `files`, in order."""
    digests = []
    for file in files:
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return compute_hash(digests)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, in UTF-8 with LF line endings."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    """Write `value` to `path` atomically, as indented JSON."""
    write_text(path, json.dumps(to_jsonable_python(value), indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json[T](path: Path, target_type: type[T]) -> T:
    """Read the JSON file `path` as `target_type`."""
    return TypeAdapter(target_type).validate_json(path.read_bytes())


def write_records(path: Path, records: Sequence[object]) -> None:
    """Write the dataclass instances `records` to the Parquet file `path` atomically, one per row."""
    frame = pl.DataFrame(to_jsonable_python(records), infer_schema_length=None)
    with write_atomically(path) as temporary_path:
        frame.write_parquet(temporary_path)


def read_records[T](path: Path, target_type: type[T]) -> list[T]:
    """Read each row of the Parquet file `path` as `target_type`."""
    adapter = TypeAdapter(target_type)
    return [adapter.validate_python(row) for row in pl.read_parquet(path, glob=False).iter_rows(named=True)]
