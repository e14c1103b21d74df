"""Shards on a Dask cluster. Models reach the workers as plugins, which Dask also sends to any that join later."""

import logging
import pickle
import uuid
import weakref
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker, as_completed

from spurless.config.device import get_requested_device
from spurless.errors import SpurlessError
from spurless.execution import worker
from spurless.execution.executor import Loader, ShardFunction

# One message holds less than 2 GB, and a model can be larger.
_CHUNK_BYTES = 256 << 20
# Enough to keep a large cluster busy, without holding all the rows on its scheduler.
_MAX_SUBMITTED_SHARDS = 4096
_UNUSED_SUFFIXES = (".bin", ".ckpt", ".gguf", ".h5", ".msgpack", ".onnx", ".pt", ".pth")


class DaskRunner:
    def __init__(self, address: str) -> None:
        self._address = address
        self._loader_ids: weakref.WeakKeyDictionary[Loader[Any], str] = weakref.WeakKeyDictionary()
        self._plugin_names: dict[str, list[str]] = {}

    @cached_property
    def _client(self) -> Any:
        if self._address.startswith("tls://") and not dask.config.get("distributed.comm.tls.client.cert"):
            raise SpurlessError("execution.scheduler: tls:// needs a client certificate in Dask's configuration.")
        try:
            client: Any = Client(self._address, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            message = f"execution.scheduler: no Dask scheduler answers at {self._address}. {error}"
            raise SpurlessError(message) from error
        try:
            client.register_plugin(worker.CleanupPlugin())
        except Exception as error:  # Whatever the scheduler raised while it unpickled the plugin.
            raise SpurlessError(f"The scheduler at {self._address} needs this version of spurless. {error}") from error
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join %s", self._address)
        return client

    def __call__[Resource, Item, Result](
        self,
        loader: Loader[Resource],
        work: ShardFunction[Resource, Item, Result],
        shards: Mapping[int, Sequence[Item]],
    ) -> Iterator[tuple[int, list[Result]]]:
        if loader not in self._loader_ids:
            self._loader_ids[loader] = self._send_loader(loader)
        pending, futures = iter(shards.items()), as_completed(loop=self._client.loop)

        def submit_shards(count: int) -> None:
            for index, shard in islice(pending, count):
                payload = pickle.dumps((work, index, shard))  # Or Dask would search the rows for its keys and tasks.
                futures.add(self._client.submit(worker.run_shard, self._loader_ids[loader], payload, pure=False))

        submit_shards(_MAX_SUBMITTED_SHARDS)
        for future in futures:
            try:
                result = future.result()
            except KilledWorker as error:
                raise SpurlessError("Several workers died on one shard. Do they have enough memory?") from error
            except CancelledError as error:
                raise SpurlessError(f"The scheduler at {self._address} is gone.") from ConnectionError(error)
            submit_shards(1)
            yield result

    def _send_loader(self, loader: Loader[Any]) -> str:
        """Unregister the loaders that were garbage-collected, register `loader`, and return its id."""
        for unused_id in self._plugin_names.keys() - set(self._loader_ids.values()):
            for plugin_name in self._plugin_names.pop(unused_id):
                self._client.unregister_worker_plugin(plugin_name)
        loader_id = f"{self._client.id}/{uuid.uuid4().hex}"
        for plugin in _create_plugins(loader_id, loader):
            try:
                self._client.register_plugin(plugin)
            except (ImportError, AttributeError) as error:
                raise SpurlessError(f"Every worker needs this version of spurless. {error}") from error
            self._plugin_names.setdefault(loader_id, []).append(plugin.name)
        return loader_id


def _create_plugins(loader_id: str, loader: Loader[Any]) -> Iterator[Any]:
    directories = {index: Path(model) for index, model in enumerate(loader.models) if Path(model).is_dir()}
    for index, directory in directories.items():
        for path in _list_model_files(directory):
            with path.open("rb") as file:
                for offset in range(0, path.stat().st_size, _CHUNK_BYTES):
                    relative_path = f"{index}/{path.relative_to(directory).as_posix()}"
                    yield worker.FileChunkPlugin(loader_id, relative_path, offset, file.read(_CHUNK_BYTES))
    hub_names = [None if index in directories else model for index, model in enumerate(loader.models)]
    build, checksum = pickle.dumps(loader.build), worker.compute_code_checksum()
    yield worker.ResourcePlugin(loader_id, build, hub_names, checksum, get_requested_device())


def _list_model_files(directory: Path) -> list[Path]:
    """Omit the checkpoints and other formats in a user's model directory. A solver has an `encoder` subdirectory."""
    paths = sorted([*directory.glob("*"), *directory.glob("encoder/*")])
    return [path for path in paths if path.is_file() and path.suffix not in _UNUSED_SUFFIXES]
