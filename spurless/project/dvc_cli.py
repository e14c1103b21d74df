"""DVC as a subprocess of this Python, whether or not its environment is activated."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from spurless.config import paths
from spurless.errors import SpurlessError
from spurless.execution import processes
from spurless.project import git

COMMAND = (sys.executable, "-m", "dvc")
EXIT_TIMEOUT_SECONDS = 10
"""How long DVC gets to exit by itself after its stage was killed."""

# DVC's global configuration could otherwise push every experiment with its data, post it to DVC Studio, and store the
# Studio token in the experiment's commit.
_OFFLINE_VARIABLES = {"DVC_EXP_AUTO_PUSH": "false", "DVC_STUDIO_OFFLINE": "true"}
_RWLOCKS = (".dvc/tmp/rwlock", ".dvc/tmp/exps/rwlock")
_RWLOCK_WRITE_SECONDS = 1
_PROJECT_REMOTE_PATTERN = re.compile(r"(?m)^\.dvc[/\\]config(?:\.local)?\tcore\.remote=(.*)$")
_STAGE_START_PATTERN = re.compile(r"Running stage '(.+)':|Stage '(.+)' is cached")


def build_environment(directory: Path = Path()) -> dict[str, str]:
    """Return an environment in which `python`, as the stages of `directory` call it, is this interpreter."""
    bin_directory = Path(sys.executable).parent
    python_path = shutil.which("python", path=bin_directory)
    # A virtual environment always has a `python`, possibly a copy. A symlink outside it would not see its packages.
    if sys.prefix == sys.base_prefix and (python_path is None or not Path(python_path).samefile(sys.executable)):
        bin_directory = (directory / paths.LOCAL / "bin").absolute()
        bin_directory.mkdir(parents=True, exist_ok=True)
        (bin_directory / "python").unlink(missing_ok=True)
        (bin_directory / "python").symlink_to(sys.executable)
    return git.build_environment() | {"PATH": os.pathsep.join([str(bin_directory), os.environ.get("PATH", os.defpath)])}


def _build_command(directory: Path, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Return the command line and its environment. It waits for DVC's lock, which another command may hold."""
    return [*COMMAND, "--wait-for-lock", *arguments], build_environment(directory) | git.IDENTITY | _OFFLINE_VARIABLES


def _read_dvc_output(directory: Path, *arguments: str) -> str:
    """Run a read-only DVC command and return its output."""
    command, variables = _build_command(directory, arguments)
    completed = subprocess.run(command, cwd=directory, env=variables, capture_output=True, text=True)
    if completed.returncode:
        raise SpurlessError(f"dvc {arguments[0]} failed: {completed.stderr.strip()}")
    return completed.stdout


def read_stage_graph(directory: Path, targets: Sequence[str] = ()) -> dict[str, set[str]]:
    """Return each stage's direct upstream stages, for `targets` and their ancestors or, by default, for all."""
    upstream: dict[str, set[str]] = {}
    for target in [["--", target] for target in targets] or [[]]:
        for line in _read_dvc_output(directory, "dag", "--dot", *target).splitlines():
            if names := re.findall(r'"([^"]+)"', line):
                *parents, stage = names
                upstream.setdefault(stage, set()).update(parents)
    return upstream


def find_stale_stages(directory: Path, targets: Sequence[str] = (), *, skip_always_changed: bool = False) -> set[str]:
    """Return the stale stages among `targets` and their ancestors; `skip_always_changed` omits always-stale ones."""
    arguments = ["status", "--json", *(["--with-deps", "--", *targets] if targets else [])]
    try:
        status = json.loads(_read_dvc_output(directory, *arguments))
    except SpurlessError as error:
        if str(paths.DVC_LOCK) not in str(error):
            raise
        # A kill or a full disk truncated dvc.lock. DVC rebuilds it from its run cache.
        (directory / paths.DVC_LOCK).replace(backup_path := directory / paths.LOCAL / "damaged.lock")
        message = "%s cannot be read. It was moved to %s, and will be rebuilt."
        logging.getLogger(__name__).warning(message, paths.DVC_LOCK, backup_path)
        status = json.loads(_read_dvc_output(directory, *arguments))
    return {stage for stage, reasons in status.items() if not (skip_always_changed and reasons == ["always changed"])}


def remove_damaged_rwlocks(directory: Path) -> None:
    """Delete each of DVC's read-write lock files that a kill or a full disk truncated, since DVC never repairs one."""
    for path in (directory / name for name in _RWLOCKS):
        if _is_invalid_json(path):
            time.sleep(_RWLOCK_WRITE_SECONDS)  # A running DVC process may be rewriting it.
            if _is_invalid_json(path):
                path.unlink(missing_ok=True)


def _is_invalid_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return False


def get_project_remote(directory: Path) -> str | None:
    """Return the default remote of .dvc/config or .dvc/config.local, never that of the global or system file."""
    names = _PROJECT_REMOTE_PATTERN.findall(_read_dvc_output(directory, "config", "--list", "--show-origin"))
    return names[-1] or None if names else None


def save_experiment(directory: Path, name: str) -> None:
    """Save the workspace as the experiment `name`. Signals do not interrupt it, since DVC stashes params.yaml."""
    options = [f"--include-untracked={path.as_posix()}" for path in paths.METRICS_FILES if (directory / path).exists()]
    # Without a target, DVC marks every stage as up to date, even one whose input has just changed.
    arguments = ["exp", "save", "--name", name, *options, paths.METRICS.as_posix()]
    command, env = _build_command(directory, arguments)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(command, cwd=directory, env=env, stdout=log, stderr=log, start_new_session=True)
        try:
            process.wait()
        finally:
            process.wait()
        if process.returncode:
            log.seek(0)
            raise SpurlessError(f"dvc exp save failed: {log.read().strip()}")


def start_dvc(
    directory: Path, arguments: Sequence[str], variables: Mapping[str, str], **options: Any
) -> AbstractContextManager[subprocess.Popen[str]]:
    """Start DVC with `arguments` and the additional environment `variables`. Its stdout is a pipe."""
    command, inherited = _build_command(directory, arguments)
    variables = {**inherited, "PYTHONUNBUFFERED": "1", **variables}
    return processes.start_process(
        command, variables, EXIT_TIMEOUT_SECONDS, cwd=directory, stdout=subprocess.PIPE, **options
    )


def run_repro(directory: Path, on_stage: Callable[[str], None], *targets: str) -> None:
    """Run `dvc repro` on `targets`, calling `on_stage(name)` as each stage starts. Only stderr is passed through."""
    with start_dvc(directory, ["repro", *targets], {}) as process:
        for line in process.stdout or ():
            if match := _STAGE_START_PATTERN.match(line):
                on_stage(match[1] or match[2])
        process.wait()
    if process.returncode:
        raise SpurlessError("The audit stopped; the cause is above. Run the same command again to resume.")
