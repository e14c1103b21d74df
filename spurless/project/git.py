"""The project's git repository, which DVC needs in order to compare runs."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from spurless.errors import SpurlessError

IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "spurless"), ("EMAIL", "spurless@localhost"))
}
# A git hook that calls spurless sets these, which would redirect these commands to the hook's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# DVC's git libraries read only these formats, whatever the user's defaults for new repositories are.
_FORMAT_VARIABLES = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
_FORMAT_EXTENSIONS = {"extensions.objectformat": "sha1", "extensions.refstorage": "files"}
_LOCAL_CONFIG = {"core.splitIndex": "false", "index.skipHash": "false", "index.version": "2"}


def build_environment() -> dict[str, str]:
    """Return `os.environ` without the variables that select another repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def require_git() -> None:
    """Raise SpurlessError if git is not on the PATH."""
    if shutil.which("git") is None:
        raise SpurlessError("spurless needs git to compare one audit with another. Install it and try again.")


def add_paths(directory: Path, paths: Sequence[str]) -> None:
    """Stage `paths`, even ignored ones. Initializes a repository in `directory` if there is none."""
    if not (directory / ".git").exists():
        _run_git(directory, "init", "--quiet")
        for key, value in _LOCAL_CONFIG.items():
            _run_git(directory, "config", key, value)
    _run_git(directory, "add", "--force", "--", *paths)


def validate_format(directory: Path) -> None:
    """Raise SpurlessError if DVC could not save an experiment in the repository at `directory`."""
    for key, supported in _FORMAT_EXTENSIONS.items():
        if (value := _run_git(directory, "config", "--local", key, check=False).stdout.strip()) not in ("", supported):
            remedy = (
                "Convert it with `git refs migrate --ref-format=files`."
                if value == "reftable"
                else "Move .git elsewhere and run `spurless init` there; the settings, verdicts and results are kept."
            )
            raise SpurlessError(
                f"The git repository in {directory.absolute()} has {key}={value}, which DVC cannot read. {remedy}"
            )


def remove_from_index(directory: Path, paths: Sequence[str]) -> None:
    """Remove `paths` from the index, and keep the files."""
    _run_git(directory, "rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", *paths)


def is_committed(directory: Path, path: Path) -> bool:
    """Return whether HEAD contains `path`."""
    return _run_git(directory, "cat-file", "-e", f"HEAD:{path.as_posix()}", check=False).returncode == 0


def commit_paths(directory: Path, paths: Sequence[str], message: str) -> None:
    """Commit only `paths`, with `message`. Anything else that the user has staged stays in the index."""
    add_paths(directory, paths)
    _run_git(directory, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", message, "--", *paths)


def get_head_commit(directory: Path) -> str | None:
    """Return the abbreviated hash of HEAD; None before the first commit, or without git."""
    if not shutil.which("git"):
        return None
    return _run_git(directory, "rev-parse", "--short", "HEAD", check=False).stdout.strip() or None


def is_unmodified(directory: Path, path: Path) -> bool:
    """Return whether HEAD contains `path` with its current content."""
    unchanged = _run_git(directory, "diff", "--quiet", "HEAD", "--", str(path), check=False).returncode == 0
    return unchanged and is_committed(directory, path)


def get_next_experiment_number(directory: Path, prefix: str) -> int:
    """Return one more than the highest number in the experiment names that start with `<prefix>-<number>`."""
    matches = [re.match(rf"{prefix}-(\d+)", name) for name in _list_experiments(directory)]
    return max((int(match[1]) for match in matches if match), default=0) + 1


def read_experiment_file(directory: Path, name: str, path: Path) -> str:
    """Return the content of `path` in the experiment `name`."""
    return _run_git(directory, "show", f"{_list_experiments(directory)[name]}:./{path.as_posix()}").stdout


def _list_experiments(directory: Path) -> dict[str, str]:
    references = _run_git(directory, "for-each-ref", "--format=%(refname)", "refs/exps").stdout.split()
    return {reference.rpartition("/")[2]: reference for reference in references}


def _run_git(directory: Path, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    variables = build_environment() | IDENTITY | _FORMAT_VARIABLES
    completed = subprocess.run(["git", *arguments], cwd=directory, env=variables, capture_output=True, text=True)
    if check and completed.returncode:
        raise SpurlessError(f"git {arguments[0]} failed in {directory}: {completed.stderr.strip()}")
    return completed
