"""Access to the files that the stages exchange."""

import shutil
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from spurless import files
from spurless.examples import Example


@dataclass(frozen=True)
class ArtifactStore:
    """Resolves the relative paths of `spurless.config.paths` against `directory`. It caches nothing."""

    directory: Path
    get_resume_directory: Callable[[], Path | None] = lambda: None
    """Where the running stage keeps shards and checkpoints. None disables resuming."""

    def __truediv__(self, path: Path) -> Path:
        return self.directory / path

    def read_rows(self, path: Path) -> list[Example]:
        """Read the Parquet file `path`."""
        return files.read_records(self / path, Example)

    def read_json[T](self, path: Path, shape: type[T]) -> T:
        """Read the JSON file `path` and validate it as `shape`."""
        return files.read_json(self / path, shape)

    def read_each[T](
        self, directory: Path, names: Iterable[str], shape: type[T], suffix: str = ".json"
    ) -> dict[str, T]:
        """Read as `shape` the JSON file in `directory` of each of `names`, whose path ends in `suffix`."""
        return {name: self.read_json(directory / f"{name}{suffix}", shape) for name in names}

    def write_artifact(self, path: Path, value: object) -> None:
        """Write `value` atomically: as Parquet if it is a list and `path` has that suffix, else as JSON."""
        if path.suffix == ".parquet" and isinstance(value, list):
            files.write_records(self / path, value)
        else:
            files.write_json(self / path, value)

    def prune_stale_outputs(self, directory: Path, names: Collection[str], suffix: str = "") -> None:
        """Delete every entry of `directory` but `names` with `suffix`.

        DVC leaves the outputs of items that were removed from a `foreach` stage, and would hash them as inputs.
        """
        for path in set((self / directory).iterdir()) - {self / directory / f"{name}{suffix}" for name in names}:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)  # A concurrent stage may delete it too.
            else:
                path.unlink(missing_ok=True)
