"""Creates or refreshes a project directory without overwriting a file that the user wrote or edited."""

import shutil
from pathlib import Path

from spurless.config import paths
from spurless.errors import SpurlessError
from spurless.files import write_atomically, write_json
from spurless.project import git, template
from spurless.seeding import compute_content_hash

OUTPUT_DIRECTORIES = (paths.DERIVED, paths.REPAIRED, paths.MEMBERS.parent, paths.REPORT.parent)
_RESERVED_NAMES = (".git", ".gitignore", ".dvc", "dvc.lock", "stages", "flows")
_COPIED_ONCE = (".dvc/config", ".dvcignore", "prefect.yaml")
_GITIGNORE = """\
# Only what is named here can go into git, since anything else may hold your texts.
/*
!/.gitignore
!/.dvc/
!/.dvcignore
!/.spurless/
/.spurless/local/
!/dvc.yaml
!/dvc.lock
!/params.yaml
!/prefect.yaml
!/*.dvc
!/stages/
!/flows/
!/data/
/data/*
!/data/catalogue/
!/data/sample/
!/reports/
/reports/*
!/reports/metrics.json
__pycache__/
*.partial
"""
# These blocks are also appended to an existing project's .gitignore, where they override the earlier rules.
_PRIVATE_RULES = """\
# `dvc exp run` commits every dependency that git does not ignore, and these may quote your texts.
/verdicts.yaml
/data/sample/*
/data/catalogue/*
!/data/catalogue/*.yaml
"""
_HEADLINE_RULES = """\
# Numbers only, as in metrics.json.
!/reports/headline.json
"""
_INITIAL_CONTENTS = {
    ".gitignore": _GITIGNORE,
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    str(paths.PREVIOUS): "null\n",
}


def validate_project_directory(directory: Path) -> None:
    """Raise SpurlessError if creating or refreshing a project in `directory` would discard a user's file or edit."""
    if directory.exists() and not directory.is_dir():
        raise SpurlessError(f"{directory} is a file. Specify a directory for the project.")
    old_hashes = template.read_manifest(directory)
    new_hashes = template.compute_content_hashes(template.build_managed_files())
    if old_hashes is None:
        reserved_names = [*_RESERVED_NAMES, *map(str, (paths.PREVIOUS, *OUTPUT_DIRECTORIES)), *new_hashes]
        if conflicts := [name for name in reserved_names if (directory / name).exists()]:
            names = ", ".join(conflicts[:4])
            raise SpurlessError(f"{directory} is not a spurless project, and already has {names}. Use a new directory.")
        return
    # An edit to an obsolete module would silently stop taking effect. An edited data file is simply kept.
    for name in sorted({*new_hashes, *(name for name in old_hashes if name.endswith(".py"))}):
        old_hash, new_hash = old_hashes.get(name), new_hashes.get(name)
        if old_hash != new_hash and _hash_file(directory / name) not in (None, old_hash, new_hash):
            raise SpurlessError(
                f"{directory / name} has local changes, and this version of spurless needs to replace or delete it. "
                "Move it away, run the command again, and then redo your changes."
            )


def write_project_files(directory: Path) -> list[str]:
    """Create or refresh the project in `directory`. Returns the files for git: not verdicts.yaml, which quotes data."""
    files, old_hashes = template.build_managed_files(), template.read_manifest(directory) or {}
    new_hashes = template.compute_content_hashes(files)
    if not old_hashes:
        write_json(directory / template.MANIFEST, {"format": 1, "files": {}})  # Makes an interrupted call resumable.
    for name, content in files.items():
        if new_hashes[name] != old_hashes.get(name) or not (directory / name).exists():
            _write_bytes(directory / name, content)
    for name in old_hashes.keys() - new_hashes.keys():
        _delete_obsolete_file(directory.resolve(), name, old_hashes[name])
    initial_files = {name: (template.ROOT / name).read_bytes() for name in (*_COPIED_ONCE, str(paths.VERDICTS))}
    initial_files |= {name: text.encode() for name, text in _INITIAL_CONTENTS.items()} | _read_pulled_files(directory)
    for name, content in initial_files.items():
        if not (directory / name).exists():
            _write_bytes(directory / name, content)
    for rules in (_PRIVATE_RULES, _HEADLINE_RULES):
        _append_rules(directory / ".gitignore", rules.encode())
    write_json(directory / template.MANIFEST, {"format": 1, "files": new_hashes})
    return [*files, template.MANIFEST.as_posix(), ".gitignore", ".dvc/.gitignore", *_COPIED_ONCE]


def track_managed_files(directory: Path) -> None:
    """Stage the managed files in `directory`, since an experiment has only what git tracks.

    Files that an upgrade added are in no commit, and `dvc exp save` removes them from the index.
    """
    if names := [name for name in template.read_manifest(directory) or () if (directory / name).exists()]:
        git.add_paths(directory, names)


def _delete_obsolete_file(root: Path, name: str, expected_hash: str) -> None:
    """Delete an unedited file inside `root`, and each parent directory that is left with nothing but bytecode."""
    path = (root / name).resolve()
    if path.is_relative_to(root) and _hash_file(path) == expected_hash:
        path.unlink()
        while (path := path.parent) != root and all(child.name == "__pycache__" for child in path.iterdir()):
            shutil.rmtree(path)


def _append_rules(gitignore: Path, rules: bytes) -> None:
    """Append `rules` once. Their comment marks them as added, so the user's later edits to them are kept."""
    content = gitignore.read_bytes()
    if rules.splitlines()[0] not in content:
        _write_bytes(gitignore, content.rstrip() + b"\n\n" + rules)


def _read_pulled_files(directory: Path) -> dict[str, bytes]:
    """Return the files that a new clone got from `dvc pull`. In any other project, a missing one was deleted."""
    copies = {} if (directory / paths.LATEST).exists() else paths.COPIES
    return {str(path): (directory / copy).read_bytes() for path, copy in copies.items() if (directory / copy).exists()}


def _hash_file(path: Path) -> str | None:
    return compute_content_hash(path.read_bytes()) if path.is_file() else None


def _write_bytes(path: Path, content: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
