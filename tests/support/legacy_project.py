"""A project that commit 8a94639 created and audited twice."""

import shutil
from pathlib import Path

FORMAT_1_PROJECT = Path(__file__).parent.parent / "fixtures/project_format_1"


def create_legacy_project(directory):
    """Copy the fixture to `directory`: its settings, history and reports, and the first rows of its data.

    managed_files.tar.gz holds what that commit's `spurless init` wrote: dvc.yaml, prefect.yaml, stages/, flows/, the
    stamps and the manifest.
    """
    shutil.copytree(FORMAT_1_PROJECT, directory, ignore=shutil.ignore_patterns("*.tar.gz"))
    shutil.unpack_archive(FORMAT_1_PROJECT / "managed_files.tar.gz", directory)
    (directory / "gitignore").rename(directory / ".gitignore")
    return directory
