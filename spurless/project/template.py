"""The files that spurless keeps up to date in a project. Their single source is the repository's root."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from spurless.seeding import compute_content_hash, compute_hash

PACKAGE_DIRECTORY = Path(__file__).parent.parent
_BUNDLED = PACKAGE_DIRECTORY / "project" / "bundled"
ROOT = _BUNDLED if _BUNDLED.is_dir() else PACKAGE_DIRECTORY.parent
"""The copy in a wheel, or the checkout."""

MANIFEST = Path(".spurless/project.json")
LIBRARY_CHECKSUM = ".spurless/library_checksum"
"""Replaces the `spurless` directory as the dependency of a project's `fingerprint` stage."""
# `stages` and `flows` hold only launchers of the installed library.
_COPIED_PATHS = ("dvc.yaml", "stages", "flows", "data/catalogue", "data/sample")


def build_managed_files() -> dict[str, bytes]:
    """Return the content of each managed file, by its path in a project."""
    files = _read_files(ROOT, list_files(*(ROOT / name for name in _COPIED_PATHS)))
    files["dvc.yaml"] = re.sub(rb"(?m)(?<=- )spurless(?=\r?$)", LIBRARY_CHECKSUM.encode(), files["dvc.yaml"])
    library_files = [file for file in list_files(PACKAGE_DIRECTORY) if not file.is_relative_to(_BUNDLED)]
    checksum = compute_hash(sorted(compute_content_hashes(_read_files(PACKAGE_DIRECTORY, library_files)).items()))
    return files | {LIBRARY_CHECKSUM: f"{checksum}\n".encode()}


def compute_content_hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    """Return the hash of each content in `files`, by name."""
    return {name: compute_content_hash(content) for name, content in files.items()}


def read_manifest(directory: Path) -> dict[str, str] | None:
    """Return the hashes of the managed files as last written to `directory`; None if it is not a project."""
    return dict(json.loads((directory / MANIFEST).read_bytes())["files"]) if (directory / MANIFEST).is_file() else None


def list_files(*paths: Path) -> list[Path]:
    """Return each of `paths` that is a file and, sorted, the files under each directory. Bytecode is omitted."""
    candidates = [file for path in paths for file in (path, *sorted(path.rglob("*")))]
    return [file for file in candidates if "__pycache__" not in file.parts and file.is_file()]


def _read_files(root: Path, files: list[Path]) -> dict[str, bytes]:
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}
