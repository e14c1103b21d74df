"""Local files that dvc.yaml cannot list: model directories, and the data files behind a user's catalogue entry.

A model setting may be a hub name, so it cannot be a dependency. Each section of params.yaml that names such files has a
`checksum` key instead, which DVC tracks with the rest of the section.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.files import compute_checksum, read_yaml, write_text

type FileState = tuple[int, int, int] | None
"""Inode, size and modification time; None for a missing file."""

_INITIAL_CHECKSUM_DIRECTORY = paths.LOCAL / "checksums"
# Dependencies in dvc.yaml, so DVC detects a change to them.
_SAMPLE_DIRECTORY, _CATALOGUE_DIRECTORY = Path("data/sample"), Path("data/catalogue")
_ENTRY_SUFFIXES = (".yaml", ".yml")


def find_local_inputs(settings: Settings, project_directory: Path) -> dict[str, list[Path]]:
    """Return the local files that `settings` names, by the dotted key of their section, such as `judge`."""
    models = {f"ensemble.{name}.model": member.model for name, member in settings.pretrained_members.items()}
    entries = settings.data_files.values()
    inputs = {"data": [file for entry in entries for file in find_catalogue_files(entry, project_directory)]}
    for key, model in (models | settings.get_auxiliary_models(has_text_pairs=True)).items():
        if (directory := project_directory / model).is_dir():
            inputs.setdefault(key.rpartition(".")[0], []).extend(sorted(filter(Path.is_file, directory.iterdir())))
    return {section: files for section, files in inputs.items() if files}


def find_catalogue_files(entry_path: Path, project_directory: Path) -> list[Path]:
    """Return the existing local files that the entry at `entry_path` reads, except the bundled ones."""
    root, entry_path = project_directory.resolve(), project_directory / entry_path
    if entry_path.suffix.lower() not in _ENTRY_SUFFIXES or not entry_path.is_file():
        return []
    revised_in = read_yaml(entry_path, dict[str, Any]).get("revised_in")
    names = map(str, revised_in) if isinstance(revised_in, list) else ()
    siblings = [path for name in names if (path := entry_path.parent / name).is_file()]
    files = [path for path in siblings if path.parent.resolve() != root / _CATALOGUE_DIRECTORY]
    for path in (entry_path, *siblings):
        if path.suffix.lower() in _ENTRY_SUFFIXES:
            files += [path.parent / name for name in _find_local_paths(read_yaml(path, dict[str, Any]))]
    return [file for file in files if file.is_file() and not file.resolve().is_relative_to(root / _SAMPLE_DIRECTORY)]


def _find_local_paths(node: object) -> Iterator[str]:
    """Yield the `path` of each file description without a `repository`, at any depth of a catalogue entry."""
    if isinstance(node, dict):
        if isinstance(node.get("path"), str) and not node.get("repository"):
            yield node["path"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _find_local_paths(child)


def find_checksum_changes(settings: Settings, project_directory: Path) -> dict[str, str]:
    """Return the new value of each outdated `checksum` setting, by dotted key."""
    changes = {}
    for section, files in find_local_inputs(settings, project_directory).items():
        initial_path = project_directory / _INITIAL_CHECKSUM_DIRECTORY / section
        initial = initial_path.read_text("utf-8") if initial_path.exists() else None
        if (current := _compute_checksum(files)) != (_get_checksum_setting(settings, section) or initial):
            changes[f"{section}.checksum"] = current
    return changes


def record_initial_checksums(settings: Settings, project_directory: Path) -> None:
    """Store, outside params.yaml, the value that an unset `checksum` implies. Called by every stage.

    After a plain `dvc repro`, a flow can then leave the key unset until the files change, and so reruns nothing.
    """
    for section, files in find_local_inputs(settings, project_directory).items():
        path = project_directory / _INITIAL_CHECKSUM_DIRECTORY / section
        if not (_get_checksum_setting(settings, section) or path.exists()):
            write_text(path, _compute_checksum(files))


def _get_checksum_setting(settings: Settings, section: str) -> str | None:
    values: dict[str, Any] = reduce(getitem, section.split("."), settings.model_dump())
    return values.get("checksum")


def _compute_checksum(files: list[Path]) -> str:
    return _compute_cached_checksum(tuple(files), tuple(map(_get_file_state, files)))


@cache
def _compute_cached_checksum(files: tuple[Path, ...], _states: tuple[FileState, ...]) -> str:
    """Hash each version once in a process, since a model can have gigabytes."""
    return compute_checksum(files)


def get_editable_files(settings: Settings) -> list[Path]:
    """Return the dependencies in dvc.yaml that the user or an export job may replace during a run."""
    return [*settings.data_files.values(), paths.VERDICTS, paths.PREVIOUS]


def get_file_states(files: Iterable[Path]) -> dict[Path, FileState]:
    """Return the current state of each of `files`, for `find_changed_files`."""
    return {path: _get_file_state(path) for path in files}


def find_changed_files(states: Mapping[Path, FileState]) -> list[Path]:
    """Return the files that were written, replaced or deleted since `get_file_states` returned `states`."""
    return [path for path, state in states.items() if _get_file_state(path) != state]


def _get_file_state(path: Path) -> FileState:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
