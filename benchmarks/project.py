"""A scratch copy of the checkout, run through the DVC command line."""

import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spurless.config import paths
from spurless.project import dvc_cli
from spurless.project.params import ParamsFile

ROOT = Path(__file__).parent.parent
_DIRECTORIES = ("spurless", "stages", "flows", "presets", "data/catalogue", "data/sample")
_FILES = (
    *("dvc.yaml", "params.yaml", "prefect.yaml", "verdicts.yaml", "data/previous.json"),
    *(".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"),
)


class ScratchProject:
    def __init__(self, directory: Path) -> None:
        """Copy the checkout to `directory`. An existing copy is left unchanged, so DVC skips its completed stages."""
        self.directory = directory
        if (directory / ".git").exists():
            return
        for name in _DIRECTORIES:
            shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
        (directory / ".dvc").mkdir()
        for name in _FILES:
            shutil.copy(ROOT / name, directory / name)
        subprocess.run(["git", "init", "--quiet"], cwd=directory, check=True)

    def write_params(self, changes: Mapping[str, Any]) -> None:
        """Write the default params.yaml with `changes`, a mapping from dotted keys to values."""
        params = ParamsFile()
        params.update_values(changes)
        params.path = self.directory / paths.PARAMS
        params.save_file()

    def run_dvc(self, *arguments: str) -> None:
        """Run `dvc` with `arguments` in the project, and raise if it fails."""
        subprocess.run([*dvc_cli.COMMAND, *arguments], cwd=self.directory, env=dvc_cli.build_environment(), check=True)
