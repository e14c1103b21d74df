"""`init`, `preset` and `gate`: the operations on a project directory that run no model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from spurless.api.options import AnyPath
from spurless.config import paths
from spurless.data.local_inputs import find_checksum_changes
from spurless.errors import SpurlessError
from spurless.evaluation.gate import GateResult, apply_gate
from spurless.files import validate_path
from spurless.project import git, scaffold
from spurless.project.params import ParamsFile
from spurless.tasks.registry import check_task


def init(folder: AnyPath, preset: str | None = None) -> Path:
    """Create a project in `folder`, or refresh it after an upgrade, and apply `preset`. Keeps settings and verdicts."""
    params = open_project(folder)
    if preset:
        params.apply_preset(preset)
    check_task(params.to_settings())
    with write_and_lock_project(params):
        return params.directory


def preset(name: str, folder: AnyPath = ".") -> dict[str, Any]:
    """Write the preset `name` into the params.yaml of the project `folder`, and return the keys that it set."""
    params = load_project(folder)
    changes = params.apply_preset(name)
    check_task(params.to_settings())
    params.save_file()
    return changes


def gate(folder: AnyPath = ".") -> GateResult:
    """Check the latest results of the project `folder` against the thresholds in its params.yaml."""
    params = load_project(folder)
    return apply_gate(params.to_settings(), params.directory)


def open_project(directory: AnyPath) -> ParamsFile:
    """Check that `directory` is a project or can become one, and return its parameters."""
    path = validate_path(directory, "The project directory")
    git.require_git()
    scaffold.validate_project_directory(path)
    return ParamsFile(path)


@contextmanager
def lock_project(directory: Path, *, wait: bool = False, name: str = "audit") -> Iterator[None]:
    """Hold the file lock `name` of the project `directory`. If it is taken, block if `wait`, or raise."""
    try:
        (directory / paths.LOCAL).mkdir(parents=True, exist_ok=True)
        lock = FileLock(directory / paths.LOCAL / f"{name}.lock", timeout=-1 if wait else 0).acquire(poll_interval=1)
    except Timeout as error:
        raise SpurlessError(f"Another {name} is running in {directory.absolute()}. Wait for it to end.") from error
    except OSError as error:
        raise SpurlessError(f"Cannot write to {directory}: {error.strerror}.") from error
    with lock:
        yield


@contextmanager
def write_and_lock_project(params: ParamsFile) -> Iterator[None]:
    """Write the project's files and `params`, add them to git, and hold the project's lock."""
    with lock_project(directory := params.directory):
        tracked_paths = [*scaffold.write_project_files(directory), str(paths.PARAMS)]
        params.update_values(find_checksum_changes(params.to_settings(), directory))
        params.save_file()
        git.add_paths(directory, tracked_paths)
        git.remove_from_index(directory, [paths.PLOTS.as_posix()])  # Applying an old experiment stages them.
        if not git.is_committed(directory, paths.PARAMS):
            git.commit_paths(directory, tracked_paths, "Start a spurless project")
        yield


def load_project(directory: AnyPath) -> ParamsFile:
    """Return the parameters of the project in `directory`, which must exist."""
    params = ParamsFile(validate_path(directory, "The project directory"))
    if params.is_new:
        raise SpurlessError(f"{params.directory.absolute()} has no params.yaml. Name a project directory.")
    return params
