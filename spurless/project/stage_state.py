"""The running stage's inputs in dvc.yaml, and the shards and checkpoints that it keeps for those inputs.

This resume state is not an output, since DVC deletes the outputs before every attempt.
"""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from spurless.config import paths
from spurless.config.settings import Settings, load_settings
from spurless.data.local_inputs import find_changed_files, find_local_inputs, get_editable_files, get_file_states
from spurless.errors import SpurlessError
from spurless.files import TEMPORARY_SUFFIX, compute_checksum, read_yaml
from spurless.project.template import list_files
from spurless.seeding import compute_hash

_VARIABLE = re.compile(r"\$\{(.+?)}")
_FINISHED_MARKER = "finished"


@dataclass(frozen=True)
class StageDeclaration:
    dependencies: list[Path]
    params: dict[str, Any]
    """The tracked values of params.yaml, by dotted key."""


def read_declaration(settings: Settings, command: Sequence[str]) -> StageDeclaration:
    """Return the `deps` and `params` of the stage `command`, with DVC's variables expanded from `settings`."""
    name, *arguments = command
    stage = read_yaml(Path("dvc.yaml"), dict[str, Any])["stages"].get(name, {})
    values: Any = settings.model_dump(mode="json")

    def get_value(key: str) -> Any:
        return reduce(getitem, key.split("."), values)

    def expand_variables(text: str) -> str:
        return _VARIABLE.sub(lambda match: str(get_value(match[1])), text)

    values["key"] = values["item"] = "".join(arguments)
    if "matrix" in stage:
        values["item"] = dict(zip(stage["matrix"], arguments, strict=True))
    elif isinstance(stage.get("foreach"), dict):  # One literal item, whose keys may contain variables.
        [item] = stage["foreach"].values()
        values["item"] = {expand_variables(key): expand_variables(value) for key, value in item.items()}
    elif (variable := _VARIABLE.fullmatch(str(stage.get("foreach")))) and isinstance(get_value(variable[1]), dict):
        values["item"] = get_value(variable[1]).get(values["key"])
    stage = stage.get("do", stage)
    keys = map(expand_variables, stage.get("params", ()))
    dependencies = [Path(expand_variables(dependency)) for dependency in stage.get("deps", ())]
    return StageDeclaration(dependencies, {key: get_value(key) for key in keys})


@contextmanager
def require_unchanged_inputs(settings: Settings, command: Sequence[str]) -> Iterator[None]:
    """Raise SpurlessError if a user's file or a value of `settings` that `command` depends on changes in the block.

    DVC hashes a stage's inputs after it has run, so it would record the new version with the old version's outputs.
    """
    declaration = read_declaration(settings, command)
    files = [path for path in get_editable_files(settings) if path in declaration.dependencies]
    for section, local_files in find_local_inputs(settings, Path()).items():
        if {section, section.partition(".")[0]} & declaration.params.keys():
            files += local_files
    states = get_file_states(files)

    def check_inputs() -> None:
        changed = [str(path) for path in find_changed_files(states)]
        if (current := load_settings(paths.PARAMS)) != settings:
            params = read_declaration(current, command).params
            changed += [f"{key} in {paths.PARAMS}" for key, old in declaration.params.items() if params.get(key) != old]
        if changed:
            raise SpurlessError(
                f"{', '.join(changed)} changed while the stage {'@'.join(command)} was running, so it must run again."
            )

    try:
        yield
    except Exception:
        check_inputs()  # A half-written input can cause any exception.
        raise
    check_inputs()


def get_resume_directory(settings: Settings, command: Sequence[str]) -> Path:
    """Return the directory for the inputs of the stage `command` under `settings`, and delete those of other inputs."""
    declaration, parent = read_declaration(settings, command), paths.RESUME / "@".join(command)
    files = [file for file in list_files(*declaration.dependencies) if TEMPORARY_SUFFIX not in str(file)]
    directory = parent / compute_hash(list(declaration.params.values()), compute_checksum(files))
    for other_directory in set(parent.glob("*")) - {directory}:
        shutil.rmtree(other_directory, ignore_errors=True)
    return directory


def mark_finished(command: Sequence[str]) -> None:
    """Mark the resume state of the stage `command`, if it has one, for `delete_finished_states`."""
    with suppress(OSError):
        (paths.RESUME / "@".join(command) / _FINISHED_MARKER).touch()


def delete_finished_states() -> None:
    """Delete each resume state that finished before DVC wrote `dvc.lock`; until then, caching the outputs can fail."""
    for marker in paths.RESUME.glob(f"*/{_FINISHED_MARKER}"):
        with suppress(FileNotFoundError):
            if marker.stat().st_mtime_ns < paths.DVC_LOCK.stat().st_mtime_ns:
                shutil.rmtree(marker.parent, ignore_errors=True)
