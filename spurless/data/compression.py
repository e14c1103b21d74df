"""Reads a file's bytes, decompressing them if they are compressed."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO
lazy import lzma
lazy import zipfile
lazy from compression import zstd

from spurless.errors import SpurlessError

MAX_BYTES = 2 * 1024**3

_CODEC_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
# The signature decides, since a browser may decompress a download and keep its name.
_CODEC_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d(?:1AY&SY|\x17rE8P)",
    "lzma": rb"\xfd7zXZ",
    "compression.zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_CHUNK_BYTES = 16 * 1024**2


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content. `MAX_BYTES` limits the size both before and after decompression."""
    content = bytearray()
    with _open_content(path) as (_, stream):
        size = path.stat().st_size
        while size <= MAX_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
            content += chunk
            size = len(content)
    if size > MAX_BYTES:
        raise SpurlessError(f"{path} is larger than {MAX_BYTES / 1024**3:g} GB, which is the limit.")
    return bytes(content)


def read_prefix(path: Path, byte_count: int) -> bytes:
    """Return the first `byte_count` bytes of the decompressed content."""
    with _open_content(path) as (_, stream):
        return stream.read(byte_count)


def get_content_suffix(path: Path) -> str:
    """Return the lowercase extension of the decompressed content: `.csv` for `rows.CSV.gz`."""
    with _open_content(path) as (name, _):
        return Path(name).suffix.lower()


@contextmanager
def _open_content(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the content's file name and a stream of its decompressed bytes."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(name := _get_only_member(archive, path)) as stream:
                yield name, stream
        else:
            with path.open("rb") as file:
                prefix = file.peek()
                module = next((name for name, pattern in _CODEC_SIGNATURES.items() if re.match(pattern, prefix)), None)
                with import_module(module).open(file) if module else file as stream:
                    yield path.stem if suffix in _CODEC_SUFFIXES else path.name, stream
    # zipfile raises RuntimeError for an encrypted member or an unknown compression method.
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile) as error:
        raise SpurlessError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _get_only_member(archive: zipfile.ZipFile, path: Path) -> str:
    """Return the name of the archive's one file, ignoring directories and hidden files such as `.DS_Store`."""
    names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
    if len(names) != 1:
        raise SpurlessError(f"{path} contains {len(names)} files, {names[:10]}. Extract the one to read.")
    return names[0]
