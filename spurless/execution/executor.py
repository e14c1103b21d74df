"""Runs the shards of a long stage, and stores the finished ones until the stage ends."""

import logging
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from pydantic_core import to_jsonable_python

from spurless.execution.console import create_progress_bar
from spurless.files import write_atomically
from spurless.seeding import compute_hash

type ShardFunction[Resource, Item, Result] = Callable[[Resource, Sequence[Item]], list[Result]]


class Loader[Resource]:
    """A resource that `build(*models)` creates once per worker. A model that is a directory is sent to the workers."""

    def __init__(self, build: Callable[..., Resource], *models: str | Path) -> None:
        self.build, self.models = build, [str(model) for model in models]

    @cached_property
    def resource(self) -> Resource:
        return self.build(*self.models)


class ShardRunner(Protocol):
    def __call__[Resource, Item, Result](
        self,
        loader: Loader[Resource],
        work: ShardFunction[Resource, Item, Result],
        shards: Mapping[int, Sequence[Item]],
    ) -> Iterator[tuple[int, list[Result]]]:
        """Yield the index and results of each of `shards` as it finishes. `loader.build` and `work` are picklable."""


def run_in_process[Resource, Item, Result](
    loader: Loader[Resource], work: ShardFunction[Resource, Item, Result], shards: Mapping[int, Sequence[Item]]
) -> Iterator[tuple[int, list[Result]]]:
    """Apply `work` to the resource of `loader` and each of `shards`, in order."""
    return ((index, work(loader.resource, shard)) for index, shard in shards.items())


def split_into_shards[Item](items: Sequence[Item], size: int) -> dict[int, Sequence[Item]]:
    """Split `items` into consecutive slices of `size`, by index."""
    return dict(enumerate(items[start : start + size] for start in range(0, len(items), size)))


class Executor:
    def __init__(self, run: ShardRunner = run_in_process, directory: Path | None = None) -> None:
        """`directory` stores finished shards. It must be another one whenever inputs, settings or code differ."""
        self.run, self.directory, self._call_counter = run, directory, count()

    def map[Resource, Item, Result](
        self,
        loader: Loader[Resource],
        work: ShardFunction[Resource, Item, Result],
        items: Sequence[Item],
        *,
        shard_size: int,
        description: str,
    ) -> list[Result]:
        """Apply `work` to the resource of `loader` and `items` in shards of `shard_size`; one result per item."""
        shards = split_into_shards(items, shard_size)
        paths = self._get_shard_paths(next(self._call_counter), shards)
        results = {index: pickle.loads(path.read_bytes()) for index, path in paths.items() if path.exists()}
        pending = {index: shard for index, shard in shards.items() if index not in results}
        if results:
            message = "%s: resuming with %d of %d shards"
            logging.getLogger(__name__).info(message, description, len(results), len(shards))
        with create_progress_bar(description, sum(map(len, pending.values()))) as progress_bar:
            for index, shard_results in self.run(loader, work, pending) if pending else ():
                results[index] = shard_results
                if index in paths:
                    with write_atomically(paths[index]) as temporary_path:
                        temporary_path.write_bytes(pickle.dumps(shard_results))
                progress_bar.update(len(shard_results))
        return [result for index in shards for result in results[index]]

    def _get_shard_paths(self, call_index: int, shards: Mapping[int, Sequence[Any]]) -> dict[int, Path]:
        """A name includes the content's hash, since items may come from a language model, which DVC cannot track."""
        if self.directory is None:
            return {}
        hashes = {index: compute_hash(to_jsonable_python(shard)) for index, shard in shards.items()}
        return {index: self.directory / f"{call_index}-{shard_hash}.shard" for index, shard_hash in hashes.items()}
