"""Detects a project that another version of spurless wrote. Existing projects import these names, so keep them."""

import sys
from pathlib import Path

from spurless.config import paths
from spurless.errors import EXIT_BAD_INPUT
from spurless.project import template


def stop_if_outdated() -> None:
    """Exit with an error if the working directory is a project of another version. Its fingerprints would be stale."""
    if _is_outdated():
        sys.stderr.write(
            "Error: this project was made by another version of spurless. "
            f'Refresh it with `spurless init "{Path.cwd()}"`; your settings and verdicts are kept.\n'
        )
        sys.exit(EXIT_BAD_INPUT)


def needs_refresh() -> bool:
    """Return whether the working directory is an outdated project, or a new clone that lacks the untracked files."""
    return _is_outdated() or (template.MANIFEST.exists() and not all(map(Path.exists, paths.COPIES)))


def _is_outdated() -> bool:
    manifest = template.read_manifest(Path())
    return manifest is not None and manifest != template.compute_content_hashes(template.build_managed_files())
